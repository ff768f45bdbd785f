"""The linear probe. `training.fit_ridge` solves for its weights."""

from torch import Tensor, nn

from analysis.biomass.heads.network import Network


class LinearProbe(Network):
    """`lp`: (n, channels) -> (n, 1)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.output = nn.Linear(channels, 1)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.output(vectors)
