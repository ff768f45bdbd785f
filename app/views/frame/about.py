"""A study's limits, credits and left-out rows, for the drawer."""

from collections.abc import Sequence
from functools import partial
from html import escape

import pandas as pd
import panel as pn

from analysis.pipeline import Pipeline
from app.report.provenance import left_out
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
    return Pending([partial(left_out, pipeline)], _show_counts, compact=True)


def _show_counts(counts: pd.DataFrame) -> pn.pane.HTML:
    if counts.empty:
        return note("Nothing was left out.")
    return table(counts)
