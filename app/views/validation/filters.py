"""The controls that choose which maps are compared, and on which cells."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import panel as pn
import panel_material_ui as pmui
import param

from analysis.validation.comparison import ALL, Comparison
from app.link import Link
from app.views.parts import TOGGLE_STYLE, card, row

MOST_PLOTS = 30
SLIDER_STYLE = {"& .MuiFormLabel-root": {"fontSize": 13}}


class Filters(pn.viewable.Viewer):
    """It has a control for each thing that varies among the cells, and calls `changed`."""

    def __init__(self, comparison: Comparison, link: Link, changed: Callable[[], None]) -> None:
        super().__init__()
        self._comparison, self._link, self._changed = comparison, link, changed
        cells = comparison.cells
        buttons: dict[str, Any] = {"size": "small", "variant": "outlined", "sx": TOGGLE_STYLE}
        buttons |= {"align": "center", "margin": 0}
        self._maps: Any = pmui.CheckButtonGroup(
            options=_by_title(comparison.titles), value=list(comparison.titles), **buttons
        )
        self._subset = pmui.RadioButtonGroup(
            options=_by_title(comparison.subset_titles), value=ALL, **buttons
        )
        biomes = {"All biomes": ""} | {name: name for name in sorted(set(cells["biome"]) - {""})}
        self._biome = pmui.Select(
            options=biomes, value="", size="small", width=160, align="center", margin=0
        )
        self._choices: list[Any] = [self._maps, self._subset, self._biome]
        for key, choice in zip(("maps", "subset", "biome"), self._choices, strict=True):
            link.keep(choice, **{key: "value"})
            self._maps.value = self._maps.value or list(comparison.titles)
            choice.visible = len(choice.options) > 1
            choice.param.watch(self._choose, "value")

        self._sliders: dict[str, Any] = {}
        low, high = (
            cells[["agb", "year", "plots", "training_km"]].agg(end) for end in ("min", "max")
        )
        varies = high > low
        if varies["agb"]:
            self._add_slider("agb", "Reference, Mg/ha", 0, high["agb"], pmui.RangeSlider)
        if varies["year"]:
            self._add_slider("year", "Year", low["year"], high["year"], pmui.RangeSlider)
        if varies["plots"]:
            most = min(high["plots"], low["plots"] + MOST_PLOTS)
            self._add_slider("plots", "Fewest plots", low["plots"], most, pmui.IntSlider)
        if varies["training_km"]:
            self._add_slider(
                "training_km", "True km from training", 0, high["training_km"], pmui.FloatSlider
            )

    def __panel__(self) -> pn.Column:
        controls = [*self._choices, *self._sliders.values()]
        return card(
            "",
            row(*controls, gap="6px 20px", styles={"flex-wrap": "wrap"}),
            styles={"padding": "8px 16px"},
        )

    @property
    def maps(self) -> list[str]:
        """The chosen maps, in the study's order."""
        return [name for name in self._comparison.titles if name in self._maps.value]

    def rows(self) -> np.ndarray:
        """The positions of the cells that pass. A slider at rest passes those without a value."""
        ranges = {}
        for column, slider in self._sliders.items():
            one_sided = {"plots": (slider.value, math.inf), "training_km": (0, slider.value)}
            if tuple(np.atleast_1d(slider.value)) != _at_rest(column, slider.start, slider.end):
                ranges[column] = one_sided.get(column, slider.value)
        shared = self._comparison.shared_rows(self.maps, self._subset.value)
        return self._comparison.narrow(shared, ranges, self._biome.value)

    def _choose(self, event: param.parameterized.Event) -> None:
        if self._maps.value:
            self._changed()
        else:  # the last map stays
            self._maps.value = event.old

    def _add_slider(self, column: str, label: str, low: float, high: float, kind: type) -> None:
        step = 1 if column in ("year", "plots") else 10 ** math.floor(math.log10(high) - 1.5)
        start, end = math.floor(low), round(math.ceil(high / step) * step, 6)
        rest = _at_rest(column, start, end)
        self._sliders[column] = slider = kind(
            label=label,
            start=start,
            end=end,
            step=step,
            value=rest if len(rest) == 2 else rest[0],
            format="0" if column == "year" else "0,0.[000]",
            size="small",
            sizing_mode="stretch_width",
            min_width=6 * len(label) + 50 * len(rest),
            styles={"flex": "1 1 0"},
            max_width=340,
            margin=(4, 0, 0, 0),
            sx=SLIDER_STYLE,
            css_classes=[f"filter-{column}"],
        )
        self._link.keep(slider, **{column: "value"})
        slider.param.watch(self._choose, "value_throttled")


def _at_rest(column: str, start: float, end: float) -> tuple[float, ...]:
    return {"plots": (start,), "training_km": (end,)}.get(column, (start, end))


def _by_title(titles: dict[str, str]) -> dict[str, str]:
    return {title: name for name, title in titles.items()}
