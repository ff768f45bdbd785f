"""The drawer that offers a study's report."""

from functools import partial
from pathlib import Path

import panel as pn

from analysis.cache import compute
from analysis.pipeline import Pipeline
from app.report.write import write_report
from app.state import Entry
from app.views.downloads import download_links
from app.views.parts import column, html, note
from app.views.pending import Pending

ABOUT = (
    "<p>One file with the study's findings, maps and figures, the limits of its data, its methods "
    "and its credits. It opens in any browser without a network, and prints to PDF.</p>"
)


def report_panel(entry: Entry) -> pn.Column:
    """The link appears once the whole study is computed."""
    if entry.missing_bytes():
        return column(html(ABOUT), note("Download the example first."), gap="12px")

    def offer(pipeline: Pipeline, computed: None) -> pn.pane.HTML:
        def write(folder: Path) -> Path:
            source = entry.source if type(entry) is Entry else None  # others have no study file
            return write_report(pipeline, folder / "report.html", source)

        return download_links({"Download the report": write}, css_classes=["prominent"])

    def prepare(pipeline: Pipeline) -> Pending:
        work = partial(compute, pipeline.stages())
        return Pending([work], partial(offer, pipeline), compact=True)

    return column(html(ABOUT), Pending([entry.pipeline], prepare, compact=True), gap="12px")
