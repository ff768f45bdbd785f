"""The bar above every page: the study, its pages, Present and a menu."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from app.plots.markup import SIMULATED
from app.views.frame.about import about_study
from app.views.frame.account import account_control
from app.views.frame.report import report_panel
from app.views.pages import PAGES, current_page, pages_of
from app.views.parts import html, row
from app.views.story.editor import StoryEditor
from app.visitor import Visitor

STYLES = {
    "position": "fixed",
    "inset": "0 0 auto",
    "z-index": "1100",
    "height": "var(--header-height)",
    "padding": "0 24px",
    "background": "white",
    "border-bottom": "1px solid var(--line)",
}
TAB_STYLE = {
    "& .MuiTab-root": {"minWidth": 0, "padding": "12px clamp(10px, 1.5vw - 12px, 18px)"},
    # Every tab fits here, but the arrows can appear when the study changes.
    "@media (min-width: 1400px)": {"& .MuiTabs-scrollButtons": {"display": "none"}},
}
BRAND = '<a class="brand" href="./"><img src="assets/mark.svg" width="26" alt="">Ecotone</a>'
HOME = "home/"  # no study's key holds a slash
# A browser grants the full screen only to the click itself.
FULL_SCREEN = "document.documentElement.requestFullscreen?.().catch(() => {})"


class Header(pn.viewable.Viewer):
    """Call `update` when the visitor has moved."""

    def __init__(self, visitor: Visitor, stories: StoryEditor, copy_link: Callable[[], None]):
        super().__init__()
        self._visitor = visitor
        self._actions: dict[str, tuple[str, Callable[[], None]]] = {}  # an icon and a call each
        if visitor.may_change:
            self._actions["Add this view to the story"] = ("add", stories.add_view)
            self._actions["Edit the story"] = ("edit", stories.open)
        self._actions |= {
            "Copy link": ("link", copy_link),
            "Download the report": ("download", self._offer_report),
            "About the data": ("info_outlined", self._show_about),
        }
        centred: dict[str, Any] = {"align": "center", "margin": 0}
        self._studies = pmui.Select(
            size="small", width=220, styles={"width": "clamp(190px, 21vw - 90px, 300px)"}, **centred
        )
        self._tabs = pmui.TabMenu(
            variant="scrollable", sizing_mode="stretch_width", sx=TAB_STYLE, **centred
        )
        self._tabs.styles = {"min-width": "0"}
        self._mark = html(SIMULATED, sizing_mode=None, **centred)
        items = [{"label": label, "icon": icon} for label, (icon, _) in self._actions.items()]
        self._menu = pmui.MenuButton(label="More", items=items, variant="text", **centred)
        self._present = pmui.Button(label="Present", variant="contained", **centred)
        self._present.js_on_click(code=FULL_SCREEN)
        self.update()
        self._studies.param.watch(self._choose_study, "value")
        self._tabs.on_click(lambda tab: visitor.go(visitor.study, tab["page"]))
        self._menu.on_click(self._act)
        self._present.on_click(lambda event: setattr(visitor, "step", 1))
        brand = html(BRAND, sizing_mode=None, align="center")
        controls = [self._studies, self._tabs, self._mark, self._present, self._menu]
        if (account := account_control(visitor)) is not None:
            controls.append(account)
        self.layout = row(brand, *controls, gap="clamp(10px, 1.6vw - 12px, 20px)", styles=STYLES)

    def __panel__(self) -> pn.Row:
        return self.layout

    def update(self) -> None:
        """Show the visitor's study and page."""
        visitor, entries = self._visitor, self._visitor.library.entries
        entry = entries.get(visitor.study)
        pages = pages_of(entry.study) if entry else []
        titles = {HOME: "All studies"} | {key: one.study.title for key, one in entries.items()}
        self._studies.param.update(
            options=_by_label(titles), value=visitor.study if entry else HOME
        )
        self._tabs.param.update(
            items=[{"label": PAGES[key].title, "page": key} for key in pages],
            active=pages.index(current_page(visitor)) if entry else None,
        )
        self._mark.visible = bool(entry and entry.study.simulated)
        self._menu.visible = bool(entry)
        self._present.visible = bool(entry and not entry.missing_bytes())

    def _choose_study(self, event: Any) -> None:
        chosen = "" if event.new == HOME else event.new
        if chosen != self._visitor.study:
            self._visitor.go(chosen)

    def _act(self, item: Any) -> None:
        if self._visitor.study in self._visitor.library.entries:
            self._actions[item["label"]][1]()
        else:  # another tab has removed the study
            self._visitor.go()

    def _offer_report(self) -> None:
        entry = self._visitor.library.entries[self._visitor.study]
        self._visitor.open_drawer("Report", report_panel(entry))

    def _show_about(self) -> None:
        entry = self._visitor.library.entries[self._visitor.study]
        self._visitor.open_drawer(entry.study.title, about_study(entry))


def _by_label(titles: dict[str, str]) -> dict[str, str]:
    """A menu's options; studies that share a title are told apart by their keys."""
    taken = list(titles.values())
    return {
        title if taken.count(title) == 1 else f"{title} ({key})": key
        for key, title in titles.items()
    }
