import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from analysis.biomass.features import Layer, input_stack, slope_and_aspect
from analysis.errors import InputError

WIDTHS = {"aef": 64, "sentinel2": 12, "palsar": 2, "dem": 1, "land_cover": 1, "day_of_year": 1}
LAYERS = {name: Layer(name, tuple(map(str, range(width)))) for name, width in WIDTHS.items()}


@given(st.floats(1, 60), st.floats(0, 360))
def test_slope_and_aspect_of_a_plane_with_a_gap(slope, aspect):
    rows, columns = np.mgrid[:6, :6]
    sine, cosine = np.sin(np.radians(aspect)), np.cos(np.radians(aspect))
    downhill_m = sine * columns * 20 - cosine * rows * 10
    elevation = 1000 - np.tan(np.radians(slope)) * downhill_m
    elevation[2, 2] = np.nan
    terrain = slope_and_aspect(elevation, (10, 20))
    assert np.isnan(terrain[2, 2]).all()
    assert_allclose(terrain[~np.isnan(elevation)], [[slope, sine, cosine]] * 35, atol=1e-4)


@pytest.mark.parametrize(("name", "count"), [("aef", 64), ("aef+", 95), ("agbd", 48), ("dem", 1)])
def test_a_batch_of_patches_equals_each_patch_by_itself(name, count):
    random = np.random.default_rng(0)
    layers = {layer: random.normal(size=(3, 5, 5, width)) for layer, width in WIDTHS.items()}
    lon, lat = random.uniform(-50, 50, (2, 3, 1, 1))
    stack = input_stack(name, LAYERS)
    batch = stack.build(layers, lon, lat)
    assert (batch.shape, batch.dtype, len(stack.channels)) == ((3, 5, 5, count), "float32", count)
    alone = stack.build({layer: values[1] for layer, values in layers.items()}, lon[1], lat[1])
    assert_array_equal(batch[1], alone)


def test_land_cover_and_coordinates_land_in_their_channels():
    stack = input_stack("aef+", LAYERS)
    layers = {"aef": np.ones((1, 3, 64)), "dem": np.ones((1, 3, 1))}
    layers["land_cover"] = np.array([[[112.0], [7.0], [np.nan]]])
    built = dict(zip(stack.channels, stack.build(layers, 90, 45)[0].T, strict=True))
    assert_array_equal(built["land cover 112"], [1, 0, np.nan])
    assert_array_equal(built["land cover 20"], [0, 0, np.nan])
    assert_allclose([built["longitude sine"], built["latitude sine"]], 1)


def test_a_missing_layer_is_named():
    with pytest.raises(InputError, match="needs the layer land_cover and dem"):
        input_stack("aef+", {"aef": LAYERS["aef"]})
