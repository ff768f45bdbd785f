"""Where the boundary matters, as a layer, marks and a ranked table."""

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, GlyphRenderer
from bokeh.plotting import figure

from analysis.biomes.settings import StakesSettings
from analysis.decisions.sentences import step_unit
from analysis.decisions.stakes import Stakes
from analysis.spatial.mercator import Bounds, project
from app.plots.biome_layers import AGREEMENT, Layer
from app.plots.images import pack, rgb, shade
from app.plots.places import place_text
from app.plots.pointer import HoverLine
from app.plots.sketch import add_badges
from app.plots.theme import UNCERTAINTY

FORMATS = {"Step": ".4g", "In doubt": ".3g"}


def stakes_layer(stakes: Stakes, settings: StakesSettings) -> Layer:
    """The step in doubt; grey where the map's class has no number."""
    top, doubt = stakes.largest_step or 1, stakes.step_in_doubt
    pixels = np.where(np.isnan(doubt), pack(rgb([AGREEMENT])), shade(doubt, UNCERTAINTY, 0, top))
    unit = f" ({step_unit(settings)})" * bool(settings.unit)
    return Layer(pixels, f"Step in doubt{unit}", UNCERTAINTY, ("0", f"{top:g}"))


def doubt_lines(stakes: Stakes, tile: int) -> list[HoverLine]:
    """A tile's step in doubt, if it has one, to about a hundredth of the largest step."""
    doubt, decimals = stakes.step_in_doubt[tile], 2 - int(np.log10(stakes.largest_step or 1))
    return [] if np.isnan(doubt) else [HoverLine("Step in doubt", f"{doubt:.{max(decimals, 0)}f}")]


def add_ranks(plot: figure, stakes: Stakes, bounds: Bounds) -> list[GlyphRenderer]:
    """A numbered mark on each ranked place. `bounds` are the map's."""
    x, y = project(stakes.places["lon"], stakes.places["lat"], bounds)
    data = {"x": x, "y": y, "text": stakes.places["rank"].astype("str").tolist()}
    return add_badges(plot, ColumnDataSource(data, name=f"{plot.name}-ranks"))


def ranking_table(stakes: Stakes) -> pd.DataFrame:
    """The ranked places under the titles that people read; see `FORMATS`."""
    places, digits = stakes.places, 1 if stakes.radius_km >= 25 else 3
    between = [f"{low} / {high}" for low, high in places[["lower_class", "higher_class"]].values]
    return pd.DataFrame(
        {
            "Rank": places["rank"],
            "Place": [place_text(*place) for place in places[["lon", "lat"]].values.round(digits)],
            "Between": between,
            "Step": places["step"],
            "In doubt": places["step_in_doubt"],
        }
    )


def stakes_explanation(stakes: Stakes, settings: StakesSettings) -> str:
    """The study's numbers, and how to read the ranking."""
    unit = settings.unit if settings.unit in ("%", "") else f" {settings.unit}"
    named = {name: one for name, one in stakes.numbers.items() if one != settings.others}
    numbers = [f"{name} {number:g}{unit}" for name, number in named.items()]
    if len(named) < len(stakes.numbers):
        numbers.append(f"other classes {settings.others:g}{unit}")
    zones = "; some differ inside the study's zones" * bool(settings.zones)
    grey = " Classes without a number are grey." * bool(stakes.unnumbered)
    return (
        f"{settings.name}: {', '.join(numbers)}{zones}.{grey} The step in doubt is the whole step "
        "where two classes are equally likely, and zero where the class is clear. Places are "
        f"ranked by its mean within {stakes.radius_km:g} km, if the two classes meet near them."
    )
