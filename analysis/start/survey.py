"""The inputs in a folder: its files, identified and grouped."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from analysis import progress
from analysis.errors import InputError
from analysis.export import RECORD
from analysis.io.formats.catalogue import is_raster
from analysis.io.rasters import open_raster
from analysis.io.side_files import SCALES, is_side_file
from analysis.io.source import Source
from analysis.io.tables import Table, TableSource
from analysis.start.identify import TABLE_ROLES, Identity, first_rows, identify, raster_year
from analysis.start.roles import ROLES, attempt
from analysis.study import explain

MOST_FILES = 50_000
READING = ("sheet", "encoding")  # the options that decide which columns a table has
MOST_OPENED = 12  # of files of one format in one folder, if those agree


@dataclass(eq=False)
class Input:
    """Files that are read together. The user may change the `role` and the reader's `options`."""

    folder: Path
    files: list[Path]
    identity: Identity
    role: str
    options: dict[str, Any] = field(default_factory=dict)
    _heads: dict[tuple, Table | None] = field(default_factory=dict, repr=False)

    @property
    def path(self) -> list[str]:
        """The files as a study names them: as one pattern, if one matches just these."""
        names = [file.relative_to(self.folder).as_posix() for file in self.files]
        if len(names) > 1:
            shared = Path(os.path.commonpath(self.files))
            start = glob.escape(shared.relative_to(self.folder).as_posix() + "/").removeprefix("./")
            prefix = glob.escape(os.path.commonprefix([file.name for file in self.files]))  # noqa: RUF071
            scales = [file.with_name(file.stem + SCALES) for file in self.files]
            for middle in ("*", f"{prefix}*", "**/*", f"**/{prefix}*"):
                pattern = start + middle + self.files[0].suffix
                if {*self.folder.glob(pattern)} - {*scales} == {*self.files}:
                    return [pattern]
        return names

    @property
    def name(self) -> str:
        """The files, for people."""
        first, *others = self.path
        if first.startswith("*"):
            first, *others = (file.relative_to(self.folder).as_posix() for file in self.files)
        return first + f" and {len(others):,} more" * bool(others)

    def first_rows(self) -> Table | None:
        """Enough of a table to tell its columns by; None if it is no table, or cannot be read."""
        key = tuple((key, str(self.options[key])) for key in READING if key in self.options)
        if key not in self._heads and self.identity.possible == TABLE_ROLES:
            settings = {"path": self.files[0], "folder": self.folder, **dict(key)}
            self._heads[key] = attempt(first_rows, TableSource.model_validate(settings))
        return self._heads.get(key)

    def source(self) -> Source:
        """The input with its options, as the reader of its role takes it."""
        if self.role not in self.identity.possible:
            raise InputError(f"{self.name}: a file of this format cannot have that role.")
        if named := {"path", "folder"} & set(self.options):
            raise InputError(f"{self.name}: `{named.pop()}` cannot be set here.")
        try:
            settings = self.options | {"path": self.path, "folder": self.folder}
            return ROLES[self.role].source.model_validate(settings)
        except ValidationError as error:
            raise InputError(f"{self.name}: {explain(error)}.") from error


def survey(folder: Path) -> list[Input]:
    """Everything in `folder` and below it, the placed inputs first."""
    files = list(islice(_files(folder), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise InputError(f"{folder}: it holds over {MOST_FILES:,} files; name a smaller folder.")
    series = defaultdict(list)
    for file in files:  # numbered folders and partitions count as one folder
        place = re.sub(r"=[^/]*|\d+", "", file.parent.relative_to(folder).as_posix())
        series[place, file.suffix.lower()].append(file)

    groups: dict[Any, Input] = {}
    with progress.step("Looking at the files"):
        for like in series.values():
            for file, identity in zip(like, _identities(like, folder), strict=True):
                top = "".join(file.relative_to(folder).parts[:-1][:1]).partition("=")[0]
                # Loose files of unknown kind stay apart, so that each can be given a role.
                key = identity, top or (not identity.role and identity.possible and file)
                groups.setdefault(key, Input(folder, [], identity, identity.role))
                groups[key].files.append(file)
    inputs = list(groups.values())
    _settle_biomass(inputs)
    return sorted(inputs, key=lambda one: [*ROLES, ""].index(one.role))


def _files(folder: Path) -> Iterator[Path]:
    """Data files, without their side files, hidden files, studies and earlier results."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    for path in entries:
        if path.is_dir() and not is_raster(path):
            if not ((path / RECORD).exists() or path.is_symlink() or path.name == "__MACOSX"):
                yield from _files(path)
        elif path.exists() and not (
            path.suffix.lower() == ".toml" or is_side_file(path) or is_land_mask(path)
        ):
            yield path


def is_land_mask(path: Path) -> bool:
    """TESSERA names them as it names its GeoTIFFs of embeddings."""
    is_named_so = path.name.lower().startswith("grid_") and path.suffix.lower() == ".tiff"
    return is_named_so and len(getattr(attempt(open_raster, path), "bands", "")) == 1


def _identities(files: list[Path], folder: Path) -> list[Identity]:
    if len(files) > MOST_OPENED:
        tried = {identify(files[position], folder) for position in (0, len(files) // 2, -1)}
        if len(tried) == 1:
            return [*tried] * len(files)
        if len({replace(one, year=None) for one in tried}) == 1:
            return [replace(next(iter(tried)), year=raster_year(file, folder)) for file in files]
    return [identify(file, folder) for file in progress.track(files)]


def _settle_biomass(inputs: list[Input]) -> None:
    """A plain table of biomass tests a map, or trains a model, by what else there is."""
    roles = {one.role for one in inputs}
    has_layer = any(one.role == "embeddings" and one.identity.is_raster for one in inputs)
    for one in inputs:
        is_plain = one.identity.possible == TABLE_ROLES and not one.identity.has_vectors
        if one.role == "reference" and has_layer and not roles & {"samples", "agb_map"}:
            one.role = "samples"
        elif one.role == "samples" and is_plain and not has_layer and "reference" not in roles:
            one.role = "reference" if "agb_map" in roles else one.role
        one.identity = replace(one.identity, role=one.role)
