from contextlib import nullcontext

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose

from analysis.biomass.encoders.architectures import build
from analysis.biomass.encoders.bands import as_images, band_positions
from analysis.biomass.encoders.frozen import first_open, read_levels
from analysis.biomass.encoders.table import ENCODERS, L2A_BANDS, WAVELENGTHS_UM
from analysis.errors import InputError
from tests.encoders.builders import CPU, RESNET

UNNAMED = tuple(f"band {number}" for number in range(1, 13))
# Drawing these ones' weights takes long, and they run as a sibling does.
SHAPES_ONLY = {"ScaleMAE", "Prithvi-2", "RemoteCLIP"}
# The bands that each takes, and its levels' channels and sides.
EXPECTED = {
    "CROMA": (12, [(1024, 15)] * 4),
    "DOFA": (12, [(768, 14)] * 4),
    "GFM-Swin": (3, [(128, 48), (256, 24), (512, 12), (1024, 6)]),
    "Prithvi": (6, [(768, 14)] * 4),
    "Prithvi-2": (6, [(768, 14)] * 4),
    "RemoteCLIP": (3, [(768, 7)] * 4),
    "SatlasNet": (9, [(128, 64), (256, 32), (512, 16), (1024, 8)]),
    "ScaleMAE": (3, [(1024, 14)] * 4),
    "SSL4EO-MoCo": (13, [(384, 14)] * 4),
    "TerraMind": (12, [(192, 14)] * 4),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_each_named_encoder_reads_the_real_chip(name, chip):
    bands, levels = EXPECTED[name]
    with torch.device("meta") if name in SHAPES_ONLY else nullcontext():
        architecture = build(name)
    architecture.network.eval()
    specification = architecture.specification
    positions = band_positions(UNNAMED, name, specification.bands)
    images = as_images(torch.tensor(chip[None, 100:125, 100:125]), positions, specification)
    assert images.shape == (1, bands, specification.pixels, specification.pixels)
    assert images.abs().max() < 5 and images.std() > 0.02  # neither unscaled nor flattened
    found = read_levels(architecture, images.to("meta" if name in SHAPES_ONLY else "cpu"))
    assert [level.shape for level in found] == [(1, width, side, side) for width, side in levels]
    if name not in SHAPES_ONLY:
        assert all(level.isfinite().all() and level.std(dim=(2, 3)).mean() > 0 for level in found)
        assert len({float(level[0, 0, 0, 0]) for level in found}) == 4


def test_the_table_agrees_with_the_libraries():
    from terratorch.models.backbones import prithvi_vit
    from terratorch.models.backbones.terramind.model import terramind_register as terramind
    from torchgeo import models
    from torchgeo.datasets import Sentinel2

    for name, weights in {
        "CROMA": models.CROMALarge_Weights.CROMA_VIT,
        "DOFA": models.DOFABase16_Weights.DOFA_MAE,
        "SatlasNet": models.Swin_V2_B_Weights.SENTINEL2_SI_MS_SATLAS,
        "ScaleMAE": models.ScaleMAELarge16_Weights.FMOW_RGB,
        "SSL4EO-MoCo": models.ViTSmall16_Weights.SENTINEL2_ALL_MOCO,
    }.items():
        own = ENCODERS[name].weights
        assert weights.url.endswith(f"/{own.repository}/resolve/{own.revision}/{own.file}")
        if bands := weights.meta.get("bands"):
            assert band_positions(bands, name, ENCODERS[name].bands) == list(range(len(bands)))
    assert_allclose(WAVELENGTHS_UM, [Sentinel2.wavelengths[band] for band in L2A_BANDS], rtol=0.02)

    key = "untok_sen2l2a@224"
    statistics = {
        "mean": terramind.v1_pretraining_mean[key],
        "std": terramind.v1_pretraining_std[key],
    }
    files = prithvi_vit.pretrained_weights | terramind.pretrained_weights
    for name, variant in [
        ("Prithvi", "prithvi_eo_v1_100"),
        ("Prithvi-2", "prithvi_eo_v2_100_tl"),
        ("TerraMind", "terramind_v1_tiny"),
    ]:
        own, theirs = ENCODERS[name], prithvi_vit.prithvi_cfgs.get(variant, statistics)
        assert (own.weights.repository, own.weights.file) == tuple(files[variant].values())
        assert_allclose(own.scaling.mean, theirs["mean"], atol=0.5)
        assert_allclose(own.scaling.deviation, theirs["std"], atol=0.5)


def test_a_resnets_levels_are_those_that_timm_gives(resnet_file, chip):
    patches = np.stack([chip[:25, :25], chip[100:125, 100:125]])
    found = first_open(RESNET, "hub", UNNAMED, CPU, 25).levels(patches)
    reference = timm.create_model(
        "resnet18.a1_in1k",
        pretrained=True,
        pretrained_cfg_overlay={"file": resnet_file},
        features_only=True,
    ).eval()
    colours = torch.tensor((patches[..., [3, 2, 1]] / 3000).clip(0, 1)).permute(0, 3, 1, 2)
    images = torch.nn.functional.interpolate(colours, 224, mode="bilinear")
    mean, deviation = (
        torch.tensor(reference.pretrained_cfg[key])[:, None, None] for key in ("mean", "std")
    )
    expected = reference((images - mean) / deviation)[-4:]
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_dinov2_gives_what_transformers_gives(dinov2_file, chip):
    """The numbers are of Transformers' `Dinov2Model`, run once on this image at 518 pixels."""
    encoder = first_open("facebook/dinov2-small", "hub", UNNAMED, CPU, 25, 518)
    levels = encoder.levels(chip[None, 100:125, 100:125])
    assert encoder.record.levels == ((384, 37),) * 4
    expected = [
        [-0.01278, -0.05044],
        [-0.02186, -0.07899],
        [-0.14168, -0.03343],
        [0.52776, 0.04348],
    ]
    assert_allclose([level[0, :2, 5, 20] for level in levels], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "pixels", "levels"),
    [
        ("timm/test_vit", 64, [(64, 4)] * 4),
        ("timm/test_convnext", 64, [(24, 16), (32, 8), (48, 4), (64, 2)]),
        ("timm/test_efficientnet", 64, [(24, 16), (32, 8), (48, 4), (64, 2)]),
    ],
)
def test_other_timm_backbones_give_four_levels(name, pixels, levels):
    assert list(first_open(name, "random", UNNAMED, CPU, 25, pixels).record.levels) == levels


def test_an_unknown_backbone_is_refused():
    with pytest.raises(InputError, match="no backbone named resnet19"):
        build("timm/resnet19")
    with pytest.raises(InputError, match=r"no backbone named resnet18\.mars"):
        build("timm/resnet18.mars")
