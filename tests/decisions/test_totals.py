from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import CRS
from scipy.spatial.distance import cdist

from analysis.decisions.map_errors import fit_errors
from analysis.decisions.pixels import patches_of
from analysis.decisions.totals import TOO_FAR, UNTESTED, MapPart, YearMap, biomass_totals
from analysis.io.biomass.agb_maps import AgbMap
from analysis.io.cog import write_cog
from analysis.io.rasters import open_raster
from analysis.pipeline import open_study
from analysis.spatial.grids import pixel_centres, window_grid
from analysis.spatial.sphere import EARTH_RADIUS_KM, unit_vectors
from analysis.spatial.tiles import Grid, Tiles
from benchmarks.area_intervals import CORRELATIONS, GRID, on_tracks, simulate
from tests.decisions.builders import areas_of, geodesic_km2


def write(path, crs, west, north, step, values):
    grid = Grid(CRS(crs).to_wkt(), (step, 0, west, 0, -step, north), *np.shape(values))
    write_cog(path, grid, np.asarray(values, dtype="float32"), ["agb"])
    return open_raster(path)


def totals(areas, *rasters, errors=None, read_outside=None):
    parts = [MapPart(AgbMap([raster]), read_outside) for raster in rasters]
    return biomass_totals(areas, [YearMap("Ours", 2020, parts, lambda: errors)])


@pytest.mark.parametrize(
    ("crs", "west", "north", "step"),
    [(4326, 9, 62, 0.2), (3857, 1e6, 8.8e6, 30_000), (32632, 5e5, 6.85e6, 5000)],
)
def test_totals_match_an_overlay_of_every_pixel(tmp_path, crs, west, north, step):
    agb = np.random.default_rng(0).integers(0, 5, (12, 9)) * 100.0 + np.arange(12)[:, None] * 30
    agb[3:5, 2:4] = np.nan
    raster = write(tmp_path / "agb.tif", crs, west, north, step, agb)
    shape = shapely.Polygon([(8, 61.7), (10.4, 61.9), (9.6, 60.2)])
    pixels = Tiles.from_grid(raster.grid, np.arange(agb.size)).shapes()
    hectares = 100 * np.array([geodesic_km2(pixel & shape) for pixel in pixels])
    hectares[np.isnan(agb.ravel())] = 0
    high = write(tmp_path / "high.tif", crs, west, north, step, agb > 300)
    found = totals(areas_of(shape), raster, read_outside=lambda grid: high.read_onto(grid)[..., 0])
    total = hectares @ np.nan_to_num(agb.ravel())
    expected = {
        "agb_mg": total,
        "mean_agb": total / hectares.sum(),
        "co2e_mg": total * 0.47 * 44 / 12,
        "coverage": hectares.sum() / 100 / geodesic_km2(shape),
        "outside_applicability": np.average(agb.ravel() > 300, weights=hectares),
    }
    assert found.iloc[0][list(expected)].to_dict() == pytest.approx(expected, rel=1e-3)
    assert (found["no_interval"][0], found["mean_agb_low"].isna()[0]) == (UNTESTED, True)


def test_overlapping_mosaics_count_once_across_blocks_and_the_antimeridian(tmp_path):
    first = write(tmp_path / "1.tif", 4326, 179, 0.01, 0.001, np.full((10, 1500), 100))
    second = write(tmp_path / "2.tif", 4326, -180, 0.01, 0.01, np.full((1, 100), 400))
    across, away = shapely.box(170, -1, 190, 1), shapely.box(0, 0, 1, 1)
    found = totals(areas_of(across, away), first, second).set_index("name")
    assert found.index.tolist() == ["Area 1", "All together"]
    np.testing.assert_allclose(found["mean_agb"], (1.5 * 100 + 0.5 * 400) / 2)
    np.testing.assert_allclose(found["covered_ha"], 100 * geodesic_km2(shapely.box(0, 0, 2, 0.01)))


def test_a_studys_years_are_rows_and_its_scenes_add_up(tmp_path):
    text = "[biomass]\n"
    for name, west, year, agb in [("a", 0, 2019, 50), ("b", 0, 2020, 80), ("c", 0.05, 2020, 20)]:
        # Wider than the copy that pages show, which would see only every other column.
        striped = np.tile([0, 2 * agb], (2, 1250))
        write(tmp_path / f"{name}.tif", 4326, west, 0, 4e-5, striped)
        text += f'[[biomass.scenes]]\nname = "{name}"\nyear = {year}\nmaps.Made = "{name}.tif"\n'
    (tmp_path / "study.toml").write_text(text)
    areas = gpd.GeoDataFrame({"name": ["Farm"]}, geometry=[shapely.box(-1, -1, 1, 1)], crs=4326)
    found = open_study(tmp_path).decisions.biomass_in(areas.to_crs(3857), carbon_fraction=0.5)
    assert found["year"].tolist() == [2020, 2019]
    np.testing.assert_allclose(found["mean_agb"], [(2 * 80 + 20) / 3, 50], rtol=1e-5)
    np.testing.assert_allclose(found["carbon_mg"], found["agb_mg"] / 2)


@pytest.fixture(scope="module")
def biased():
    """The errors of a map that reads 20 Mg/ha and a tenth too high, and differently by region."""
    random = np.random.default_rng(1)
    rows, columns = on_tracks(random)
    lon, lat = (axis[rows, columns] for axis in pixel_centres(GRID, "EPSG:4326"))
    mapped = random.uniform(50, 250, len(lon))
    observed = 0.9 * mapped - 20 + 4 * np.sin(rows / 5) + random.normal(0, 5, len(lon))
    pairs = pd.DataFrame({"lon": lon, "lat": lat, "observed": observed, "predicted": mapped})
    assert fit_errors(pairs.head(49)) is None
    return fit_errors(pairs)


def test_the_interval_removes_a_planted_bias_and_is_refused_far_away(tmp_path, biased):
    for west, reason in [(501_000, ""), (600_000, TOO_FAR)]:
        raster = write(tmp_path / f"{west}.tif", 32722, west, 8_999_000, 30, np.full((99, 99), 200))
        found = totals(areas_of(shapely.box(-60, -20, -40, 0)), raster, errors=biased).iloc[0]
        assert found["no_interval"] == reason
        if not reason:
            assert 150 < found["mean_agb_low"] < 160 < found["mean_agb_high"] < 170
            assert found["agb_mg_low"] == pytest.approx(found["mean_agb_low"] * found["covered_ha"])


def test_pooling_pixels_into_patches_keeps_the_variance_of_the_full_sum(biased):
    grid = window_grid(GRID, (100, 100, 45, 45))
    places = EARTH_RADIUS_KM * unit_vectors(
        *(one.ravel() for one in pixel_centres(grid, "EPSG:4326"))
    )
    everywhere = np.vstack([places, biased.trend.points])
    weights = np.append(
        np.full(len(places), 9 / len(places)), -np.array([1, 150]) @ biased.trend.influence
    )
    patches = patches_of(grid, np.full((45, 45), 0.03**2), np.full((45, 45), 9.0))
    distance_km = cdist(everywhere, everywhere)
    for rung in (1, 2, 4):
        known = replace(biased, sills=np.eye(biased.sills.shape[1])[[1 + rung]])
        exact = weights @ np.exp(-distance_km / biased.ranges_km[rung]) @ weights
        assert known.margin(patches, 150) == pytest.approx(1.645 * exact**0.5, rel=0.03)


def test_intervals_hold_nine_times_in_ten_where_naive_ones_fail():
    ranges = [one for name, one in CORRELATIONS.items() if name.startswith("exponential")]
    trials = pd.concat(simulate(one, on_tracks, 16, seed) for seed, one in enumerate(ranges))
    assert 0.85 <= trials["ours"].mean() <= 0.95
    assert trials.groupby("area")["ours"].mean().min() > 0.8
    assert trials["naive"].mean() < 0.5
