"""The browser's address, which holds the study, the page, its view and the story's step."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlencode

import panel as pn
import param
from panel.custom import JSComponent

from app.assets import asset
from app.views.pages import current_page, page_or_first
from app.visitor import Visitor


class Address(JSComponent):
    """Keeps a visitor and the address in step. Panel's own `Location` ignores the Back button."""

    query = param.String()
    unsaved = param.Boolean(False, doc="Whether the browser should ask before it leaves.")

    _esm = asset("address.js")

    def __init__(self, visitor: Visitor) -> None:
        given = {key: values[0] for key, values in pn.state.session_args.items()}
        super().__init__(query=urlencode(given), margin=0)
        self._visitor, self._is_moving = visitor, False
        self._written: str | None = None
        self._following: Any = None
        self._move_visitor()
        visitor.param.watch(self._follow_visitor, ["study", "page", "step"])

    def copy(self) -> None:
        """Put the address on the visitor's clipboard."""
        self._send_msg("copy")

    @param.depends("query", watch=True)
    def _move_visitor(self) -> None:
        if self.query == self._written:
            return
        view, step = dict(parse_qsl(self.query)), 0
        study, page = view.pop("study", ""), view.pop("page", "")
        with suppress(ValueError):
            step = max(0, int(view.pop("step", "")))
        page = page_or_first(self._visitor.library, study, page)
        self._is_moving = True
        try:
            self._visitor.go(study, page, view, step)
        finally:
            self._is_moving = False
        self._follow_visitor()

    def _follow_visitor(self, *events: Any) -> None:
        if self._is_moving:
            return
        visitor, page = self._visitor, current_page(self._visitor)
        link = visitor.link(page)
        if self._following and self._following.inst is not link:
            self._following.inst.param.unwatch(self._following)
            self._following = None
        self._following = self._following or link.param.watch(self._follow_visitor, "view")
        place = {"study": visitor.study, "page": page, "step": visitor.step}
        held = {key: at for key, at in place.items() if at} | link.view
        self._written = urlencode(held, safe=",:")
        self.query = self._written
