"""Figures that compare biomass models by their scores."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.plotting import figure

from analysis.biomass.heads.table import HEADS
from analysis.biomass.model_findings import pareto_front
from analysis.biomass.results import ALL_REGIONS, PROTOCOLS, Benchmark, model_title
from app.plots.charts import TEXT, named_ticks, render_chart
from app.plots.theme import GREY, INK, MUTED, SERIES, tints

RMSE_LABEL = "RMSE (Mg/ha)"
HEAD_COLOURS = dict(zip(HEADS, cycle(SERIES[hue] for hue in (4, 2, 0, 3, 1, 5))))
LEARNING_COLOURS = {"Training": GREY, "Validation": SERIES[0]}
FRONT_KEY = "The line joins the Pareto front: no other model is both faster and more accurate."
MOST_LABELLED_BARS, MOST_LEVEL_NAMES = 21, 8
NARROW_PANE_PX = 520  # labels that fit in this fit in any wider pane


def model_colours(benchmarks: Sequence[Benchmark]) -> dict[str, str]:
    """By title: a hue for each head, lighter for each further input."""
    colours: dict[str, str] = {}
    for hue in dict.fromkeys(_hue(one) for one in benchmarks):
        titles = [one.title for one in benchmarks if _hue(one) == hue]
        steps = np.linspace(255, 115, len(titles)).astype(int)
        colours |= {title: tints(hue)[step] for title, step in zip(titles, steps, strict=True)}
    return colours


def _hue(benchmark: Benchmark) -> str:
    return HEAD_COLOURS.get(benchmark.head, SERIES[3])


def titled(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows of scores, with their model's `title`."""
    return metrics.assign(title=list(map(model_title, metrics["features"], metrics["head"])))


def by_protocol(metrics: pd.DataFrame, protocols: Sequence[str]) -> pd.DataFrame:
    """The scores over all regions, with a `group` of bars for each protocol."""
    overall = metrics[metrics["region"] == ALL_REGIONS]
    return pd.concat(
        overall[overall["protocol"] == one].assign(group=PROTOCOLS[one]) for one in protocols
    )


def rmse_bars(
    name: str, scores: pd.DataFrame, colours: Mapping[str, str], height: int = 270
) -> figure:
    """Bars of `group, series, rmse`. `colours` orders the series."""
    groups = list(dict.fromkeys(scores["group"]))
    bars = scores.dropna(subset="rmse").sort_values(
        "series", key=lambda names: names.map(list(colours).index)
    )
    within = bars.groupby("group")["series"]
    width = min(0.8 / within.size().max(), 0.12 * len(groups))
    x = bars["group"].map(groups.index) + width * (
        within.cumcount() - (within.transform("size") - 1) / 2
    )
    bars = bars.assign(x=x, left=x - 0.45 * width, right=x + 0.45 * width, floor=0.0)
    bars = bars.assign(colour=bars["series"].map(colours), text=bars["rmse"].map("{:.1f}".format))
    tips = [("", "@series"), ("", "@group"), ("RMSE", "@text Mg/ha")]
    boxes = hv.Rectangles(
        bars, ["left", "floor", "right", "rmse"], ["colour", "series", "group", "text"]
    )
    layers = [boxes.opts(color="colour", line_color=None, hover_tooltips=tips)]
    if len(bars) <= MOST_LABELLED_BARS:
        layers.append(
            hv.Labels(bars, ["x", "rmse"], "text").opts(
                text_baseline="bottom", yoffset=0.015 * bars["rmse"].max(), **TEXT
            )
        )
    plot = render_chart(
        name,
        layers,
        height=height,
        xlim=(-0.55, len(groups) - 0.45),
        ylim=(0, 1.12 * bars["rmse"].max()),
        xticks=named_ticks(groups, max(11, 75 // len(groups))),
        xlabel="",
        ylabel=RMSE_LABEL,
    )
    plot.xgrid.visible = False
    if len(groups) > MOST_LEVEL_NAMES:
        plot.xaxis.major_label_orientation = "vertical"
    return plot


def ranked_bars(name: str, rmse: Mapping[str, float], colours: Mapping[str, str]) -> figure:
    """A level bar for each model, by title, the best at the top."""
    bars = pd.DataFrame(sorted(rmse.items(), key=lambda one: -one[1]), columns=["title", "rmse"])
    bars = bars.assign(y=bars.index, low=bars.index - 0.36, high=bars.index + 0.36, floor=0.0)
    bars = bars.assign(colour=bars["title"].map(colours), text=bars["rmse"].map("{:.1f}".format))
    layers = [
        hv.Rectangles(bars, ["floor", "low", "rmse", "high"], "colour").opts(
            color="colour", line_color=None
        ),
        hv.Labels(bars, ["rmse", "y"], "text").opts(
            text_align="left", xoffset=0.012 * bars["rmse"].max(), **TEXT
        ),
    ]
    plot = render_chart(
        name,
        layers,
        height=max(220, 60 + 32 * len(bars)),
        xlim=(0, 1.12 * bars["rmse"].max()),
        ylim=(-0.6, len(bars) - 0.4),
        yticks=named_ticks(bars["title"].tolist(), 44),
        xlabel=RMSE_LABEL,
        ylabel="",
    )
    plot.ygrid.visible = False
    return plot


def throughput_scatter(name: str, models: pd.DataFrame, height: int = 330) -> figure:
    """`title, samples_per_s, rmse, colour` as labelled dots, with a line along the Pareto front."""
    speed, rmse = np.log10(models["samples_per_s"].to_numpy()), models["rmse"].to_numpy()
    x_ends = np.array([speed.min(), speed.max()]) + np.array([-0.2, 0.3]) * max(np.ptp(speed), 0.7)
    y_ends = np.array([rmse.min(), rmse.max()]) + np.array([-0.1, 0.1]) * max(np.ptp(rmse), 5)
    x_px = NARROW_PANE_PX * (speed - x_ends[0]) / np.ptp(x_ends)
    y_px = (height - 60) * (rmse - y_ends[0]) / np.ptp(y_ends)
    sides, rises = _place_labels(x_px, y_px, 5.8 * models["title"].str.len().to_numpy()).T
    tips = [("", "@title"), ("RMSE", "@rmse{0.0} Mg/ha"), ("Samples/s", "@samples_per_s{0,0}")]
    dots = hv.Points(models, ["samples_per_s", "rmse"], ["title", "colour"])
    steps = (1,) if np.ptp(x_ends) > 2.5 else (1, 2, 5)
    ticks = [step * 10**power for power in range(10) for step in steps]
    plot = render_chart(
        name,
        [dots.opts(size=11, color="colour", line_color="white", hover_tooltips=tips, logx=True)],
        height=height,
        logx=True,
        xlim=tuple(10**x_ends),
        ylim=tuple(y_ends),
        xticks=[(tick, f"{tick:,}" if tick < 1e6 else f"{tick / 1e6:,.0f} M") for tick in ticks],
        xlabel="Samples predicted per second",
        ylabel=RMSE_LABEL,
    )
    front = models[pareto_front(rmse, speed)].sort_values("samples_per_s")
    ends = front["samples_per_s"].tolist(), front["rmse"].tolist()
    line = {"color": MUTED, "level": "underlay", "line_width": 1.2}
    plot.line(*ends, name=f"{name}-front", line_dash="dashed", **line)
    plot.scatter(*ends, size=17, fill_alpha=0, **line)
    anchors = ["center_left" if side > 0 else "center_right" for side in sides]
    offsets = {"x_offset": 14.0 * sides, "y_offset": -1.0 * rises, "anchor": anchors}
    plot.text(
        10**speed, rmse, models["title"].tolist(), background_fill_color="white", **offsets, **TEXT
    )
    return plot


def _place_labels(x: np.ndarray, y: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each dot, the side (±1) and the rise in pixels at which its label covers the least."""
    taken = [(dot_x - 5, dot_x + 5, dot_y) for dot_x, dot_y in zip(x, y, strict=True)]
    options = [(side, rise) for rise in (0, 7, -7, 14, -14) for side in (1, -1)]
    places = []
    for dot_x, dot_y, width in zip(x, y, widths, strict=True):
        boxes = [
            (*sorted([dot_x + 14 * side, dot_x + (14 + width) * side]), dot_y + rise)
            for side, rise in options
        ]
        clashes = [
            sum(
                left < to and start < right and abs(middle - level) < 12
                for start, to, level in taken
            )
            + (left < 0 or right > NARROW_PANE_PX)
            for left, right, middle in boxes
        ]
        best = int(np.argmin(clashes))
        places.append(options[best])
        taken.append(boxes[best])
    return np.array(places)


def learning_curves(name: str, curves: pd.DataFrame, height: int = 240) -> figure:
    """RMSE by epoch, a line per fold, with a dot at the epoch that was kept."""
    layers = [
        hv.Path(
            [
                fold[["epoch", f"{title.lower()}_rmse"]].to_numpy(float)
                for _, fold in curves.groupby("fold")
            ]
        ).opts(color=colour, line_width=1.8)
        for title, colour in LEARNING_COLOURS.items()
    ]
    kept = curves.loc[curves["chosen"], ["epoch", "validation_rmse"]].to_numpy(float)
    layers.append(hv.Points(kept).opts(size=9, color=INK, line_color="white"))
    plot = render_chart(
        name, layers, height=height, xlabel="Epoch", ylabel=RMSE_LABEL, padding=0.05
    )
    plot.xaxis.ticker.update(min_interval=1)
    return plot
