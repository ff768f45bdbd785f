from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomes.search import PlotIndex
from analysis.io.typed_places import read_places
from app.plots.places import place_text

INDEX = PlotIndex(
    SimpleNamespace(
        table=pd.DataFrame(
            {
                "plot_id": ["SP-17", "SP-1", "Ipê 2", "10, 20"],
                "lon": [-46.6, -47.0, -50.0, -40.0],
                "lat": [-23.5, -23.0, -10.0, -12.0],
            }
        ),
        species=["Inga alba", "Ipê roxo"],
        presence=np.array([[0, 1], [1, 0], [0, 0], [1, 1]], dtype=bool),
    )
)


@pytest.mark.parametrize(
    "typed",
    [
        "-23.5, -46.6",
        "-46.6 -23.5",
        "(−23.5,−46.6)",
        "-23,5; -46,6",
        "-23,5 -46,6",
        "-23,5, -46,6",
        "23.5° S, 46.6° W",
        "46.6w 23.5s",
        "S 23.5 W 46.6",
        "S23°30' O46°36'",
        "23°30'00\"S 46°36'00.0\"W",
        "23º 30′ S, 46º 36′ W",
        "23 30 00 S 46 36 00 W",
        "lon=-46.6, lat=-23.5",
        "Latitude: -23.5\tLongitude: -46.6",
        "-23.5, 313.4",
    ],
)
def test_a_place_is_read_as_people_type_it(typed):
    found = INDEX.find(typed)
    assert found.place == pytest.approx((-46.6, -23.5))
    assert found.table.index[:2].tolist() == [0, 1]


@given(st.floats(-180, 180), st.floats(-90, 90))
def test_a_place_that_a_page_shows_can_be_pasted(lon, lat):
    assert read_places(place_text(lon, lat)) == [pytest.approx((lon, lat), abs=1e-4)]


@pytest.mark.parametrize("typed", ["17", "SP 1 2", "1 2 3", "95 95", "23 N 46 S", "12-34", "1.5.2"])
def test_other_text_is_no_place(typed):
    assert read_places(typed) == []


@pytest.mark.parametrize(
    ("typed", "plots"),
    [("sp-1", [1, 0]), ("IPE", [2, 0, 3]), ("alba inga", [1, 3]), ("10, 20", [3]), (".*", [])],
)
def test_ids_come_before_species(typed, plots):
    assert INDEX.find(typed).table.index.tolist() == plots
