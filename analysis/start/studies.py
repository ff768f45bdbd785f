"""The studies that were started in the browser: a folder each, with the files and a study.toml."""

from itertools import count
from pathlib import Path

from analysis.examples.catalogue import EXAMPLE_NAMES
from analysis.home import home_folder
from analysis.io.columns import fold
from analysis.start.draft import STUDY_FILE, Draft
from analysis.start.uploads import uploads_folder


def stored_studies() -> list[Path]:
    """Their study files, the newest first."""
    paths = (home_folder() / "studies").glob(f"*/{STUDY_FILE}")
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def store_study(draft: Draft, title: str) -> Path:
    """Make the waiting uploads a new study, in one step, and return its study file."""
    stem = "-".join(filter(None, map(fold, title.split())))[:60] or "study"
    (studies := home_folder() / "studies").mkdir(parents=True, exist_ok=True)
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if not (name in EXAMPLE_NAMES or (studies / name).exists()))
    path = draft.save(uploads_folder())
    try:
        path.parent.rename(studies / name)
    except OSError:
        path.unlink()
        raise
    return studies / name / STUDY_FILE
