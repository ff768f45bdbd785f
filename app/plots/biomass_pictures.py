"""A scene's layers in colour, and which of them each view shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape

import numpy as np
from bokeh.palettes import interp_palette

from analysis.biomass.results import Scene
from analysis.biomass.scene_files import SceneLayer
from analysis.biomass.trust.intervals import PERCENT
from analysis.biomass.trust.scenes import MapTrust
from analysis.spatial.tiles import Grid
from analysis.words import number_text, share_text
from app.plots.figures import round_up
from app.plots.images import pack, rgb, shade
from app.plots.markup import legend_html, ramp_html
from app.plots.pointer import HoverLine
from app.plots.theme import BIOMASS, DIVERGING, UNCERTAINTY

OUTSIDE = "#b5179e"
# It breaks in the middle, at the threshold.
DISSIMILARITY = (
    *interp_palette(("#fbfaf6", "#dfe5ea", "#7f96ab"), 128),
    *interp_palette((OUTSIDE, "#3d0738"), 128),
)


@dataclass(frozen=True)
class Picture:
    """What one map shows: (height, width) uint32 `pixels` on `grid`, and its legend.

    Attributes
    ----------
    marks : the colours, by name, that are painted over the `ramp`.
    """

    title: str
    layer: SceneLayer
    grid: Grid
    pixels: np.ndarray
    unit: str = ""
    ramp: Sequence[str] = ()
    low: float = 0
    high: float = 0
    marks: Mapping[str, str] = field(default_factory=dict)


def _usual_top(rasters: Sequence[np.ndarray]) -> float:
    values = np.concatenate([raster[np.isfinite(raster)] for raster in rasters])
    return round_up(np.percentile(values, 99) if len(values) else 0)


class ScenePictures:
    """All a scene's maps share one scale, and all its spreads another. `trusts` are by title."""

    def __init__(self, scene: Scene, trusts: Mapping[str, MapTrust]) -> None:
        self.scene, self.trusts = scene, trusts

    @cached_property
    def highest_agb(self) -> float:
        return _usual_top([one.agb for one in self.scene.maps])

    def view(
        self, name: str, titles: list[str], activations: Mapping[str, tuple[Grid, np.ndarray]]
    ) -> list[Picture]:
        """What a view shows of one or two maps: at most three pictures, as far as there are any."""
        first, *others = maps = [self.agb(title) for title in titles]
        shown: Sequence[Picture | None]
        match name:
            case "Swipe":
                shown = [first, others[0] if others else self.imagery()]
            case "Difference" if others:
                shown = [*maps, self.difference(*titles)]
            case "Spread":
                shown = [first, *map(self.spread, titles)]
            case "Intervals":
                shown = self.intervals(titles[0]) or [self.imagery(), first]
            case "Applicability":
                shown = [self.imagery(), *(self.applicability(titles[0]) or [first])]
            case "Activations":
                coloured = [self.activations(title, *one) for title, one in activations.items()]
                shown = [self.imagery() or first, *coloured]
            case _:
                shown = [self.imagery(), *maps]
        return [picture for picture in shown if picture]

    def imagery(self) -> Picture | None:
        if (imagery := self.scene.imagery) is None:
            return None
        return Picture("Imagery", SceneLayer("imagery"), self.scene.grid, pack(imagery))

    def agb(self, title: str) -> Picture:
        layer, values = SceneLayer("agb", title), self.scene.map(title).agb
        return self._shaded(title, layer, values, "AGB (Mg/ha)", BIOMASS, 0, self.highest_agb)

    def difference(self, title: str, other: str) -> Picture:
        layer, values = SceneLayer("difference", title, other), self.scene.difference(title, other)
        end, unit = _usual_top([np.abs(values)]), "Difference (Mg/ha)"
        return self._shaded(f"{title} minus {other}", layer, values, unit, DIVERGING, -end, end)

    def spread(self, title: str) -> Picture | None:
        if (values := self.scene.map(title).spread) is None:
            return None
        end = _usual_top([one.spread for one in self.scene.maps if one.spread is not None])
        layer, unit = SceneLayer("agb_sd", title), "Members' s.d. (Mg/ha)"
        return self._shaded(f"Spread of {title}", layer, values, unit, UNCERTAINTY, 0, end)

    def intervals(self, title: str) -> list[Picture]:
        """The map between the two ends of its intervals, on one scale; none if it has none."""
        if not (calibration := self.trusts[title].calibration):
            return []
        agb = self.scene.map(title).agb
        low, high = calibration.intervals.around(agb)
        scale = "AGB (Mg/ha)", BIOMASS, 0, _usual_top([high])
        end = f"end of the {PERCENT}% interval"
        return [
            self._shaded(f"Lower {end}", SceneLayer("agb_low", title), low, *scale),
            self._shaded(title, SceneLayer("agb", title), agb, *scale),
            self._shaded(f"Upper {end}", SceneLayer("agb_high", title), high, *scale),
        ]

    def applicability(self, title: str) -> list[Picture]:
        """The map with what is outside painted over, and the dissimilarity; none if unknown."""
        trust, agb = self.trusts[title], self.agb(title)
        if trust.dissimilarity is None:
            return []
        layer = SceneLayer("applicability", title)
        pixels = np.where(trust.outside == 1, pack(rgb([OUTSIDE])), agb.pixels)
        marks = {f"Outside: {share_text(trust.share_outside)}": OUTSIDE}
        relative = trust.dissimilarity / max(trust.threshold, 1e-9)
        scale = "Dissimilarity; 1 is the limit", DISSIMILARITY, 0, 2
        return [
            replace(agb, layer=layer, pixels=pixels, marks=marks),
            self._shaded("How unlike the training data", layer, relative, *scale),
        ]

    def activations(self, title: str, grid: Grid, colours: np.ndarray) -> Picture:
        """From the result of `activation_colours`."""
        pixels = pack(colours[..., :3]) * (colours[..., 3] > 0)
        caption = "Like colours are alike to the model; hues mean nothing."
        layer = SceneLayer("activations", title)
        return Picture(f"Activations of {title}", layer, grid, pixels, caption)

    def _shaded(
        self,
        title: str,
        layer: SceneLayer,
        values: np.ndarray,
        unit: str,
        ramp: Sequence[str],
        low: float,
        high: float,
    ) -> Picture:
        pixels = shade(values, ramp, low, high)
        return Picture(title, layer, self.scene.grid, pixels, unit, ramp, low, high)


def picture_legend(picture: Picture) -> str:
    """The legend, as HTML."""
    if not picture.ramp:
        return f'<p class="note">{escape(picture.unit)}</p>'
    low, high = (number_text(end, "g") for end in (picture.low, picture.high))
    marks = legend_html(picture.marks) if picture.marks else ""
    return ramp_html(picture.unit, picture.ramp, low, high) + marks


def cell_lines(pictures: ScenePictures, title: str, cell: tuple[int, int]) -> list[HoverLine]:
    """At a row and column: one map's value and its limits, then the other maps' values."""
    maps = sorted(pictures.scene.maps, key=lambda one: one.title != title)
    values = [(one.title, _amount(one.agb[cell])) for one in maps]
    trust, spread = pictures.trusts[title], maps[0].spread
    interval = trust.interval_text(maps[0].agb[cell])
    index = np.nan if trust.dissimilarity is None else trust.dissimilarity[cell]
    where = trust.applicability_text(index)
    limits = [
        (f"Its {PERCENT}% interval", interval and f"{interval} Mg/ha"),
        ("Its members' s.d.", "" if spread is None else _amount(spread[cell])),
        ("Its applicability", where and f"{where} ({index:.2f}; threshold {trust.threshold:.2f})"),
    ]
    return [HoverLine(*line) for line in [values[0], *limits, *values[1:]] if line[1]]


def _amount(agb: float) -> str:
    return "" if np.isnan(agb) else f"{agb:.0f} Mg/ha"
