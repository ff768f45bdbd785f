"""The frame around every page: header, address, page area, drawer and presentation."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import panel as pn
import panel_material_ui as pmui

from app.assets import asset
from app.link import Link
from app.plots import theme
from app.state import Entry
from app.views.downloads import Saver
from app.views.frame.address import Address
from app.views.frame.drawer import Drawer
from app.views.frame.header import Header
from app.views.pages import current_page, open_page
from app.views.parts import column, message
from app.views.pending import Pending
from app.views.start.home import NEW_STUDY, Home, StudyCard
from app.views.story.editor import StoryEditor
from app.views.story.presentation import Presentation
from app.visitor import Visitor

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
UNREADABLE_STORY = "The saved story cannot be read, so this is the default"


class Shell:
    """Shows the visitor's study and page. Pages that were opened are kept, with their zoom."""

    def __init__(self, visitor: Visitor) -> None:
        self.visitor = visitor
        self._address, self._stories = Address(visitor), StoryEditor(visitor)
        self._header = Header(visitor, self._stories, self._address.copy)
        self._opened: dict[Link, pn.Column] = {}  # a page whose link is replaced is built anew
        self._main = column(
            gap="0", styles={"padding": "calc(var(--header-height) + 18px) 24px 20px"}
        )
        self._desk = column(self._header, self._main, Drawer(visitor), gap="0")
        self._stage = column()
        self._show()
        self._stories.param.watch(lambda new: setattr(self._address, "unsaved", new.new), "unsaved")
        visitor.param.watch(lambda *events: self._show(), ["study", "page", "step"])

    def template(self) -> pn.Template:
        """The whole browser page."""
        root = pmui.Column(
            self._desk,
            self._stage,
            self._address,
            Saver(self.visitor),
            theme_config=MATERIAL_THEME,
            sizing_mode="stretch_width",
            margin=0,
        )
        template = pn.Template(asset("page.html"), items={"shell": root})
        template.add_variable("tokens", theme.TOKENS)
        return template

    def _show(self) -> None:
        entry = self.visitor.library.entries.get(self.visitor.study)
        if entry and self.visitor.step and not entry.missing_bytes():
            self._show_story()
        else:
            self._stage.objects, self._desk.visible = [], True
            self._show_page(entry)

    def _show_story(self) -> None:
        shown: Any = next(iter(self._stage), None)
        if shown and shown.study == self.visitor.study:
            shown.step = min(self.visitor.step, len(shown.slides))
        else:
            story = self._stories.story()
            warnings = [UNREADABLE_STORY] * bool(story.problem and not story.is_unsaved)
            self._stage.objects = [Presentation(self.visitor, story.steps, *warnings)]
        self._desk.visible = False

    def _show_page(self, entry: Entry | None) -> None:
        visitor, page = self.visitor, current_page(self.visitor)
        self._header.update()
        shown = visitor.link(page)
        # Home and a new study show what is on disk, so they are built anew.
        kept = visitor.links.values() if entry else []
        self._opened = {link: view for link, view in self._opened.items() if link in kept}
        if shown not in self._opened:
            self._opened[shown] = column(self._content(entry, page))
        for link, view in self._opened.items():
            view.visible = link is shown
        self._main.objects = list(self._opened.values())

    def _content(self, entry: Entry | None, page: str) -> Any:
        if entry is None and page.startswith(NEW_STUDY):
            base = page.removeprefix(NEW_STUDY).lstrip("-")
            load = partial(resolve_name, "app.views.start.new_study:NewStudy")
            return Pending([load], lambda view: view(self.visitor, base))
        if entry is None:
            unknown = [message(f"No study called {self.visitor.study!r} is open here.")]
            return column(*unknown * bool(self.visitor.study), Home(self.visitor))
        if not entry.missing_bytes():
            return open_page(self.visitor)

        def open_downloaded() -> None:
            self._opened = {}
            self._show()

        card = StudyCard(entry, open_downloaded)
        return column(card, max_width=420, styles={"margin": "8vh auto"})
