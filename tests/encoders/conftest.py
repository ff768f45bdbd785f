"""These tests need the `encoders` extra: `make test-encoders` runs them in its environment."""

from importlib.util import find_spec

import pytest
import rasterio

collect_ignore_glob = [] if find_spec("timm") else ["test_*.py"]


@pytest.fixture(scope="session")
def chip_path(samples):
    """224 × 224 pixels of real Sentinel-2 L2A: 12 unnamed bands of integers."""
    return samples / "s2_l2a_12band_chip.tif"


@pytest.fixture(scope="session")
def chip(chip_path):
    with rasterio.open(chip_path) as raster:
        return raster.read().transpose(1, 2, 0).astype("float32")


def _published(repository):
    from analysis.biomass.encoders.table import Weights
    from analysis.biomass.encoders.weights import download
    from analysis.errors import InputError

    try:
        return download(repository, Weights(repository))
    except InputError:
        pytest.skip(f"needs {repository} from Hugging Face")


@pytest.fixture(scope="session")
def resnet_file():
    return _published("timm/resnet18.a1_in1k")


@pytest.fixture(scope="session")
def dinov2_file():
    return _published("facebook/dinov2-small")
