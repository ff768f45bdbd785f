"""The examples by name: what each is, whether its files are here, and its prepared study.

An example is a study in `data/studies` and a recipe: a module here whose
`prepare(files, folder)` turns the published files into the ordinary inputs that the study names.
"""

from importlib import import_module
from importlib.resources import as_file, files
from pathlib import Path

from analysis import progress
from analysis.cache import Cache, Stage
from analysis.cache.keys import code_version
from analysis.errors import InputError
from analysis.examples import downloads
from analysis.study import Study, read_study

EXAMPLE_NAMES = ("brazil", "us-birds", "agbref", "biomass", "simulated")


def describe_example(name: str) -> Study:
    """The example's title, description, notes and sections, without touching its data."""
    return _read_example(name, None)


def missing_bytes(name: str, cache: Cache) -> int:
    """How much `fetch_example` would download; 0 once the example can be opened."""
    return sum(file.size_bytes for file in downloads.missing(_known(name), cache))


def fetch_example(name: str, cache: Cache) -> None:
    """Download the example's files, checking each against its checksum."""
    if lacking := downloads.missing(_known(name), cache):
        with progress.step(f"Downloading {name}"):
            downloads.download(lacking, cache)
    downloads.checked_files(name, cache)


def prepare_example(name: str, cache: Cache) -> Study:
    """Turn the example's files into ordinary inputs, once. It never downloads."""
    return _read_example(name, _preparation(_known(name), cache).result())


def _known(name: str) -> str:
    if name not in EXAMPLE_NAMES:
        raise InputError(f"{name}: not an example; choose from {', '.join(EXAMPLE_NAMES)}.")
    return name


def _read_example(name: str, folder: Path | None) -> Study:
    with as_file(files("ecotone_data") / "studies" / f"{_known(name)}.toml") as path:
        return read_study(path, folder)


def _preparation(name: str, cache: Cache) -> Stage[Path]:
    recipe = f"analysis.examples.{name.replace('-', '_')}"
    paths = downloads.checked_files(name, cache)
    # The recipe is imported only if it must run, so its code enters the key here.
    version = [code_version(recipe), *(file.sha256 for file in downloads.registered(name))]

    def example_inputs(version: list[str], folder: Path) -> Path:
        import_module(recipe).prepare(paths, folder)
        return folder

    return cache.stage(f"Preparing {name}", example_inputs, version=version)
