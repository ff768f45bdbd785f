"""What one file is, judged by what the readers make of its first rows or pixels."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from analysis.errors import InputError
from analysis.io.biomass.agb_maps import year_in
from analysis.io.biomass.agbd import list_parts
from analysis.io.biomass.gedi import is_granule
from analysis.io.biomes.class_map import LABEL, MOST_CLASSES
from analysis.io.biomes.plots import PlotsSource, read_plots
from analysis.io.biomes.species import SPECIES
from analysis.io.columns import fold, listed
from analysis.io.coordinates import read_shapes
from analysis.io.features import feature_columns, read_features
from analysis.io.formats.catalogue import format_of, is_hdf5, is_raster
from analysis.io.rasters import open_raster
from analysis.io.sampling import sampling
from analysis.io.side_files import SHAPEFILE_PARTS
from analysis.io.table_files import read_tables
from analysis.io.tables import Table, TableSource
from analysis.progress import Cancelled
from analysis.start.roles import attempt, found_columns, has_shapes

TABLE_ROLES = ("embeddings", "map", "plots", "samples", "reference")
RASTER_ROLES = ("embeddings", "map", "agb_map")
HEAD_BYTES, MIDDLE_PIXELS = 2**23, 512
# Fewer numbered columns than this may be anything, such as a region's population by year.
SURE_WIDTH = 8
BIOMASS_NAME = re.compile(r"agb|biomass", re.I)
ELEVATION_NAME = re.compile(r"(?<![a-z])(dem|dsm|dtm|srtm|elev|alti)", re.I)


@dataclass(frozen=True)
class Identity:
    """What a file seems to be.

    Attributes
    ----------
    role : a key of `ROLES`, or "" with the `reason`.
    possible : the roles that a file of this format can have.
    layout : equal for files that can be read together as one input.
    sureness : of several inputs for one role, the surest is used.
    has_vectors : whether biomass samples bring their own features.
    year, cells, product : of a raster.
    """

    role: str = ""
    reason: str = ""
    possible: tuple[str, ...] = ()
    layout: Hashable = None
    sureness: int = field(default=1, compare=False)
    has_vectors: bool = False
    year: int | None = None
    cells: int = field(default=0, compare=False)
    product: str | None = None

    @property
    def is_raster(self) -> bool:
        return self.possible == RASTER_ROLES


def identify(path: Path, folder: Path) -> Identity:
    """The identity of a file, or a Zarr store, that lies in `folder`."""
    name = path.relative_to(folder).as_posix()
    possible: tuple[str, ...] = ()
    try:
        if is_raster(path):
            possible = RASTER_ROLES
            return _raster(path, name, raster_year(path, folder))
        if is_hdf5(path):
            possible = ("samples",)
            in_agbd_files = not is_granule(path) and bool(list_parts([path]))
            return Identity("samples", "", possible, in_agbd_files, 2, has_vectors=in_agbd_files)
        if format_of(path).read_table:
            possible = TABLE_ROLES
            with sampling(HEAD_BYTES):
                return _table(TableSource(path=(str(path),), folder=folder))
    except InputError as error:
        cause = str(error).removeprefix(name).removeprefix(path.name).lstrip(":, ")
        return Identity(reason=cause.rstrip("."), possible=possible)
    except Cancelled:
        raise
    except Exception as error:  # one strange file must not hide all the others
        return Identity(reason=f"it cannot be read ({error!r:.100})", possible=possible)
    if path.suffix.lower() in SHAPEFILE_PARTS:
        return Identity(reason="part of a shapefile whose .shp file is missing")
    return Identity(reason="not a kind of file that Ecotone reads")


def first_rows(source: TableSource) -> Table:
    """Enough of a table to tell its columns by."""
    with sampling(HEAD_BYTES):
        table = next(read_tables(source), None)
    if table is None:
        raise InputError(f"{source.name}: it has no rows.")
    return table


def raster_year(path: Path, folder: Path) -> int | None:
    """The year in a file's name, or else in those of its folders."""
    return year_in(path.name) or year_in(str(path.parent.relative_to(folder)))


def _table(source: TableSource) -> Identity:
    table = first_rows(source)

    def it_is(role: str, layout: Hashable, sureness: int = 1, **more: Any) -> Identity:
        return Identity(role, "", TABLE_ROLES, layout, sureness, **more)

    columns = frozenset(map(fold, table.columns))
    features = attempt(feature_columns, table) or []
    vectors = attempt(read_features, table, features) if features else None
    width = 0 if vectors is None else vectors.shape[1]
    if species := attempt(table.find, "", SPECIES):
        return it_is("plots", fold(species), 2)
    if agb := found_columns("reference", table)["agb"] or found_columns("samples", table)["agb"]:
        if width >= SURE_WIDTH or fold(agb) == "agbd":  # GEDI's name for it
            return it_is("samples", columns, 1 + bool(width), has_vectors=width >= SURE_WIDTH)
        return it_is("reference", columns)

    shapes = attempt(read_shapes, table, source.model_copy(update={"crs": table.crs or 4326}))
    has_polygons = has_shapes(table) and (shapes is None or 2 in shapely.get_dimensions(shapes))
    # Numbered columns of whole numbers from 0 may be species as well as bands.
    measured = vectors is not None and ((vectors < 0) | (vectors % 1 > 0)).any()
    if width >= SURE_WIDTH and measured:
        return it_is("embeddings", tuple(map(fold, features)), 4)
    if has_polygons and width < SURE_WIDTH:
        return it_is("map", columns, 2 + bool(attempt(table.find, "", LABEL)))
    if attempt(read_plots, PlotsSource(path=source.path, folder=source.folder)):
        return it_is("plots", columns)
    if width:
        return it_is("embeddings", tuple(map(fold, features)))
    reason = f"no species, biomass, embedding or polygons among {listed(table.columns, 6)}"
    return Identity(reason=reason, possible=TABLE_ROLES)


def _raster(path: Path, name: str, year: int | None) -> Identity:
    raster = open_raster(path)
    grid, bands = raster.grid, raster.bands

    def it_is(role: str, layout: Hashable, sureness: int = 1, **more: Any) -> Identity:
        cells = grid.height * grid.width
        return Identity(role, "", RASTER_ROLES, layout, sureness, cells=cells, **more)

    # The tiles and years of one product differ only in their numbers.
    family = re.sub(r"(?<![v.\d])[NSEW]?\d+([NSEW](?![a-zA-Z]))?", "", path.stem)
    if "AGB_SD" in path.name:
        reason = "the standard deviation of a biomass map"
    elif BIOMASS_NAME.search(" ".join([path.name, *bands])) and len(bands) < 32:
        return it_is("agb_map", family)
    elif len(bands) > 4:
        sureness = 3 if raster.product else 2
        return it_is("embeddings", len(bands), sureness, year=year, product=raster.product)
    elif len(bands) > 1:
        reason = f"{len(bands)} bands look like an image, not embeddings"
    elif ELEVATION_NAME.search(name):
        reason = "it looks like elevation"
    else:
        top, left = ((side - MIDDLE_PIXELS) // 2 for side in (grid.height, grid.width))
        values = raster.read((top, left, MIDDLE_PIXELS, MIDDLE_PIXELS))
        codes = np.unique(values[~np.isnan(values)])
        if len(codes) <= MOST_CLASSES // 2 and (codes == codes.round()).all():
            return it_is("map", family)
        reason = "one band of measurements, and its name does not say that they are biomass"
    return Identity(reason=reason, possible=RASTER_ROLES, layout=len(bands))
