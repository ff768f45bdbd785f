"""What concerns frozen encoders but needs none of their libraries. See also tests/encoders."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pydantic import ValidationError

from analysis.biomass.encoders import record
from analysis.biomass.encoders.bands import as_images, band_positions
from analysis.biomass.encoders.table import ENCODERS, L1C_BANDS, L2A_BANDS
from analysis.biomass.final_model import plan_final_model
from analysis.biomass.model import load_model
from analysis.biomass.settings import BiomassSettings
from analysis.errors import InputError
from tests.encoders.builders import plan_encoders

FORMAT_2 = Path(__file__).with_name("format-2.safetensors")
STUDY = {"samples": "samples.csv", "layers": {"sentinel2": "s2.tif"}}


def settings(folder=Path(), **changes):
    return BiomassSettings.model_validate(STUDY | changes, context={"folder": folder})


def images(name, patches, bands=L2A_BANDS, offset=0):
    positions = band_positions(bands, name, ENCODERS[name].bands)
    return as_images(torch.tensor(patches).float(), positions, ENCODERS[name], offset).numpy()


def test_encoders_join_the_heads_under_labels_that_tell_of_random_weights():
    encoders = ["dofa", {"name": "DOFA", "weights": "random", "title": "Mine"}, "timm/resnet18"]
    assert settings(encoders=encoders, heads=["lp"]).models == [
        ("sentinel2", "lp"),
        ("DOFA", "upernet"),
        ("Mine (random weights)", "upernet"),
        ("resnet18", "upernet"),
    ]
    in_agbd_files = settings(samples="AGBD-Lite-*.h5", layers={}, encoders=["CROMA"], heads=["lp"])
    assert in_agbd_files.models == [("agbd", "lp"), ("CROMA", "upernet")]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoders": ["Clay"]}, "no encoder is named 'Clay': choose CROMA"),
        ({"encoders": ["timm/../other"]}, "no encoder is named"),
        ({"encoders": ["spectralgpt"]}, "SpectralGPT is not supported"),
        ({"encoders": ["dofa", "DOFA"]}, "DOFA is named twice"),
        ({"encoders": [{"name": "DOFA", "input_pixels": 64}]}, "fixed input size"),
        ({"encoders": ["DOFA"], "layers": {"aef": "aef.tif"}}, "encoders need sentinel2"),
        ({"heads": ["upernet"]}, "upernet needs encoders"),
    ],
)
def test_bad_settings_are_refused(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        settings(**changes)


def test_weights_are_a_file_or_lie_in_a_folder_under_their_published_name(tmp_path):
    (tmp_path / "gfm.pth").touch()
    (tmp_path / "other.pt").touch()
    encoders = [{"name": "GFM-Swin", "weights": "."}, {"name": "DOFA", "weights": "other.pt"}]
    gfm, dofa, croma = settings(
        tmp_path, encoders=[*encoders, {"name": "CROMA", "weights": "."}]
    ).encoders
    assert gfm.weights.content_files() == [gfm.origin()] == [tmp_path / "gfm.pth"]
    assert dofa.origin() == tmp_path / "other.pt"
    with pytest.raises(InputError, match=r"a folder with CROMA_large-921e69ad\.pt"):
        croma.origin()
    with pytest.raises(InputError, match="no encoder 'Prithvi', only"):
        plan_final_model(settings(encoders=encoders), "upernet", "Prithvi", None, "cpu")


def test_without_the_extra_the_message_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "find_spec", lambda module: None)
    for needs_it in (plan_encoders(tmp_path).benchmarks[0].result, load_model(FORMAT_2).network):
        with pytest.raises(InputError, match=r'pip install "\.\[encoders\]"'):
            needs_it()


def test_a_file_of_format_2_names_its_encoder_and_weights():
    encoder = load_model(FORMAT_2).description.encoder
    assert (encoder.name, encoder.weights) == ("timm/resnet18.a1_in1k", "hub")
    assert encoder.sha256.startswith("80c49dee3da4")


def test_bands_are_ordered_and_scaled_as_each_encoder_wants():
    patch = np.broadcast_to(100.0 * np.arange(1, 13), (1, 3, 3, 12))
    satlas = [400 / 3558, 300 / 3558, 200 / 3558, *np.array([5, 6, 7, 8, 11, 12]) / 81.6]
    assert_allclose(images("SatlasNet", patch)[0, :, 9, 9], satlas, rtol=1e-5)
    with_empty_cirrus = np.array([*range(1, 11), 0, 11, 12]) / 100
    assert_allclose(images("SSL4EO-MoCo", patch)[0, :, 9, 9], with_empty_cirrus, rtol=1e-5)
    assert_allclose(images("Prithvi", patch)[0, 3, 0, 0], (900 - 2497) / 1368, rtol=1e-5)
    assert_allclose(images("ScaleMAE", 9 * patch)[0, 0, 0, 0], (1 - 0.485) / 0.229, rtol=1e-5)


@given(st.permutations(range(13)), st.sampled_from(["{}", "s2_{}_10m", "{} (nm)"]))
def test_order_spelling_and_units_change_no_image(order, spelling):
    patch = np.random.default_rng(0).uniform(100, 4000, (1, 5, 5, 13))
    unnamed = [f"band {number}" for number in range(1, 14)]
    expected = images("CROMA", patch, unnamed)
    names = [spelling.format(L1C_BANDS[band].lower().replace("b0", "b")) for band in order]
    assert_allclose(images("CROMA", patch[..., order] / 10_000, names), expected, atol=1e-5)
    assert_allclose(images("CROMA", patch + 1000, unnamed, 1000), expected, atol=1e-5)


def test_a_gap_takes_its_own_patchs_mean():
    patches = np.stack([np.full((3, 3, 12), value, float) for value in (500, 2000)])
    gappy = patches.copy()
    gappy[:, 0] = np.nan
    assert_allclose(images("DOFA", gappy), images("DOFA", patches))


def test_missing_bands_are_refused():
    with pytest.raises(InputError, match="Prithvi needs the band B8A, but the sentinel2 layer has"):
        images("Prithvi", np.ones((1, 3, 3, 4)), ["B02", "B03", "B04", "B08"])
    with pytest.raises(InputError, match="3 bands without names"):
        images("ScaleMAE", np.ones((1, 3, 3, 3)), ["band 1", "band 2", "band 3"])
