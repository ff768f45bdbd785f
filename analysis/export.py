"""A study's results as files: tidy tables, maps, and a record of how they were made."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.files import refusing_full_disk, scratch_folder
from analysis.pipeline import Pipeline

RECORD = "run.json"
LIBRARIES = ["ecotone", "numpy", "pandas", "pyproj", "rasterio", "scikit-learn", "shapely", "torch"]


def table_as_csv(table: pd.DataFrame, simulated: bool = False) -> bytes:
    """UTF-8 CSV in which text that a spreadsheet would run as a formula starts with `'`.

    A table of `simulated` data gains a column that says so.
    """

    def inert(text: pd.Series | pd.Index) -> pd.Series | pd.Index:
        return text.astype("str").str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)

    table = table.assign(simulated=True) if simulated else table
    table = table.set_axis(inert(table.columns), axis=1)
    for name in table.select_dtypes(["object", "str", "category"]):
        table[name] = inert(table[name])
    return table.to_csv(index=False, lineterminator="\n").encode()


def write_results(pipeline: Pipeline, folder: str | Path) -> list[str]:
    """Write every table and map into `folder`, and return the files' names.

    It replaces the files of an earlier run, as listed in that run's record, and no others.
    """
    folder = Path(folder)
    inputs = {
        path.resolve() for source in pipeline.study.sources() for path in source.content_files()
    }
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        with refusing_full_disk(folder):
            written = _write_all(pipeline, inputs, scratch)
        earlier = [path for path in _earlier_results(folder) if path.resolve() not in inputs]
        for target in (folder / name for name in written):
            if target.exists() and target not in earlier:
                raise InputError(
                    f"{target}: this is not an earlier result and will not be overwritten; "
                    "choose another folder with --out."
                )
        # The record goes first, so that a run that is cut short here can be replaced too.
        for path in earlier:
            if path.name != RECORD:
                path.unlink()
        for name in reversed(written):
            (scratch / name).replace(folder / name)
    return written


def _write_all(pipeline: Pipeline, inputs: set[Path], scratch: Path) -> list[str]:
    study = pipeline.study
    tables = {name: each for part in pipeline.sections for name, each in part.tables().items()}
    tables["dropped"] = pipeline.dropped()
    for stem, table in tables.items():
        (scratch / f"{stem}.csv").write_bytes(table_as_csv(table, study.simulated))
    for section in pipeline.sections:
        section.write_maps(scratch)
    written = [*sorted(path.name for path in scratch.iterdir()), RECORD]
    record = {
        "format": 1,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "findings": [finding for part in pipeline.sections for finding in part.findings()],
        "study": study.model_dump(mode="json", serialize_as_any=True),
        "inputs": [
            {"path": str(path), "sha256": pipeline.cache.checksum(path)} for path in sorted(inputs)
        ],
        "versions": {"python": platform.python_version()}
        | {library: version(library) for library in LIBRARIES},
        "files": written,
    }
    (scratch / RECORD).write_text(json.dumps(record, indent=2, ensure_ascii=False), "utf-8")
    return written


def _earlier_results(folder: Path) -> list[Path]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = record["files"] if "ecotone" in record["versions"] else []
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [path for path in folder.iterdir() if path.name in names]
