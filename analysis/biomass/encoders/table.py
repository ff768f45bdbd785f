"""What each encoder takes, where its four feature levels are, and where its weights lie."""

import re
from dataclasses import dataclass

L2A_BANDS = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B11", "B12")
L1C_BANDS = (*L2A_BANDS[:10], "B10", *L2A_BANDS[10:])
RGB_BANDS = ("B04", "B03", "B02")
PRITHVI_BANDS = ("B02", "B03", "B04", "B8A", "B11", "B12")
Numbers = tuple[float, ...]
"""One for each band, or one for all."""


@dataclass(frozen=True)
class Scaling:
    """From reflectance × 10,000: clipped to 0–1 between `black` and `white`, then standardised."""

    black: Numbers = (0,)
    white: Numbers | None = None
    mean: Numbers = (0,)
    deviation: Numbers = (1,)


@dataclass(frozen=True)
class Weights:
    """A file in a Hugging Face repository; without a repository, one that users fetch."""

    repository: str | None
    file: str = "model.safetensors"
    revision: str | None = None


@dataclass(frozen=True)
class Specification:
    """One encoder.

    Attributes
    ----------
    bands : of Sentinel-2, in the order that the network takes them.
    pixels : the side that a patch is enlarged to.
    levels : the modules whose outputs are decoded, shallowest first; `<` takes a module's input.
    computed : tensors that the network derives from its shape, and does not take from the file.
    """

    bands: tuple[str, ...]
    scaling: Scaling
    pixels: int
    levels: tuple[str, ...]
    weights: Weights
    computed: tuple[str, ...] = ()


def photograph(mean: Numbers, deviation: Numbers) -> Scaling:
    """For an encoder of 8-bit colour pictures. A reflectance of 0.3 is white."""
    return Scaling(white=(3000,), mean=mean, deviation=deviation)


def _blocks(prefix: str) -> tuple[str, ...]:
    return tuple(f"{prefix}.{block}" for block in (3, 5, 7, 11))


IMAGENET = photograph((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CLIP = photograph((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
# CROMA and DOFA leave the statistics to the user. These are of worldwide L2A, from TerraMind 0.1.
WORLD = Scaling(
    mean=(794, 925, 1183, 1338, 1667, 2234, 2461, 2556, 2620, 2703, 2406, 1842),
    deviation=(1165, 1206, 1224, 1400, 1403, 1379, 1435, 1491, 1454, 1660, 1473, 1365),
)
WAVELENGTHS_UM = (0.443, 0.49, 0.56, 0.665, 0.705, 0.74, 0.783, 0.842, 0.865, 0.945, 1.61, 2.19)

ENCODERS = {
    "CROMA": Specification(
        L2A_BANDS,
        Scaling(
            black=tuple(m - 2 * d for m, d in zip(WORLD.mean, WORLD.deviation, strict=True)),
            white=tuple(m + 2 * d for m, d in zip(WORLD.mean, WORLD.deviation, strict=True)),
        ),
        120,
        # Its blocks are no modules, so each one's output is read as it enters the next.
        (*(f"<s2_encoder.transformer.layers.{block}.0" for block in (8, 12, 16)), "s2_encoder"),
        Weights(
            "torchgeo/croma", "CROMA_large-921e69ad.pt", "92cb1a0f4e34c6c01558baf070197c01255382f6"
        ),
        computed=("attn_bias",),
    ),
    "DOFA": Specification(
        L2A_BANDS,
        WORLD,
        224,
        _blocks("blocks"),
        Weights(
            "torchgeo/dofa",
            "dofa_base_patch16_224-a0275954.pth",
            "b8db318b64a90b9e085ec04ba8851233c5893666",
        ),
    ),
    "GFM-Swin": Specification(
        RGB_BANDS,
        IMAGENET,
        192,
        ("layers.0", "layers.1", "layers.2", "layers.3"),
        Weights(None, "gfm.pth"),
    ),
    "Prithvi": Specification(
        PRITHVI_BANDS,
        Scaling(
            mean=(775, 1081, 1229, 2497, 2204, 1611), deviation=(1282, 1270, 1399, 1368, 1292, 1155)
        ),
        224,
        _blocks("blocks"),
        Weights("ibm-nasa-geospatial/Prithvi-EO-1.0-100M", "Prithvi_EO_V1_100M.pt"),
        computed=("pos_embed",),  # the file's is for several dates
    ),
    "Prithvi-2": Specification(
        PRITHVI_BANDS,
        Scaling(
            mean=(1087, 1342, 1433, 2734, 1958, 1363),
            deviation=(2248, 2179, 2178, 1850, 1242, 1049),
        ),
        224,
        _blocks("blocks"),
        Weights("ibm-nasa-geospatial/Prithvi-EO-2.0-100M-TL", "Prithvi_EO_V2_100M_TL.pt"),
        computed=("pos_embed",),
    ),
    "RemoteCLIP": Specification(
        RGB_BANDS,
        CLIP,
        224,
        _blocks("blocks"),
        Weights("chendelong/RemoteCLIP", "RemoteCLIP-ViT-B-32.pt"),
    ),
    "SatlasNet": Specification(
        (*RGB_BANDS, "B05", "B06", "B07", "B08", "B11", "B12"),
        Scaling(white=(3558,) * 3 + (8160,) * 6),  # the first is white in L1C's true-colour image
        256,
        ("features.1", "features.3", "features.5", "features.7"),
        Weights(
            "torchgeo/satlas",
            "sentinel2_swinb_si_ms-fe22a12c.pth",
            "081d6607431bf36bdb59c223777cbb267131b8f2",
        ),
    ),
    "ScaleMAE": Specification(
        RGB_BANDS,
        IMAGENET,
        224,
        ("blocks.7", "blocks.11", "blocks.15", "blocks.23"),
        Weights(
            "isaaccorley/vit_large_patch16_224_fmow_rgb_scalemae",
            "vit_large_patch16_224_fmow_rgb_scalemae-98ed9821.pth",
            "9dc7f569424baeb780698352cf6e87638c882123",
        ),
    ),
    "SSL4EO-MoCo": Specification(
        L1C_BANDS,
        Scaling(deviation=(10_000,)),
        224,
        _blocks("blocks"),
        Weights(
            "torchgeo/vit_small_patch16_224_sentinel2_all_moco",
            "vit_small_patch16_224_sentinel2_all_moco-67c9032d.pth",
            "1cb683f6c14739634cdfaaceb076529adf898c74",
        ),
    ),
    "TerraMind": Specification(
        L2A_BANDS,
        Scaling(
            mean=(1390, 1503, 1718, 1854, 2199, 2780, 2987, 3083, 3132, 3163, 2425, 1858),
            deviation=(2107, 2141, 2039, 2134, 2085, 1890, 1820, 1872, 1754, 1797, 1434, 1334),
        ),
        224,
        _blocks("encoder"),
        Weights("ibm-esa-geospatial/TerraMind-1.0-tiny", "TerraMind_v1_tiny.pt"),
    ),
}
# Any other encoder is one of timm's, whose specification timm gives.
BACKBONE = re.compile(r"timm/\w+(\.[\w-]+)?|facebook/dinov2-(small|base|large)", re.ASCII)


def known_name(name: str) -> str:
    """An encoder's name as it is spelt here; a `ValueError` says which there are."""
    if BACKBONE.fullmatch(name):
        return name
    if name.casefold() == "spectralgpt":
        raise ValueError("SpectralGPT is not supported, as no library builds it")
    for known in ENCODERS:
        if known.casefold() == name.casefold():
            return known
    raise ValueError(
        f"no encoder is named {name!r}: choose {', '.join(ENCODERS)}, facebook/dinov2-small "
        "or a timm backbone such as timm/resnet18.a1_in1k"
    )


def weights_file_name(name: str) -> str:
    """What the publisher calls an encoder's file."""
    return (ENCODERS[name].weights if name in ENCODERS else Weights(name)).file
