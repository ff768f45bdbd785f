import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

from analysis.errors import InputError
from analysis.io import rasters
from analysis.io.cog import write_cog
from analysis.io.rasters import RasterSource, open_mosaics, open_raster
from analysis.spatial.grids import pixel_centres
from analysis.spatial.tiles import Grid
from tests.io.raster_builders import (
    AEF_BANDS,
    NORTH,
    WEST,
    aef_codes,
    decoded,
    write_aef,
    write_tiff,
)

CODES = aef_codes(12, 9)
CODES[2:4, 5] = -128
NORTH_UP = (10, 0, WEST, 0, -10, NORTH)
X, Y = WEST + 5 + 10 * np.arange(9), NORTH - 5 - 10 * np.arange(12)


def warped(path):
    with rasterio.open(write_aef(path.with_name("up.tif"), CODES, bottom_up=True)) as source:  # noqa: SIM117
        with WarpedVRT(source) as north_up:
            rasterio.shutil.copy(north_up, path.with_suffix(".vrt"), driver="VRT")
    return path.with_suffix(".vrt")


def zarr_mosaic(path, years=(2020,), y=Y, codes=CODES):
    cube = np.stack([codes.transpose(2, 0, 1) // (1 + index) for index in range(len(years))])
    store = xr.Dataset(
        {"embeddings": (("time", "band", "y", "x"), cube)},
        {"time": list(years), "y": y, "x": X},
        {"proj:code": "EPSG:32632"},
    )
    sharded = {"embeddings": {"chunks": (1, 64, 4, 4), "shards": (1, 64, 8, 8)}}
    store.to_zarr(path.with_suffix(".zarr"), encoding=sharded, consolidated=False)
    return path.with_suffix(".zarr")


def zarr_of_bands(path):
    bands = {name: (("y", "x"), decoded(CODES)[..., i]) for i, name in enumerate(AEF_BANDS)}
    store = xr.Dataset(bands, {"y": Y, "x": X}, {"proj:code": "EPSG:32632"})
    store.to_zarr(path.with_suffix(".zarr"), consolidated=False)
    return path.with_suffix(".zarr")


AEF_FORMS = {
    "int8": lambda path: write_aef(path, CODES),
    "bottom-up": lambda path: write_aef(path, CODES, bottom_up=True),
    "no names or nodata": lambda path: write_tiff(path, CODES),
    "int16": lambda path: write_tiff(path, CODES.astype("int16"), nodata=-128),
    "another nodata": lambda path: write_aef(
        path, np.where(CODES == -128, -9999, CODES.astype("int16")), nodata=-9999
    ),
    "codes as floats": lambda path: write_aef(path, CODES.astype("float32"), nodata=None),
    "decoded": lambda path: write_aef(path, decoded(CODES).astype("float64"), nodata=None),
    "zeros as fill": lambda path: write_aef(path, np.nan_to_num(decoded(CODES)), nodata=None),
    "undeclared fill": lambda path: write_aef(
        path, np.nan_to_num(decoded(CODES), nan=-9999), nodata=None
    ),
    "nodata 0": lambda path: write_aef(path, np.nan_to_num(decoded(CODES)), nodata=0),
    "COG": lambda path: write_aef(path, CODES, driver="COG"),
    "warped VRT": warped,
    "Zarr": zarr_mosaic,
    "bottom-up Zarr": lambda path: zarr_mosaic(path, y=Y[::-1], codes=CODES[::-1]),
    "Zarr of bands": zarr_of_bands,
}


@pytest.mark.parametrize("form", AEF_FORMS)
def test_every_form_of_aef_gives_the_same_values(tmp_path, form):
    raster = open_raster(AEF_FORMS[form](tmp_path / "aef.tif"))
    assert raster.product == "AEF"
    assert raster.grid.transform == pytest.approx(NORTH_UP)
    assert_allclose(raster.read(), decoded(CODES), rtol=1e-6)
    assert_allclose(raster.read((1, 4, 3, 2), [7, 2]), decoded(CODES)[1:4, 4:6, [7, 2]], rtol=1e-6)


def test_real_aef_vectors_have_length_one(samples):
    raster = open_raster(samples / "aef_2024_wisconsin_int8.tif")
    assert np.nanmax(np.abs(np.linalg.norm(raster.read(), axis=-1) - 1)) < 0.02


@pytest.fixture(scope="module")
def patchwork(tmp_path_factory):
    """Three files with an overlap and a gap, and what they hold together."""
    folder = tmp_path_factory.mktemp("patchwork")
    whole = np.arange(20 * 30, dtype="float32").reshape(20, 30)
    holed = whole[8:, :16].copy()
    holed[0] = -1  # lies under the next file
    paths = [
        write_tiff(folder / "south.tif", holed, row=8, nodata=-1, bottom_up=True),
        write_tiff(folder / "north.tif", whole[:10, :16]),
        write_tiff(folder / "east.tif", whole[:5, 16:], column=16),
    ]
    whole[5:, 16:] = np.nan
    return open_raster(paths), whole


@given(st.integers(-8, 25), st.integers(-8, 35), st.integers(1, 25), st.integers(1, 25))
def test_any_window_of_a_mosaic(patchwork, row, column, height, width):
    raster, whole = patchwork
    padded = np.pad(whole, 40, constant_values=np.nan)[40 + row :, 40 + column :]
    assert_array_equal(raster.read((row, column, height, width))[..., 0], padded[:height, :width])


def test_blocks_skip_what_no_file_covers(patchwork):
    assert patchwork[0].blocks(16) == [(0, 0, 16, 16), (0, 16, 16, 14), (16, 0, 4, 16)]


def test_reading_onto_another_crs_agrees_with_locating_points(patchwork, monkeypatch):
    monkeypatch.setattr(rasters, "MOST_VALUES_PER_READ", 40)
    raster, whole = patchwork
    lon, lat = Transformer.from_crs(32632, 4326, always_xy=True).transform(WEST + 3, NORTH - 3)
    grid = Grid("EPSG:4326", (1.1e-4, 0, lon, 0, -1.1e-4, lat), 15, 30)
    assert_array_equal(raster.read_onto(grid)[..., 0], whole[raster.locate(*pixel_centres(grid))])


@pytest.mark.parametrize(
    "grid",
    [
        Grid("EPSG:4326", (1, 0, -3, 0, -1, 2), 2, 6),
        Grid("EPSG:4326", (0.7, 0, -3.1, 0, -0.7, 1.9), 2, 9),
        Grid("EPSG:32621", (50_000, 0, 300_000, 0, -50_000, 200_000), 3, 8),
        Grid("EPSG:32660", (50_000, 0, 600_000, 0, -50_000, 200_000), 3, 8),
    ],
)
def test_a_raster_from_0_to_360_degrees_is_read_in_the_west_too(tmp_path, grid):
    place = {"crs": 4326, "transform": Affine(1, 0, 0, 0, -1, 3)}
    path = write_tiff(tmp_path / "a.tif", np.tile(np.arange(360.0), (4, 1)), **place)
    lon = pixel_centres(grid, "EPSG:4326")[0]
    assert_array_equal(open_raster(path).read_onto(grid)[..., 0], np.floor(lon % 360))


def test_interpolation_recovers_a_plane(tmp_path):
    rows, columns = np.mgrid[:8, :8]
    coarse = open_raster(write_tiff(tmp_path / "dem.tif", 3.0 * rows + 6.0 * columns, pixel=30))
    fine = Grid(coarse.grid.crs, (10, 0, WEST + 10, 0, -10, NORTH - 10), 8, 8)
    assert_allclose(coarse.interpolate_onto(fine)[..., 0], rows + 2 * columns, atol=1e-5)


def test_mosaics_are_split_where_pixels_do_not_line_up(tmp_path):
    options = [{}, {"crs": 32633}, {"column": 4}, {"column": 0.5}, {"pixel": 20}]
    paths = [
        write_tiff(tmp_path / f"{i}.tif", np.ones((4, 4)), **one) for i, one in enumerate(options)
    ]
    assert [len(raster.files) for raster in open_mosaics(paths)] == [2, 1, 1, 1]


def test_zero_is_a_value_and_scales_and_masks_apply(tmp_path):
    path = write_tiff(tmp_path / "agb.tif", np.array([[0, 10, 255, 30]], "uint8"), nodata=255)
    with rasterio.open(path, "r+") as dataset:
        dataset.scales = [0.5]
        dataset.write_mask(np.array([[True, True, True, False]]))
    assert_array_equal(open_raster(path).read().ravel(), [0, 5, np.nan, np.nan])


def test_netcdf(tmp_path):
    values = np.array([[1, 2, 3], [-9, 5, 6]], "int16")
    degrees = {"crs": 4326, "transform": Affine(1, 0, 10, 0, -1, 50), "nodata": -9}
    tiff = write_tiff(tmp_path / "agb.tif", np.dstack([values, 2 * values]), **degrees)
    rasterio.shutil.copy(tiff, path := tmp_path / "agb.nc", driver="netCDF")
    with pytest.raises(InputError, match="Band1, Band2: set `variable`"):
        open_raster(path)
    raster = open_raster(path, variable="Band1")
    assert raster.grid.transform == (1, 0, 10, 0, -1, 50)
    assert_array_equal(raster.read()[..., 0], [[1, 2, 3], [np.nan, 5, 6]])


def test_the_bands_of_a_netcdf_time_axis_are_named_by_year(tmp_path):
    coordinates = {
        "time": ("time", [7305.0, 10957.0], {"units": "days since 1990-01-01"}),
        "lat": ("lat", [0.5, 1.5], {"units": "degrees_north"}),
        "lon": ("lon", [10.5, 11.5], {"units": "degrees_east"}),
    }
    cube = xr.Dataset({"agb": (list(coordinates), np.arange(8.0).reshape(2, 2, 2))}, coordinates)
    cube.to_netcdf(tmp_path / "cci.nc", engine="scipy")
    raster = open_raster(tmp_path / "cci.nc")
    assert raster.bands == ("2010", "2020")
    assert_array_equal(raster.read()[..., 1], [[6, 7], [4, 5]])


def test_a_zarr_of_several_years_needs_one_chosen(tmp_path):
    path = zarr_mosaic(tmp_path / "aef", years=(2019, 2020))
    with pytest.raises(InputError, match="2019, 2020: set `year`"):
        open_raster(path)
    assert_allclose(open_raster(path, year=2020).read(), decoded(CODES // 2), rtol=1e-6)


def test_tessera_tiles_and_zarr_are_scaled(tmp_path):
    codes = np.random.default_rng(0).integers(-127, 128, (12, 9, 128), dtype="int8")
    scales = np.linspace(0.01, 0.1, 108, dtype="float32").reshape(12, 9)
    expected = codes * scales[..., None]
    scales[0, :2], expected[0, :2] = (np.nan, np.inf), np.nan
    folder = tmp_path / "global_0.1_degree_representation/2020/grid_0.15_52.05"
    folder.mkdir(parents=True)
    np.save(folder / "grid_0.15_52.05.npy", codes)
    np.save(folder / "grid_0.15_52.05_scales.npy", scales)
    with pytest.raises(InputError, match="needs its land mask"):
        open_raster(sorted(folder.iterdir()))
    (tmp_path / "global_0.1_degree_tiff_all").mkdir()
    mask = tmp_path / "global_0.1_degree_tiff_all/grid_0.15_52.05.tiff"
    write_tiff(mask, np.ones((12, 9)))
    assert mask in RasterSource(path="*.npy", folder=folder).content_files()
    xr.Dataset(
        {"embeddings": (("y", "x", "band"), codes), "scales": (("y", "x"), scales)},
        attrs={"proj:code": "EPSG:32632", "spatial:transform": NORTH_UP},
    ).to_zarr(tmp_path / "utm32", consolidated=False)
    for raster in open_raster(sorted(folder.iterdir())), open_raster(tmp_path / "utm32"):
        assert (raster.product, raster.grid.transform) == ("TESSERA", NORTH_UP)
        assert_array_equal(raster.read(), expected)


def test_bad_files_are_named_with_the_cause(tmp_path):
    aef = write_aef(tmp_path / "aef.tif", CODES)
    tessera_bands = [f"Tessera_Band_{band}" for band in range(64)]
    (tmp_path / "text.tif").write_text("not a raster")
    (tmp_path / "empty.zarr").mkdir()
    (tmp_path / "cloud.vrt").write_text("<SourceFilename>/vsis3/bucket/a.tiff</SourceFilename>")
    whole = write_tiff(tmp_path / "cut.tif", np.ones((200, 200))).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    write_tiff(tmp_path / "nowhere.tif", CODES, crs=None)
    write_tiff(tmp_path / "turned.tif", CODES, transform=Affine.rotation(10))
    write_tiff(tmp_path / "narrow.tif", CODES[..., :3])
    write_tiff(tmp_path / "other.tif", decoded(CODES), bands=tessera_bands)
    causes = {
        "absent.tif": "no such file",
        "text.tif": "cannot be read as a raster",
        "empty.zarr": "cannot be read as a raster",
        "cloud.vrt": "on the network",
        "nowhere.tif": "no coordinate reference system",
        "turned.tif": "rotated",
        "narrow.tif": "64 and 3 bands",
        "other.tif": "AEF and TESSERA",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            open_raster([aef, tmp_path / name])
    with pytest.raises(InputError, match=r"cut\.tif is damaged"):
        open_raster(tmp_path / "cut.tif").read()


def test_a_file_that_is_replaced_is_read_anew(tmp_path):
    for value in (1.0, 2.0):
        assert (
            open_raster(write_tiff(tmp_path / "a.tif", np.full((2, 2), value))).read()[0, 0]
            == value
        )


def test_a_cog_is_written_whole_or_not_at_all(tmp_path):
    grid = Grid(rasterio.CRS.from_epsg(32632).to_wkt(), NORTH_UP, 600, 700)
    path = tmp_path / "map.tif"
    write_cog(path, grid, [(590, 10, np.ones((10, 5, 2)))], ["agb", "agb_sd"], unit="Mg/ha")

    def failing():
        yield 0, 0, np.zeros((5, 5, 2))
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_cog(path, grid, failing(), ["agb", "agb_sd"])
    assert list(tmp_path.iterdir()) == [path]
    with rasterio.open(path) as dataset:
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (dataset.descriptions, dataset.units[0]) == (("agb", "agb_sd"), "Mg/ha")
        assert dataset.overviews(1)
        assert np.isfinite(dataset.read(2)).sum() == dataset.read(2)[590:, 10:15].sum() == 50
