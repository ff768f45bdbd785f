import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomes.settings import StakesSettings
from analysis.decisions.sentences import stakes_finding
from analysis.decisions.stakes import step_in_doubt, weigh_stakes
from analysis.errors import InputError
from analysis.export import write_results
from analysis.pipeline import open_study
from tests.decisions.builders import biome_map, class_map, grid_tiles

BANDS = class_map(
    Forest=shapely.box(0, 0, 3, 6), Savanna=shapely.box(3, 0, 6, 6), Scrub=shapely.box(6, 0, 9, 6)
)
TILES = grid_tiles(0, 6, 0.05, 120, 180)


def planted():
    """Sure of the map's class but in four patches, where a rival is as likely or nearly so."""
    label = (TILES.lon // 3).astype(int)
    chances = np.eye(3)[label] + 1e-9
    for lon, lat, mixture in [
        (3, 1, [0.5, 0.5, 0]),
        (3, 4.5, [0.8, 0.2, 0]),
        (6, 3, [0, 0.5, 0.5]),
        (0.8, 3, [0.5, 0.5, 0]),  # far from any boundary
    ]:
        chances[np.hypot(TILES.lon - lon, TILES.lat - lat) < 0.32] = np.add(mixture, 1e-9)
    return biome_map(TILES, BANDS.classes["label"], np.log(chances), label)


def weigh(**options):
    usual = {"name": "Reserve", "unit": "%", "values": {"forest": 80, "Savanna": 35}, "others": 20}
    settings = StakesSettings.model_validate(usual | {"place_km": 30} | options)
    return weigh_stakes(BANDS, planted(), settings), settings


@given(st.integers(0, 1000), st.integers(2, 8))
def test_the_step_in_doubt_is_twice_the_expected_gap_between_two_draws(seed, classes):
    random = np.random.default_rng(seed)
    chances, numbers = random.dirichlet(np.full(classes, 0.3)), 100 * random.random(classes)
    pairs = list(zip(chances, numbers, strict=True))
    expected = 2 * sum(p * q * abs(one - other) for p, one in pairs for q, other in pairs)
    assert step_in_doubt(chances[None], numbers)[0] == pytest.approx(expected)
    assert expected <= np.ptp(numbers) + 1e-9


def test_each_planted_patch_on_a_boundary_is_one_place_in_order_of_its_stake():
    stakes, settings = weigh()
    places = stakes.places
    np.testing.assert_allclose(places[["lon", "lat"]], [(3, 1), (3, 4.5), (6, 3)], atol=0.1)
    np.testing.assert_allclose(places["step_in_doubt"], [45, 4 * 0.16 * 45, 15], rtol=0.12)
    assert places["step"].tolist() == [45, 45, 15]
    assert places["higher_class"].tolist() == ["Forest", "Forest", "Savanna"]
    assert "Savanna and Forest, a step of 45 percentage points" in stakes_finding(stakes, settings)


def test_a_zone_changes_the_numbers_inside_it(tmp_path):
    zone = gpd.GeoSeries([shapely.box(0, 3.7, 9, 6)], crs=4326).to_crs(32631)
    zone.to_file(tmp_path / "zone.gpkg")
    inside = {"path": str(tmp_path / "zone.gpkg"), "values": {"Savanna": 0}}
    places = weigh(zones=[inside])[0].places
    assert places["step"].tolist() == [80, 45, 15]
    assert places["lat"][0] == pytest.approx(4.5, abs=0.1)


def test_classes_without_a_number_are_not_compared():
    stakes, _ = weigh(others=None)
    assert (stakes.unnumbered, stakes.places["step"].tolist()) == (["Scrub"], [45, 45])
    assert (np.isnan(stakes.step_in_doubt) == (TILES.lon > 6)).all()
    alike, settings = weigh(values={"Forest": 20})
    assert "no place is in doubt" in stakes_finding(alike, settings)


def test_a_misspelt_class_is_named():
    with pytest.raises(InputError, match=r"'Savana'.*'Savanna'"):
        weigh(values={"Savana": 35})


def test_a_study_writes_its_ranking_and_answers_in_python(tmp_path, write_gradient):
    path = write_gradient(tmp_path)
    biomes = path.read_text().split("plots =")[0]
    path.write_text(biomes + '[biomes.stakes]\nname = "Fee"\nvalues = { Dry = 5, Mid = 9 }')
    study = open_study(path)
    assert "stakes.csv" in write_results(study, tmp_path / "out")
    places = pd.read_csv(tmp_path / "out" / "stakes.csv")
    assert len(places) > 2
    assert places["step"].eq(4).all() and places["lon"].between(1.5, 2.5).all()
    shares = study.decisions.classes_in(tmp_path / "map.geojson").set_index("name")
    assert shares["map_Dry"].to_dict() == pytest.approx(
        {"Dry": 1, "Mid": 0, "=Wet": 0, "All together": 1 / 3}
    )
    with pytest.raises(InputError, match="no biomass map"):
        study.decisions.biomass_in(tmp_path / "map.geojson")
