"""The studies that were started in the browser: a folder each, with the files and a study.toml."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from analysis.errors import InputError
from analysis.examples.catalogue import EXAMPLE_NAMES
from analysis.home import home_folder
from analysis.io.columns import fold
from analysis.start.draft import Draft
from analysis.start.uploads import uploads_folder
from analysis.study import STUDY_FILE


def stored_studies() -> list[Path]:
    """Their study files, the newest first."""
    paths = (home_folder() / "studies").glob(f"*/{STUDY_FILE}")
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def store_study(draft: Draft, title: str) -> Path:
    """Make the waiting uploads a new study, in one step, and return its study file."""
    stem = "-".join(filter(None, map(fold, title.split())))[:60] or "study"
    (studies := home_folder() / "studies").mkdir(parents=True, exist_ok=True)
    # A link to a removed study must not come to show another.
    taken = {*EXAMPLE_NAMES, *(path.name for path in removed_folder().glob("*"))}
    name = next(name for name in _names(stem) if not (name in taken or (studies / name).exists()))
    path = draft.save(uploads_folder())
    try:
        path.parent.rename(studies / name)
    except OSError:
        path.unlink()
        raise
    return studies / name / STUDY_FILE


def removed_folder() -> Path:
    """Where removed studies lie, until their owner deletes them or moves them back."""
    return home_folder() / "removed"


def remove_study(path: Path) -> None:
    """Move the folder of a stored study's file, whole, among the removed ones."""
    if path not in stored_studies():
        raise InputError(f"{path} is not a study that Ecotone has stored.")
    (removed := removed_folder()).mkdir(exist_ok=True)
    places = (removed / name for name in _names(path.parent.name))
    path.parent.rename(next(place for place in places if not place.exists()))


def _names(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))
