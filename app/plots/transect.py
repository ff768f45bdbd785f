"""The probabilities along a line, under the map's hard steps."""

import numpy as np
import pandas as pd
from bokeh.models import FixedTicker, Range1d
from bokeh.plotting import figure

from app.plots.figures import new_figure
from app.plots.pointer import HoverLine
from app.plots.theme import GREY, INK

LEAST_PEAK = 0.2  # classes that never reach this along the line share one grey band
STRIP = (1.04, 1.14)
OTHERS = "Other classes"


def transect_figure(transect: pd.DataFrame, colours: dict[str, str]) -> figure:
    """Stacked probabilities, with the map's classes as a strip above. Gaps stay empty.

    `colours` are the `transect_colours`.
    """
    distance_km = transect["distance_km"].to_numpy()
    edges = np.concatenate([[0], (distance_km[1:] + distance_km[:-1]) / 2, distance_km[-1:]])
    plot = new_figure(
        "transect",
        height=340,
        x_range=Range1d(0, edges[-1]),
        y_range=Range1d(0, STRIP[1]),
        x_axis_label="Distance from A (km)",
        y_axis_label="Probability",
        toolbar_location=None,
        min_border_right=14,
    )
    plot.grid.visible = False
    plot.yaxis.ticker = FixedTicker(ticks=[0, 0.5, 1, float(np.mean(STRIP))])
    labels = ["0%", "50%", "100%", "Map"]
    plot.yaxis.major_label_overrides = dict(zip(plot.yaxis.ticker.ticks, labels, strict=True))

    shares = _probabilities(transect)
    named = [name for name in colours if name in shares]
    bands = shares[named].assign(**{OTHERS: shares.drop(columns=named).sum(axis=1)})
    tops = np.repeat(bands.fillna(0).cumsum(axis=1).to_numpy(), 2, axis=0)
    x = np.repeat(edges, 2)[1:-1]
    # Each band reaches the axis, behind those below it, so that no seam shows between two.
    for name, top in reversed(list(zip(bands, tops.T, strict=True))):
        plot.varea(x, np.zeros(len(x)), top, color=colours.get(name, GREY))

    codes = transect["map_label"].cat.codes.to_numpy()
    starts = np.flatnonzero(np.diff(codes, prepend=-2))
    left, right = edges[starts], edges[np.append(starts[1:], -1)]
    mapped = codes[starts] >= 0
    fills = [colours[name] for name in transect["map_label"].iloc[starts[mapped]]]
    plot.quad(left[mapped], right[mapped], STRIP[1], STRIP[0], fill_color=fills, line_color=None)
    steps = left[1:][mapped[1:] & mapped[:-1]]
    plot.segment(steps, 0, steps, STRIP[1], color=INK, line_width=1, line_dash="dashed")
    return plot


def transect_colours(transect: pd.DataFrame, class_colours: dict[str, str]) -> dict[str, str]:
    """The legend: the classes that matter along the line, in the order in which they come."""
    shares = _probabilities(transect).fillna(0)
    likely = shares.loc[:, shares.max() >= LEAST_PEAK]
    middle_km = (transect["distance_km"] @ likely / likely.sum()).sort_values()
    names = [*middle_km.index, *transect["map_label"].dropna().unique()]
    others = (
        {OTHERS: GREY} if (shares.drop(columns=likely.columns).sum(axis=1) > 0.01).any() else {}
    )
    return {name: class_colours.get(name, GREY) for name in names} | others


def describe_place(
    transect: pd.DataFrame, colours: dict[str, str], distance_km: float
) -> list[HoverLine]:
    """What lies that far along the line."""
    row = (transect["distance_km"] - distance_km).abs().idxmin()
    shares = _probabilities(transect).loc[row].dropna().nlargest(4)
    label = transect["map_label"][row]
    return [
        HoverLine("From A", f"{transect['distance_km'][row]:,.4g} km"),
        *(
            HoverLine(name, f"{share:.1%}", colours.get(name, GREY), float(share))
            for name, share in shares.items()
        ),
        HoverLine("Map label", "none" if pd.isna(label) else label),
    ]


def _probabilities(transect: pd.DataFrame) -> pd.DataFrame:
    return transect.filter(regex="^p_").rename(columns=lambda name: name[2:])
