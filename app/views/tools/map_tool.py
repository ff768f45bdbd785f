"""What the tools that draw on a map share: a button, the drawer, the sketch and the link."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import panel as pn
import panel_material_ui as pmui
from bokeh.plotting import figure

from app.plots.sketch import MOST_CORNERS, Sketch
from app.views.pages import Page
from app.views.parts import column, note, row

BUTTON: dict[str, Any] = {"size": "small", "margin": 0, "align": "center"}
BUTTON["sx"] = {"whiteSpace": "nowrap", "fontSize": 13.5}
FLOATING = {
    "position": "absolute",
    "top": "9px",
    "left": "66px",
    "z-index": "5",
    "padding": "2px 6px",
    "background": "white",
    "border": "1px solid var(--line)",
    "border-radius": "8px",
}


class MapTool(pn.viewable.Viewer):
    """A button that opens the drawer and starts a drawing. Closing the drawer hides both.

    While it is open, the link holds the corners under `key`, as "lon,lat,lon,lat,…".
    """

    key: ClassVar[str]
    title: ClassVar[str]
    icon: ClassVar[str]
    closed: ClassVar[bool]
    invitation: ClassVar[str]

    def __init__(self, page: Page, plots: Sequence[figure], *controls: Any) -> None:
        super().__init__()
        self._page, self._plots = page, plots
        self._sketch = Sketch(plots, f"{plots[0].name}-{self.key}", self.closed, self._finish)
        self._shapes: Sequence[Any] = []
        self._corners = ""
        again = pmui.Button(label="Start again", icon="edit", variant="outlined", **BUTTON)
        again.on_click(lambda event: self._begin())
        self._body = column()
        self._content = column(row(again, *controls, gap="10px"), self._body)
        self.is_open = False
        page.visitor.param.watch(lambda event: self._follow_drawer(), "drawer")
        with suppress(ValueError):
            corners = np.array(page.link.get(self.key).split(","), dtype=float).reshape(-1, 2)
            if 2 <= len(corners) <= MOST_CORNERS and (np.abs(corners) < [540, 89]).all():
                self._finish(corners)
                self._open()

    def __panel__(self) -> pmui.Button:
        button = pmui.Button(label=self.title, icon=self.icon, variant="text", **BUTTON)
        button.on_click(lambda event: self._open())
        return button

    @property
    def is_drawing(self) -> bool:
        return self._sketch.is_drawing

    def answer(self, corners: np.ndarray) -> None:
        """Call `display` for the (m, 2) lon and lat that were drawn."""
        raise NotImplementedError

    def sentence(self) -> str:
        """The answer in plain words; empty while nothing is drawn."""
        raise NotImplementedError

    def on_slide(self) -> Any:
        """The answer's figures alone. Only call it while there is a `sentence`."""
        raise NotImplementedError

    def display(self, shapes: Sequence[Any], *content: Any) -> None:
        """Outline shapes on the maps, and fill the drawer."""
        self._shapes, self._body.objects = shapes, list(content)
        self._sketch.show(shapes if self.is_open else [])

    def _open(self) -> None:
        self._page.visitor.open_drawer(self.title, self._content)

    def _follow_drawer(self) -> None:
        drawer, was_open = self._page.visitor.drawer, self.is_open
        self.is_open = bool(drawer and drawer[1] is self._content)
        if self.is_open != was_open:
            self._forget_draft(self._corners)
            self._sketch.show(self._shapes if self.is_open else [])
            if self.is_open and not len(self._shapes):
                self._begin()

    def _begin(self) -> None:
        self._forget_draft()
        self.display([], note(self.invitation))
        self._sketch.start()

    def _finish(self, corners: np.ndarray) -> None:
        # Rounded first, so that a copied link gives the very same figures.
        span = np.ptp(corners, axis=0).max()
        corners = corners.round(3 if span > 5 else 6)
        self._forget_draft(",".join(map(str, corners.ravel().tolist())))
        self.answer(corners)

    def _forget_draft(self, corners: str = "") -> None:
        self._sketch.stop()
        self._corners = corners
        self._page.link.set(self.key, corners * self.is_open)


def tool_bar(*tools: Any) -> pn.Row:
    """Buttons that float in a map's corner. Put it after the map's pane, in a column of the two."""
    return row(*tools, gap="4px", sizing_mode=None, styles=FLOATING)
