"""Charts of how well each representation predicts species."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import CustomJSTickFormatter, Title
from bokeh.plotting import figure

from analysis.biomes.gains import PARTS, quartile_means
from analysis.biomes.results import REPRESENTATIONS, SpeciesScores
from analysis.words import number_text
from app.plots.charts import TEXT, named_ticks, render_chart
from app.plots.places import km_text
from app.plots.theme import ACCENT, GREY, INK, MUTED, SANS, SERIES, WARNING

# The AUC chart stands beside a table, row for row.
HEAD_PX, ROW_PX = 46, 47
PART_TITLES = {
    "total": "Total\ncontinuous − map label",
    "continuity": "Continuity\ncontinuous − predicted label",
    "reassignment": "Reassignment\npredicted label − map label",
}
PLAIN_NAMES = {
    "map_label": "The map as drawn",
    "continuous": "Continuous biomes, from the satellite",
    "blurred_map": "The map, blurred: no satellite",
    "blend": "Both together",
}
WITHOUT_SATELLITE = ("map_label", "coordinates", "blurred_map")
SOURCE_COLOURS = {"Uses the satellite": SERIES[0], "No satellite": SERIES[4]}
DOT = {"size": 7, "fill_alpha": 0.6, "line_color": "white", "line_width": 0.5}
TITLE: dict[str, Any] = {
    "text_font": SANS,
    "text_font_size": "10pt",
    "text_color": INK,
    "text_font_style": "normal",
}
BAR = {"color": INK, "line_width": 2.5}


def signed(gain: float) -> str:
    """A difference in AUC with its sign; a dash for NaN."""
    return "–" if np.isnan(gain) else number_text(gain, "+z.3f")


def auc_chart(scores: SpeciesScores, named: bool = False) -> figure:
    """A row per representation, with a dot per fold, a bar for the mean and a line at chance.

    Unless the rows are `named`, it is meant to stand beside `auc_table`.
    """
    names = list(REPRESENTATIONS)
    dots = scores.by_fold.dropna(subset="auc")
    unaided = dots["representation"].isin(WITHOUT_SATELLITE)
    dots = dots.assign(
        row=dots["representation"].map(names.index) + 0.4 * _spread(dots["fold"]),
        colour=np.take(list(SOURCE_COLOURS.values()), unaided),
    )
    rows, means = scores.summary["representation"].map(names.index), scores.summary["mean"]
    tips = [("Fold", "@fold"), ("AUC", "@auc{0.000}"), ("Species", "@species{0,0}")]
    marks = hv.Points(dots, ["auc", "row"], ["fold", "species", "colour"])
    low, high = min(dots["auc"].min(), 0.5), max(dots["auc"].max(), 0.55)
    plot = render_chart(
        "auc-folds",
        [
            marks.opts(color="colour", hover_tooltips=tips, **DOT),
            hv.Segments((means, rows - 0.32, means, rows + 0.32)).opts(**BAR),
            hv.VLine(0.5).opts(color=MUTED, line_width=1, line_dash="dashed"),
        ],
        height=HEAD_PX + ROW_PX * len(names),
        xlim=(low - 0.06 * (high - low), high + 0.06 * (high - low)),
        ylim=(-0.5, len(names) - 0.5),
        invert_yaxis=True,
        xaxis="top",
        yaxis="left" if named else None,
        yticks=list(enumerate(REPRESENTATIONS.values())),
        xlabel="AUC of each fold" + ": 0.5 is a coin toss, 1 is always right" * named,
        ylabel="",
    )
    plot.update(min_border=0, min_border_top=HEAD_PX, min_border_left=12, min_border_right=12)
    plot.xaxis.axis_label_standoff = 0
    plot.xaxis.ticker.desired_num_ticks = 4
    plot.ygrid.visible = False
    return plot


def plain_chart(scores: SpeciesScores, names: Sequence[str]) -> figure:
    """Some of `PLAIN_NAMES` for an audience: a bar from chance to the mean, and a dot per fold."""
    dots = scores.by_fold[scores.by_fold["representation"].isin(names)].dropna(subset="auc")
    dots = dots.assign(
        right=100 * dots["auc"],
        row=dots["representation"].map(names.index) + 0.3 * _spread(dots["fold"]),
    )
    means = 100 * scores.summary.set_index("representation")["mean"][list(names)].to_numpy()
    low, high = min(dots["right"].min() - 1, 50), max(dots["right"].max(), 55)
    rows, colours = np.arange(len(names)), list(SOURCE_COLOURS.values())
    shades = [colours[name in WITHOUT_SATELLITE] for name in names]
    bars = hv.Rectangles((0 * means + 50, rows - 0.26, means, rows + 0.26, shades), vdims="colour")
    column = 0 * means + high + 0.08 * (high - low)
    numbers = hv.Labels((column, rows, [f"{mean:.0f}" for mean in means]))
    plot = render_chart(
        "right-in-100",
        [
            bars.opts(color="colour", line_color=None, alpha=0.85),
            hv.VLine(50).opts(color=INK, line_width=1.5),
            hv.Points(dots, ["right", "row"], "fold").opts(
                color=INK, hover_tooltips=[("Region", "@fold"), ("Right", "@right{0.0}")], **DOT
            ),
            numbers.opts(**TEXT | {"text_font_size": "40px"}),
        ],
        height=110 * len(names) + 50,
        xlim=(low, high + 0.14 * (high - low)),
        ylim=(-0.5, len(names) - 0.5),
        invert_yaxis=True,
        yticks=named_ticks([PLAIN_NAMES[name] for name in names], 18),
        xlabel="Right in 100 tries; a coin gets 50. Each dot is one region.",
        ylabel="",
    )
    plot.ygrid.visible = False
    plot.yaxis.update(axis_line_color=None, major_tick_line_color=None, major_label_text_color=INK)
    return plot


def gain_chart(gains: pd.DataFrame) -> figure:
    """Each of `paired_gains` as a dot on its interval, coloured where that leaves out zero."""
    verdicts = [gains["low"] > 0, gains["high"] < 0]
    shown = gains.reset_index(drop=True).assign(
        row=np.arange(len(gains)),
        colour=np.select(verdicts, [ACCENT, WARNING], MUTED),
        title=[
            f"{REPRESENTATIONS[one]} − {REPRESENTATIONS[other].lower()}"
            for one, other in gains.index
        ],
        text=gains["mean"].map(signed).to_numpy(),
    )
    left, right = _ends(gains[["mean", "low", "high"]])
    shown = shown.assign(level=shown["row"], above=shown["row"] - 0.34, start=left, end=right)
    words: dict[str, Any] = TEXT | {"text_font_size": "12.5px"}
    tips = [("95% interval", "@low{+0.000} to @high{+0.000}"), ("Folds won", "@wins of @folds")]
    dots = hv.Points(shown, ["mean", "row"], ["colour", "low", "high", "wins", "folds"])
    zero = [(0, row - 0.16, 0, row + 0.16) for row in shown["row"]]
    plot = render_chart(
        "satellite-gains",
        [
            hv.Segments([(left, row, right, row) for row in shown["row"]]).opts(
                color=GREY, alpha=0.4
            ),
            hv.Segments(zero).opts(color=INK, line_width=1),
            hv.Segments(shown, ["low", "row", "high", "level"], "colour").opts(
                color="colour", line_width=3
            ),
            dots.opts(size=11, color="colour", line_color="white", hover_tooltips=tips),
            hv.Labels(shown, ["start", "above"], "title").opts(text_align="left", **words),
            hv.Labels(shown, ["end", "above"], "text").opts(text_align="right", **words),
        ],
        height=50 + 58 * len(gains),
        xlim=(left, right),
        ylim=(-0.6, len(gains) - 0.65),
        invert_yaxis=True,
        yaxis=None,
        xlabel="ΔAUC, with its 95% interval over folds",
    )
    plot.update(min_border_left=0, min_border_right=0)
    plot.grid.visible = False
    _signed_ticks(plot.xaxis)
    return plot


def decomposition_panels(scores: SpeciesScores, height: int = 350) -> list[figure]:
    """Total, continuity and reassignment by distance quartile, on one scale.

    A dot is a fold, and a bar, with its value above, the mean. An empty cell draws nothing.
    """
    cells, means = scores.decomposition, quartile_means(scores).reset_index()
    cells = cells.assign(x=cells["distance_bin"] + 0.5 * _spread(cells["fold"]))
    low, high = _ends(cells[list(PARTS)])
    top = high + 0.1 * (high - low)
    ticks = [
        (quartile.distance_bin, f"{km_text(quartile.from_km)}–{km_text(quartile.to_km)}")
        for quartile in means.itertuples()
    ]
    panels = []
    for part, colour in zip(PARTS, (ACCENT, SERIES[0], SERIES[1]), strict=True):
        dots = hv.Points(cells.dropna(subset=part), ["x", part], ["fold", "plots", "species"])
        tips = [("Fold", "@fold"), ("ΔAUC", f"@{part}{{+0.000}}")]
        tips += [("Plots", "@plots{0,0}"), ("Species", "@species{0,0}")]
        x, mean = means.dropna(subset=part)[["distance_bin", part]].to_numpy().T
        values = means.assign(y=(high + top) / 2, text=means[part].map(signed))
        plot = render_chart(
            f"delta-auc-{part}",
            [
                hv.HLine(0).opts(color=MUTED, line_width=1),
                dots.opts(color=colour, hover_tooltips=tips, **DOT),
                hv.Segments((x - 0.36, mean, x + 0.36, mean)).opts(**BAR),
                hv.Labels(values, ["distance_bin", "y"], "text").opts(
                    **TEXT | {"text_font_size": "12px"}
                ),
            ],
            height=height,
            xlim=(0.5, 4.5),
            ylim=(low, top),
            xticks=ticks,
            xlabel="Distance to a boundary (km)",
            ylabel="ΔAUC",
        )
        plot.title = Title(text=PART_TITLES[part], **TITLE)
        plot.xaxis.major_label_text_font_size = "11px"
        plot.xgrid.visible = False
        _signed_ticks(plot.yaxis)
        panels.append(plot)
    return panels


def _spread(fold: pd.Series) -> pd.Series:
    """An offset between ±0.5 for each fold, so that equal values do not hide one another."""
    return (fold - 0.5) / fold.max() - 0.5


def _ends(gains: pd.DataFrame) -> tuple[float, float]:
    """An axis that holds zero and every gain."""
    values = np.append(gains.to_numpy(float), [-0.005, 0.005])
    low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.06 * (high - low), high + 0.06 * (high - low)


def _signed_ticks(axis: Any) -> None:
    code = "return (tick > 1e-9 ? '+' : tick < -1e-9 ? '−' : '') + +Math.abs(tick).toFixed(4)"
    axis.formatter = CustomJSTickFormatter(code=code)
    axis.ticker.desired_num_ticks = 5
