"""Home: the studies on offer, and the way to one's own."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui

from analysis.errors import InputError
from analysis.examples.catalogue import EXAMPLE_NAMES
from analysis.start.studies import removed_folder, stored_studies
from app import access
from app.plots.markup import SIMULATED
from app.state import Entry
from app.views.pages import PAGES, pages_of
from app.views.parts import card, column, html, message, note, row
from app.views.pending import Pending
from app.visitor import Visitor

INTRODUCTION = """
<h1 class="display">Biomes without hard edges, and biomass maps you can check.</h1>
<p class="lead">Ecotone turns satellite embeddings into maps, and tests each one against
measurements from the field.</p>
"""
OWN_DATA = """<p>Bring embeddings, a class map, species plots or biomass, as you have them.
Ecotone works out what each file is, and shows it on a map before anything is computed.</p>"""
LARGE_DATA = """<p class="note" style="margin:8px 0">Or leave the files where they are: this writes
a study for a folder, to open below.</p><pre>ecotone init FOLDER</pre>"""
NEW_STUDY = "new"  # the page's key; "new-brazil" starts from that example
GRID_STYLES = {
    "display": "grid",
    "grid-template-columns": "repeat(auto-fill, minmax(min(380px, 100%), 1fr))",
}


class Home(pn.viewable.Viewer):
    """A card for each study, the visitor's own first."""

    def __init__(self, visitor: Visitor) -> None:
        super().__init__()
        self._visitor, self._stored = visitor, stored_studies()
        self._path = pmui.TextInput(
            label="Path of the study file", size="small", sizing_mode="stretch_width", margin=0
        )
        self._path.param.watch(lambda event: self._open_own(), "enter_pressed")
        self._problem = column(visible=False)

    def __panel__(self) -> pn.Column:
        library = self._visitor.library
        keys = sorted(library.entries, key=lambda key: key in EXAMPLE_NAMES)
        top, cards = row(html(INTRODUCTION)), column(*map(self._card, keys), styles=GRID_STYLES)
        if self._visitor.may_change:
            top.append(self._start_button("Start a study", align="center"))
            cards.append(self._own_card())
        return column(
            top,
            *map(message, library.unreadable),
            cards,
            gap="18px",
            styles={"width": "min(1500px, 100%)", "margin": "0 auto"},
        )

    def _card(self, key: str) -> "StudyCard":
        library, may_change = self._visitor.library, self._visitor.may_change
        study_card = StudyCard(library.entries[key], partial(self._open, key))
        if may_change and key in EXAMPLE_NAMES:
            study_card.offer(self._start_button("Add my data", key, variant="text", icon=None))
        elif may_change and library.entries[key].source in self._stored:
            study_card.offer_removal(partial(library.remove, key))
        return study_card

    def _start_button(self, label: str, base: str = "", **options: Any) -> pmui.Button:
        button = pmui.Button(label=label, margin=0, **{"icon": "add"} | options)
        button.on_click(lambda event: self._visitor.go("", f"{NEW_STUDY}-{base}".rstrip("-")))
        return button

    def _open(self, key: str) -> None:
        # A download can end after the visitor has gone to another study.
        if self._visitor.study not in self._visitor.library.entries:
            self._visitor.go(key)

    def _own_card(self) -> pn.Column:
        button = pmui.Button(label="Open my study", variant="outlined", margin=0)
        button.on_click(lambda event: self._open_own())
        return card(
            "Your own data",
            html(OWN_DATA),
            self._start_button("Upload my files", icon="upload", variant="outlined"),
            html(LARGE_DATA),
            self._problem,
            row(self._path, button, gap="10px", styles={"margin-top": "auto"}),
        )

    def _open_own(self) -> None:
        path = (self._path.value_input or "").strip("\"' \t")  # file managers copy paths in quotes
        try:
            if not path:
                raise InputError("Enter the path of a study file on this computer.")
            self._visitor.go(self._visitor.library.add(path))
        except (InputError, OSError) as error:
            self._problem.param.update(objects=[message(str(error))], visible=True)


class StudyCard(pn.viewable.Viewer):
    """What a study is, and a button that opens it, downloading an example first if need be."""

    def __init__(self, entry: Entry, open_study: Callable[[], None]) -> None:
        super().__init__()
        self._entry, self._open_study = entry, open_study
        missing = entry.missing_bytes()
        label = f"Download {missing / 1e6:,.0f} MB" if missing else "Open"
        button = pmui.Button(label=label, variant="outlined" if missing else "contained", margin=0)
        button.on_click(lambda event: self._download() if missing else open_study())
        pages = note(
            " · ".join(PAGES[key].title.replace(" ", "\xa0") for key in pages_of(entry.study))
        )
        pages.align = "center"
        self._action = row(pages, button, gap="6px", styles={"margin-top": "auto"})
        if missing and not access.may_change():
            self._action.objects = [note("Its files are not on this server.")]
        self._card = card("", self._summary(), self._action, css_classes=["study-card"])

    def __panel__(self) -> pn.Column:
        return self._card

    def offer(self, button: pmui.Button) -> None:
        """Put another button before the main one."""
        self._action.insert(-1, button)

    def offer_removal(self, remove: Callable[[], None]) -> None:
        """Add a button that calls `remove`, once the visitor has confirmed it."""
        ask, keep, confirm = (
            pmui.Button(label=label, variant="text", align="center", margin=0)
            for label in ("Remove", "Keep", "Remove study")
        )
        confirm.param.update(variant="contained", color="error")
        self.offer(ask)
        usual = [*self._action]
        question = note(f"Its files will move to {removed_folder()}, for you to delete or restore.")
        question.styles = {"overflow-wrap": "anywhere"}
        ask.on_click(lambda event: setattr(self._action, "objects", [question, keep, confirm]))
        keep.on_click(lambda event: setattr(self._action, "objects", [*usual]))
        confirm.on_click(lambda event: self._remove(remove))

    def _remove(self, remove: Callable[[], None]) -> None:
        try:
            remove()
        except (InputError, OSError) as error:
            self._action.objects = [message(str(error))]
        else:
            self._card.visible = False

    def _summary(self) -> pn.pane.HTML:
        study, source = self._entry.study, self._entry.source
        example = isinstance(source, str)
        picture = f'<img src="assets/examples/{source}.webp" alt="">' if example else ""
        kind = "Real data" if example else "Your study" if access.may_change() else "Study"
        badge = f'<span class="badge">{kind}</span>'
        badge = SIMULATED if study.simulated else badge
        return html(
            f'<div class="study"><figure>{picture}{badge}</figure>'
            f"<h2>{escape(study.title)}</h2><p>{escape(study.description)}</p></div>"
        )

    def _download(self) -> None:
        self._action.objects = [Pending([self._entry.download], self._downloaded, compact=True)]

    def _downloaded(self, result: None) -> None:
        self._open_study()
