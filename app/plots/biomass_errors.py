"""Figures of where a biomass model errs: the density scatter and residuals by group."""

from collections.abc import Mapping
from typing import NamedTuple

import datashader
import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.plotting import figure

from app.plots.charts import named_ticks, render_chart
from app.plots.figures import round_up
from app.plots.theme import DENSITY, INK

MOST_DOTS = 6000
SCATTER_SIDE_PX = 320


class Density(NamedTuple):
    """Samples counted in square cells up to `end` Mg/ha: predicted by row, observed by column."""

    pairs: pd.DataFrame
    counts: np.ndarray
    end: float

    @property
    def most(self) -> int:
        """The count that the darkest colour stands for."""
        return int(max(self.counts.max(), 2))


def count_pairs(predictions: Mapping[str, pd.DataFrame]) -> dict[str, Density]:
    """Each model's density, on axes that hold all but the highest thousandth of any."""
    pairs = {
        title: one[["observed", "predicted"]].astype(float) for title, one in predictions.items()
    }
    end = round_up(max(one.quantile(0.999).max() for one in pairs.values()))
    densities = {}
    for title, one in pairs.items():
        cells = 30 if len(one) <= MOST_DOTS else 100
        counts = datashader.Canvas(cells, cells, (0, end), (0, end)).points(
            one, "observed", "predicted"
        )
        densities[title] = Density(one, counts.to_numpy(), end)
    return densities


def density_scatter(name: str, density: Density) -> figure:
    """Predicted against observed with the 1:1 line. Few samples are dots, and many an image."""
    pairs, counts, end = density
    colouring = {"logz": True, "clim": (1, density.most)}
    if len(pairs) <= MOST_DOTS:
        columns, rows = np.clip(pairs.to_numpy().T * len(counts) // end, 0, len(counts) - 1).astype(
            int
        )
        dots = pairs.assign(count=np.maximum(counts[rows, columns], 1)).sort_values("count")
        samples = hv.Points(dots, ["observed", "predicted"], "count")
        samples.opts(color="count", size=4, line_color=None, cmap=list(DENSITY[50:]), **colouring)
    else:
        samples = hv.Image(np.where(counts > 0, counts, np.nan)[::-1], bounds=(0, 0, end, end))
        samples.opts(cmap=list(DENSITY), **colouring)
    plot = render_chart(
        name,
        [samples, hv.Slope(1, 0).opts(color=INK, line_width=1, line_dash="dashed")],
        responsive=False,
        frame_width=SCATTER_SIDE_PX,
        frame_height=SCATTER_SIDE_PX,
        xlim=(0, end),
        ylim=(0, end),
        xlabel="Observed AGB (Mg/ha)",
        ylabel="Predicted AGB (Mg/ha)",
    )
    plot.update(sizing_mode=None, min_border_right=16, min_border_top=8)
    return plot


def residual_boxes(
    name: str, residuals: Mapping[str, pd.DataFrame], colours: Mapping[str, str], by: str
) -> figure:
    """Each model's residuals in each group: median, quartiles, and whiskers at 10% and 90%.

    AGB bins run along the bottom; regions and land covers, having long names, down the side.
    """
    parts = {title: frame[frame["by"] == by] for title, frame in residuals.items()}
    boxes = pd.concat(parts, names=["model"]).reset_index("model").reset_index(drop=True)
    upright = by == "agb"
    groups = list(dict.fromkeys(boxes["group"]))[:: 1 if upright else -1]
    thickness = min(0.7 / len(parts), 0.07 * len(groups)) * (1 if upright else -1)
    shift = (boxes["model"].map(list(parts).index) - (len(parts) - 1) / 2) * thickness
    x, half = boxes["group"].map(groups.index) + shift, 0.43 * abs(thickness)
    boxes = boxes.assign(x=x, x_end=x, left=x - half, right=x + half, p50_end=boxes["p50"])
    boxes["colour"] = boxes["model"].map(colours)
    tips = [("", "@model"), ("", "@group"), ("Samples", "@n{0,0}")]
    tips += [("Mean error", "@me{+0.0} Mg/ha"), ("RMSE", "@rmse{0.0} Mg/ha")]
    described = ["colour", "model", "group", "n", "me", "rmse"]
    layers = [
        hv.Segments(boxes, ["x", "p10", "x_end", "p90"], "colour").opts(
            color="colour", line_width=1.5
        ),
        hv.Rectangles(boxes, ["left", "p25", "right", "p75"], described).opts(
            color="colour", line_color=None, hover_tooltips=tips
        ),
        hv.Segments(boxes, ["left", "p50", "right", "p50_end"]).opts(color="white", line_width=2),
        hv.HLine(0).opts(color=INK, line_width=1, level="underlay"),
    ]
    low, high = min(boxes["p10"].min(), 0), max(boxes["p90"].max(), 0)
    if upright:
        ticks = {"xticks": list(enumerate(group.replace("–", "–\n") for group in groups))}
    else:
        ticks = {"yticks": named_ticks(groups, 44)}
    plot = render_chart(
        name,
        layers,
        height=max(SCATTER_SIDE_PX + 70, 0 if upright else 22 * len(groups) + 60),
        invert_axes=not upright,
        xlim=(-0.6, len(groups) - 0.4),
        ylim=(low - 0.05 * (high - low), high + 0.05 * (high - low)),
        xlabel="Observed AGB (Mg/ha)" * upright,
        ylabel="Predicted − observed (Mg/ha)",
        **ticks,
    )
    (plot.xgrid if upright else plot.ygrid).visible = False
    return plot
