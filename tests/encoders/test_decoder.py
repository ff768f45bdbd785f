import pytest
import torch
from torch.nn import functional

from analysis.biomass.encoders.decoder import CentreUperNet, pack


@pytest.mark.parametrize(
    "sides",
    [
        (56, 28, 14, 7),
        (48, 24, 12, 6),
        (14,) * 4,
        (15,) * 4,
        (7,) * 4,
        (25, 13, 7, 4),
        (8, 4, 2, 1),
    ],
)
def test_the_centre_is_that_of_the_librarys_whole_map(sides):
    torch.manual_seed(0)
    shapes = list(zip((5, 6, 7, 8), sides, strict=True))
    network = CentreUperNet(shapes, 6).eval()
    for name, tensor in network.state_dict().items():
        if tensor.ndim == 1:  # fresh norms would do nothing
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
        elif tensor.ndim == 4:
            tensor *= 3
    levels = [40 * torch.randn(3, channels, side, side) + 7 for channels, side in shapes]
    whole = network.decoder([None, None, *levels])
    centre = functional.grid_sample(whole, torch.zeros(3, 1, 1, 2), align_corners=False).flatten(1)
    assert centre.std(dim=0).mean() > 0.1
    torch.testing.assert_close(network.hidden(pack(levels)), centre, atol=0.01, rtol=2e-3)


def test_huge_activations_fit_in_half_precision():
    assert pack([1e8 * torch.randn(2, 16, 7, 7)] * 4).isfinite().all()
