"""Which reference cells count, and how far each lies from where a model was trained."""

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from analysis.errors import InputError
from analysis.io.biomass.reference import Reference
from analysis.io.regions import Regions
from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.sphere import distance_km, equal_area_km, unit_vectors
from analysis.validation.settings import FilterSettings

# A field plot and a footprint this close measure the same trees.
SAME_PLACE_DEGREES = 0.0005


def filter_cells(
    reference: Reference, filters: FilterSettings, trained_at: list[pd.DataFrame]
) -> Reference:
    """Apply the filters in the biomass paper's order. A row is counted under the first it fails.

    `trained_at` holds the `lon, lat` of the samples behind each of the study's own maps.
    """

    def column(name: str, key: str) -> pd.Series:
        if reference.cells[name].isna().all():
            raise InputError(
                f"{reference.name}: `{key}` needs a column of {name}; name it with `{name}`."
            )
        return reference.cells[name]

    if filters.min_year is not None or filters.max_year is not None:
        reference = reference.drop(column("year", "min_year or max_year").isna(), "no year")
    if (year := filters.min_year) is not None:
        reference = reference.drop(reference.cells["year"] < year, f"measured before {year}")
    if (year := filters.max_year) is not None:
        reference = reference.drop(reference.cells["year"] > year, f"measured after {year}")
    if plots := filters.min_plots:
        enough = column("plots", "min_plots") >= plots
        reference = reference.drop(~enough, f"fewer than {plots} plots")
    for flag, reason in filters.exclude.items():
        reference = reference.drop(reference.flags[flag], reason)
    for samples in trained_at:
        reach = max(reference.cell_degrees / 2, SAME_PLACE_DEGREES)
        tree = KDTree(samples[["lon", "lat"]], balanced_tree=False)
        gap = tree.query(reference.cells[["lon", "lat"]], p=np.inf, distance_upper_bound=reach)[0]
        reference = reference.drop(np.isfinite(gap), "holds a sample that the model was trained on")
    if agb := filters.max_agb:
        reference = reference.drop(reference.cells["agb"] > agb, f"above {agb:g} Mg/ha")
    return reference


def training_distances(reference: Reference, regions: Regions) -> pd.DataFrame:
    """Kilometres from each cell's centre to the nearest of `regions` (polygons or points).

    `true` is on the ellipsoid. `cea` is in the cylindrical equal-area plane, as in the biomass
    paper: away from the equator it shrinks north–south distances and stretches the others.
    """
    lon, lat = reference.cells[["lon", "lat"]].to_numpy().T
    shapes = regions.places.geometry.to_numpy()
    is_point = shapely.get_dimensions(shapes) == 0
    true_km = np.full(len(lon), np.inf)
    if is_point.any():
        points = shapely.get_coordinates(shapes[is_point])
        nearest = KDTree(unit_vectors(*points.T)).query(unit_vectors(lon, lat))[1]
        true_km = distance_km(lon, lat, *points[nearest].T)
    if not is_point.all():
        area = shapely.union_all(shapely.buffer(shapes[~is_point], 1e-9, quad_segs=1))
        true_km = np.minimum(true_km, distance_to_polygon_km(lon, lat, area))
    plane = shapely.STRtree(shapely.transform(shapes, equal_area_km, interleaved=False))
    places = shapely.points(*equal_area_km(lon, lat))
    cea_km = plane.query_nearest(places, return_distance=True, all_matches=False)[1]
    return pd.DataFrame({"true": true_km, "cea": cea_km})
