import numpy as np
import pandas as pd
import pytest

from analysis.pipeline import open_study
from analysis.validation.assessment import Assessment
from analysis.validation.plain import accuracy_sentence, places_sentence, saturation_sentence
from analysis.validation.search import CellIndex

AGB = np.arange(100) * 2.0 + 1  # its mean is 100, and its top tenth averages 190


def compared(folder, first=0):
    maps = {"half": AGB / 2, "high": AGB + 10, "twin": AGB + np.tile([10.01, -9.99], 50)}
    places = {"plot_id": [f"Sítio {n}" for n in range(100)], "lon": AGB / 10, "lat": 50}
    pd.DataFrame(places | {"agb": AGB} | maps)[first:].to_csv(folder / "plots.csv", index=False)
    lines = "".join(f'maps.{name}.column = "{name}"\n' for name in maps)
    (folder / "study.toml").write_text(f'[validation]\nreference = "plots.csv"\n{lines}')
    return open_study(folder).validation.comparison.result()


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    return compared(tmp_path_factory.mktemp("study"))


def test_cells_are_found_by_name_place_and_error(comparison):
    index = CellIndex(comparison)
    found, gap_km = index.find("sitio 7")
    assert (found[0], len(found), gap_km) == (7, 19, None)
    for text in ("50, 4.1", "4.1 50", "50°N 4°06'E"):
        found, gap_km = index.find(text)
        assert (found[0], gap_km) == (20, pytest.approx(0, abs=1e-6))
    assert not len(index.find("(")[0])
    assert index.by_error(np.array([3, 50, 9]), "half").tolist() == [50, 9, 3]


def test_a_key_never_opens_another_cell(comparison, tmp_path):
    key = CellIndex(comparison).key(20)
    assert CellIndex(comparison).with_key(key) == 20
    assert CellIndex(compared(tmp_path, first=1)).with_key(key) is None


def test_plain_sentences_follow_the_results(comparison):
    def assessed(*maps, count=100):
        return Assessment(comparison, maps, np.arange(count))

    assert accuracy_sentence(assessed("half", "high")) == (
        "Where field plots average 100 tonnes a hectare, high is typically off by 10 and half by "
        "50; overall, high is the more accurate."
    )
    assert accuracy_sentence(assessed("high", "twin")).endswith("too close to call.")
    three = assessed("half", "high", "twin")
    assert accuracy_sentence(three).endswith(
        "half by 50; overall the best two are too close to call."
    )
    assert "within chance. Behind them: half (" in three.finding()
    assert accuracy_sentence(assessed("high", "twin", count=3)).endswith("to rank them.")
    assert saturation_sentence(assessed("half", "high")).endswith(
        "half reads 95 tonnes a hectare too low and high reads 10 too high."
    )
    assert "too few" in saturation_sentence(assessed("half", count=20))
    assert "too high at 50% (blue) and too low at 50%" in places_sentence(assessed("twin"), "twin")
    assert "No reference plot" in places_sentence(assessed("twin", count=0), None)
