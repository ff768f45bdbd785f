"""One step of a story: a sentence over a live figure."""

import re
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import panel as pn
from bokeh.models import Axis, Line, Scatter, Toolbar

from analysis.study import Study
from app.assets import asset
from app.story import Step
from app.views.frame.drawer import Drawer
from app.views.pages import Exhibit, Page, open_page, pages_of
from app.views.parts import column, html, message, row
from app.views.pending import Pending
from app.visitor import Visitor

STYLESHEETS = [asset("parts.css"), asset("story.css")]
LAPTOP_PX = 1440
PAGE_TYPE_PX = 1050  # the width of screen at which a page's type would do for a slide
# A legend of more than a dozen names would leave its map no room.
ZOOMED = ":host > :not(:has(.legend > :nth-child(13)))"
FRAME = {"height": "calc(100vh - var(--footer))", "padding": "3vh 3vw 2vh", "flex": "none"}
FILLING = {"flex": "1 1 0", "min-height": "0"}
BESIDE = {"flex": "none", "height": "100%", "box-shadow": "none", "position": "static"}
PLAIN_TERMS = {  # replaced in this order
    "Observed AGB (": "Measured biomass (",
    "Predicted AGB (": "Predicted biomass (",
    "Predicted − observed (": "Predicted − measured (",
    "AGB (Mg/ha)": "Biomass (Mg/ha)",
    "Reference (Mg/ha)": "Field plots (Mg/ha)",
    "RMSE (Mg/ha)": "Overall error (Mg/ha)",
    "(Mg/ha)": "(tonnes a hectare)",
}
GONE = "This study no longer has the page or the figure that this step showed."
BIOME_LIMIT = "The probabilities flag places to look at. They do not overrule the official map."
BIOMASS_LIMIT = "A biomass map is an estimate, not a measurement."


def with_exhibits(
    visitor: Visitor, show: Callable[[dict[str, Exhibit]], Any], *, compact: bool = False
) -> Any:
    """`show(exhibits)` of the page of a visitor who stands `aside`; none if the page has gone."""
    study = visitor.library.entries[visitor.study].study

    def when_ready(page: Page) -> Any:
        if not (needs := page.exhibit_needs()):
            return show(page.exhibits())
        return Pending(needs, lambda *done: show(page.exhibits()), compact=compact)

    if visitor.page in pages_of(study):
        return open_page(visitor, when_ready, compact=compact)
    return show({} if visitor.page else _study_exhibits(study))


def slide(visitor: Visitor, step: Step, screen_px: int = LAPTOP_PX) -> Any:
    """The step's page is built off screen, and one exhibit of it is shown in large type."""
    aside = visitor.aside(step.page, step.view)

    def show(exhibits: dict[str, Exhibit]) -> Any:
        exhibit = exhibits.get(step.exhibit) or Exhibit("", message(GONE), "")
        title, sentence = escape(step.title), escape(step.caption or exhibit.sentence)
        if (step.page, step.exhibit) == ("", "title"):
            return _styled(f'<div class="cover"><h1>{title}</h1><p>{sentence}</p></div>')
        content = pn.panel(exhibit.content)
        if step.page:
            _enlarge(content, min(max(screen_px / PAGE_TYPE_PX, 1), 3))
            _reword(content, {**exhibit.terms, **PLAIN_TERMS})
        held = aside.drawer[1] if aside.drawer and exhibit.holds_drawer else None
        figure = column(content, sizing_mode="stretch_both", styles={"overflow": "auto"})
        return column(
            _styled(
                f'<div class="caption"><p class="eyebrow">{title}</p><h1>{sentence}</h1></div>'
            ),
            row(figure, Drawer(aside, BESIDE, held), sizing_mode="stretch_both", styles=FILLING),
            gap="2vh",
            styles=FRAME,
        )

    return with_exhibits(aside, show)


def _study_exhibits(study: Study) -> dict[str, Exhibit]:
    limits = [
        *study.notes,
        *[BIOME_LIMIT] * bool(study.biomes),
        *[BIOMASS_LIMIT] * bool(study.biomass or study.validation),
    ]
    points = "".join(f"<li>{escape(limit)}</li>" for limit in limits)
    credits = f'<p class="note">{escape(" ".join(study.credits))}</p>'
    return {
        "title": Exhibit(study.title, None, study.description),
        "limits": Exhibit(
            "Limits",
            _styled(f'<div class="limits"><ul>{points}</ul>{credits}</div>'),
            "Keep these limits in mind before you act on the results.",
        ),
    }


def _styled(markup: str) -> pn.pane.HTML:
    pane = html(markup)
    pane.stylesheets = STYLESHEETS
    return pane


def _reword(content: Any, terms: Mapping[str, str]) -> None:
    """Put plain words on the axes, and in the titles and legends."""
    panes = content.select(pn.pane.HTML)
    axes = [model for model in _models(content) if isinstance(model, Axis) and model.axis_label]
    for term, plain in terms.items():
        for pane in panes:
            pane.object = pane.object.replace(escape(term), escape(plain))
        for axis in axes:
            axis.axis_label = str(axis.axis_label).replace(term, plain)


def _models(content: Any) -> set[Any]:
    figures = [pane.object for pane in content.select(pn.pane.Bokeh) if pane.object]
    return {model for figure in figures for model in figure.references()}


def _enlarge(content: Any, scale: float) -> None:
    """Make legends, and the text and marks of figures, readable from the back of a room."""
    for pane in content.select(pn.pane.HTML):
        pane.stylesheets = [*pane.stylesheets, f"{ZOOMED} {{ zoom: {scale:.2f} }}"]
    for model in _models(content):
        if isinstance(model, Toolbar):
            model.autohide = True
        elif isinstance(model, Scatter) and isinstance(model.size, int | float):
            model.size *= scale
        elif isinstance(model, Line) and isinstance(model.line_width, int | float):
            model.line_width *= scale
        for name in model.properties():
            size = getattr(model, name) if name.endswith("text_font_size") else None
            if match := isinstance(size, str) and re.fullmatch(r"([\d.]+)(px|pt)", size):
                setattr(model, name, f"{float(match[1]) * scale:.2f}{match[2]}")
