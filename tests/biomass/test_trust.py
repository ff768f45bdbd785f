"""A study's maps with their limits: a planted unknown region, maps made elsewhere, and files."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.biomass import scenes
from analysis.biomass.scene_files import SceneLayer
from analysis.biomass.scene_files import write_layer as save_layer
from analysis.biomass.trust.file import load_trust, save_trust
from analysis.decisions.scene_maps import gather_maps
from analysis.errors import InputError
from analysis.io.rasters import open_raster
from tests.biomass.study_builders import landscape, plan, plan_landscape, vector_table, write_layer

OWN = "Linear probe on noise"
UNKNOWN = slice(0, 40), slice(0, 80)  # an eighth of the scene


def study(folder, **settings):
    values, table = landscape()
    noise = np.random.default_rng(1).normal(0, 5, len(table))
    table["agb"] = 200 + values[table["pixel_row"], table["pixel_column"]] @ [20, 10, 0] + noise
    mapped = values.copy()
    mapped[*UNKNOWN, 0] += 12
    mapped[80:, :, 2] += 12  # a band that biomass does not depend on
    mapped[-1] = np.nan
    write_layer(folder / "mapped.tif", mapped)
    write_layer(folder / "theirs.tif", 240 + values @ [20, 10, 0])
    scene = {"name": "A", "layers": {"noise": "mapped.tif"}, "maps": {"Theirs": "theirs.tif"}}
    return plan_landscape(folder, values, table, **{"heads": ["lp"], "scenes": [scene]} | settings)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    return study(tmp_path_factory.mktemp("trust"))


def test_a_planted_region_is_outside_and_the_rest_mostly_inside(stages):
    trust, scene = stages.mapped["A"].trust.result()[OWN], stages.scenes["A"].result()
    assert trust.outside[UNKNOWN].all() and np.isnan(trust.outside[-1]).all()
    assert trust.outside[40:80].mean() < 0.12 and trust.outside[80:-1].mean() < 0.2
    row = stages.tables()["biomass_trust"].set_index("map").loc[OWN]
    assert row["share_outside"] == pytest.approx(trust.outside[:-1].mean())
    assert f"{row['share_outside']:.0%} of scene A is outside" in " ".join(stages.findings())
    assert len(stages.trusts[OWN].result().applicability.reference) == len(
        stages.training_places("lp", of_fold_model=True).result()
    )
    assert (np.isfinite(trust.at_footprints) == scene.footprints["held_out"]).all()


def test_a_map_made_elsewhere_has_intervals_that_undo_its_bias_and_no_applicability(stages):
    trust = stages.mapped["A"].trust.result()["Theirs"]
    assert trust.outside is None and "made elsewhere" in trust.no_applicability
    assert trust.calibration.intervals.around(np.array(240)) == pytest.approx([192, 208], abs=3)
    overall = stages.tables()["biomass_coverage"].query("by == 'all'")
    assert overall[["scene", "map"]].to_numpy().tolist() == [["", OWN], ["A", "Theirs"]]
    assert overall["covered"].between(0.82, 0.97).all()


def test_a_large_scene_is_thinned_but_its_footprints_and_files_are_not(
    stages, tmp_path, monkeypatch
):
    whole, scene = stages.mapped["A"].trust.result()[OWN], stages.scenes["A"].result()
    monkeypatch.setattr(scenes, "MOST_SIDE_CELLS", 54)
    thinned = study(tmp_path).mapped["A"]
    trust = thinned.trust.result()[OWN]
    assert trust.dissimilarity[:53, :53] == pytest.approx(whole.dissimilarity[1::3, 1::3], abs=2e-3)
    np.testing.assert_allclose(trust.at_footprints, whole.at_footprints, atol=2e-3)

    agb = scene.map(OWN).agb
    low, high = whole.calibration.intervals.around(agb)
    expected = {"agb": agb, "agb_low": low, "agb_high": high}
    for kind, values in (expected | {"difference": scene.difference(OWN, "Theirs")}).items():
        path = save_layer(thinned, SceneLayer(kind, OWN, "Theirs"), tmp_path / kind, False)
        assert open_raster(path).grid.transform == scene.grid.transform
        np.testing.assert_allclose(open_raster(path).read()[..., 0], values, atol=1e-3)


@pytest.mark.parametrize("settings", [{"splits": {"folds": 2}}, {"protocols": ["given_split"]}])
def test_a_model_of_a_single_fold_still_gets_a_spatial_threshold(tmp_path, settings):
    table = vector_table().assign(split=lambda table: np.where(table["lat"] > 10, "test", "train"))
    (stage,) = plan(tmp_path, table, heads=["lp"], **settings).trusts.values()
    assert 0.05 < stage.result().applicability.threshold < 0.5
    assert stage.result().calibration.overall["covered"] == pytest.approx(0.9, abs=0.04)


def test_a_scene_is_scored_on_the_footprints_of_its_layers_year(tmp_path):
    values, table = landscape(size=80, count=200)
    table["year"] = np.where(table.index % 4, 2019, 2020)
    scene = {"name": "A", "layers": {"noise": {"path": "noise.tif", "year": 2020}}}
    settings = {"heads": ["lp"], "splits": {"block_degrees": 0.002}, "scenes": [scene]}
    footprints = plan_landscape(tmp_path, values, table, **settings).scenes["A"].result().footprints
    assert footprints["year"].tolist() == [2020] * 50


def test_the_area_tool_opens_the_map_that_the_page_ranks_first(tmp_path):
    # The model was tested on other values than the scene holds, and does badly on the scene.
    values, table = landscape(size=80, count=200)
    table["agb"] = 200 + 20 * values[table["pixel_row"], table["pixel_column"], 0]
    write_layer(tmp_path / "other.tif", -values)
    write_layer(tmp_path / "theirs.tif", 205 + 20 * values[..., 0])
    scene = {"name": "A", "layers": {"noise": "other.tif"}, "maps": {"Theirs": "theirs.tif"}}
    settings = {"heads": ["lp"], "splits": {"block_degrees": 0.002}, "scenes": [scene]}
    mapped = plan_landscape(tmp_path, values, table, **settings).mapped["A"]
    assert [one.title for one in gather_maps([mapped])] == mapped.ranking() == ["Theirs", OWN]


@pytest.mark.parametrize("damage", [{"threshold": np.nan}, {"factors": np.ones(2)}])
def test_a_trust_file_with_unusable_numbers_is_refused(stages, tmp_path, damage):
    trust = stages.trusts[OWN].result()
    (model := tmp_path / "model").write_text("weights")
    save_trust(trust, model)
    assert load_trust(model).applicability.threshold == trust.applicability.threshold
    save_trust(replace(trust, applicability=replace(trust.applicability, **damage)), model)
    with pytest.raises(InputError, match="damaged"):
        load_trust(model)
