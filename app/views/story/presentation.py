"""A story on the whole screen, one step at a time."""

from collections.abc import Sequence
from typing import ClassVar

import panel as pn
import param
from panel.custom import Children, JSComponent

from app.assets import asset
from app.story import Step
from app.views.parts import column, html
from app.views.story.slide import LAPTOP_PX, STYLESHEETS, slide
from app.visitor import Visitor

KEPT_STEPS = 6  # slides farther than this from the one on show are let go
RESIZED = 0.15  # a smaller change of the width leaves the type as it is


class Presentation(JSComponent):
    """The browser turns the slides, and the next is built ahead, so a key waits for nothing."""

    slides = Children()
    step = param.Integer(1, doc="The step on show, from 1.")
    study = param.String(doc="The study's key.")
    title = param.String()
    marks = param.List(doc="Warnings that stand under every step.")
    screen_px = param.Integer(LAPTOP_PX, doc="The window's width, which sizes the type.")

    _esm = asset("deck.js")
    _stylesheets: ClassVar = STYLESHEETS

    def __init__(self, visitor: Visitor, steps: Sequence[Step], *warnings: str) -> None:
        study = visitor.library.entries[visitor.study].study
        self._visitor, self._steps = visitor, list(steps)
        self._built: dict[int, int] = {}  # the `screen_px` that each slide was built for
        super().__init__(
            slides=[column(_waiting()) for _ in steps],
            step=min(visitor.step, len(steps)),
            study=visitor.study,
            title=study.title,
            marks=[*["Simulated data"] * study.simulated, *warnings],
            margin=0,
        )
        self._build(self.step)

    @param.depends("step", watch=True)
    def _turn(self) -> None:
        self._build(self.step)
        if self._visitor.step:
            self._visitor.step = self.step

    def _handle_msg(self, message: str) -> None:
        if message == "leave":
            self._visitor.step = 0
            return
        for number in (self.step, self.step + 1, self.step - 1):
            self._build(number)
        for number in [far for far in self._built if abs(far - self.step) > KEPT_STEPS]:
            del self._built[number]
            self.slides[number - 1].objects = [_waiting()]

    def _build(self, number: int) -> None:
        # A link's slide is built before the browser has told its width.
        fits = abs(self._built.get(number, 0) - self.screen_px) <= RESIZED * self.screen_px
        if 1 <= number <= len(self._steps) and not fits:
            self._built[number] = self.screen_px
            built = slide(self._visitor, self._steps[number - 1], self.screen_px)
            self.slides[number - 1].objects = [built]


def _waiting() -> pn.pane.HTML:
    return html('<p class="lead" style="margin-top:42vh;text-align:center">Loading…</p>')
