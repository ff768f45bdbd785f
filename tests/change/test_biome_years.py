from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.biomes.continuous import label_tiles, map_biomes
from analysis.change.biomes import gather_years, lasting_changes
from analysis.change.findings import biome_change_finding, class_finding, noise_note
from analysis.change.years import map_year, match_tiles
from analysis.errors import InputError
from analysis.examples.simulated.biomes import write_class_map, write_embeddings
from analysis.examples.simulated.land import make_land, sample
from analysis.examples.simulated.years import FIRST_DRY_YEAR, dried_cells, other_years
from analysis.export import write_results
from analysis.io.biomes.class_map import ClassMapSource, read_class_map
from analysis.io.biomes.embeddings import EmbeddingsSource, read_embeddings
from analysis.pipeline import open_study
from analysis.spatial.tiles import Tiles

FEATURES = ["emb_0", "emb_1", "emb_2", "emb_3"]


@pytest.fixture(scope="module")
def folder(write_gradient, tmp_path_factory):
    """The gradient, and a wetter year that is shuffled and lacks its first ten tiles."""
    folder = write_gradient(tmp_path_factory.mktemp("years")).parent
    tiles = pd.read_csv(folder / "tiles.csv")
    wetter = tiles[10:].sample(frac=1, random_state=0)
    wetter[FEATURES] += [0.5, -0.5, 0.25, 0]
    wetter.to_csv(folder / "wetter.csv", index=False)
    pd.concat([tiles.assign(year=2019), wetter.assign(year=2020)]).to_csv(folder / "long.csv")
    wetter.drop(columns="emb_3").to_csv(folder / "narrow.csv", index=False)
    wetter.assign(lon=wetter["lon"] + 0.05).to_csv(folder / "shifted.csv", index=False)
    return folder


def study(folder, years, embeddings='path = "tiles.csv"'):
    text = f'[biomes]\nmap = "map.geojson"\nembeddings = {{ {embeddings}, years = {years} }}'
    (folder / "years.toml").write_text(text)
    return open_study(folder / "years.toml")


def test_one_probe_maps_each_year_by_place(folder, tmp_path):
    pipeline = study(folder, '{ 2020 = "wetter.csv", 2019 = "tiles.csv" }')
    biome_map, change = pipeline.biomes.biome_map.result(), pipeline.change.biomes.result()
    assert (change.years, change.fitted_year) == ([2019, 2020], 2019)
    features = pd.read_csv(folder / "tiles.csv")[FEATURES].to_numpy()[biome_map.embedding_rows]
    probe = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-10))
    probe.fit(features, biome_map.map_label)
    before, after = (
        probe.predict_proba(features + k * np.r_[2, -2, 1, 0] / 4)[10:] for k in (0, 1)
    )
    np.testing.assert_allclose(change.probabilities[2020][10:], after, atol=2e-3)
    moved = change.moved(2019, 2020)
    np.testing.assert_allclose(moved[10:], abs(after - before).sum(axis=1) / 2, atol=4e-3)
    assert np.isnan(moved[:10]).all() and "left out of every year: 10." in noise_note(change)
    assert "2 years are too few" in biome_change_finding(change, 2019, 2020)
    assert "may be noise" in class_finding(change, 2019, 2020)

    write_results(pipeline, tmp_path)
    areas, moves, dropped = (
        pd.read_csv(tmp_path / f"{name}.csv")
        for name in ("change_areas", "change_transitions", "dropped")
    )
    totals = areas.groupby("year")[["area_km2", "expected_km2"]].sum()
    np.testing.assert_allclose(totals, biome_map.tiles.area_km2[10:].sum(), rtol=1e-5)
    assert set(zip(moves["from_class"], moves["to_class"], strict=True)) == {
        ("Dry", "Mid"),
        ("Mid", "'=Wet"),
    }
    dry = areas[areas["class"] == "Dry"]["area_km2"].diff().iloc[-1]
    assert -dry == pytest.approx(moves.set_index("from_class")["area_km2"]["Dry"])
    assert dropped.set_index("reason")["count"]["in 2020, a tile of the map is missing"] == 10


def test_a_year_keeps_the_other_options_and_refits_nothing(folder):
    years = "{ 2019 = {}, 2020 = { where = { year = 2020 } } }"
    options = 'path = "long.csv", features = "emb_*", where = { year = 2019 }'
    long = study(folder, years, options)
    assert long.biomes.biome_map.key == study(folder, "{}", options).biomes.biome_map.key
    files = study(folder, '{ 2019 = "tiles.csv", 2020 = "wetter.csv" }')
    pd.testing.assert_frame_equal(*(one.change.biomes.result().areas for one in (long, files)))


@pytest.mark.parametrize(
    ("years", "message"),
    [
        ('{ 2019 = {}, 2020 = "narrow.csv" }', "narrow.csv: the embeddings of 2020 have 3 values"),
        ('{ 2019 = {}, 2020 = "shifted.csv" }', "shifted.csv: no tile of 2020 has the place"),
        ('{ 2019 = {}, 2020 = "tiles.csv" }', "2019 and 2020 name the same embeddings"),
        ('{ 2020 = "wetter.csv" }', "needs two or more"),
        ("[2019, 2020]", "give each of `years` its input"),
        ('{ 2019 = {}, late = "wetter.csv" }', "years.late"),
    ],
)
def test_years_that_cannot_be_compared_are_refused(folder, years, message):
    with pytest.raises(InputError, match=message):
        study(folder, years).change.biomes.result()


def test_a_missing_tile_does_not_take_the_one_inside_it():
    county, town = shapely.box(0, 0, 1, 1), shapely.box(0.45, 0.45, 0.56, 0.56)
    both, alone = (Tiles.from_polygons(np.array(each)) for each in ([county, town], [town]))
    assert [part.tolist() for part in match_tiles(alone, both)] == [[0], [1]]
    assert not len(match_tiles(alone, both.take(np.array([0])))[0])


@given(st.lists(st.integers(0, 2), min_size=2, max_size=6))
def test_the_chance_of_a_lasting_change_is_that_of_all_orders(labels):
    def first_new(order):
        steps = np.flatnonzero(np.diff(order)) + 1
        return steps[0] if len(steps) == 1 and 2 <= steps[0] <= len(order) - 2 else 0

    orders = list(set(permutations(labels)))
    found, chance = lasting_changes(np.array(orders).T)
    assert found.tolist() == [first_new(order) for order in orders]
    np.testing.assert_allclose(chance, np.mean(found > 0))


def test_the_islands_drying_is_recovered(tmp_path):
    rng = np.random.default_rng(1)
    land = make_land(4, rng)
    lands = {2020: land} | other_years(land, rng)
    write_embeddings({tmp_path / str(year): one for year, one in lands.items()}, 3000, 32, rng)
    write_class_map(land, tmp_path / "map.geojson")
    sources = {year: EmbeddingsSource(path=str(year), folder=tmp_path) for year in lands}
    class_map = read_class_map(ClassMapSource(path="map.geojson", folder=tmp_path))
    embeddings = read_embeddings(sources.pop(2020), tmp_path)
    biome_map = map_biomes(class_map, embeddings, label_tiles(class_map, embeddings), 1, "cpu")
    maps = {year: map_year(year, one, biome_map, "cpu", tmp_path) for year, one in sources.items()}
    change = gather_years(biome_map, maps, 2020)

    tiles = biome_map.tiles
    dried = sample(1.0 * dried_cells(land)[None], tiles.lon, tiles.lat)[:, 0] > 0.5
    lasted = change.lasted(2018, 2022)
    assert np.mean(change.changed_in[dried] == FIRST_DRY_YEAR) > 0.9
    assert lasted[~dried].mean() < 0.015 < change.changed(2018, 2022)[~dried].mean()
    driest = change.class_changes(2018, 2022).set_index("class").loc["Ember Waste"]
    assert driest["lasting_km2"] == pytest.approx(tiles.area_km2[dried].sum(), rel=0.15)
    assert f"lasted on {change.share(lasted):.1%}" in biome_change_finding(change, 2022, 2018)


def test_ground_under_two_tiles_counts_once_in_every_year(folder):
    tiles = pd.read_csv(folder / "tiles.csv")
    squares = shapely.box(tiles.lon - 0.01, tiles.lat - 0.01, tiles.lon + 0.01, tiles.lat + 0.01)
    halfway = shapely.transform(squares, lambda corners: corners + np.array([0.01, 0]))
    features = tiles[FEATURES]
    both = pd.concat([features.assign(geometry=squares), features.assign(geometry=halfway)])
    both.to_csv(folder / "overlapping.csv", index=False)
    class_map = read_class_map(ClassMapSource(path="map.geojson", folder=folder))
    embeddings = read_embeddings(EmbeddingsSource(path="overlapping.csv", folder=folder), folder)
    biome_map = map_biomes(class_map, embeddings, label_tiles(class_map, embeddings), 1, "cpu")
    mapped_km2 = gather_years(biome_map, {}, 2020).areas["area_km2"].sum()
    assert mapped_km2 == pytest.approx(0.75 * biome_map.tiles.area_km2.sum(), rel=0.01)
