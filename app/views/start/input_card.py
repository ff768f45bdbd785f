"""One uploaded input: its role, its columns, and what was read."""

import tomllib
from collections.abc import Callable
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui

from analysis.start.review import InputReview
from analysis.start.roles import ROLES
from analysis.start.survey import Input
from app.views.parts import card, column, html, message, note, row

FIELD: dict[str, Any] = {"size": "small", "sizing_mode": "stretch_width", "margin": 0}
AS_LOW_AS_A_SELECT = {"& input": {"paddingBlock": "6px"}, "& [data-shrink=false]": {"top": "-3px"}}
COLUMN_TITLES = {
    "lon": "Longitude",
    "lat": "Latitude",
    "plot": "Plot id",
    "species": "Species",
    "label": "Class",
    "agb": "Biomass (Mg/ha)",
    "year": "Year",
}
MOST_LISTED = 150  # columns from each end of a wide table


class InputCard(pn.viewable.Viewer):
    """It changes `one` as the visitor chooses, and calls `changed`."""

    def __init__(self, one: Input, changed: Callable[[], None], remove: Callable[[], None]) -> None:
        super().__init__()
        self._input, self._changed = one, changed
        self._chosen: dict[str, str] = {}
        self._listed: Any = None
        roles = {ROLES[role].title: role for role in one.identity.possible} | {"Not used": ""}
        self._role = pmui.Select(label="Role", options=roles, value=one.role, **FIELD)
        self._role.param.update(sizing_mode=None, width=190, align="center")
        self._role.param.watch(self._choose_role, "value")
        self._columns = row(gap="10px", visible=False, styles={"padding-top": "6px"})
        self._options = pmui.TextInput(
            label="Options, as in a study file",
            placeholder='crs = "EPSG:31983", sheet = "Plots"',
            visible=False,
            sx=AS_LOW_AS_A_SELECT,
            **FIELD,
        )
        self._options.param.watch(lambda event: self._apply(), "value")
        icon = {"size": "small", "align": "center", "margin": 0, "color": "default"}
        more = pmui.IconButton(icon="tune", description="Options", **icon)
        more.on_click(lambda event: setattr(self._options, "visible", not self._options.visible))
        delete = pmui.IconButton(icon="delete_outlined", description="Remove", **icon)
        delete.on_click(lambda event: remove())
        self._heading, self._fault = html(align="center"), column(visible=False)
        self._describe("Reading…")
        top = row(self._heading, self._role, more, delete, gap="8px")
        parts = [top, self._columns, self._options, self._fault]
        self._card = card("", *parts, css_classes=["input-card"])

    def __panel__(self) -> pn.Column:
        return self._card

    def report(self, review: InputReview) -> None:
        """Say what the readers made of the input."""
        reading = review.reading
        summary = reading.summary + ", in a sample" * reading.is_sample
        unused = f"Not used: {review.unused}" if review.unused else ""
        self._describe("".join(f"{part}. " for part in (summary, unused) if part))
        self._refuse(reading.fault)
        if (listed := (self._input.role, review.columns)) != self._listed:
            self._listed = listed
            choices = [
                self._choice(key, found, review.columns) for key, found in review.found.items()
            ]
            self._columns.param.update(objects=choices, visible=bool(choices))

    def _describe(self, text: str) -> None:
        name = f'<b style="overflow-wrap:anywhere">{escape(self._input.name)}</b>'
        self._heading.object = name + note(text).object

    def _refuse(self, fault: str) -> None:
        self._fault.param.update(objects=[message(fault)] * bool(fault), visible=bool(fault))
        self._options.visible |= "`" in fault  # it names a setting

    def _choice(self, key: str, found: str | None, columns: list[str]) -> pmui.Select:
        listed = dict.fromkeys([*columns[:MOST_LISTED], *columns[-MOST_LISTED:]])
        options = {found or "(none)": ""} | {name: name for name in listed if name != found}
        value = self._chosen.get(key, "")
        select = pmui.Select(label=COLUMN_TITLES[key], options=options, value=value, **FIELD)

        def choose(event: Any) -> None:
            self._chosen[key] = event.new
            self._apply()

        select.param.watch(choose, "value")
        return select

    def _choose_role(self, event: Any) -> None:
        self._input.role, self._chosen = event.new, {}
        self._apply()

    def _apply(self) -> None:
        chosen = {key: name for key, name in self._chosen.items() if name}
        try:
            typed = tomllib.loads(f"options = {{ {self._options.value} }}")["options"]
        except tomllib.TOMLDecodeError:
            self._refuse('Write options like this: crs = "EPSG:31983", sheet = "Plots"')
        else:
            self._input.options = chosen | typed
            self._changed()
