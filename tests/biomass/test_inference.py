import threading
import tracemalloc

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from analysis import device, progress
from analysis.biomass import inference, map_inputs, predictor
from analysis.biomass.activations import activation_colours
from analysis.biomass.features import Layer, Stack, input_stack
from analysis.biomass.inference import predict_to_file
from analysis.biomass.layers import describe_layer, pixel_size_m, read_layers
from analysis.cache import Cache
from analysis.colours import principal_colours
from analysis.errors import InputError
from analysis.io.rasters import RasterSource, open_raster
from analysis.spatial.grids import pixel_centres, window_grid
from tests.biomass.model_builders import one_pass, random_model
from tests.io.raster_builders import aef_codes, decoded, write_aef, write_tiff

CODES = aef_codes(45, 38)
CODES[14:19, 12:20] = CODES[32:, :16] = -128
MODEL = random_model()


def source(*paths):
    return RasterSource(path=tuple(map(str, paths)))


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture
def predict(tmp_path, cache, monkeypatch):
    """Maps files in blocks of 16 pixels, and reads the map back."""
    monkeypatch.setattr(inference, "BLOCK_PIXELS", 16)
    model_path = tmp_path / "model.safetensors"

    def run(*paths, model=MODEL, out=tmp_path / "agb.tif", precision="float32", **layers):
        model.save(model_path)
        layers = {name: source(path) for name, path in layers.items()}
        made = predict_to_file(model_path, source(*paths), out, layers, "cpu", precision, cache)
        with rasterio.open(made[0]) as dataset:
            return dataset.read().transpose(1, 2, 0)

    return run


@pytest.fixture
def aef(tmp_path):
    return write_aef(tmp_path / "aef.tif", CODES)


@pytest.mark.parametrize("head", ["lp", "mlp", "fcn_film"])
def test_tiled_equals_untiled(predict, aef, tmp_path, head):
    model = random_model(head)
    assert_allclose(predict(aef, model=model), one_pass(model, decoded(CODES)), atol=1e-3)
    assert open_raster(tmp_path / "agb.tif").grid == open_raster(aef).grid


def test_the_full_network_leaves_no_seams(predict, aef, monkeypatch):
    monkeypatch.setattr(inference, "BLOCK_PIXELS", 24)
    model = random_model(width=256, blocks=8, members=2)
    assert_allclose(predict(aef, model=model), one_pass(model, decoded(CODES)), atol=2e-3)


def test_bottom_up_equals_north_up(predict, aef, tmp_path):
    assert_array_equal(predict(write_aef(tmp_path / "up.tif", CODES, bottom_up=True)), predict(aef))


@pytest.mark.parametrize("fill", [np.nan, -9999, 3e38])
def test_int8_equals_decoded_whatever_the_fill(predict, aef, tmp_path, fill):
    floats = write_tiff(
        tmp_path / "floats.tif", np.nan_to_num(decoded(CODES), nan=fill), nodata=fill
    )
    result = predict(floats)
    assert_array_equal(np.isnan(result[..., 0]), CODES[..., 0] == -128)
    assert_allclose(result, predict(aef), atol=1e-4)


def test_unnamed_codes_are_decoded_for_a_model_of_aef(predict, aef, tmp_path):
    merged = write_tiff(tmp_path / "merged.tif", CODES.astype("float32"))
    assert_array_equal(predict(merged), predict(aef))


def test_two_years_of_one_tile_are_refused(predict, aef, tmp_path):
    with pytest.raises(InputError, match=r"aef\.tif and .*later\.tif cover the same ground"):
        predict(aef, write_aef(tmp_path / "later.tif", CODES))


def test_a_mosaic_equals_one_file(predict, aef, tmp_path):
    write_aef(tmp_path / "part-1.tif", CODES[21:, 11:], row=21, column=11, bottom_up=True)
    write_aef(tmp_path / "part-2.tif", CODES[:21])
    write_aef(tmp_path / "part-3.tif", CODES[21:32, :11], row=21)
    assert_array_equal(predict(tmp_path / "part-*.tif"), predict(aef))


def test_each_crs_gets_a_map_of_its_own(predict, aef, tmp_path):
    predict(aef, write_aef(tmp_path / "east.tif", CODES[:9], crs=32633))
    heights = [open_raster(tmp_path / f"agb-{number}.tif").grid.height for number in (1, 2)]
    assert heights == [45, 9]


def test_aef_plus_maps_from_the_channels_that_training_cuts(predict, aef, tmp_path):
    random = np.random.default_rng(0)
    paths = {
        "land_cover": write_tiff(
            tmp_path / "lc.tif", random.choice([20.0, 112.0], (5, 3)), pixel=100
        ),
        "dem": write_tiff(
            tmp_path / "dem.tif", random.uniform(0, 9, (20, 20)), pixel=30, row=-2, column=-2
        ),
    }
    rasters = {name: open_raster(path) for name, path in ({"aef": aef} | paths).items()}
    stack = input_stack("aef+", {name: describe_layer(name, one) for name, one in rasters.items()})
    grid = window_grid(rasters["aef"].grid, (-1, -1, 47, 40))
    lon, lat = pixel_centres(grid, "EPSG:4326")
    channels = stack.build(read_layers(rasters, grid), lon, lat, pixel_size_m(grid))[1:-1, 1:-1]
    model = random_model(stack=stack, scale=(1.0,) * len(stack.channels))
    result = predict(aef, model=model, **paths)
    assert np.isnan(result[:, 30:]).all()  # beyond the land cover
    assert_allclose(result, one_pass(model, channels), atol=1e-3)
    with pytest.raises(InputError, match="land_cover is not given"):
        predict(aef, model=model)


def test_named_bands_may_come_in_any_order(predict, tmp_path):
    model = random_model("lp", Stack("radar", (Layer("radar", ("HH", "HV")),)))
    values = decoded(CODES)[..., :2]
    swapped = write_tiff(tmp_path / "radar.tif", values[..., ::-1], bands=["HV", "HH"])
    assert_allclose(predict(swapped, model=model), one_pass(model, values), atol=1e-3)


def test_a_raster_that_does_not_fit_the_model_is_refused(predict, aef, tmp_path):
    tessera = [f"Tessera_Band_{band}" for band in range(64)]
    misfits = {
        "holds TESSERA embeddings": write_tiff(tmp_path / "a.tif", decoded(CODES), bands=tessera),
        "has 12 bands": write_tiff(tmp_path / "b.tif", decoded(CODES)[..., :12]),
        "does not hold AEF": write_tiff(tmp_path / "c.tif", 9 * decoded(CODES)),
        "has 30 m pixels": write_aef(tmp_path / "d.tif", CODES, pixel=30),
        "has no pixel with data": write_aef(tmp_path / "e.tif", np.full_like(CODES, -128)),
    }
    for cause, path in misfits.items():
        with pytest.raises(InputError, match=f"{path.name} {cause}"):
            predict(path)
    with pytest.raises(InputError, match="too far apart"):
        predict(aef, write_aef(tmp_path / "far.tif", CODES, row=400_000, column=30_000))
    reflectance = random_model("lp", Stack("red", (Layer("red", ("B04",)),)))
    with pytest.raises(InputError, match="check their units"):
        predict(write_tiff(tmp_path / "f.tif", np.full((4, 4), 900)), model=reflectance)
    assert not list(tmp_path.glob("agb*"))


def test_no_input_is_overwritten(predict, aef, tmp_path):
    before = aef.read_bytes()
    (tmp_path / "link.tif").symlink_to(aef)
    rasterio.shutil.copy(aef, tmp_path / "mosaic.vrt", driver="VRT")
    for raster, out in (aef, aef), (aef, tmp_path / "link.tif"), (tmp_path / "mosaic.vrt", aef):
        with pytest.raises(InputError, match="one of the inputs"):
            predict(raster, out=out)
    assert aef.read_bytes() == before


def test_a_cancelled_map_resumes_and_is_then_cached(predict, aef, tmp_path, cache, monkeypatch):
    calls, call = [], predictor.Predictor.__call__
    monkeypatch.setattr(
        predictor.Predictor, "__call__", lambda *given: calls.append(1) or call(*given)
    )

    def cancel(title, fraction):
        if len(calls) == 4:
            raise progress.Cancelled

    with pytest.raises(progress.Cancelled), progress.listening(cancel):
        predict(aef)
    assert not (tmp_path / "agb.tif").exists()
    next(cache.results.rglob("0-0-*.npy")).write_bytes(b"cut short")
    assert_allclose(predict(aef), one_pass(MODEL, decoded(CODES)), atol=1e-3)
    assert len(calls) == 8 + 1  # the blocks with data, and the damaged one again
    predict(aef, out=tmp_path / "again.tif")
    assert len(calls) == 9
    predict(aef, model=random_model(agb_mean=100.0))
    assert len(calls) == 17


def test_the_next_block_is_read_while_one_is_computed(predict, aef, monkeypatch):
    second_block_read, overlapped = threading.Event(), []
    read, call = map_inputs.MapInputs.read, predictor.Predictor.__call__

    def reading(inputs, block):
        if block[1] > 0:
            second_block_read.set()
        return read(inputs, block)

    def computing(*given):
        overlapped.append(second_block_read.wait(20))
        return call(*given)

    monkeypatch.setattr(map_inputs.MapInputs, "read", reading)
    monkeypatch.setattr(predictor.Predictor, "__call__", computing)
    predict(aef)
    assert overlapped[0]


def test_memory_does_not_grow_with_the_raster(tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "BLOCK_PIXELS", 64)
    model, peaks = random_model("lp"), []
    for repeats in (3, 9):
        path = write_aef(
            tmp_path / f"{repeats}.tif", np.tile(aef_codes(64, 64), (repeats, repeats, 1))
        )
        tracemalloc.start()
        inference.predict_map(model, {"aef": source(path)}, tmp_path / str(repeats), "cpu")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("hardware", "agb_scale", "expected"),
    [(False, 30.0, "float32"), (True, 30.0, "bfloat16"), (True, 3000.0, "float32")],
)
def test_bfloat16_is_chosen_only_where_it_is_fast_and_accurate(
    predict, aef, tmp_path, monkeypatch, hardware, agb_scale, expected
):
    if hardware and not device.has_fast_bfloat16(device.choose_device("cpu")):
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(device, "has_fast_bfloat16", lambda chosen: hardware)
    predict(aef, model=random_model(agb_scale=agb_scale, agb_mean=5 * agb_scale), precision="auto")
    with rasterio.open(tmp_path / "agb.tif") as dataset:
        assert dataset.tags()["precision"] == expected


@pytest.mark.parametrize("head", ["lp", "mlp", "fcn_film"])
def test_activations_part_two_landscapes(tmp_path, head):
    codes = np.repeat(np.repeat(aef_codes(1, 2), 30, axis=0), 30, axis=1)
    codes[0, 0] = -128
    path = write_aef(tmp_path / "aef.tif", codes)
    grid, colours = activation_colours(random_model(head), {"aef": source(path)}, "cpu")
    assert grid == open_raster(path).grid
    assert (colours[..., 3] == 0).sum() == 1
    west, east = colours[10:20, 10:20, 0].astype(int), colours[10:20, 40:50, 0].astype(int)
    assert np.ptp(west) <= 1 and np.ptp(east) <= 1
    assert abs(west.mean() - east.mean()) > 100


def test_red_follows_the_first_principal_component():
    random = np.random.default_rng(0)
    leading = random.uniform(-9, 9, 500)
    vectors = np.outer(leading, random.normal(size=10)) + random.normal(size=(500, 10))
    assert abs(np.corrcoef(leading, principal_colours(vectors)[:, 0])[0, 1]) > 0.99
