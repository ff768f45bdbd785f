"""The three heads, as they are trained. Inputs and outputs are standardised; see `model.py`."""

import torch
from torch import Tensor, nn

MEMBER_EMBEDDING_WIDTH = 64


class LinearProbe(nn.Module):
    """`lp`: (n, channels) -> (n, 1)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.output = nn.Linear(channels, 1)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.output(vectors)


class Mlp(nn.Module):
    """`mlp`: (n, channels) -> (n, members). Members share no weight, so they train as one."""

    def __init__(self, channels: int, members: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        self.members = members
        self.first = nn.Linear(channels, members * 256)
        self.norm = nn.BatchNorm1d(members * 256)
        self.second = _SideBySide(members, 256, 128)
        self.output = _SideBySide(members, 128, 1)
        self.dropout = nn.Dropout(dropout)

    def hidden(self, vectors: Tensor) -> Tensor:
        """The last hidden layer, (members, n, 128)."""
        wide = self.dropout(self.norm(self.first(vectors)).relu())
        return self.dropout(self.second(wide.unflatten(1, (-1, 256)).transpose(0, 1)).relu())

    def forward(self, vectors: Tensor) -> Tensor:
        return self.output(self.hidden(vectors))[..., 0].T


class _SideBySide(nn.Module):
    """One linear layer per member: (members, n, inputs) -> (members, n, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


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


class FcnFilm(nn.Module):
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
        return self.embed(nn.functional.one_hot(member, self.members).to(self.output.weight.dtype))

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
