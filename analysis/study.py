"""A study file, validated. Reading one touches none of its inputs."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from analysis.biomass.settings import BiomassSettings
from analysis.biomes.settings import BiomeSettings
from analysis.errors import InputError
from analysis.io.source import Settings, Source
from analysis.validation.settings import ValidationSettings


class Study(Settings):
    """The inputs and choices of one analysis.

    Attributes
    ----------
    format : the version of the file's layout.
    simulated : marks every page and table as made from invented data.
    notes : what a visitor must know about the data's limits.
    credits : who made the data, and their terms.
    """

    format: Literal[1] = 1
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


def read_study(path: Path, folder: Path | None = None) -> Study:
    """Read a study file whose paths are relative to `folder`, by default its own."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        context = {"folder": (folder or path.parent).absolute()}
        study = Study.model_validate({"title": path.stem} | content, context=context)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: a study file must be saved as UTF-8 text.") from error
    except tomllib.TOMLDecodeError as error:
        hint = "; write Windows paths with / or in 'single quotes'" * ("\\" in str(error))
        raise InputError(f"{path}: not valid TOML: {error}{hint}.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_explain, error.errors()))}.") from error
    if not (study.biomes or study.biomass or study.validation):
        raise InputError(f"{path}: add a [biomes], [biomass] or [validation] section.")
    return study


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
