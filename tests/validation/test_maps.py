"""Raster maps, from their files to each cell's mean."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from pyproj import Transformer

from analysis.errors import InputError

CELLS = {"lon": [10.05, 10.15], "lat": [0.95, 0.95], "agb": [90, 210]}
MAP = 'maps.ours = "map.tif"'


def values_of(stages):
    return stages.comparison.result().values["ours"].tolist()


def flat(agb, dtype="float32"):
    return np.full((10, 20), agb, dtype)


@pytest.mark.parametrize("bottom_up", [False, True])
def test_cells_take_the_mean_of_their_pixels(write_raster, validate, bottom_up):
    pixels = np.random.default_rng(0).uniform(0, 300, (25, 20)).astype("float32")
    write_raster("map.tif", pixels, bottom_up=bottom_up)
    expected = [pixels[:10, :10].mean(), pixels[:10, 10:].mean()]
    assert values_of(validate(CELLS, MAP)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("fill", "nodata"), [(7, 7), (-9999, None), (65535, None), (np.nan, None)])
def test_zero_is_a_value_and_fill_is_not(write_raster, validate, fill, nodata):
    pixels = flat(0)
    pixels[:, :5], pixels[0, 0], pixels[:, 13:] = 99, fill, fill
    write_raster("map.tif", pixels, nodata=nodata)
    stages = validate(CELLS, MAP)
    assert values_of(stages) == pytest.approx([49], abs=0.01)
    assert stages.comparison.result().coverage["ours"].tolist() == pytest.approx([0.99])
    assert stages.dropped()[["row", "reason"]].values.tolist() == [
        [3, "less than 90% covered by ours"]
    ]
    assert (
        values_of(validate(CELLS, MAP + "\nfilters = { min_coverage = 0.3, max_agb = 500 }"))[1]
        == 0
    )


def test_overlapping_tiles_of_two_utm_zones_count_once(write_raster, validate):
    for name, crs, agb, lon in [("a.tif", 32632, 100, 11.9), ("b.tif", 32633, 200, 11.99)]:
        west, north = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, 1.1)
        pixels = np.full((800, 464), agb, "float32")  # 30 m: 0.125° wide
        write_raster(name, pixels, west, north, 30, crs=f"EPSG:{crs}")
    cell = {"lon": [12.0], "lat": [1.0], "agb": [1]}
    stages = validate(cell, 'maps.ours = "*.tif"', '{ path = "reference.csv", cell_degrees = 0.1 }')
    assert values_of(stages) == pytest.approx([125], abs=0.5)


@pytest.mark.parametrize("layout", ["bands", "files", "folders", "netcdf"])
def test_each_cell_takes_the_nearest_year(write_raster, validate, tmp_path, layout):
    years = {2010: 10, 2018: 18, 2020: 20}
    stack = [flat(agb) for agb in years.values()]
    if layout == "bands":
        write_raster("maps/all.tif", stack, bands=[f"AGB-50000m-{year}-fv6.0" for year in years])
    elif layout == "netcdf":
        coordinates = {
            "time": pd.to_datetime([f"{year}-01-01" for year in years]),
            "lat": ("lat", 0.995 - 0.01 * np.arange(10), {"units": "degrees_north"}),
            "lon": ("lon", 10.005 + 0.01 * np.arange(20), {"units": "degrees_east"}),
        }
        axes = list(coordinates)
        (tmp_path / "maps").mkdir()
        cube = xr.Dataset({"agb": (axes, stack), "agb_sd": (axes, stack[::-1])}, coordinates)
        cube.to_netcdf(tmp_path / "maps/all.nc", engine="scipy")
    else:
        for year, agb in years.items():
            name = f"N10E010_ESACCI-BIOMASS-L4-AGB-MERGED-100m-{year}-fv6.0.tif"
            name = name if layout == "files" else f"{year}/agb.tif"
            write_raster(f"maps/{name}", flat(agb, "uint16"))
            write_raster(f"maps/{year}/AGB_SD-{year}.tif", flat(77, "uint16"))
    cells, path = CELLS | {"year": [2003, 2019]}, '"maps/**/*.*"'
    stages = validate(cells, f"maps.ours = {path}")
    assert values_of(stages) == [10, 18]
    assert stages.findings()[1].endswith("3 years apart for ours at 1 of these cells.")
    assert stages.chips(1).maps["ours"].mean() == 18
    assert values_of(validate(CELLS, f"maps.ours = {{ path = {path}, year = 2020 }}")) == [20, 20]
    with pytest.raises(InputError, match="set the map's `year`"):
        validate(CELLS, f"maps.ours = {path}").comparison.result()
    with pytest.raises(InputError, match="no map of 2015, only of 2010, 2018, 2020"):
        validate(cells, f"maps.ours = {{ path = {path}, year = 2015 }}").comparison.result()


def test_the_year_of_a_projects_folder_dates_no_map(write_raster, validate):
    write_raster("thesis_2026/agb.tif", flat(1))
    for year in ("", ", year = 2015"):
        stages = validate(CELLS, f'maps.ours = {{ path = "thesis_2026/agb.tif"{year} }}')
        assert stages.comparison.result().years["ours"].isna().all()


def test_tiles_numbered_like_years_form_one_mosaic(write_raster, validate):
    write_raster("tile_2001.tif", flat(1)[:, :15])
    write_raster("tile_2002.tif", flat(3)[:, :5], west=10.15)
    assert values_of(validate(CELLS, 'maps.ours = "*.tif"')) == pytest.approx([1, 2])


def test_ambiguous_files_and_bands_are_refused(write_raster, validate):
    write_raster("map.tif", [flat(1), flat(2), flat(3)], bands=["low", "mid", "high"])
    with pytest.raises(InputError, match="set `band` to one of 'low', 'mid', 'high'"):
        values_of(validate(CELLS, MAP))
    for band in ("2", '"mid"'):
        assert values_of(validate(CELLS, f'maps.ours = {{ path = "map.tif", band = {band} }}')) == [
            2,
            2,
        ]
    write_raster("map_old.tif", [flat(1), flat(2), flat(3)])
    with pytest.raises(InputError, match="cover the same ground"):
        values_of(validate(CELLS, 'maps.ours = "*.tif"'))


def test_a_map_of_somewhere_else_is_an_error(write_raster, validate):
    write_raster("map.tif", flat(1), west=50)
    with pytest.raises(InputError, match=r"reference\.csv: no usable row .*no value in ours: 2"):
        values_of(validate(CELLS, MAP))


def test_chips_are_north_up_and_histograms_share_their_bins(write_raster, validate):
    pixels = flat(0)
    pixels[:3] = 200
    write_raster("map.tif", pixels, bottom_up=True)
    write_raster("rgb.tif", [flat(n, "uint8")[:, :10] for n in (10, 20, 30)])
    stages = validate(CELLS, MAP + '\nimagery = "rgb.tif"')
    chips = stages.chips(0)
    assert (chips.maps["ours"][0, 0], chips.maps["ours"][-1, 0]) == (200, 0)
    assert chips.imagery[0, 0].tolist() == [10, 20, 30]
    assert chips.shares["ours"][[0, -1]] == pytest.approx([0.7, 0.3])
    assert stages.chips(1).imagery is None


def test_real_cci_bands_against_real_agbref(samples, validate):
    (cci,) = samples.glob("ESACCI*.tif")
    where = "where = { gez = 'T' }"
    reference = f"{{ path = '{samples / 'agbref_10km.parquet'}', epoch = 2010, {where} }}"
    comparison = validate(None, f"maps.ours = '{cci}'", reference).comparison.result()
    with rasterio.open(cci) as file:  # a 0.1° cell lies inside one 0.5° pixel
        rows, columns = rasterio.transform.rowcol(
            file.transform, *comparison.cells[["lon", "lat"]].values.T
        )
        expected = file.read(2)[rows, columns]
    assert len(expected) > 1000
    np.testing.assert_allclose(comparison.values["ours"], expected, atol=1e-3)
