"""The section as a whole: settings, caching, tables, scenes and findings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from analysis.biomass import experiments, findings, scenes
from analysis.biomass.published import published_biomass
from analysis.biomass.results import PROTOCOLS
from analysis.biomass.scores import METRICS, Tally, summarise_residuals
from analysis.errors import InputError
from analysis.metrics import regression_scores
from analysis.spatial.grids import grid_bounds
from tests.biomass.study_builders import landscape, plan, plan_landscape, vector_table, write_layer

SCORES = METRICS[4:]


@given(
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 900), st.integers(-1, 1)), min_size=1),
    st.integers(1, 4),
)
def test_running_scores_equal_the_plain_ones(samples, parts):
    samples, tally = np.array(samples), Tally(["b", "a"])
    for part in np.array_split(samples, parts):
        tally.add(*part.T)
    for _, row in tally.metrics("aef", "lp", "blocks").iterrows():
        chosen = np.isin(samples[:, 2], {"all": [-1, 0, 1], "b": [0], "a": [1]}[row["region"]])
        assert row[SCORES].to_dict() == pytest.approx(
            regression_scores(*samples[chosen, :2].T), abs=1e-6, nan_ok=True
        )


def test_residuals_are_binned_by_what_was_observed():
    frame = pd.DataFrame(
        {
            "observed": [0, 49, 50, 700],
            "predicted": [10, 79, 40, 400],
            "region": ["A", "A", None, "B"],
            "land_cover": None,
        }
    )
    summary = summarise_residuals(frame)[["by", "group", "n", "p50"]].to_numpy().tolist()
    assert summary == [
        ["agb", "0–50", 2, 20],
        ["agb", "50–100", 1, -10],
        ["agb", "≥ 500", 1, -300],
        ["region", "A", 2, 20],
        ["region", "B", 1, -300],
    ]


def test_scores_cover_all_samples_when_only_some_predictions_are_kept(tmp_path, monkeypatch):
    whole = plan(tmp_path / "whole", vector_table(), heads=["lp"]).benchmarks[0].result()
    monkeypatch.setattr(experiments, "MOST_KEPT_PREDICTIONS", 100)
    thinned = plan(tmp_path / "thinned", vector_table(), heads=["lp"]).benchmarks[0].result()
    pd.testing.assert_frame_equal(thinned.metrics, whole.metrics)
    assert len(thinned.predictions) == len(thinned.predictions.merge(whole.predictions)) == 100
    expected = regression_scores(whole.predictions["observed"], whole.predictions["predicted"])
    assert whole.overall[SCORES].to_dict() == pytest.approx(expected)


def test_a_further_protocol_refits_nothing(tmp_path):
    plan(tmp_path, vector_table(), heads=["lp"]).tables()
    stages = plan(tmp_path, samples="samples.parquet", heads=["lp"], protocols=["years"])
    assert stages.tables()["biomass_metrics"].columns[:10].tolist() == METRICS
    assert stages.footprints.cache.computed == ["Comparing years: Linear probe on embedding"]


def test_a_scene_scores_only_held_out_footprints_in_view(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "MOST_SIDE_CELLS", 100)
    values, table = landscape()
    table["agb"] = 200 + 20 * values[table["pixel_row"], table["pixel_column"], 0]
    write_layer(tmp_path / "theirs.tif", 207 + 20 * values[..., 0])
    settings = {
        "name": "../A/b",
        "layers": {"noise": "noise.tif"},
        "imagery": "noise.tif",
        "maps": {"Theirs": "theirs.tif"},
        "credit": "Others",
    }
    stages = plan_landscape(tmp_path, values, table, heads=["lp"], scenes=[settings])
    scene = stages.scenes["../A/b"].result()
    assert scene.imagery.shape == (80, 80, 3) and [one.credit for one in scene.maps] == [
        "",
        "Others",
    ]
    assert scene.difference("Theirs", "Linear probe on noise") == pytest.approx(7, abs=0.01)

    held_out = scene.footprints.query("held_out")
    assert len(scene.footprints) == 700
    assert held_out.merge(stages.training_places("lp", of_fold_model=True).result()).empty
    assert scene.scores()["rmse"].tolist() == pytest.approx([0, 7], abs=0.01)
    west, south, east, north = grid_bounds(scene.grid)
    assert set(scene.scores((west, south, west + 800, north))["n"]) == {
        (table["pixel_column"][held_out.index] < 80).sum()
    }
    assert set(scene.scores((east, south, east + 1, north))["n"]) == {0}
    assert f"{len(held_out)} held-out footprints" in findings.scene_finding(scene)

    stages.write_maps(tmp_path / "out")
    (written,) = (tmp_path / "out").glob("agb_*")
    assert written.read_bytes() == stages.predicted_rasters("lp").result()[None][0].read_bytes()


def test_a_scenes_ready_made_map_is_of_its_year_and_without_fill(tmp_path):
    values, table = landscape(size=80, count=200)
    for year in (2019, 2020):
        agb = np.full((80, 80), year - 1900.0)
        agb[:20], agb[-20:] = -9999, 65535
        write_layer(tmp_path / f"theirs_{year}.tif", agb)

    def scene_with(**year):
        scene = {"name": "A", "maps": {"Theirs": "theirs_*.tif"}} | year
        splits = {"block_degrees": 0.002}
        stages = plan_landscape(tmp_path, values, table, splits=splits, scenes=[scene])
        return stages.scenes["A"].result()

    scene = scene_with(year=2020)
    assert scene.map("Theirs").mean_agb == 120
    expected = np.where(table["pixel_row"].between(20, 59), 120, np.nan)
    np.testing.assert_array_equal(scene.at_footprints["Theirs"], expected)
    with pytest.raises(InputError, match="2019, 2020: set the `year` of scene A"):
        scene_with()


def test_ready_made_results_need_no_samples_and_are_credited(tmp_path):
    (tmp_path / "theirs.csv").write_text("Observed,Predicted\n10,13\n20,17\n30,\n")
    write_layer(tmp_path / "map.tif", np.full((4, 4), 80.0))
    theirs = {"path": "theirs.csv", "features": "agbd", "head": "mlp", "credit": "Others"}
    stages = plan(tmp_path, predictions=[theirs], scenes=[{"name": "A", "maps": {"B": "map.tif"}}])
    assert stages.metrics()[["n", "rmse", "credit"]].to_numpy().tolist() == [[2, 3, "Others"]]
    assert "(Others)" in stages.findings()[0] and "not made by Ecotone" in stages.findings()[0]
    assert stages.dropped()["row"].tolist() == [4]
    assert "averages 80 Mg/ha" in findings.scene_finding(stages.scenes["A"].result())
    assert set(stages.tables()) == {"biomass_metrics", "biomass_predictions", "biomass_residuals"}


def test_a_useless_model_is_called_so(tmp_path):
    table = vector_table().assign(agb=lambda table: 5 * table["lon"])
    assert "no better than their mean" in plan(tmp_path, table, heads=["lp"]).findings()[0]


@pytest.mark.parametrize(
    ("cross", "words"), [(60, "20% higher"), (40, "20% lower"), (50.5, "about the same")]
)
def test_findings_follow_the_result_either_way(cross, words):
    scores = {
        "cross_year": cross,
        "within_year": 50,
        "cross_region": cross,
        "general": 50,
        "lite": cross,
        "blocks": 50,
    }
    rows = [
        {"protocol": protocol, "region": region, "rmse": rmse}
        for protocol, rmse in scores.items()
        for region in ("all", "Africa")
    ]
    metrics = pd.DataFrame(rows).assign(features="aef", head="mlp", credit="")
    for finding in (findings.year_finding, findings.region_finding, findings.lite_finding):
        assert f"MLP on AEF is {words}" in finding(metrics)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "give samples"),
        ({"samples": "a.csv", "heads": ["fcn_film"]}, "needs patches"),
        ({"samples": "a.csv", "heads": ["forest"]}, "no head is named 'forest': choose lp, mlp"),
        ({"samples": "a.csv", "patch_pixels": 4}, "must be odd"),
        ({"samples": "a.csv", "protocols": ["blocks", "given_split"]}, "not both"),
        (
            {"samples": "a.csv", "layers": {"aef": [{"path": "a"}, {"path": "b"}]}},
            "year of its own",
        ),
        ({"samples": "a.csv", "inputs": ["aef", "tessera"]}, "'tessera' is neither"),
        (
            {"samples": "a.csv", "scenes": [{"name": "A", "layers": {"dem": "a", "lc": "b"}}]},
            "make up no input",
        ),
    ],
)
def test_contradictory_settings_are_refused(tmp_path, settings, cause):
    with pytest.raises(ValidationError, match=cause):
        plan(tmp_path, **settings)


def test_published_figures_name_their_source_and_protocol():
    published = published_biomass()
    assert published["source"].notna().all() and published["protocol"].isin(PROTOCOLS).all()
    assert not published.duplicated(["features", "head", "dataset", "protocol", "region"]).any()
    assert (published["samples_per_s"].notna() == (published["hardware"] != "")).all()
