"""How a study names an input: a path, a glob, a list of them, or a table with options."""

import glob
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from analysis.errors import InputError
from analysis.io.side_files import parts_of


class Settings(BaseModel):
    """A table of a study file. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Source(Settings):
    """One input of a study. Readers subclass it to add their options."""

    path: tuple[str, ...] = Field(min_length=1)
    folder: Path = Field(default=Path(), exclude=True)  # the study's, which paths are relative to

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_paths(cls, value: Any, info: ValidationInfo) -> Any:
        options = dict(value) if isinstance(value, dict) else {"path": value}
        if isinstance(options.get("path"), str | Path):
            options["path"] = [str(options["path"])]
        return options | (info.context or {})

    @property
    def name(self) -> str:
        """The input as the user wrote it, for messages."""
        return ", ".join(self.path)

    def files(self) -> list[Path]:
        """The files (or Zarr folders) that the input names, each once, in a stable order."""
        found: list[Path] = []
        for pattern in self.path:
            path = self.folder / Path(pattern).expanduser()
            names = glob.iglob(  # noqa: PTH207 (Path.glob refuses absolute patterns)
                str(Path(pattern).expanduser()), root_dir=self.folder, recursive=True
            )
            matches = [path] if path.exists() else sorted(self.folder / name for name in names)
            if not matches:
                raise InputError(f"{pattern}: no such file in {self.folder.resolve()}.")
            found += matches
        return list(dict.fromkeys(path.absolute() for path in found))

    def file_name(self, path: Path) -> str:
        """A file as its owner would name it: relative to the study, if it lies beside it."""
        folder = self.folder.absolute()
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()

    def content_files(self) -> list[Path]:
        """Every file whose bytes can change what is read, side files included."""
        return [part for path in self.files() for part in parts_of(path)]
