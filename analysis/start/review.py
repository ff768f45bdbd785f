"""A draft and its check together: all that the page for a new study shows."""

from dataclasses import dataclass
from pathlib import Path

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.examples.catalogue import fetch_example, prepare_example
from analysis.io.rasters import RasterSource
from analysis.start.check import Checker, Report
from analysis.start.draft import Draft, draft_study
from analysis.start.readings import Reading
from analysis.start.roles import found_columns
from analysis.start.survey import Input
from analysis.study import STUDY_FILE, parse_study


@dataclass(frozen=True)
class InputReview:
    """An input's reading, its table's columns, the one found for each setting, and why unused."""

    reading: Reading
    columns: list[str]
    found: dict[str, str | None]
    unused: str


@dataclass(frozen=True)
class Review:
    """`inputs` by input; `report` is None while no section is complete."""

    draft: Draft
    inputs: dict[Input, InputReview]
    report: Report | None

    @property
    def can_run(self) -> bool:
        return self.report is not None and not self.report.faults

    @property
    def shown(self) -> list[Reading]:
        """The readings to preview: the study's, an example's among them, and the other inputs'."""
        checked = [reading for _, reading in self.report.readings] if self.report else []
        return [*dict.fromkeys([*checked, *(one.reading for one in self.inputs.values())])]


def review(inputs: list[Input], base: str, folds: int, checker: Checker, cache: Cache) -> Review:
    """Draft and check the study. It downloads the example `base` if that is not here."""
    faults = {}
    for one in (one for one in inputs if one.role):
        try:
            one.source()
        except InputError as error:
            faults[one] = str(error)
    draft = draft_study([one for one in inputs if one not in faults], "", base, folds)
    report = Report(faults=list(faults.values())) if faults else None
    if draft.used and not faults:
        if base:
            fetch_example(base, cache)
        folder = draft.used[0].folder
        study = parse_study(
            draft.text, Path(STUDY_FILE), folder, lambda name: prepare_example(name, cache)
        )
        report = checker.check(study)
    checked = {(one.folder, one.path): read for one, read in report.readings} if report else {}

    def review_input(one: Input) -> InputReview:
        reading = Reading(fault=faults.get(one, ""))
        if one.role and one not in faults:
            source = one.source()
            if one in draft.used and one.identity.is_raster:  # then a layer, if not checked
                options = source.model_dump(include={"path", "variable", "year"})
                source = RasterSource(folder=one.folder, **options)
            reading = checked.get((one.folder, source.path)) or checker.read(source)
        table = one.first_rows() if one.role else None
        columns = (
            [] if table is None else [name for name in table.columns if name != table.geometry]
        )
        found = {} if table is None else found_columns(one.role, table)
        return InputReview(reading, columns, found, dict(draft.unused).get(one, ""))

    return Review(draft, {one: review_input(one) for one in inputs}, report)
