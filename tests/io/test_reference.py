import numpy as np
import pytest

from analysis.errors import InputError
from analysis.io.biomass.reference import ReferenceSource, read_reference


def read(path, values=(), flags=(), **options):
    return read_reference(ReferenceSource(path=path, **options), list(values), list(flags))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "cells.csv").write_text(text)
        return tmp_path / "cells.csv"

    return save


def test_agbref_columns_are_recognised(saved):
    reference = read(
        saved("POINT_X,POINT_Y,n,AGB_T_HA,varTot,AVG_YEAR,BIO\n12.85,-3.15,6,281,400,2018,Wet")
    )
    cell = reference.cells.iloc[0]
    assert cell[["lon", "lat", "plots", "agb", "sd", "year", "biome"]].tolist() == [
        12.85,
        -3.15,
        6,
        281,
        20,
        2018,
        "Wet",
    ]


@pytest.mark.parametrize(
    ("places", "side"),
    [
        ("12.85,-3.15,1\n-0.05,60.95,1", 0.1),
        ("12.875,-3.125,1\n0.125,60.375,1", 0.25),
        ("12.855,-3.155,1\n0.125,60.375,1", 0.01),
        ("12.85,-3.15,1\n" * 9 + "12.86,60.95,1", 0.1),
        ("12.85,-3.15,1\n12.86,60.95,1", 0),
        ("104.3980277,19.79892919,1", 0),
    ],
)
def test_rows_are_cells_only_on_an_agbref_grid(saved, places, side):
    path = saved(f"lon,lat,agb\n{places}")
    assert read(path).cell_degrees == side
    assert read(path, cell_degrees=0.5).cell_degrees == 0.5


def test_unusable_rows_are_counted_and_zero_is_kept(saved):
    reference = read(saved("lon;lat;AGB (t/ha)\n1,5;2;0\n;2;5\n1;2;NA\n1;2;-9999\n1;2;-3\n1;2;7,5"))
    assert reference.cells["agb"].tolist() == [0, 7.5]
    assert reference.dropped[["row", "reason"]].values.tolist() == [
        [3, "no coordinates"],
        [4, "no biomass value"],
        [5, "no biomass value"],
        [6, "negative biomass"],
    ]


def test_one_epoch_is_kept(saved):
    path = saved("lon,lat,agb,epoch\n1.05,2.05,10,2010\n1.05,2.05,20,2020")
    assert read(path).cells[["agb", "year"]].values.tolist() == [[20, 2020]]
    assert read(path, epoch=2010).dropped["reason"].tolist() == ["not of epoch 2010"]
    with pytest.raises(InputError, match="not of epoch 2015: 2"):
        read(path, epoch=2015)


def test_flags_and_ready_made_values(saved):
    path = saved("lon,lat,agb,CCI,used\n1,2,3,-9999,TRUE\n1,2,3,0,\n1,2,3,8,maybe")
    np.testing.assert_array_equal(read(path, ["cci"]).values["cci"], [np.nan, 0, 8])
    with pytest.raises(InputError, match=r"row 4: .*'maybe' is neither true nor false"):
        read(path, flags=["used"])
    assert read(path, flags=["used"], where={"CCI": [-9999, 0]}).flags["used"].tolist() == [
        True,
        False,
    ]


def test_the_published_rdata_and_parquet_agree(mirror, samples):
    published = read(next(mirror.rglob("AGBref_fin_10km*.Rdata")))
    epochs = read(samples / "agbref_10km.parquet")
    assert (published.cell_degrees, epochs.cell_degrees) == (0.1, 0.1)
    assert len(published.cells) + len(published.dropped) == 35_038
    assert len(epochs.cells) + len(epochs.dropped) == 140_464
    assert len(published.cells.query("year >= 2017 and plots >= 5")) == 780
    np.testing.assert_allclose(published.cells["sd"][:5], epochs.cells["sd"][:5], rtol=0.02)


def test_a_national_inventory_is_read_as_plots(samples):
    reference = read(samples / "laos2019_nfi.csv")
    assert reference.cell_degrees == 0
    assert reference.cells.loc[0, ["cell_id", "agb", "biome"]].tolist() == ["1", 165.16, "MD"]
