import pytest
import rasterio
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from analysis.biomass.heads.fcn_film import FcnFilm
from analysis.biomass.heads.mlp import Mlp
from analysis.biomass.heads.network import Network
from analysis.biomass.heads.table import HEADS, NetworkSettings
from analysis.biomass.model import load_model
from analysis.cache import compute
from app.report.methods import _models
from tests.biomass.study_builders import landscape, plan_landscape


def test_the_full_network_has_the_published_reach_and_cost():
    torch.manual_seed(0)
    network = FcnFilm(64).double().eval()
    patch = torch.randn(1, 64, 37, 37, dtype=torch.double, requires_grad=True)
    with FlopCounterMode(display=False) as counter:
        output = network(patch, torch.tensor([0]))
    output[0, 18, 18].backward()
    rows, columns = patch.grad[0].abs().sum(dim=0).nonzero().T
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (2, 34, 2, 34)
    assert network.radius == 16
    assert counter.get_total_flops() / 37**2 == pytest.approx(2.4e6, rel=0.02)


def test_film_tells_the_members_apart():
    torch.manual_seed(0)
    patches = torch.randn(1, 5, 3, 3).expand(3, -1, -1, -1)
    outputs = FcnFilm(5, width=8, blocks=1).eval()(patches, torch.tensor([0, 1, 0]))
    assert torch.allclose(outputs[0], outputs[2])
    assert not torch.allclose(outputs[0], outputs[1])


def test_the_members_of_an_mlp_share_no_weight():
    torch.manual_seed(0)
    network = Mlp(5, members=2)
    outputs = network(torch.randn(16, 5))
    first, second = (
        torch.autograd.grad(
            outputs[:, member].square().sum(), network.parameters(), retain_graph=True
        )
        for member in range(2)
    )
    for one, other in zip(first, second, strict=True):
        assert not (one * other).any()
    assert first[0].any() and second[0].any()


class Shallow(Network):
    def __init__(self, channels):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(channels, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, vectors):
        return self.layers(vectors)


class ShallowSettings(NetworkSettings):
    title = "Shallow"
    method = "It is trained for {epochs} epochs."
    epochs: int = 10
    learning_rate: float = 0.03

    def network(self, description):
        return Shallow(len(description.mean))


def test_a_new_head_needs_only_its_entry_in_the_table(tmp_path, monkeypatch):
    monkeypatch.setitem(HEADS, "shallow", ShallowSettings)
    values, table = landscape(size=80, count=400)
    truth = 200 + 25 * values[..., 0]
    table["agb"] = truth[table["pixel_row"], table["pixel_column"]]
    scene = {"name": "All", "layers": {"noise": "noise.tif"}}
    splits = {"block_degrees": 0.002, "test_folds": 1}
    stages = plan_landscape(
        tmp_path, values, table, heads=["shallow"], scenes=[scene], splits=splits
    )
    compute(stages.stages())
    assert stages.benchmarks[0].result().overall["r2"] > 0.95
    assert "Shallow on noise. It is trained for 10 epochs." in _models(stages)
    with rasterio.open(stages.predicted_rasters("shallow").result()[None][0]) as raster:
        assert abs(raster.read(1) - truth).mean() < 4
    assert stages.mapped["All"].activations("Shallow on noise").result()[1].any()
    stages.model("shallow").result().save(tmp_path / "model")
    assert isinstance(load_model(tmp_path / "model").network(), Shallow)
