"""From a user's Sentinel-2 patches to the images that an encoder was pre-trained on."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from analysis.biomass.encoders.table import L1C_BANDS, L2A_BANDS, Specification
from analysis.errors import InputError

CIRRUS = "B10"  # Level-2A has none, so it may be left at 0
MOST_REFLECTANCE = 10  # a patch with more holds Sentinel-2's integers


def band_positions(given: Sequence[str], name: str, wanted: Sequence[str]) -> list[int | None]:
    """Where each wanted band is among the given ones. Unnamed bands are in the mission's order."""
    names = [_sentinel2_name(band) for band in given]
    if all(re.fullmatch(r"band \d+", band) for band in given):
        orders = {len(order): order for order in (L2A_BANDS, L1C_BANDS)}
        if len(given) not in orders:
            raise InputError(
                f"The sentinel2 layer has {len(given)} bands without names, so {name} cannot tell "
                "which is which: name them B02, B03 …, or give all 12 in order."
            )
        names = list(orders[len(given)])
    if missing := [band for band in wanted if band not in (*names, CIRRUS)]:
        raise InputError(
            f"{name} needs the band {missing[0]}, but the sentinel2 layer has {', '.join(given)}."
        )
    return [names.index(band) if band in names else None for band in wanted]


def _sentinel2_name(band: str) -> str:
    found = re.search(r"(?<![A-Z0-9])B0?(8A|\d\d?)(?![A-Z0-9])", band.upper())
    return f"B{found[1]:0>2}" if found else band


def as_images(
    patches: Tensor, positions: Sequence[int | None], specification: Specification, offset: int = 0
) -> Tensor:
    """(n, side, side, given bands) with NaN for gaps -> (n, wanted bands, pixels, pixels).

    A gap takes its patch's mean, so that an image depends on no other sample.
    """
    values = patches[..., [position or 0 for position in positions]]
    means = values.nanmean(dim=(1, 2), keepdim=True)
    values = torch.where(values.isnan(), means, values).nan_to_num()
    are_integers = values.amax(dim=(1, 2, 3), keepdim=True) > MOST_REFLECTANCE
    values = torch.where(are_integers, values - offset, values * 10_000).clamp_min(0)
    values *= values.new_tensor([position is not None for position in positions])
    scaling = specification.scaling
    if scaling.white:
        black, white = values.new_tensor(scaling.black), values.new_tensor(scaling.white)
        values = ((values - black) / (white - black)).clamp(0, 1)
    values = (values - values.new_tensor(scaling.mean)) / values.new_tensor(scaling.deviation)
    images = values.permute(0, 3, 1, 2)
    return functional.interpolate(images, specification.pixels, mode="bilinear", antialias=True)
