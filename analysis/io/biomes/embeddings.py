"""Tile embeddings from tables, GeoParquet or multi-band rasters."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from analysis.errors import InputError
from analysis.io.biomes.feature_file import FeatureFile
from analysis.io.biomes.raster_tiles import read_raster_tiles
from analysis.io.biomes.table_tiles import read_table_tiles
from analysis.io.formats.catalogue import is_raster
from analysis.io.rasters import RasterSource
from analysis.io.tables import TableSource
from analysis.spatial.tiles import Tiles


class EmbeddingsSource(TableSource, RasterSource):
    """`[biomes] embeddings`.

    Attributes
    ----------
    features : a table's embedding columns, as names or patterns such as "A*_2018".
    average_repeats : averages the rows of a table that have one place but different vectors.
    stack : takes raster files as the bands of one image, not as the parts of a mosaic.
    coarsen : makes one tile of each square of that many raster cells a side.
    years : the same ground in other years. An entry gives only the path or options that differ.
    """

    features: str | tuple[str, ...] | None = None
    average_repeats: bool = False
    stack: bool = False
    coarsen: int = Field(1, ge=1, le=1024)
    years: dict[int, "EmbeddingsSource"] = Field(default_factory=dict)

    @property
    def without_years(self) -> Self:
        """What the probe is fitted to, which adding a year leaves as it is."""
        return self.model_copy(update={"years": {}})

    @model_validator(mode="before")
    @classmethod
    def _complete_years(cls, value: Any) -> Any:
        if not (isinstance(value, dict) and value.get("years")):
            return value
        if not isinstance(value["years"], dict):
            raise ValueError('give each of `years` its input, as in { 2019 = "2019/*.tif" }')
        shared = {key: entry for key, entry in value.items() if key != "years"}
        years = {
            year: shared | (entry if isinstance(entry, dict) else {"path": entry})
            for year, entry in value["years"].items()
        }
        return value | {"years": years}

    @model_validator(mode="after")
    def _years_differ(self) -> Self:
        if len(self.years) == 1:
            raise ValueError("`years` needs two or more; list the probe's own year too")
        for (year, source), (other, same) in combinations(self.years.items(), 2):
            if source == same:
                raise ValueError(f"the years {year} and {other} name the same embeddings")
        if any(source.years for source in self.years.values()):
            raise ValueError("a year cannot have `years` of its own")
        return self


@dataclass(frozen=True)
class Embeddings:
    """One vector per tile.

    Attributes
    ----------
    name : the input's name, for messages.
    features : (tiles, width) finite float32, C order, mapped from disk.
    origin : each tile's `source` file and `row`; None for raster cells.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    tiles: Tiles
    features: np.ndarray
    origin: pd.DataFrame | None
    dropped: pd.DataFrame


def read_embeddings(source: EmbeddingsSource, folder: Path) -> Embeddings:
    """Read the tiles, streaming their vectors to a file in `folder`."""
    are_rasters = {is_raster(path) for path in source.files()}
    if len(are_rasters) > 1:
        raise InputError(f"{source.name}: it names both rasters and other files; keep one kind.")
    if are_rasters == {True} and (source.features or source.where):
        raise InputError(f"{source.name}: `features` and `where` are for tables, not rasters.")
    store = FeatureFile(folder / "features.float32", source.name)
    origin = None
    if are_rasters == {True}:
        tiles, dropped = read_raster_tiles(source, store, source.stack, source.coarsen)
    else:
        tiles, origin, dropped = read_table_tiles(
            source, store, source.features, source.average_repeats
        )
    return Embeddings(source.name, tiles, store.mapped(), origin, dropped)
