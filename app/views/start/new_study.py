"""Starting a study from one's own files: drop, confirm, preview, run."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui
from rich.filesize import decimal

from analysis.errors import InputError
from analysis.examples.catalogue import EXAMPLE_NAMES
from analysis.progress import Cancelled
from analysis.start.check import Checker
from analysis.start.draft import draft_study
from analysis.start.review import Review, review
from analysis.start.studies import store_study
from analysis.start.survey import Input, survey
from analysis.start.uploads import MOST_BYTES, Delivery, remove_upload, uploads_folder
from app.inbox import Inbox
from app.plots.markup import legend_html
from app.plots.preview import preview_map
from app.views.charts import chart
from app.views.parts import card, column, heading, html, message, note, row
from app.views.pending import Pending
from app.views.start.drop import DropZone
from app.views.start.input_card import AS_LOW_AS_A_SELECT, FIELD, InputCard
from app.visitor import Visitor

INTRODUCTION = """
<h1>Start a study from your own files.</h1>
<p class="lead">They stay where Ecotone runs, and need no reshaping.</p>
"""
FORMATS = (
    "CSV, Excel, Parquet, shapefile, GeoPackage, GeoJSON, GeoTIFF, NetCDF or GEDI, zipped or not. "
    f"Up to {decimal(MOST_BYTES, precision=0)} at a time."
)
RECIPES = {
    "Continuous biomes": "Embeddings and a class map. Species plots add the test of the map.",
    "Biomass models": "Samples of biomass, such as GEDI's, and embeddings at their places.",
    "Validation": "A biomass map, and reference plots or AGBref.",
    "On top of an example": "Just your plots or your biomass map: choose it under “Start from”.",
}
MAP_HEIGHT = 430


class NewStudy(pn.viewable.Viewer):
    """The waiting uploads as a study, on top of the example `base` if one is named."""

    def __init__(self, visitor: Visitor, base: str = "") -> None:
        super().__init__()
        self._visitor, self._inbox, self._checker = visitor, Inbox(), Checker()
        self._cards: dict[Input, InputCard] = {}
        self._running: Pending | None = None
        self._latest: object = None
        self._drawn: Any = None
        self._arrivals, self._list = column(gap="8px", visible=False), column(gap="12px")
        self._map, self._status, self._verdict = column(gap="8px"), column(), column(gap="8px")

        examples = {_offer(visitor, name): name for name in EXAMPLE_NAMES}
        options = {"My files alone": ""} | examples
        self._base = pmui.Select(label="Start from", options=options, **FIELD)
        self._base.value = base if base in EXAMPLE_NAMES else ""
        self._title = pmui.TextInput(
            label="Title", value="My study", sx=AS_LOW_AS_A_SELECT, **FIELD
        )
        self._folds = pmui.Select(label="Folds", options=[*range(2, 11)], value=10, **FIELD)
        self._folds.param.update(sizing_mode=None, width=80)
        for choice in (self._base, self._folds):
            choice.param.watch(lambda event: self._review(), "value")
        self._run = pmui.Button(label="Run", icon="play_arrow", height=32, margin=0)
        self._run.on_click(lambda event: self._store())
        self._look()

    def __panel__(self) -> pn.Column:
        zone = DropZone(self._inbox.address, FORMATS, self._arrived)
        choices = row(
            self._title,
            self._base,
            self._folds,
            self._run,
            gap="10px",
            styles={"padding-top": "4px"},
        )
        study = card("", choices, self._status, self._map, self._verdict)
        half = {"flex": "1 1 0"}
        return column(
            html(INTRODUCTION),
            row(
                column(zone, self._arrivals, self._list, gap="12px", styles=half),
                column(study, styles=half),
            ),
            styles={"width": "min(1500px, 100%)", "margin": "0 auto"},
        )

    def _arrived(self, outcome: str) -> None:
        if outcome == "sent" and (delivery := self._inbox.take()):
            self._notify(Pending([partial(_admit, delivery)], self._admitted, compact=True))
            return
        self._inbox.abandon("The upload was cut off." if outcome == "failed" else "")
        fault, self._inbox.fault = self._inbox.fault, ""
        self._notify(*[message(f"{fault} None of its files were kept.")] * bool(fault))

    def _admitted(self, refusals: list[str]) -> pn.Column:
        self._look()
        more = [f"{len(refusals) - 4:,} more files were not taken."] * (len(refusals) > 4)
        return column(*map(message, refusals[:4] + more), gap="8px")

    def _notify(self, *content: Any) -> None:
        self._arrivals.param.update(objects=list(content), visible=bool(content))

    def _remove(self, one: Input) -> None:
        remove_upload(one.files)
        self._look()

    def _look(self) -> None:
        self._checker = Checker()
        self._start(lambda: survey(uploads_folder()), self._show_inputs)

    def _show_inputs(self, inputs: list[Input]) -> None:
        """Inputs that were here before keep their cards, and with them the visitor's choices."""
        before = {(one.identity, *one.files): one for one in self._cards}
        self._cards = {
            one: self._cards.get(one) or InputCard(one, self._review, partial(self._remove, one))
            for one in (before.get((new.identity, *new.files), new) for new in inputs)
        }
        self._list.objects = [*self._cards.values()] if inputs else [_recipes()]
        self._review()

    def _review(self) -> None:
        choices = self._base.value, self._folds.value, self._checker, self._visitor.library.cache
        self._start(partial(review, [*self._cards], *choices), self._show_review)

    def _start(self, work: Callable[[], Any], show: Callable[[Any], None]) -> None:
        """Run `work` in place of whatever is running, whose result would be out of date."""
        if self._running:
            self._running.cancel()
        self._latest, self._run.disabled = work, True
        self._verdict.objects = []
        pending = Pending(
            [work], lambda got: show(got) if self._latest is work else None, compact=True
        )
        if self._latest is work:  # quick work is done by now, and may have started more
            self._running, self._status.objects = pending, [pending]

    def _show_review(self, reviewed: Review) -> None:
        for one, outcome in reviewed.inputs.items():
            self._cards[one].report(outcome)
        self._folds.visible = any(one.role == "plots" for one in self._cards)
        self._verdict.objects = _verdict(reviewed)
        self._run.disabled = not reviewed.can_run
        if (shown := reviewed.shown) != self._drawn:
            self._drawn = shown
            plot, colours = preview_map(shown, MAP_HEIGHT)
            pane = chart(plot)
            self._map.objects = [pane, html(legend_html(colours))]

    def _store(self) -> None:
        self._run.disabled = True
        title = " ".join((self._title.value_input or self._title.value).split()) or "My study"
        try:
            draft = draft_study([*self._cards], title, self._base.value, self._folds.value)
            key = self._visitor.library.add(str(store_study(draft, title)))
        except (InputError, OSError) as error:
            self._notify(message(f"The study could not be saved: {error}"))
            self._look()
        else:
            self._visitor.go(key, _page_for(draft.used))


def _offer(visitor: Visitor, example: str) -> str:
    entry = visitor.library.entries[example]
    missing = entry.missing_bytes()
    return entry.study.title + f" (downloads {decimal(missing, precision=0)})" * bool(missing)


def _admit(delivery: Delivery) -> list[str]:
    try:
        return delivery.admit()
    except InputError as error:
        return [f"{error} None of this upload's files were kept."]
    except Cancelled:
        return ["Cancelled. None of this upload's files were kept."]


def _page_for(inputs: list[Input]) -> str:
    """The first page that shows the visitor's own files, and not just an example's."""
    pages = {
        "embeddings": "biomes",
        "map": "biomes",
        "plots": "species",
        "samples": "biomass-models",
    }
    return pages.get(inputs[0].role, "validation")


def _recipes() -> pn.Column:
    lines = (f"<li><b>{name}.</b> {escape(needs)}</li>" for name, needs in RECIPES.items())
    return card("What to bring", html(f"<ul>{''.join(lines)}</ul>"))


def _verdict(reviewed: Review) -> list[Any]:
    """What is lacking, what fits and what is left out. An input's own fault is on its card."""
    parts: list[Any] = [message(lack) for lack in reviewed.draft.lacking]
    if reviewed.draft.unused and not (reviewed.draft.used or parts):
        parts.append(message("No file is used yet. Choose a role on a file's card."))
    if not (report := reviewed.report):
        return parts
    on_cards = {outcome.reading.fault for outcome in reviewed.inputs.values()}
    parts += [message(fault) for fault in report.faults if fault not in on_cards]
    parts += [message(doubt) for doubt in report.doubts]
    if on_cards & {*report.faults}:
        parts.append(note("A file cannot be read as it is: its card says why."))
    for title, lines in {"Matched": report.matches, "Left out": report.left_out}.items():
        items = "".join(f"<li>{escape(line)}</li>" for line in lines)
        parts += [heading(title), html(f"<ul>{items}</ul>")] * bool(lines)
    return parts
