"""UPerNet, evaluated at a patch's centre only.

The centre depends on all of the deepest level, which is pooled, but on just a few pixels of the
other three. Leaving out the rest gives the same value for a fraction of the work and the disk.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.biomass.encoders.record import Level, require_libraries
from analysis.biomass.heads.network import Network

# How far from the centre, in a level's own pixels, each step still bears on it.
CENTRE_REACH, FUSION_REACH, LEVEL_REACH = 0, 1, 2


def pack(levels: Sequence[Tensor]) -> Tensor:
    """Four (n, channels, side, side) -> (n, width) float16: all that the centre depends on.

    The decoder starts by normalising each pixel. Doing so here too keeps any value within float16.
    """
    kept = [*(_middle(level, LEVEL_REACH) for level in levels[:-1]), levels[-1]]
    pixels = [level.permute(0, 2, 3, 1) for level in kept]
    normalised = [functional.layer_norm(one, one.shape[-1:], eps=1e-6) for one in pixels]
    return torch.cat([one.flatten(1).half() for one in normalised], dim=1)


def packed_shapes(levels: Sequence[Level]) -> list[tuple[int, int, int]]:
    """The rows, columns and channels of each part of a packed vector."""
    sides = [*(_middle_side(side, LEVEL_REACH) for _, side in levels[:-1]), levels[-1][1]]
    return [(side, side, channels) for side, (channels, _) in zip(sides, levels, strict=True)]


def decoder_class() -> Any:
    """The library's UPerNet decoder, imported on first use."""
    require_libraries("segmentation_models_pytorch")
    from segmentation_models_pytorch.decoders.upernet.decoder import UPerNetDecoder

    return UPerNetDecoder


class CentreUperNet(Network):
    """`upernet`: packed features (n, width) -> (n, 1)."""

    def __init__(self, levels: Sequence[Level], width: int) -> None:
        super().__init__()
        self.shapes, self.sides = packed_shapes(levels), [side for _, side in levels]
        # The library skips two levels, of full and of half resolution.
        channels = [0, 0, *(channels for channels, _ in levels)]
        self.decoder = decoder_class()(channels, decoder_channels=width)
        self.output = nn.Linear(width, 1)

    def hidden(self, packed: Tensor) -> Tensor:
        """What the output layer sees, (n, decoder width)."""
        decoder, sides = self.decoder, self.sides
        parts = packed.split([rows * columns * depth for rows, columns, depth in self.shapes], 1)
        *finer, deepest = (
            norm(part.float().unflatten(1, shape).permute(0, 3, 1, 2))
            for norm, part, shape in zip(decoder.feature_norms, parts, self.shapes, strict=True)
        )
        values = self._pyramid_pooling(deepest)
        fused = [_resize(values, sides[3], sides[0], FUSION_REACH)]
        steps = zip((2, 1, 0), decoder.fpn_lateral_blocks, decoder.fpn_conv_blocks, strict=True)
        for level, lateral, smooth in steps:
            above = _resize(values, sides[level + 1], sides[level], LEVEL_REACH)
            values = above + lateral.conv_norm_relu(finer[level])
            fused.insert(0, _resize(smooth(values), sides[level], sides[0], FUSION_REACH))
        centre = _convolve(decoder.fusion_block, torch.cat(fused, dim=1), sides[0], CENTRE_REACH)
        return centre.float().mean(dim=(2, 3))  # of an even side, the middle four pixels

    def forward(self, packed: Tensor) -> Tensor:
        hidden = self.hidden(packed)
        with torch.autocast(packed.device.type, enabled=False):  # 8 bits would be 1 Mg/ha
            return self.output(hidden)

    def _pyramid_pooling(self, deepest: Tensor) -> Tensor:
        pooling, side = self.decoder.psp, self.sides[3]
        pooled = [block(deepest) for block in pooling.blocks]
        spread = [_resize(one, one.shape[-1], side, LEVEL_REACH + 1) for one in pooled]
        stacked = torch.cat([_middle(deepest, LEVEL_REACH + 1), *spread], dim=1)
        return _convolve(pooling.out_conv, stacked, side, LEVEL_REACH)


def _middle_side(side: int, reach: int) -> int:
    return min(side, 2 * reach + 2 - side % 2)


def _middle(values: Tensor, reach: int) -> Tensor:
    side = values.shape[-1]
    rim = (side - _middle_side(side, reach)) // 2
    return values[..., rim : side - rim, rim : side - rim]


def _convolve(block: Any, values: Tensor, side: int, reach: int) -> Tensor:
    """A 3 × 3 convolution, batch norm and ReLU on a middle part, giving the part within `reach`."""
    convolution, norm, activation = block
    padding = int(values.shape[-1] == _middle_side(side, reach))
    return activation(norm(functional.conv2d(values, convolution.weight, padding=padding)))


def _resize(values: Tensor, side: int, new_side: int, reach: int) -> Tensor:
    """The middle of a map of `side` -> the middle of its bilinear resizing to `new_side`."""
    if side == new_side:
        return _middle(values, reach)
    kept = _middle_side(new_side, reach)
    blend = _blend(side, values.shape[-1], new_side, kept, values.device)
    pixels = values.permute(0, 2, 3, 1).flatten(1, 2)
    return (blend.to(values.dtype) @ pixels).unflatten(1, (kept, kept)).permute(0, 3, 1, 2)


@cache
def _blend(side: int, kept: int, new_side: int, new_kept: int, device: torch.device) -> Tensor:
    """(new_kept², kept²): each kept pixel's share in each new one."""
    with torch.inference_mode(False):  # or training could not use what predicting has cached
        shares = functional.interpolate(torch.eye(side)[None], new_side, mode="linear")[0].T
        top, left = (new_side - new_kept) // 2, (side - kept) // 2
        shares = shares[top : top + new_kept, left : left + kept].contiguous()
        return torch.kron(shares, shares).to(device)
