import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from analysis.biomass.heads import FcnFilm, Mlp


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
