"""The examples by name: what each is, whether its files are here, and its prepared study."""

from importlib.resources import as_file, files
from pathlib import Path

from analysis import progress
from analysis.cache import Cache
from analysis.errors import InputError
from analysis.examples import downloads
from analysis.examples.recipes import prepared_folder
from analysis.study import Study, read_study, study_file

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
    return _read_example(name, prepared_folder(_known(name), cache))


def load_study(study: str | Path, cache: Cache) -> Study:
    """The example of that name, or the study in a TOML file or its folder, ready to be read."""
    if isinstance(study, str) and study in EXAMPLE_NAMES:
        return prepare_example(study, cache)
    path = Path(study)
    if not path.exists():
        examples = ", ".join(EXAMPLE_NAMES)
        raise InputError(f"{study}: no such study file, and not an example ({examples}).")
    return read_study(study_file(path), examples=lambda name: prepare_example(name, cache))


def _known(name: str) -> str:
    if name not in EXAMPLE_NAMES:
        raise InputError(f"{name}: not an example; choose from {', '.join(EXAMPLE_NAMES)}.")
    return name


def _read_example(name: str, folder: Path | None) -> Study:
    with as_file(files("ecotone_data") / "studies" / f"{_known(name)}.toml") as path:
        return read_study(path, folder)
