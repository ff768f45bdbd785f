"""An ensemble of small networks on one pixel."""

import torch
from torch import Tensor, nn

from analysis.biomass.heads.network import Network


class Mlp(Network):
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

    def activations(self, values: Tensor) -> Tensor:
        return self.hidden(values.flatten(0, 1))[0].unflatten(0, values.shape[:2])


class _SideBySide(nn.Module):
    """One linear layer per member: (members, n, inputs) -> (members, n, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)
