"""One input, read without the cache (only a sample, if it is large) and described in a line."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from analysis.biomass.settings import WeightsSource
from analysis.errors import InputError
from analysis.io.biomass.agb_maps import AgbMapSource, open_agb_map
from analysis.io.biomass.agbd import list_parts
from analysis.io.biomass.exclusions import ExclusionSource, read_exclusions
from analysis.io.biomass.footprints import read_footprints
from analysis.io.biomass.gedi import is_granule
from analysis.io.biomass.predictions import PredictionsSource, read_predictions
from analysis.io.biomass.reference import ReferenceSource, read_reference
from analysis.io.biomass.sample_tables import SamplesSource
from analysis.io.biomes.class_map import ClassMapSource, read_class_map
from analysis.io.biomes.embeddings import EmbeddingsSource, read_embeddings
from analysis.io.biomes.plots import PlotsSource, read_plots
from analysis.io.columns import listed
from analysis.io.dropped import join_dropped
from analysis.io.formats.catalogue import is_hdf5
from analysis.io.rasters import Raster, RasterSource, open_mosaics
from analysis.io.regions import read_regions
from analysis.io.sampling import sample_of, sampling
from analysis.io.source import Source
from analysis.io.tables import TableSource
from analysis.spatial.grids import degree_bounds
from analysis.words import counted

SAMPLE_BYTES = 2**27
SAMPLE_GRANULES = 4


@dataclass(frozen=True, eq=False)
class Reading:
    """What an input holds, or its `fault`.

    Attributes
    ----------
    title : what kind of input it is; empty for one that only supports another.
    value : the reader's result.
    places, areas : (n, 2) lon and lat, and polygons with a `label`, for a preview.
    is_sample : whether a part of it was passed over.
    """

    title: str = ""
    summary: str = ""
    value: Any = None
    places: np.ndarray | None = None
    areas: gpd.GeoDataFrame | None = None
    dropped: pd.DataFrame = field(default_factory=lambda: join_dropped([]))
    is_sample: bool = False
    fault: str = ""


def read_input(source: Source, scratch: Path, **arguments: Any) -> Reading:
    """Read with the reader of the source's type, which gets `arguments`; arrays go to `scratch`."""
    try:
        with sampling(SAMPLE_BYTES) as sample:
            reading = _read(source, scratch, arguments)
    except InputError as error:
        return Reading(fault=str(error))
    dropped = getattr(reading.value, "dropped", reading.dropped)
    return replace(reading, dropped=dropped, is_sample=sample.is_partial)


def size_bytes(source: Source) -> int:
    """The size of an input on disk."""
    return sum(path.stat().st_size for path in source.content_files())


def _read(source: Source, scratch: Path, arguments: dict[str, Any]) -> Reading:
    match source:
        case EmbeddingsSource():
            read = read_embeddings(source, scratch)
            summary = f"{len(read.tiles):,} tiles with {counted(read.features.shape[1], 'feature')}"
            places = np.column_stack([read.tiles.lon, read.tiles.lat])
            return Reading("Embeddings", summary, read, places)
        case ClassMapSource():
            classes = (class_map := read_class_map(source)).classes
            summary = f"{len(classes)} classes: {listed(classes['label'], 6)}"
            return Reading("Class map", summary, class_map, areas=classes)
        case PlotsSource():
            plots = read_plots(source)
            summary = f"{counted(len(plots.table), 'plot')} with {len(plots.species):,} species"
            return Reading("Species plots", summary, plots, plots.table[["lon", "lat"]].to_numpy())
        case SamplesSource():
            return _samples(source, arguments.get("vectors", {}), scratch)
        case ReferenceSource():
            reference = read_reference(source, **{"values": [], "flags": []} | arguments)
            cells, side = reference.cells, reference.cell_degrees
            summary = counted(len(cells), "cell" if side else "plot") + f" of {side:g}°" * (
                side > 0
            )
            summary += _biomass(cells["agb"].to_numpy())
            return Reading("Reference biomass", summary, reference, cells[["lon", "lat"]].values)
        case AgbMapSource():
            years = open_agb_map(source)
            mosaics = [mosaic for one in years.values() for mosaic in one.mosaics]
            return _rasters(mosaics, "Biomass map", years)
        case PredictionsSource():
            pairs = read_predictions(source)
            return Reading("Predictions", counted(len(pairs.frame), "pair"), pairs)
        case WeightsSource():
            source.files()
        case ExclusionSource():
            read_exclusions(source)
        case TableSource():
            regions = read_regions(source)
            return Reading("Places", counted(len(regions.places), "place"), regions)
        case _ if is_hdf5(source.files()[0]):  # patches that go with AGBD
            pass
        case RasterSource():
            return _rasters(source.open_mosaics())
        case _:
            return _rasters(open_mosaics(source.files()))
    return Reading()


def _samples(source: SamplesSource, vectors: dict[str, Any], scratch: Path) -> Reading:
    paths = source.files()
    if is_hdf5(paths[0]):
        if not is_granule(paths[0]):
            rows = sum(part.rows for part in list_parts(paths))
            return Reading("Biomass samples", f"{rows:,} AGBD patches, counted but not read")
        if sample := sample_of(size_bytes(source)):
            chosen = tuple(map(str, sample.choose(paths, SAMPLE_GRANULES)))
            source = source.model_copy(update={"path": chosen})
    footprints = read_footprints(source, vectors, scratch)
    summary = counted(len(footprints), "sample") + _biomass(footprints.agb)
    places = np.column_stack([footprints.lon, footprints.lat])
    return Reading("Biomass samples", summary, footprints, places)


def _rasters(mosaics: list[Raster], title: str = "", years: Iterable[int | None] = ()) -> Reading:
    grids = dict.fromkeys(file.grid for mosaic in mosaics for file in mosaic.files)
    outlines = shapely.box(*np.transpose([degree_bounds(grid) for grid in grids]))
    areas = gpd.GeoDataFrame({"label": ""}, range(len(grids)), geometry=outlines, crs=4326)
    summary = counted(sum(grid.height * grid.width for grid in grids), "pixel")
    dated = ", ".join(str(year) for year in years if year)
    return Reading(title, summary + f", of {dated}" * bool(dated), mosaics, areas=areas)


def _biomass(agb: np.ndarray) -> str:
    return f", with a median of {np.median(agb):,.0f} Mg/ha"
