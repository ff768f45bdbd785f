"""The browser's address, which holds the study and the page."""

from urllib.parse import parse_qsl, urlencode

import panel as pn
import param
from panel.custom import JSComponent

from app.visitor import Visitor

KEYS = ("study", "page")


class Address(JSComponent):
    """Keeps a visitor and the address in step. Panel's own `Location` ignores the Back button."""

    query = param.String()

    _esm = """
    export function render({model}) {
      const shown = () => location.search.slice(1)
      addEventListener("popstate", () => { model.query = shown() })
      model.on("query", () => {
        if (model.query !== shown()) history.pushState(null, "", `./?${model.query}`)
      })
    }
    """

    def __init__(self, visitor: Visitor) -> None:
        given = {key: values[0] for key, values in pn.state.session_args.items() if key in KEYS}
        super().__init__(query=urlencode(given), margin=0)
        self._visitor = visitor
        self._move_visitor()
        visitor.param.watch(lambda *events: self._follow_visitor(), list(KEYS))

    def _place(self) -> list[str]:
        given = dict(parse_qsl(self.query))
        return [given.get(key, "") for key in KEYS]

    @param.depends("query", watch=True)
    def _move_visitor(self) -> None:
        self._visitor.go(*self._place())

    def _follow_visitor(self) -> None:
        place = [getattr(self._visitor, key) for key in KEYS]
        if place != self._place():
            self.query = urlencode({key: at for key, at in zip(KEYS, place, strict=True) if at})
