"""The panel that opens beside any page; see `Visitor.open_drawer`."""

from collections.abc import Mapping
from html import escape

import panel as pn
import panel_material_ui as pmui

from app.views.parts import column, html, row
from app.visitor import Visitor

WIDTH_PX = 500
STYLES = {
    "position": "fixed",
    "inset": "var(--header-height) 0 0 auto",
    "z-index": "1050",
    "height": "calc(100vh - var(--header-height))",
    "width": f"clamp({WIDTH_PX}px, 29vw + 32px, 552px)",  # wholly over a page's side panel
    "max-width": "100vw",
    "padding": "16px 22px 28px",
    "overflow-y": "auto",
    "background": "white",
    "border-left": "1px solid var(--line)",
    "box-shadow": "-12px 0 32px rgb(31 42 38 / 10%)",
}


class Drawer(pn.viewable.Viewer):
    """It leaves the page live, so that one plot after another can be opened.

    It stays shut for the content `unless`.
    """

    def __init__(
        self, visitor: Visitor, styles: Mapping[str, str] | None = None, unless: object = None
    ) -> None:
        super().__init__()
        self._visitor, self._unless = visitor, unless
        self._title, self._body = html(align="center"), column()
        close = pmui.Button(label="Close", end_icon="close", variant="text", margin=0)
        close.on_click(lambda event: setattr(visitor, "drawer", None))
        self._layout = column(
            row(self._title, close),
            self._body,
            width=WIDTH_PX,
            styles=STYLES | dict(styles or {}),
            css_classes=["drawer"],
            visible=False,
        )
        self._update()
        visitor.param.watch(lambda event: self._update(), "drawer")

    def __panel__(self) -> pn.Column:
        return self._layout

    def _update(self) -> None:
        title, content = self._visitor.drawer or ("", None)
        content = None if content is self._unless else content
        self._title.object = f"<h2>{escape(title)}</h2>"
        self._layout.visible = content is not None
        self._body.objects = [] if content is None else [content]
