import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One cache for the whole run, so that each example is computed once."""
    folder = os.environ.get("ECOTONE_TEST_CACHE") or tmp_path_factory.mktemp("cache")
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
