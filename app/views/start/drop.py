"""The place to drop files."""

from collections.abc import Callable
from typing import ClassVar

import param
from panel.custom import JSComponent

from app.assets import asset


class DropZone(JSComponent):
    """Uploads dropped files and folders to `address`, then says "sent", "failed" or "cancelled"."""

    address = param.String()
    hint = param.String()

    _esm = asset("drop.js")
    _stylesheets: ClassVar = [asset("parts.css"), asset("drop.css")]

    def __init__(self, address: str, hint: str, ended: Callable[[str], None]) -> None:
        super().__init__(address=address, hint=hint, sizing_mode="stretch_width", margin=0)
        self._ended = ended

    def _handle_msg(self, outcome: str) -> None:
        self._ended(outcome)
