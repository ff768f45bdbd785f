"""What each browser tab has alone."""

from collections.abc import Mapping
from typing import Any

import param

from app.link import Link
from app.state import Library


class Visitor(param.Parameterized):
    """Where one browser tab is. A page keeps its own controls, and notes them in its link."""

    study = param.String("", doc="A key of the library; empty on Home.")
    page = param.String("", doc="A key of `app.views.pages.PAGES`; empty for the study's first.")
    step = param.Integer(0, doc="The step of the study's story on show, from 1; 0 for the page.")
    drawer = param.Tuple(None, length=2, doc="The drawer's title and content; None if it is shut.")
    may_change = param.Boolean(True, constant=True, doc="False for a read-only visitor.")

    def __init__(self, library: Library, **params: Any) -> None:
        super().__init__(**params)
        self.library = library
        self.links: dict[str, Link] = {}

    def link(self, page: str) -> Link:
        """The view of one page of the present study."""
        return self.links.setdefault(page, Link())

    def go(
        self, study: str = "", page: str = "", view: Mapping[str, str] | None = None, step: int = 0
    ) -> None:
        """Show a study's page, or Home. Without a `view`, the page is as the visitor left it."""
        self.drawer = None
        if study != self.study:
            self.links = {}
        if view is not None and view != self.link(page).view:
            self.links[page] = Link(view)
        with param.parameterized.discard_events(self):
            self.param.update(study=study, page=page, step=step)
        self.param.trigger("study", "page", "step")  # also if only the view is new

    def aside(self, page: str, view: Mapping[str, str]) -> "Visitor":
        """The same person on a page that is built off screen, with a drawer and link of its own."""
        other = Visitor(self.library, **self.param.values())
        other.go(self.study, page, view)
        return other

    def open_drawer(self, title: str, content: Any) -> None:
        """Show any Panel object beside the page, under a plain-text title."""
        self.drawer = (title, content)
