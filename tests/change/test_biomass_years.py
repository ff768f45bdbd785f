import numpy as np
import pytest

from analysis.biomass.results import Scene, SceneMap
from analysis.change.biomass import compare_scenes
from analysis.change.findings import biomass_change_finding
from analysis.io.cog import write_cog
from analysis.pipeline import open_study
from analysis.spatial.tiles import Grid

FOREST = np.full((20, 20), 200, np.float32)


def scene(name, year, agb, west=500_000, side_m=10, title="MLP"):
    grid = Grid("EPSG:32723", (side_m, 0, west, 0, -side_m, 9_000_000), *agb.shape)
    return Scene(name, grid, [SceneMap(title, agb, year=year)], None, None, None)


def test_a_felling_is_measured_on_the_ground_that_both_years_show():
    felled = np.full((40, 40), 204, np.float32)  # at 5 m, and 40 m further east
    felled[:8, :20] = 0
    clouded = FOREST.copy()
    clouded[10:] = np.nan
    scenes = [
        scene("A", 2019, clouded),
        scene("Far", 2020, FOREST, 600_000),
        scene("B", 2020, felled, 500_040, 5),
    ]
    (change,) = compare_scenes(scenes)
    expected = {
        "area_ha": 1.6,
        "before": 200,
        "after": 153,
        "change": -47,
        "lost": 0.25,
        "gained": 0,
    }
    assert change.summary(2019, 2020).to_dict() == pytest.approx(expected, rel=1e-3)
    assert change.histogram(2019, 2020, 100)["area_ha"][[0, 20]].tolist() == pytest.approx(
        [0.4, 1.2], rel=1e-3
    )
    assert "from 200 to 153 Mg/ha: 25.0% of the area lost" in biomass_change_finding(
        change, 2020, 2019
    )


def test_other_models_and_other_ground_are_not_compared():
    scenes = [
        scene("A", 2019, FOREST),
        scene("B", 2020, FOREST, title="Linear"),
        scene("C", 2021, FOREST, 500_150),
    ]
    assert compare_scenes(scenes) == []


@pytest.mark.parametrize(("year", "is_noise"), [(2020, True), (2030, False)])
def test_only_a_gain_too_fast_for_growth_is_called_noise(year, is_noise):
    (change,) = compare_scenes([scene("A", 2019, FOREST), scene("B", year, FOREST + 60)])
    assert ("too fast for growth" in biomass_change_finding(change, 2019, year)) == is_noise


def test_a_ready_made_map_has_its_own_year_in_every_tool(tmp_path):
    lines = []
    for name, year, own, agb in ("A", 2019, 2020, FOREST), ("B", 2021, 2022, FOREST + 5):
        write_cog(tmp_path / f"{name}.tif", scene(name, year, agb).grid, agb[..., None], ["agb"])
        lines += ["[[biomass.scenes]]", f'name = "{name}"', f"year = {year}"]
        lines += [f'maps.CCI = {{ path = "{name}.tif", year = {own} }}']
    (tmp_path / "study.toml").write_text("\n".join(lines))
    pipeline = open_study(tmp_path)
    (change,) = pipeline.change.biomass_changes()
    assert change.years == [2020, 2022]
    assert [one.year for one in pipeline.decisions.biomass_maps] == [2022, 2020]
