import numpy as np
import pandas as pd
import pytest

from analysis.pipeline import open_study
from analysis.validation.clues import error_clues


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    """Eight far-apart groups of ten plots. The first four each hold one planted fault."""
    folder, rng, rows = tmp_path_factory.mktemp("study"), np.random.default_rng(0), np.arange(80)
    agb = rng.uniform(80, 120, 80)
    own, other = agb + rng.uniform(-5, 5, (2, 80))
    own[:10] *= 10
    own[10:20] = 999
    own[25] = 400
    agb[35] = 450
    table = {"lon": rows // 10 * 20 + rows % 10 / 13, "lat": 0.013, "agb": agb}
    pd.DataFrame(table | {"own": own, "other": other}).to_csv(folder / "plots.csv", index=False)
    maps = 'maps = { own.column = "own", other.column = "other" }'
    (folder / "study.toml").write_text(f'[validation]\nreference = "plots.csv"\n{maps}')
    return open_study(folder).validation.comparison.result()


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (5, ["points to this map", "also too high in the 8 nearest plots", "about 10 times"]),
        (15, ["points to this map", "also too high"]),
        (25, ["points to this map", "The error is local"]),
        (35, ["other is far too low as well", "The reference stands out"]),
        (55, []),
    ],
)
def test_each_planted_fault_has_its_own_clues(comparison, row, expected):
    for clue, words in zip(error_clues(comparison, row, "own"), expected, strict=True):
        assert words in clue


def test_a_fill_value_is_named_only_if_it_explains_the_error(comparison):
    def first_clue(*pixels):
        return error_clues(comparison, 25, "own", np.array(pixels))[0]

    assert first_clue(999, 100, 101, np.nan).startswith("33% of its pixels here are exactly 999")
    assert "pixels" not in first_clue(0, 0, 1200)
    assert "pixels" not in first_clue(999, *[394] * 99)
