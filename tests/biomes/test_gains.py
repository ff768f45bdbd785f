from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.biomes.gains import (
    SATELLITE_PAIRS,
    decomposition_finding,
    paired_gains,
    quartile_means,
    satellite_verdict,
)
from analysis.biomes.published import published_auc
from analysis.biomes.results import REPRESENTATIONS


def planted(folds=10, **means):
    """Scores whose AUCs are 0.55 unless given. The folds' noise has a mean of exactly zero."""
    noise = np.random.default_rng(0).normal(0, 0.005, (folds, len(REPRESENTATIONS)))
    auc = pd.DataFrame(noise - noise.mean(axis=0), columns=list(REPRESENTATIONS))
    auc += pd.Series(dict.fromkeys(REPRESENTATIONS, 0.55) | means)
    auc = auc.rename_axis(index="fold", columns="representation")
    return SimpleNamespace(by_fold=auc.stack().rename("auc").reset_index())


def test_paired_gains_match_a_paired_t_test():
    scores = planted(continuous=0.6, blend=0.553)
    auc = scores.by_fold.groupby("representation")["auc"]
    gains = paired_gains(scores, SATELLITE_PAIRS)
    for pair in SATELLITE_PAIRS:
        interval = stats.ttest_rel(*map(auc.get_group, pair)).confidence_interval()
        assert gains.loc[pair, ["low", "high"]].tolist() == pytest.approx(interval)


@pytest.mark.parametrize(
    ("scores", "phrases"),
    [
        (planted(continuous=0.7, blurred_map=0.6), ["The satellite helps"]),
        (
            planted(continuous=0.6, blurred_map=0.6, raw_embedding=0.7),
            ["does about as well as", "Softening", "still helps through the raw embedding."],
        ),
        (
            planted(blurred_map=0.6),
            ["no satellite, beats the continuous", "Neither", "not clearly beat plain coordinates"],
        ),
        (planted(folds=1, continuous=0.9), ["too few to tell"]),
    ],
)
def test_the_verdict_follows_the_results(scores, phrases):
    for sentence, phrase in zip(satellite_verdict(scores), phrases, strict=True):
        assert phrase in sentence


def test_empty_cells_do_not_count_as_zero():
    cells = pd.DataFrame(
        {
            "distance_bin": [1, 2, 1, 2],
            "from_km": [0, 5, 0, 5],
            "to_km": [5, 9, 5, 9],
            "continuity": [0.02, np.nan, np.nan, np.nan],
            "reassignment": [-0.05, np.nan, np.nan, np.nan],
        }
    ).eval("total = continuity + reassignment")
    scores = SimpleNamespace(decomposition=cells)
    np.testing.assert_allclose(quartile_means(scores)["total"], [-0.03, np.nan])
    assert (
        "lose 0.030 AUC against the map label: +0.020 from graded probabilities and −0.050"
        in decomposition_finding(scores)
    )
    assert "No fold" in decomposition_finding(SimpleNamespace(decomposition=cells[1:]))


def test_published_scores_name_known_representations():
    assert published_auc()["representation"].tolist() == list(REPRESENTATIONS)[:4]
