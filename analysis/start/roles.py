"""What a file can be in a study, and which of its columns the reader would take."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from analysis.errors import InputError
from analysis.io.biomass import reference, sample_tables
from analysis.io.biomes.class_map import ClassMapSource, label_column
from analysis.io.biomes.embeddings import EmbeddingsSource
from analysis.io.biomes.plots import PlotsSource, plot_columns
from analysis.io.biomes.species import SPECIES
from analysis.io.columns import UsualNames
from analysis.io.coordinates import LATITUDE, LONGITUDE, shape_column
from analysis.io.source import Source
from analysis.io.tables import Table
from analysis.validation.settings import RasterMap

Finder = Callable[[Table], str | None]


@dataclass(frozen=True)
class Role:
    """A kind of input.

    Attributes
    ----------
    title, hint : its name for people, and the comment above it in a drafted study.
    source, columns : its settings, and a finder for each setting that names a column.
    """

    title: str
    hint: str
    source: type[Source]
    columns: Mapping[str, Finder]


def _usual(names: UsualNames) -> Finder:
    return lambda table: table.find("", names)


def _plot(table: Table) -> str | None:
    is_matrix = table.find("", SPECIES) is None
    return next(iter(plot_columns(table, PlotsSource(path=("",)), is_matrix)), None)


_PLACE = {"lon": _usual(LONGITUDE), "lat": _usual(LATITUDE)}
ROLES = {
    "embeddings": Role(
        "Embeddings",
        "One vector per tile. Options: features, coarsen, lon, lat, crs, where.",
        EmbeddingsSource,
        _PLACE,
    ),
    "map": Role(
        "Class map",
        "The classes to make continuous. Options: label, names, leave_out, crs.",
        ClassMapSource,
        {"label": lambda table: label_column(table, ClassMapSource(path=("",)))},
    ),
    "plots": Role(
        "Species plots",
        "The species that test the map. Options: plot, species, leave_out, lon, lat, crs.",
        PlotsSource,
        _PLACE | {"plot": _plot, "species": _usual(SPECIES)},
    ),
    "samples": Role(
        "Biomass samples",
        "The biomass that models learn from. Options: agb, year, features, lon, lat, crs.",
        sample_tables.SamplesSource,
        _PLACE | {"agb": _usual(sample_tables.AGB), "year": _usual(sample_tables.YEAR)},
    ),
    "reference": Role(
        "Reference biomass",
        "The biomass that maps are tested on. Options: agb, year, cell_degrees, lon, lat.",
        reference.ReferenceSource,
        _PLACE | {"agb": _usual(reference.AGB), "year": _usual(reference.YEAR)},
    ),
    "agb_map": Role(
        "Biomass map", "A map in Mg/ha. Options: label, year, band, nodata.", RasterMap, {}
    ),
}


def has_shapes(table: Table) -> bool:
    """Whether the table's places come from a geometry column."""
    return bool(attempt(shape_column, table))


def found_columns(role: str, table: Table) -> dict[str, str | None]:
    """The column that each of the role's settings stands for, unless it is given."""
    placed = _PLACE if has_shapes(table) else {}
    finders = ROLES[role].columns.items()
    return {key: attempt(find, table) for key, find in finders if key not in placed}


def attempt(reader: Callable[..., Any], *arguments: Any) -> Any:
    """What a reader makes of something; None if it refuses."""
    with suppress(InputError):
        return reader(*arguments)
    return None
