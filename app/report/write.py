"""From a study to its report."""

from datetime import date
from importlib.metadata import version
from pathlib import Path

from analysis import progress
from analysis.errors import InputError
from analysis.export import LIBRARIES
from analysis.files import replacing
from analysis.pipeline import Pipeline

SIGNATURE = "Ecotone report, format 1"
MARK = b'<meta name="generator" content="Ecotone report,'


def check_target(pipeline: Pipeline, path: Path) -> None:
    """Refuse to replace anything but an earlier report."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            is_report = MARK in file.read(1000)
        inputs = (one for source in pipeline.study.sources() for one in source.content_files())
        if is_report and not any(map(path.samefile, inputs)):
            return
    raise InputError(
        f"{path}: this is not an earlier report and will not be overwritten; "
        "choose another file with -o."
    )


def write_report(pipeline: Pipeline, path: str | Path, source: str | Path | None = None) -> Path:
    """Write the report, whole or not at all. Stages that are not cached are computed.

    `source` is the example's name or the study's file, for the command that reproduces it.
    """
    from app.report import provenance
    from app.report.chapters import chapters
    from app.report.document import render
    from app.report.methods import methods

    path = Path(path)
    check_target(pipeline, path)
    with progress.step("Drawing the report"):
        page = render(
            chapters(pipeline),
            study=pipeline.study,
            name=path.stem,
            signature=SIGNATURE,
            date=f"{date.today().day} {date.today():%B %Y}",
            methods=methods(pipeline),
            settings=provenance.settings_text(pipeline.study),
            left_out=provenance.left_out(pipeline),
            inputs=provenance.inputs(pipeline),
            is_example=isinstance(source, str),
            command=source and provenance.command(pipeline.study, source, path.name),
            versions=", ".join(f"{library} {version(library)}" for library in LIBRARIES),
        )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return path
