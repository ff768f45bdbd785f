"""A study's story, and the file in which it is saved."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from analysis.errors import InputError
from analysis.files import locked, replacing
from analysis.home import home_folder
from analysis.io.source import Settings
from analysis.study import STUDY_FILE, explain

FORMAT: Literal[1] = 1
MOST_STEPS = 100
LONGEST_TITLE = 80
LONGEST_CAPTION = 300


class Step(Settings):
    """One exhibit of a page, at one view. The page "" stands for the study as a whole.

    Without a `caption`, the step says what the exhibit computes from the results.
    """

    page: str
    exhibit: str
    title: str = Field(max_length=LONGEST_TITLE)
    caption: str = Field(default="", max_length=LONGEST_CAPTION)
    view: dict[str, str] = Field(default_factory=dict)


class _Saved(Settings):
    format: Literal[1]
    steps: list[Step] = Field(min_length=1, max_length=MOST_STEPS)


class SavedElsewhere(InputError):
    """The file is no longer the one that this copy of the story was read from."""


def story_path(source: str | Path) -> Path:
    """Where the story of an example, or of a study file, is kept."""
    home = home_folder()
    if isinstance(source, str):
        return home / "stories" / f"{source}.json"
    source = source.resolve()
    if source == home.resolve() / "studies" / source.parent.name / STUDY_FILE:
        return source.with_suffix(".story.json")  # it moves, and goes, with its study
    digest = hashlib.sha256(bytes(source)).hexdigest()[:16]
    return home / "stories" / f"{source.stem[:60]}-{digest}.json"


class Story:
    """One tab's copy of a story. Change `steps`, then `save`.

    `problem` says why the file cannot be read; `default` then stands in for it.
    """

    def __init__(self, path: Path, default: Sequence[Step]) -> None:
        self.path, self.default = path, list(default)
        self.problem = ""
        self._saved: list[Step] | None = None
        try:
            self._saved = self._read()
        except InputError as error:
            self.problem = str(error)
        self.steps = list(self._saved or default)

    @property
    def is_unsaved(self) -> bool:
        return self.steps != (self._saved or self.default)

    def save(self, *, overrule: bool = False) -> None:
        """Write the steps, unless another tab has saved others and they are not to be overruled.

        The default story needs no file, and without one it follows the study.
        """
        wanted = None if self.steps == self.default else list(self.steps)
        try:
            with locked(self.path.with_name(f".{self.path.name}.lock")):
                if self._read() not in (self._saved, wanted) and not overrule:
                    raise SavedElsewhere("This story was saved elsewhere after you opened it.")
                if wanted is None:
                    self.path.unlink(missing_ok=True)
                else:
                    text = _Saved(format=FORMAT, steps=wanted).model_dump_json(indent=2)
                    with replacing(self.path) as scratch:
                        scratch.write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"{self.path}: cannot be saved ({error.strerror}).") from error
        self._saved, self.problem = wanted, ""

    def _read(self) -> list[Step] | None:
        try:
            content = json.loads(self.path.read_bytes())
            version = content.get("format") if isinstance(content, dict) else None
            if not (isinstance(version, int) and version > FORMAT):
                return _Saved.model_validate(content).steps
            cause = f"format {version} needs a newer Ecotone"
        except FileNotFoundError:
            return None
        except OSError as error:
            cause = str(error.strerror)
        except ValidationError as error:
            cause = f"damaged ({explain(error)})"
        except ValueError:
            cause = "damaged (not valid JSON)"
        raise InputError(f"{self.path}: {cause}. It is left as it is; move it away to start anew.")
