"""A study file, validated. Reading one touches none of its inputs."""

import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from analysis.biomass.settings import BiomassSettings
from analysis.biomes.settings import BiomeSettings
from analysis.errors import InputError
from analysis.io.source import Settings, Source
from analysis.io.text import decode_text
from analysis.validation.settings import ValidationSettings

STUDY_FILE = "study.toml"


class Study(Settings):
    """The inputs and choices of one analysis.

    Attributes
    ----------
    format : the version of the file's layout.
    base : an example whose inputs and settings apply wherever this study gives none.
    simulated : marks every page and table as made from invented data.
    notes : what a visitor must know about the data's limits.
    credits : who made the data, and their terms.
    """

    format: Literal[1] = 1
    base: str | None = None
    title: str
    description: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    biomes: BiomeSettings | None = None
    biomass: BiomassSettings | None = None
    validation: ValidationSettings | None = None

    def sources(self) -> list[Source]:
        """Every input, of every section."""
        return list(_sources(self))


Examples = Callable[[str], Study]
"""Gives the example that a study names as its `base`."""


def study_file(path: Path) -> Path:
    """The study that a path means: a folder stands for its `STUDY_FILE`."""
    return path / STUDY_FILE if path.is_dir() else path


def read_study(path: Path, folder: Path | None = None, examples: Examples | None = None) -> Study:
    """Read a study file whose paths are relative to `folder`, by default its own."""
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if text is None:
        raise InputError(f"{path}: not a text file; a study is written in TOML.")
    return parse_study(text, path, folder or path.parent, examples)


def parse_study(text: str, path: Path, folder: Path, examples: Examples | None = None) -> Study:
    """The study that the file at `path` holds, or would hold."""
    try:
        content = {"title": path.stem} | tomllib.loads(text)
        if examples and isinstance(content.get("base"), str):
            content = _on_base(examples(content["base"]), content)
        study = Study.model_validate(content, context={"folder": folder.absolute()})
    except tomllib.TOMLDecodeError as error:
        hint = "; write Windows paths with / or in 'single quotes'" * ("\\" in str(error))
        raise InputError(f"{path}: not valid TOML: {error}{hint}.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
    if not (study.biomes or study.biomass or study.validation):
        raise InputError(f"{path}: add a [biomes], [biomass] or [validation] section.")
    return study


def explain(error: ValidationError) -> str:
    """What is wrong with some settings, in the words of a study file."""
    return "; ".join(map(_explain, error.errors()))


def _on_base(base: Study, own: dict[str, Any]) -> dict[str, Any]:
    """The study's keys laid over its base's. Notes, credits and the simulated mark stay."""
    merged = _laid_over(base, own) | {"description": own.get("description", "")}
    for key in ("notes", "credits"):
        if isinstance(own.get(key), list):
            merged[key] = [*own[key], *getattr(base, key)]
    # The rest of these two sections speaks of the columns and places of the input replaced.
    for section, key in [("validation", "reference"), ("biomass", "samples")]:
        if isinstance(own.get(section), dict) and key in own[section]:
            merged[section] = own[section]
    # So do the stakes, which name the classes of the base's map.
    if isinstance(biomes := own.get("biomes"), dict) and biomes.keys() & {"map", "stakes"}:
        merged["biomes"] = merged["biomes"] | {"stakes": biomes.get("stakes")}
    return merged | {"simulated": base.simulated or own.get("simulated", False)}


def _laid_over(base: Any, own: Any) -> Any:
    """Tables are merged key by key. An input is replaced whole, since it has its own folder."""
    if isinstance(base, Source) or not (isinstance(base, Settings | dict) and type(own) is dict):
        return own
    below = dict(base)
    return below | {key: _laid_over(below.get(key), value) for key, value in own.items()}


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a known setting"
    if problem["loc"] == ("format",):
        return f"format {problem['input']!r} needs a newer Ecotone"
    return f"{key}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}"


def _sources(value: Any) -> Iterator[Source]:
    if isinstance(value, Source):
        yield value
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _sources(entry)
