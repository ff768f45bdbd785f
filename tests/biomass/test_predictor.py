from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from analysis.biomass.heads import fcn_folded, network
from analysis.biomass.predictor import Predictor
from analysis.device import has_fast_bfloat16
from tests.biomass.model_builders import one_pass, random_model
from tests.io.raster_builders import aef_codes, decoded

CPU = torch.device("cpu")
NARROW = random_model()
CHANNELS = decoded(aef_codes(40, 36))


def predict(model, channels, *options, **named):
    return Predictor(model, *options, **named)(model.description.standardise(channels))


@given(st.integers(1, 40), st.integers(1, 36), st.integers(0, 12))
def test_streaming_rows_equals_one_pass(rows, columns, band_power):
    channels = CHANNELS[:rows, :columns]
    with patch.object(fcn_folded, "BAND_VALUES_PER_THREAD", 2**band_power):
        assert_allclose(predict(NARROW, channels, CPU), one_pass(NARROW, channels), atol=1e-3)


@pytest.mark.parametrize("head", ["lp", "mlp", "fcn_film"])
def test_every_full_size_head_equals_its_network(head, monkeypatch):
    monkeypatch.setattr(fcn_folded, "BAND_VALUES_PER_THREAD", 2**14)
    monkeypatch.setitem(network.VECTORS_AT_ONCE, "cpu", 500)
    model = random_model(head, width=256, blocks=8, agb_mean=5.0)
    expected = one_pass(model, CHANNELS)
    assert np.ptp(expected[..., 0]) > 5
    assert_allclose(predict(model, CHANNELS, CPU), expected, atol=2e-3)


@pytest.mark.skipif(not has_fast_bfloat16(CPU), reason="this processor has no bfloat16")
def test_bfloat16_is_close_to_float32():
    model = random_model(width=256, blocks=8, agb_scale=100.0)
    error = (predict(model, CHANNELS, CPU, torch.bfloat16) - predict(model, CHANNELS, CPU))[..., 0]
    assert 0 < np.sqrt(np.mean(error**2)) < 1


def test_the_graph_that_a_gpu_compiles_equals_one_pass(monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager", fullgraph=True))
    assert_allclose(
        predict(NARROW, CHANNELS, CPU, compiled=True), one_pass(NARROW, CHANNELS), atol=1e-3
    )


def test_prediction_goes_on_without_a_compiler(monkeypatch):
    def no_compiler(graph, inputs):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=no_compiler))
    with pytest.warns(UserWarning, match="without torch.compile"):
        result = predict(NARROW, CHANNELS, CPU, compiled=True)
    assert_allclose(result, one_pass(NARROW, CHANNELS), atol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("head", ["lp", "mlp", "fcn_film"])
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("dtype", "most_rms"), [(torch.float32, 0.05), (torch.bfloat16, 1.0)])
def test_cuda_equals_cpu(head, compiled, dtype, most_rms):
    model = random_model(head, width=256, blocks=8)
    error = predict(model, CHANNELS, torch.device("cuda"), dtype, compiled) - one_pass(
        model, CHANNELS
    )
    assert np.sqrt(np.mean(error**2)) < most_rms
