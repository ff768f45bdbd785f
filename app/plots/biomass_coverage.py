"""The figure of how often prediction intervals hold, by biomass."""

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.plotting import figure

from analysis.biomass.findings import FEWEST_IN_BIN
from analysis.biomass.scores import agb_bins
from analysis.biomass.trust.intervals import PERCENT
from app.plots.charts import render_chart
from app.plots.theme import INK, SERIES

COVERAGE_COLOURS = {"By predicted AGB": SERIES[0], "By observed AGB": SERIES[1]}
COVERAGE_KEY = f"The dashed line is the aim, {PERCENT}%. Hollow: under {FEWEST_IN_BIN} samples."
COLUMNS = {
    ("n", "predicted"): "Predicted here",
    ("covered", "predicted"): "Inside",
    ("width", "predicted"): "Width",
    ("n", "observed"): "Observed here",
    ("covered", "observed"): "Of these, inside",
}
COVERAGE_FORMATS = dict(zip(COLUMNS.values(), (",.0f", ".0%", ".0f", ",.0f", ".0%"), strict=True))


def coverage_chart(name: str, coverage: pd.DataFrame, height: int = 300) -> figure:
    """A line for each way of binning `Calibration.coverage`. Bins of few samples are hollow."""
    bins, groups = coverage[coverage["by"] != "all"], _bin_order(coverage)
    bins = bins.assign(x=bins["group"].map(groups.index), percent=100 * bins["covered"])
    tips = [("", "@group Mg/ha @by"), ("Samples", "@n{0,0}"), ("Inside", "@covered{0%}")]
    tips += [("Below", "@below{0%}"), ("Above", "@above{0%}"), ("Width", "@width{0} Mg/ha")]
    described = ["group", "by", "n", "covered", "below", "above", "width", "fill"]
    layers = [hv.HLine(PERCENT).opts(color=INK, line_width=1, line_dash="dashed", level="underlay")]
    for by, colour in zip(("predicted", "observed"), COVERAGE_COLOURS.values(), strict=True):
        part = bins[bins["by"] == by]
        part = part.assign(fill=[colour if n >= FEWEST_IN_BIN else "white" for n in part["n"]])
        layers += [
            hv.Curve(part, "x", "percent").opts(color=colour, line_width=2),
            hv.Points(part, ["x", "percent"], described).opts(
                fill_color="fill", line_color=colour, line_width=1.5, size=9, hover_tooltips=tips
            ),
        ]
    return render_chart(
        name,
        layers,
        height=height,
        xlim=(-0.5, len(groups) - 0.5),
        ylim=(-4, 104),
        xticks=list(enumerate(group.replace("–", "–\n") for group in groups)),
        xlabel="AGB (Mg/ha)",
        ylabel="Inside the interval (%)",
    )


def coverage_table(coverage: pd.DataFrame) -> pd.DataFrame:
    """A row for each AGB bin of `Calibration.coverage`, with titled columns."""
    wide = coverage.pivot(index="group", columns="by").reindex(_bin_order(coverage))
    columns = {name: wide[key].to_numpy() for key, name in COLUMNS.items()}
    return pd.DataFrame({"AGB, Mg/ha": wide.index, **columns})


def _bin_order(coverage: pd.DataFrame) -> list[str]:
    """The AGB bins that hold any sample, from low to high."""
    return [name for name in agb_bins(np.empty(0)).categories if name in set(coverage["group"])]
