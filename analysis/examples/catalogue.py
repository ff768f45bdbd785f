"""The examples by name: what each is, whether its files are here, and its prepared study."""

from analysis.cache import Cache
from analysis.study import Study

EXAMPLE_NAMES = ("brazil", "us-birds", "agbref", "biomass", "simulated")


def describe_example(name: str) -> Study:
    """The example's title, description, notes and sections, without touching its data."""
    raise NotImplementedError


def missing_bytes(name: str, cache: Cache) -> int:
    """How much `fetch_example` would download; 0 once the example can be opened."""
    raise NotImplementedError


def fetch_example(name: str, cache: Cache) -> None:
    """Download the example's files, checking each against its checksum."""
    raise NotImplementedError


def prepare_example(name: str, cache: Cache) -> Study:
    """Turn the example's files into ordinary inputs, once. It never downloads."""
    raise NotImplementedError
