"""FCN-FiLM, as it is trained. `fcn_folded.py` rearranges it to map fast."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.biomass.heads.network import Network

MEMBER_EMBEDDING_WIDTH = 64


class FilmConvolution(nn.Module):
    """A 1 × 1 convolution, batch norm, and (1 + γ)·x + β from the member's embedding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.film = nn.Linear(MEMBER_EMBEDDING_WIDTH, 2 * outputs)

    def forward(self, values: Tensor, embedding: Tensor) -> Tensor:
        gamma, beta = self.film(embedding)[..., None, None].chunk(2, dim=1)
        return (1 + gamma) * self.norm(self.convolution(values)) + beta


class SeparableConvolution(nn.Module):
    """ReLU, a zero-padded 3 × 3 depthwise convolution, a 1 × 1 convolution and batch norm."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.pointwise = nn.Conv2d(width, width, 1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(self.pointwise(self.depthwise(values.relu())))


class ResidualBlock(nn.Module):
    """Two separable convolutions added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = SeparableConvolution(width), SeparableConvolution(width)
        # Each block starts near the identity, which lets a deep stack learn from few samples.
        nn.init.constant_(self.second.norm.weight, 0.1)

    def forward(self, values: Tensor) -> Tensor:
        return values + self.second(self.first(values))


class FcnFilm(Network):
    """`fcn_film`: (n, channels, rows, columns) and each sample's member (n,) -> (n, rows, columns).

    The defaults are the published network. A pixel sees `2 * blocks` pixels in every direction.
    """

    def __init__(self, channels: int, width: int = 256, blocks: int = 8, members: int = 3) -> None:
        super().__init__()
        self.members, self.radius = members, 2 * blocks
        self.embed = nn.Sequential(
            nn.Linear(members, MEMBER_EMBEDDING_WIDTH),
            nn.GELU(),
            nn.Linear(MEMBER_EMBEDDING_WIDTH, MEMBER_EMBEDDING_WIDTH),
        )
        self.first = FilmConvolution(channels, width // 2)
        self.second = FilmConvolution(width // 2, width)
        self.third = FilmConvolution(width, width)
        self.shortcut = FilmConvolution(channels, width)
        self.blocks = nn.Sequential(*(ResidualBlock(width) for _ in range(blocks)))
        self.output = nn.Conv2d(width, 1, 1)

    def embedding(self, member: Tensor) -> Tensor:
        """Member numbers (n,) -> (n, 64)."""
        return self.embed(functional.one_hot(member, self.members).to(self.output.weight.dtype))

    def entry(self, patches: Tensor, member: Tensor) -> Tensor:
        """The per-pixel part, (n, width, rows, columns): the only one that tells members apart."""
        embedding = self.embedding(member)
        values = self.second(self.first(patches, embedding).relu(), embedding).relu()
        return (self.third(values, embedding) + self.shortcut(patches, embedding)).relu()

    def hidden(self, patches: Tensor, member: Tensor) -> Tensor:
        """What the output layer sees, (n, width, rows, columns)."""
        entry = self.entry(patches, member)
        return self.blocks(entry) + entry

    def forward(self, patches: Tensor, member: Tensor) -> Tensor:
        return self.output(self.hidden(patches, member))[:, 0]

    def centre_output(self, patches: Tensor, member: Tensor) -> Tensor:
        """`forward` at the centre, (n,), without the pixels that cannot reach it.

        Each 3 × 3 layer brings the centre one pixel's worth of context, so the area that still
        matters shrinks by a ring per layer. That halves the published network's work on 25-pixel
        patches. In training, batch norm takes its statistics from the pixels that are computed.
        """
        reach = self.radius
        values = entry = self.entry(_crop(patches, reach), member)
        for block in self.blocks:
            assert isinstance(block, ResidualBlock)
            body = _narrowing(block.second, _narrowing(block.first, values, reach - 1), reach - 2)
            reach -= 2
            values = _crop(values, reach) + body
        with torch.autocast(patches.device.type, enabled=False):  # 8 bits would be 1 Mg/ha
            return self.output((values + _crop(entry, 0)).float()).flatten()

    def at_centre(self, inputs: Tensor) -> Tensor:
        patches = inputs.permute(0, 3, 1, 2)
        members = torch.arange(self.members, device=inputs.device)
        return torch.stack(
            [self.centre_output(patches, one.expand(len(inputs))) for one in members], 1
        )

    def errors(self, inputs: Tensor, targets: Tensor, member: Tensor) -> Tensor:
        return self.centre_output(inputs.permute(0, 3, 1, 2), member) - targets

    def mapper(self, dtype: torch.dtype, compiled: bool) -> Callable[[Tensor], Tensor]:
        from analysis.biomass.heads.fcn_folded import FoldedFcn

        return FoldedFcn(self, dtype, compiled)

    def activations(self, values: Tensor) -> Tensor:
        first = values.new_zeros(1, dtype=torch.long)
        return self.hidden(values[None].permute(0, 3, 1, 2), first)[0].permute(1, 2, 0)


def _crop(values: Tensor, radius: int) -> Tensor:
    rim = max(values.shape[-1] // 2 - radius, 0)
    return values[..., rim:-rim, rim:-rim] if rim else values


def _narrowing(layer: SeparableConvolution, values: Tensor, radius: int) -> Tensor:
    """The layer's output within `radius` of the centre."""
    padding = int(values.shape[-1] // 2 <= radius)
    weight = layer.depthwise.weight
    spread = functional.conv2d(values.relu(), weight, padding=padding, groups=len(weight))
    return layer.norm(layer.pointwise(spread))
