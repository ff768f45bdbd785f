import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.decisions.areas import drawn_area, with_total
from analysis.decisions.ground import index_ground
from analysis.decisions.sentences import area_sentence, transect_sentence
from analysis.decisions.shares import class_shares
from analysis.decisions.transect import sample_transect
from analysis.errors import InputError
from analysis.spatial.overlay import subdivide, true_area_km2
from analysis.spatial.sphere import distance_km
from analysis.spatial.tiles import Tiles
from tests.decisions.builders import areas_of, biome_map, class_map, geodesic_km2, grid_tiles

# Far north, where a degree's area changes quickly. The boundary lies inside a column of tiles.
HALVES = class_map(West=shapely.box(0, 50, 4.2, 70), East=shapely.box(4.2, 50, 10, 70))


def gradient(tiles):
    seen = biome_map(tiles, ["West", "East"], np.c_[4 - tiles.lon, (tiles.lat - 60) / 5])
    return seen, index_ground(HALVES, seen)


GRADIENT = gradient(grid_tiles(0, 70, 0.5, 40, 20))


def test_shares_match_an_overlay_of_every_tile():
    shape = shapely.Polygon([(1.1, 51), (12, 55.3), (6.2, 69)]) - shapely.box(5, 56, 6.3, 60)
    seen, _ = GRADIENT
    found = class_shares(areas_of(shape), *GRADIENT).iloc[0]
    weights = np.array([geodesic_km2(tile & shape) for tile in seen.tiles.shapes()])
    mapped = [geodesic_km2(one & shape) for one in HALVES.classes.geometry]
    expected = {
        "area_km2": geodesic_km2(shape),
        "coverage_by_tiles": weights.sum() / geodesic_km2(shape),
        "coverage_by_map": sum(mapped) / geodesic_km2(shape),
        "map_West": mapped[0] / sum(mapped),
        "p_West": np.average(seen.probabilities[:, 0], weights=weights),
        "entropy": np.average(seen.entropy, weights=weights),
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
    assert area_sentence(found).startswith(f"The map gives {found['map_East']:.0%} of the mapped")


@given(st.floats(1.01, 8.99), st.floats(0.01, 3))
def test_the_union_counts_shared_ground_once(cut, overlap):
    halves = shapely.box(1, 55, min(cut + overlap, 9), 61.3), shapely.box(cut, 55, 9, 61.3)
    together = class_shares(areas_of(*halves), *GRADIENT).set_index("name").loc["All together"]
    whole = class_shares(areas_of(shapely.box(1, 55, 9, 61.3)), *GRADIENT).set_index("name")
    np.testing.assert_allclose(together, whole.iloc[0], rtol=1e-6)


def test_ground_under_two_tiles_counts_once():
    plain = grid_tiles(0, 70, 0.5, 40, 20)
    shifted = grid_tiles(1.25, 62.25, 0.5, 6, 4)
    stacked = plain.corners[plain.lon > 8]
    doubled = gradient(Tiles.from_corners(np.vstack([plain.corners, shifted.corners, stacked])))
    assert doubled[0].counted_km2.sum() == pytest.approx(plain.area_km2.sum(), rel=1e-4)
    areas = areas_of(shapely.box(0, 50, 10, 70))
    once, twice = (class_shares(areas, *one)["p_West"][0] for one in (GRADIENT, doubled))
    assert twice == pytest.approx(once, abs=1e-3)


def test_points_stand_for_their_squares_and_outside_there_are_no_shares():
    lon, lat = np.mgrid[0.05:2:0.1, 0.05:2:0.1].reshape(2, -1)
    seen = biome_map(Tiles.from_points(lon, lat), "AB", np.c_[50 * (1 - lon), 0 * lon])
    ground = index_ground(class_map(A=shapely.box(0, 0, 1, 2), B=shapely.box(1, 0, 2, 2)), seen)
    areas = areas_of(shapely.box(0.21, 0.21, 0.23, 0.23), shapely.box(5, 5, 6, 6))
    tiny, outside, _ = (row for _, row in class_shares(areas, seen, ground).iterrows())
    assert tiny[["p_A", "map_A", "coverage_by_tiles"]].tolist() == pytest.approx([1, 1, 1], 1e-2)
    assert outside[["p_A", "map_A", "entropy"]].isna().all()
    assert "outside the map" in area_sentence(outside)


def test_an_area_and_a_transect_may_cross_the_antimeridian():
    tiles = grid_tiles(178.25, 2, 0.5, 8, 8)
    seen = biome_map(tiles, "AB", np.c_[np.sign(tiles.lon), -np.sign(tiles.lon)])
    sides = class_map(A=shapely.box(170, -5, 180, 5), B=shapely.box(-180, -5, -170, 5))
    ground = index_ground(sides, seen)
    areas = with_total(drawn_area([(179, -1), (182, -1), (182, 1), (179, 1)]))
    found = class_shares(areas, seen, ground).iloc[0]
    assert found["area_km2"] == pytest.approx(geodesic_km2(shapely.box(0, -1, 3, 1)))
    assert found[["coverage_by_tiles", "map_A"]].tolist() == pytest.approx([1, 1 / 3])
    line = sample_transect([(179, 0.1), (-179, 0.1)], seen, ground)
    assert line["distance_km"].iloc[-1] == pytest.approx(222.6, abs=0.1)
    assert line.notna().all(axis=None)


def test_a_drawn_bow_tie_keeps_both_halves_and_a_line_is_refused():
    tie = with_total(drawn_area([(0, 0), (0.2, 0.2), (0.2, 0), (0, 0.2)]))
    assert tie["area_km2"][0] == pytest.approx(geodesic_km2(shapely.box(0, 0, 0.2, 0.1)), 1e-4)
    with pytest.raises(InputError, match="no area"):
        drawn_area([(0, 0), (1, 0), (2, 0)])


def test_cutting_small_keeps_the_area():
    rings = [shapely.Point(x, 40).buffer(2, 900) - shapely.Point(x, 41).buffer(0.5) for x in (0, 9)]
    owner, pieces = subdivide(np.array(rings))
    assert shapely.get_num_coordinates(pieces).max() <= 600
    np.testing.assert_allclose(
        np.bincount(owner, true_area_km2(pieces)), geodesic_km2(rings[0]), 1e-6
    )


def test_a_transect_has_true_distances_the_maps_own_step_and_gaps():
    tiles = GRADIENT[0].tiles
    seen, ground = gradient(tiles.take(np.flatnonzero(np.abs(tiles.lon - 7) > 0.5)))
    line = sample_transect([(1, 52), (1, 60.1), (11, 60.1)], seen, ground)
    along_parallel_km = 1000 * distance_km(0, 60.1, 0.01, 60.1)
    expected_km = distance_km(1, 52, 1, 60.1) + along_parallel_km
    assert line["distance_km"].iloc[-1] == pytest.approx(expected_km, rel=1e-5)
    lon = line["lon"]
    assert (line["map_label"] == "West").equals(lon < 4.2)
    assert line["map_label"].isna().equals(lon > 10)
    assert line["p_West"].isna().equals(lon.between(6.5, 7.5) | (lon > 10))
    late = line[lon.between(1.1, 6.4)]
    centre = late["lon"] // 0.5 * 0.5 + 0.25
    np.testing.assert_allclose(late["p_West"], 1 / (1 + np.exp(0.05 - 4 + centre)), rtol=1e-5)
    assert "changes class once" in transect_sentence(line)
