"""A study's limits, credits and left-out rows, for the drawer."""

from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path

import pandas as pd
import panel as pn

from analysis.io.dropped import count_dropped, join_dropped
from analysis.pipeline import Pipeline
from app.state import Entry
from app.views.parts import column, heading, html, note, table
from app.views.pending import Pending


def about_study(entry: Entry) -> pn.Column:
    """What a visitor should know before trusting the study."""
    study = entry.study
    return column(
        html(f"<p>{escape(study.description)}</p>"),
        *_points("Limits of the data", study.notes),
        *_points("Credits", study.credits),
        heading("Input left out"),
        note("Download the example to see this.")
        if entry.missing_bytes()
        else Pending([entry.pipeline], _left_out, compact=True),
        gap="12px",
    )


def _points(title: str, points: Sequence[str]) -> list[pn.pane.HTML]:
    items = "".join(f"<li>{escape(point)}</li>" for point in points)
    return [heading(title), html(f"<ul>{items}</ul>")] if points else []


def _left_out(pipeline: Pipeline) -> Pending:
    return Pending([partial(_count, pipeline)], _show_counts, compact=True)


def _count(pipeline: Pipeline) -> pd.DataFrame:
    return count_dropped(join_dropped(section.dropped() for section in pipeline.sections))


def _show_counts(counts: pd.DataFrame) -> pn.pane.HTML:
    if counts.empty:
        return note("Nothing was left out.")
    # A study may name its files by their whole paths, which are no business of a guest.
    counts = counts.assign(source=[Path(source).name for source in counts["source"]])
    return table(counts.rename(columns=str.capitalize))
