"""What a reader needs in order to make a report again. It never says where a file lies."""

import hashlib
import shlex
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
import tomlkit
from rich.filesize import decimal

from analysis.examples import downloads
from analysis.io.dropped import count_dropped
from analysis.pipeline import Pipeline
from analysis.study import Study, study_file

CHECKSUM_DIGITS = 16


def public_name(path: str) -> str:
    """A path inside the study's folder as it is, and only the last part of any other."""
    parts = PureWindowsPath(path)  # it reads either kind of slash
    return parts.name if parts.anchor or ".." in parts.parts or path.startswith("~") else path


def command(study: Study, source: str | Path, report: str) -> str:
    """Lines for a shell, given an example's name or the study's file, and the report's name."""
    example = source if isinstance(source, str) else study.base
    if isinstance(source, Path):
        source = study_file(source).name
    # A leading dash would be read as an option.
    source, report = ("./" * name.startswith("-") + name for name in (source, report))
    fetch = f"ecotone fetch {example}\n" if example and downloads.registered(example) else ""
    return fetch + shlex.join(["ecotone", "report", source, "-o", report])


def settings_text(study: Study) -> str:
    """The study's sections as TOML, defaults included."""

    def public(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: public(each, name) for name, each in value.items() if each != {}}
        if isinstance(value, list):
            return [public(each, key) for each in value]
        return public_name(value) if key == "path" and isinstance(value, str) else value

    sections = {"biomes", "biomass", "validation"}
    options: dict[str, Any] = {"include": sections, "exclude_none": True, "serialize_as_any": True}
    return tomlkit.dumps(public(study.model_dump(mode="json", **options)))


def left_out(pipeline: Pipeline) -> pd.DataFrame:
    """`Source, Reason, Count`."""
    ledger = count_dropped(pipeline.dropped())
    sources = [", ".join(map(public_name, source.split(", "))) for source in ledger["source"]]
    return ledger.assign(source=sources).rename(columns=str.capitalize)


def inputs(pipeline: Pipeline) -> pd.DataFrame:
    """`Input, Files, Size, Checksum`. An input with no files of its own is not listed."""
    rows, seen = [], set[Path]()
    for source in pipeline.study.sources():
        files = source.content_files()
        if seen.issuperset(files):
            continue
        seen.update(files)
        digests = sorted(map(pipeline.cache.checksum, files))
        digest = hashlib.sha256("".join(digests).encode()).hexdigest() if files[1:] else digests[0]
        size = decimal(sum(path.stat().st_size for path in files))
        name = ", ".join(map(public_name, source.path))
        rows.append([name, len(files), size, digest[:CHECKSUM_DIGITS]])
    return pd.DataFrame(rows, columns=["Input", "Files", "Size", "Checksum"])
