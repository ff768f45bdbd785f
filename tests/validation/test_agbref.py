"""The biomass paper's comparison, recomputed from its cells."""

import pytest

from analysis.pipeline import open_study
from analysis.validation.assessment import Assessment


@pytest.fixture(scope="module")
def stages(mirror):
    return open_study("agbref").validation


def test_the_papers_table(stages):
    metrics = stages.tables()["validation_metrics"].round(
        {"r2": 4, "r": 4, "rmse": 3, "mae": 3, "me": 3}
    )
    assert metrics[["subset", "map", "n", "r2", "r", "rmse", "mae", "me"]].values.tolist() == [
        ["all", "aef", 666, 0.5625, 0.7517, 44.792, 28.306, -1.184],
        ["all", "cci", 666, 0.5432, 0.7644, 45.770, 27.197, -0.598],
        ["subset", "aef", 519, 0.6956, 0.8374, 34.320, 24.182, 4.417],
        ["subset", "cci", 519, 0.6866, 0.8622, 34.827, 22.125, 4.720],
    ]


def test_every_other_cell_is_counted(stages):
    counts = stages.dropped()["reason"].value_counts()
    assert counts.sum() == 35_038 - 666
    assert counts.tolist()[-3:] == [87, 26, 1]


def test_true_distance_keeps_fewer_cells_than_the_papers_plane(stages):
    comparison = stages.comparison.result()
    near = comparison.cells.query("training_km <= 1500").index.to_numpy()
    assert len(near) == pytest.approx(438, abs=3)
    errors = Assessment(comparison, ["aef", "cci"], near).scores["me"]
    assert errors.tolist() == pytest.approx([9.0, 5.4], abs=0.15)


def test_the_maps_tie(stages):
    interval = stages.assess().differences.loc[0, ["low", "high"]]
    assert interval.tolist() == pytest.approx([-3.9, 1.6], abs=0.3)
    assert "tied" in stages.findings()[0]
