"""The frame around every page: header, address, page area and drawer."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import panel as pn
import panel_material_ui as pmui

from analysis.pipeline import Pipeline
from app.assets import asset
from app.plots import theme
from app.state import Entry
from app.views.about import about_study
from app.views.address import Address
from app.views.drawer import Drawer
from app.views.home import NEW_STUDY, Home, StudyCard
from app.views.pages import PAGES, Page, pages_of
from app.views.parts import SIMULATED, column, html, message, row
from app.views.pending import Pending
from app.visitor import Visitor

TOKENS = {
    "ink": theme.INK,
    "muted": theme.MUTED,
    "line": theme.LINE,
    "paper": theme.PAPER,
    "accent": theme.ACCENT,
    "warning": theme.WARNING,
    "sans": theme.SANS,
    "serif": theme.SERIF,
    "header-height": "56px",
}
MATERIAL_THEME = {
    "palette": {
        "primary": {"main": theme.ACCENT},
        "text": {"primary": theme.INK, "secondary": theme.MUTED},
        "background": {"default": theme.PAPER},
        "divider": theme.LINE,
    },
    "shape": {"borderRadius": 7},
    "typography": {"fontSize": 13, "button": {"textTransform": "none", "fontSize": 14}},
    "components": {
        "MuiButton": {"defaultProps": {"disableElevation": True}},
        "MuiButtonBase": {"defaultProps": {"disableRipple": True}},
    },
}
HEADER_STYLES = {
    "position": "fixed",
    "inset": "0 0 auto",
    "z-index": "1100",
    "height": "var(--header-height)",
    "padding": "0 24px",
    "background": "white",
    "border-bottom": "1px solid var(--line)",
}
BRAND = '<a class="brand" href="./"><img src="assets/mark.svg" width="26" alt="">Ecotone</a>'
HOME = "home/"  # no study's key holds a slash


class Shell:
    """Shows the visitor's study and page. Pages that were opened are kept, with their zoom."""

    def __init__(self, visitor: Visitor) -> None:
        self.visitor = visitor
        self._address = Address(visitor)
        self._opened: dict[tuple[str, str], pn.Column] = {}
        centred: dict[str, Any] = {"align": "center", "margin": 0}
        self._studies = pmui.Select(size="small", width=300, **centred)
        self._tabs = pmui.TabMenu(variant="scrollable", sizing_mode="stretch_width", **centred)
        self._mark = html(SIMULATED, sizing_mode=None, **centred)
        self._about = pmui.Button(label="About the data", icon="info_outlined", **centred)
        self._about.variant = "text"
        self._main = column(
            gap="0", styles={"padding": "calc(var(--header-height) + 18px) 24px 20px"}
        )
        self._show()
        self._studies.param.watch(self._choose_study, "value")
        self._tabs.on_click(self._choose_page)
        self._about.on_click(lambda event: self._show_about())
        visitor.param.watch(lambda *events: self._show(), ["study", "page"])

    def template(self) -> pn.Template:
        """The whole browser page."""
        brand = html(BRAND, sizing_mode=None, align="center")
        controls = [brand, self._studies, self._tabs, self._mark, self._about]
        root = pmui.Column(
            row(*controls, gap="20px", styles=HEADER_STYLES),
            self._main,
            Drawer(self.visitor),
            self._address,
            theme_config=MATERIAL_THEME,
            sizing_mode="stretch_width",
            margin=0,
        )
        template = pn.Template(asset("page.html"), items={"shell": root})
        template.add_variable("tokens", TOKENS)
        return template

    def _show(self) -> None:
        visitor = self.visitor
        entries = visitor.library.entries
        entry = entries.get(visitor.study)
        pages = pages_of(entry.study) if entry else []
        page = visitor.page if visitor.page in pages else next(iter(pages), "")

        titles = {HOME: "All studies"} | {key: one.study.title for key, one in entries.items()}
        self._studies.param.update(
            options=_by_label(titles), value=visitor.study if entry else HOME
        )
        tabs = [{"label": PAGES[key].title, "page": key} for key in pages]
        self._tabs.param.update(items=tabs, active=pages.index(page) if entry else None)
        self._mark.visible = bool(entry and entry.study.simulated)
        self._about.visible = bool(entry)

        if not entry:  # Home and a new study show what is on disk, so they are built anew
            page, self._opened = visitor.page, {}
        shown = (visitor.study, page)
        self._opened = {key: view for key, view in self._opened.items() if key[0] == visitor.study}
        if shown not in self._opened:
            self._opened[shown] = column(self._content(entry, page))
        for key, view in self._opened.items():
            view.visible = key == shown
        self._main.objects = list(self._opened.values())

    def _content(self, entry: Entry | None, page: str) -> Any:
        if entry is None and page.startswith(NEW_STUDY):
            base = page.removeprefix(NEW_STUDY).lstrip("-")
            load = partial(resolve_name, "app.views.new_study:NewStudy")
            return Pending([load], lambda view: view(self.visitor, base))
        if entry is None:
            unknown = [message(f"No study called {self.visitor.study!r} is open here.")]
            return column(*unknown * bool(self.visitor.study), Home(self.visitor))
        open_page = partial(Pending, [entry.pipeline, PAGES[page].load], self._prepare)
        if not entry.missing_bytes():
            return open_page()
        place = column()
        card = StudyCard(entry, lambda: setattr(place, "objects", [open_page()]))
        place.objects = [column(card, max_width=420, styles={"margin": "8vh auto"})]
        return place

    def _prepare(self, pipeline: Pipeline, view: type[Page]) -> Pending:
        return Pending(view.needs(pipeline), lambda *results: view(self.visitor, pipeline))

    def _choose_study(self, event: Any) -> None:
        chosen = "" if event.new == HOME else event.new
        if chosen != self.visitor.study:
            self.visitor.go(chosen)

    def _choose_page(self, tab: Any) -> None:
        self.visitor.go(self.visitor.study, tab["page"])

    def _show_about(self) -> None:
        entry = self.visitor.library.entries[self.visitor.study]
        self.visitor.open_drawer(entry.study.title, about_study(entry))


def _by_label(titles: dict[str, str]) -> dict[str, str]:
    """A menu's options; studies that share a title are told apart by their keys."""
    taken = list(titles.values())
    return {
        title if taken.count(title) == 1 else f"{title} ({key})": key
        for key, title in titles.items()
    }
