"""A trained FCN-FiLM, rearranged to map fast. Tensors are (rows, columns, channels) throughout.

Batch norm and FiLM are folded into the 1 × 1 convolutions. On a CPU a few rows at a time then flow
through all the layers, each of which remembers the two rows above: the work stays in the
processor's cache and no row is computed twice. A GPU takes the window as one band of rows.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.biomass.heads.fcn_film import (
    FcnFilm,
    FilmConvolution,
    ResidualBlock,
    SeparableConvolution,
)

BAND_VALUES_PER_THREAD = 2**20


class Affine(NamedTuple):
    """A 1 × 1 convolution: (outputs, inputs) and (outputs,)."""

    weight: Tensor
    bias: Tensor


class Separable(NamedTuple):
    depthwise: Tensor  # (channels, 1, 3, 3)
    pointwise: Affine


class Held(NamedTuple):
    """What a residual block keeps from the band above: each layer's last rows, and the skip's."""

    first: Tensor | None = None
    second: Tensor | None = None
    skip: Tensor | None = None


class FoldedFcn:
    """`compiled` lets `torch.compile` fuse the layers, which pays on a GPU for a large raster."""

    def __init__(self, network: FcnFilm, dtype: torch.dtype, compiled: bool) -> None:
        device = network.output.weight.device
        self.radius, self.dtype = network.radius, dtype
        self.convolve = _compiled_convolve() if compiled else _convolve
        self.whole = compiled or device.type == "cuda"
        layers = network.first, network.second, network.third, network.shortcut
        self.entries = [
            [_fold_film(layer, embedding, dtype) for layer in layers]
            for embedding in network.embedding(torch.arange(network.members, device=device))
        ]
        self.blocks = [
            (_fold_separable(block.first, dtype), _fold_separable(block.second, dtype))
            for block in cast(list[ResidualBlock], network.blocks)
        ]
        assert network.output.bias is not None
        self.output = Affine(network.output.weight.flatten(), network.output.bias)

    def __call__(self, values: Tensor) -> Tensor:
        bands = self._bands(values.to(self.dtype))
        return torch.stack(
            [self.convolve(bands, entry, self.blocks, self.output) for entry in self.entries]
        )

    def _bands(self, values: Tensor) -> list[Tensor]:
        if self.whole:
            return [values]
        rows, columns, _ = values.shape
        band_values = BAND_VALUES_PER_THREAD * torch.get_num_threads()
        step = max(2, band_values // (columns * len(self.output.weight)))
        # Every layer lags one row behind the one before, so the first band is taller by the radius.
        return list(values.tensor_split(list(range(step + self.radius, rows, step))))


def _convolve(
    bands: list[Tensor],
    entry: list[Affine],
    blocks: list[tuple[Separable, Separable]],
    output: Affine,
) -> Tensor:
    """One member's standardised output for a window that is cut into bands of rows."""
    held = [Held()] * len(blocks)
    long_skip, body = [], []
    for number, band in enumerate(bands, 1):
        values = _enter(band, *entry)
        long_skip.append(values.float() @ output.weight)  # the output is linear, so add it last
        for index, block in enumerate(blocks):
            values, held[index] = _residual(values, *block, held[index], number == len(bands))
        body.append(values.float() @ output.weight)
    return torch.cat(body) + torch.cat(long_skip) + output.bias


def _enter(band: Tensor, first: Affine, second: Affine, third: Affine, shortcut: Affine) -> Tensor:
    values = _pointwise(_pointwise(band, first).relu_(), second).relu_()
    return _pointwise(values, third).add_(_pointwise(band, shortcut)).relu_()


def _residual(
    band: Tensor, first: Separable, second: Separable, held: Held, last: bool
) -> tuple[Tensor, Held]:
    if last and held.skip is None:  # the whole window
        values = _pointwise(_depthwise(band.relu(), first.depthwise, 1), first.pointwise).relu_()
        values = _pointwise(_depthwise(values, second.depthwise, 1), second.pointwise)
        return values.add_(band), held
    values, held_first = _separable(band, first, held.first, last)
    values, held_second = _separable(values, second, held.second, last)
    if held.skip is None:
        values += band[:-2]
    else:
        values[:2] += held.skip
        values[2:] += band[: len(values) - 2]
    # Held rows are copies: a view would keep its whole band alive, and crowd the cache.
    return values, Held(held_first, held_second, band[-2:].clone())


def _separable(
    band: Tensor, layer: Separable, above: Tensor | None, last: bool
) -> tuple[Tensor, Tensor]:
    """ReLU and both convolutions: the rows that can be finished, and two for the next band."""
    top = 1 if above is None else len(above)
    rows = band.new_empty(top + len(band) + last, *band.shape[1:])
    rows[:top] = 0 if above is None else above
    rows[top + len(band) :] = 0
    torch.clamp_min(band, 0, out=rows[top : top + len(band)])
    return _pointwise(_depthwise(rows, layer.depthwise, 0), layer.pointwise), rows[-2:].clone()


def _depthwise(values: Tensor, weight: Tensor, padding_rows: int) -> Tensor:
    if not torch.compiler.is_compiling():
        return _convolution(values, weight, None, (padding_rows, 1), groups=len(weight))
    # As nine shifted products, the compiler fuses it with the ReLU before it into one kernel.
    padded = functional.pad(values, (0, 0, 1, 1, padding_rows, padding_rows)).float()
    rows, columns = padded.shape[0] - 2, padded.shape[1] - 2
    products = [
        padded[row : row + rows, column : column + columns] * weight[:, 0, row, column].float()
        for row in range(3)
        for column in range(3)
    ]
    return sum(products[1:], products[0]).to(values.dtype)


def _pointwise(values: Tensor, layer: Affine) -> Tensor:
    if values.is_cuda or torch.compiler.is_compiling():
        return functional.linear(values, layer.weight, layer.bias)
    return _convolution(values, layer.weight[..., None, None], layer.bias, (0, 0), groups=1)


def _convolution(
    values: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int], groups: int
) -> Tensor:
    image = values[None].permute(0, 3, 1, 2)  # channels last, without a copy
    if values.is_cpu and torch.backends.mkldnn.is_available():
        # conv2d would hand small inputs to a slower kernel.
        image = torch.mkldnn_convolution(image, weight, bias, padding, (1, 1), (1, 1), groups)
    else:
        image = functional.conv2d(image, weight, bias, padding=padding, groups=groups)
    return image[0].permute(1, 2, 0)


def _compiled_convolve() -> Callable[..., Tensor]:
    """`_convolve` compiled, or as it is if this machine lacks what the compiler needs."""
    chosen: Callable[..., Tensor] = torch.compile(_convolve)

    def convolve(*arguments: Any) -> Tensor:
        nonlocal chosen
        try:
            return chosen(*arguments)
        except torch._dynamo.exc.TorchDynamoException as error:
            warnings.warn(f"Predicting without torch.compile: {error}", stacklevel=1)
            chosen = _convolve
            return chosen(*arguments)

    return convolve


def _fold_norm(convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> Affine:
    assert norm.running_var is not None and norm.running_mean is not None
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return Affine(
        convolution.weight.flatten(1) * gain[:, None], norm.bias - norm.running_mean * gain
    )


def _fold_film(layer: FilmConvolution, embedding: Tensor, dtype: torch.dtype) -> Affine:
    weight, bias = _fold_norm(layer.convolution, layer.norm)
    gamma, beta = layer.film(embedding).chunk(2)
    return Affine(((1 + gamma)[:, None] * weight).to(dtype), ((1 + gamma) * bias + beta).to(dtype))


def _fold_separable(layer: SeparableConvolution, dtype: torch.dtype) -> Separable:
    weight, bias = _fold_norm(layer.pointwise, layer.norm)
    return Separable(layer.depthwise.weight.to(dtype), Affine(weight.to(dtype), bias.to(dtype)))
