"""Who is trained, stopped and tested on, and that nothing of the test samples reaches a model."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from analysis.biomass import experiments, rows
from analysis.biomass.blocks import assign_blocks
from analysis.biomass.protocols import Protocols
from analysis.errors import InputError
from analysis.io import disk_arrays
from analysis.spatial.sphere import distance_km
from tests.biomass.study_builders import (
    QUICK_MLP,
    landscape,
    plan,
    plan_landscape,
    same_weights,
    vector_table,
)


def protocols_of(stages, folder):
    return Protocols(
        stages.footprints.result(), stages.blocks.result(), stages.settings.splits, folder
    )


def poisoned(table, where):
    table = table.copy()
    table.loc[where, table.filter(regex="emb_|agb").columns] = 5000.0
    return table


@pytest.fixture
def fitted(monkeypatch):
    """Every model that is fitted, in order."""
    models, fit_head = [], experiments.fit_head

    def recording(*arguments):
        fit = fit_head(*arguments)
        models.append(fit.model)
        return fit

    monkeypatch.setattr(experiments, "fit_head", recording)
    return models


def test_blocks_are_whole_balanced_and_each_tested_once(tmp_path):
    table = vector_table()
    stages = plan(tmp_path, table, heads=["lp"])
    predictions = stages.benchmarks[0].result().predictions
    assert stages.blocks.result().degrees == 5
    assert np.allclose(predictions["observed"], table["agb"])
    assert (
        predictions.groupby([table["lon"] // 5, table["lat"] // 5])["fold"].nunique() == 1
    ).all()
    assert np.ptp(predictions["fold"].value_counts()) < 20


def test_validation_is_whole_blocks_of_the_pool(tmp_path):
    protocols = protocols_of(plan(tmp_path, vector_table()), tmp_path)
    split = protocols.split(protocols.pool([1]))
    training, validation, test = (
        set(protocols.blocks.of(part))
        for part in (split.training, split.validation, protocols.test([1]))
    )
    assert not (training & validation or training & test or validation & test)
    assert len(split.validation) / len(split.pool) == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize("head", ["lp", "mlp"])
def test_poisoned_test_samples_change_no_model_of_any_protocol(tmp_path, fitted, head):
    settings = {
        "heads": [head],
        "protocols": ["regions", "years", "lite"],
        "splits": {"test_folds": 1, "lite_fraction": 0.2},
        "mlp": QUICK_MLP,
    }
    table = vector_table()
    clean = plan(tmp_path / "clean", table, **settings)
    tested = protocols_of(clean, tmp_path).test([1])
    dirty = plan(tmp_path / "dirty", poisoned(table, tested), **settings)
    assert (dirty.metrics()["rmse"] > 10 * clean.metrics()["rmse"]).all()
    assert len(fitted) == 2 * (1 + 4 + 2 + 1)
    assert all(map(same_weights, fitted[:8], fitted[8:]))
    # The comparison can fail: one poisoned training sample shows.
    seen = protocols_of(clean, tmp_path).pool([1])[:1]
    assert not same_weights(
        plan(tmp_path / "seen", poisoned(table, seen), **settings).model(head).result(), fitted[0]
    )


def test_no_pixel_of_a_test_patch_reaches_training(tmp_path):
    values, table = landscape()
    clean = plan_landscape(tmp_path / "clean", values, table)
    tested = protocols_of(clean, tmp_path).test([1])
    for row, column in table.loc[tested, ["pixel_row", "pixel_column"]].to_numpy():
        values[row - 2 : row + 3, column - 2 : column + 3] = 99
    dirty = plan_landscape(tmp_path / "dirty", values, poisoned(table, tested))
    for head in ("lp", "fcn_film"):
        assert same_weights(clean.model(head).result(), dirty.model(head).result())


@pytest.mark.parametrize(("lon", "lat"), [(10, 0), (179.99, 70), (-0.01, -45)])
def test_training_keeps_its_distance_at_any_latitude_and_across_180(tmp_path, lon, lat):
    table = vector_table()
    table = table.assign(lon=lon + (table["lon"] - 30) / 300, lat=lat + table["lat"] / 400)
    stages = plan(tmp_path, table)
    footprints, splits = stages.footprints.result(), stages.settings.splits
    inputs = replace(stages.stages()[1].result(), patch_pixels=15, pixel_m=10.0)
    blocks = assign_blocks(footprints, [inputs], splits, False, None, 0, tmp_path)
    protocols = Protocols(footprints, blocks, splits, tmp_path)
    pool, test = (part.ravel() for part in np.meshgrid(protocols.pool([1]), protocols.test([1])))
    gaps_km = distance_km(
        footprints.lon[pool], footprints.lat[pool], footprints.lon[test], footprints.lat[test]
    )
    assert 150 * 2**0.5 <= 1000 * gaps_km.min() < 600


def test_regional_protocols_train_where_they_say_and_share_their_test_samples(tmp_path, fitted):
    table = vector_table()
    table.loc[table["region"] == "East", "agb"] += 100
    stages = plan(
        tmp_path, table, heads=["lp"], protocols=["regions"], splits={"regions": ["east"]}
    )
    scores = stages.transfers[0].result().metrics.query("region == 'East'").set_index("protocol")
    assert set(scores["n"]) == {(table["region"] == "East").sum()}
    assert scores["me"].to_dict() == pytest.approx(
        {"within_region": 0, "cross_region": -100, "general": -50}, abs=6
    )
    regions = [model.description.trained_on.regions for model in fitted]
    assert regions == [("East", "West")] * 5 + [("West",)] + [("East",)] * 5


def test_temporal_protocols_test_the_later_year_at_equal_training_size(tmp_path, fitted):
    table = vector_table()
    table.loc[table["year"] == 2020, "agb"] += 40
    stages = plan(tmp_path, table, heads=["lp"], protocols=["years"], splits={"test_folds": 1})
    scores = stages.transfers[0].result().metrics.set_index("protocol")
    assert scores["me"].to_dict() == pytest.approx(
        {"cross_year": -40, "within_year": 0, "all_years": -12}, abs=4
    )
    assert scores["n"].nunique() == 1
    both, cross, within = (model.description.trained_on for model in fitted)
    assert (both.years, cross.years, within.years) == ((2019, 2020), (2019,), (2020,))
    assert cross.samples == within.samples


def test_lite_matches_each_regions_land_cover_better_than_any_random_draw(tmp_path):
    table = vector_table(6000)
    protocols = protocols_of(plan(tmp_path, table, splits={"block_degrees": 10}), tmp_path)
    lite = table.loc[protocols.lite(protocols.blocks.rows)]
    for region, full in table.groupby("region")["land_cover"]:
        chosen = lite.loc[lite["region"] == region, "land_cover"]
        assert len(chosen) == round(0.05 * len(full))
        draws = [full.sample(len(chosen), random_state=seed) for seed in range(50)]
        assert (
            wasserstein_distance(chosen, full)
            <= min(wasserstein_distance(draw, full) for draw in draws) + 1e-9
        )
    per_block = [np.bincount(protocols.blocks.of(part.index.to_numpy())) for part in (lite, table)]
    assert np.abs(per_block[0] - 0.05 * per_block[1]).max() < 3


def test_excluded_places_are_neither_tested_nor_stopped_on(tmp_path):
    table = vector_table()
    places = table.loc[:99, ["lon", "lat"]].assign(lat=table["lat"] + np.tile([0.004, 0.012], 450))
    places.to_csv(tmp_path / "seen.csv", index=False)
    stages = plan(tmp_path, table, heads=["lp"], exclude="seen.csv")
    near = np.arange(0, 100, 2)  # 440 m from a place; the others are 1,330 m from one
    assert stages.dropped()["row"].tolist() == (near + 1).tolist()
    assert np.allclose(stages.benchmarks[0].result().predictions["lon"], table["lon"].drop(near))
    protocols = protocols_of(stages, tmp_path)
    assert not np.isin(near, protocols.split(protocols.pool([1])).validation).any()


def test_an_excluded_polygon_covers_its_inside(tmp_path):
    table = vector_table()
    gpd.GeoSeries([shapely.box(0, -30, 10, 30)], crs=4326).to_file(tmp_path / "seen.gpkg")
    stages = plan(tmp_path, table, exclude={"path": "seen.gpkg", "radius_m": 0})
    assert np.array_equal(stages.blocks.result().testable, table["lon"] > 10)


def test_a_given_split_is_followed(tmp_path):
    table = vector_table().assign(split=np.tile(["train", "Train", "val", "test", "spare"], 180))
    stages = plan(tmp_path, table, heads=["lp"], protocols=["given_split"])
    protocols = protocols_of(stages, tmp_path)
    split = protocols.split(protocols.pool([1]))
    parts = split.training, split.validation, protocols.test([1])
    assert [set(part % 5) for part in parts] == [{0, 1}, {2}, {3}]
    assert stages.benchmarks[0].result().overall[["protocol", "n"]].tolist() == ["given_split", 180]
    assert len(stages.dropped()) == 180


def test_comparisons_that_the_samples_do_not_allow_are_explained(tmp_path):
    table = vector_table().assign(region="One", year=2020)
    stages = plan(
        tmp_path,
        table,
        heads=["lp"],
        protocols=["regions", "years", "lite"],
        splits={"lite_fraction": 0.002},
    )
    assert [note.split(":")[0] for note in stages.notes()[1:]] == [
        "Regions are not compared",
        "Years are not compared",
        "Lite is not scored",
    ]
    assert set(stages.metrics()["protocol"]) == {"blocks"}
    assert stages.findings()[3:] == stages.notes()  # after accuracy, saturation and coverage


def test_samples_at_one_place_are_refused(tmp_path):
    with pytest.raises(InputError, match="only 1 spatial"):
        plan(tmp_path, vector_table().assign(lon=3.0, lat=4.0)).blocks.result()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 20), st.integers(0, 9))
def test_a_draw_meets_its_quotas_whatever_the_chunks(tmp_path_factory, strata, chunk_rows, seed):
    strata = np.array(strata)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_arrays, "CHUNK_ROWS", chunk_rows)
        drawn = rows.draw(
            range(len(strata)),
            strata.take,
            lambda _, counts: counts // 2,
            seed,
            tmp_path_factory.getbasetemp(),
        )
    assert (np.diff(drawn) > 0).all()
    assert np.array_equal(
        np.bincount(strata[drawn], minlength=5), np.bincount(strata, minlength=5) // 2
    )
