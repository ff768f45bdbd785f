import os
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import settings
from scipy.special import expit

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command does; browsers run beside
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Tests that wait for an example go first, so that a second worker starts on the others."""
    waiting = ("tests/browser", "tests/app", "tests/test_docs", "tests/examples", "tests/change")
    items.sort(key=lambda item: [*map(item.nodeid.startswith, waiting), True].index(True))


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One cache for the whole run, so that each example is computed once."""
    scratch = tmp_path_factory.getbasetemp()
    of_all_workers = scratch.parent if "PYTEST_XDIST_WORKER" in os.environ else scratch
    folder = os.environ.get("ECOTONE_TEST_CACHE") or of_all_workers / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECOTONE_CACHE", str(folder))
        patch.setenv("ECOTONE_HOME", str(tmp_path_factory.mktemp("home")))
        yield Path(folder)


@pytest.fixture(scope="session")
def mirror():
    """The folder of real example files."""
    if not os.environ.get("ECOTONE_MIRROR"):
        pytest.skip("needs the real example files: set ECOTONE_MIRROR")
    return Path(os.environ["ECOTONE_MIRROR"])


@pytest.fixture(scope="session")
def samples(mirror):
    """The folder of real files in users' formats."""
    folder = mirror.parent / "samples"
    if not folder.is_dir():
        pytest.skip("needs the format samples in a folder `samples` beside ECOTONE_MIRROR")
    return folder


GRADIENT_STUDY = """
[biomes]
embeddings = "tiles.csv"
map = "map.geojson"
plots = "plots.csv"

[biomes.scoring]
folds = 3
c_grid = [0.01, 1]
blur_km = [20, 200]
blend_weights = [0.5]
"""


@pytest.fixture(scope="session")
def write_gradient():
    """Writes a study in which species follow a wavy gradient that the map cuts into three bands."""

    def write(folder):
        generator = np.random.default_rng(0)
        bands = shapely.box([0, 2, 4], 0, [2, 4, 6], 6)
        gpd.GeoDataFrame({"biome": ["Dry", "Mid", "=Wet"]}, geometry=bands, crs=4326).to_file(
            folder / "map.geojson"
        )
        lon, lat = (axis.ravel() for axis in np.mgrid[0.05:6.2:0.1, 0.05:5:0.1])
        moisture = lon + 0.8 * np.sin(4 * lat)
        features = np.outer(moisture, [1, -1, 0.5, 0]) + 0.1 * generator.normal(size=(len(lon), 4))
        tiles = pd.DataFrame(features).add_prefix("emb_").assign(lon=lon, lat=lat)
        tiles.to_csv(folder / "tiles.csv", index=False)

        chosen = generator.choice(np.flatnonzero(lon < 6), 300, replace=False)
        chances = expit(np.subtract.outer(moisture[chosen], np.linspace(1, 5, 8)) * 2)
        plots = pd.DataFrame(generator.random(chances.shape) < chances).astype(int)
        plots = plots.add_prefix("Species ").assign(lon=lon[chosen], lat=lat[chosen])
        plots.loc[300], plots.loc[301] = [1] * 8 + [-1, 1], [1] * 8 + [1, 5.9]
        plots.astype(dict.fromkeys(plots.columns[:8], int)).to_csv(
            folder / "plots.csv", index_label="plot_id"
        )
        (folder / "study.toml").write_text(GRADIENT_STUDY)
        return folder / "study.toml"

    return write
