"""Published biomass scores as cards, each marked so that none is taken for the study's own."""

from html import escape
from typing import Any

import pandas as pd
import panel as pn

from analysis.biomass.published import published_biomass
from analysis.biomass.results import INPUTS, YEAR_PROTOCOLS
from app.plots.biomass_scores import by_protocol, rmse_bars, throughput_scatter, titled
from app.plots.markup import PUBLISHED, legend_html
from app.plots.theme import GREY
from app.views.charts import chart
from app.views.parts import card, html

BLUE = "#3b4a7a"
COLOURS = {"AGBD features": GREY, "AEF": BLUE, "AEF+": "#8f9cc9"}
BADGE = f'<span style="float:right">{PUBLISHED}</span>'


def regions_card() -> pn.Column:
    """RMSE in regions that the model never saw."""
    scores = published_biomass().query("protocol == 'cross_region'")
    caption = "FCN-FiLM, cross-region. Their text gives no other protocol, and 32 only roughly."
    return _bars("regions", scores.assign(group=scores["region"]), caption)


def years_card() -> pn.Column:
    """RMSE under the temporal protocols."""
    scores = by_protocol(published_biomass(), YEAR_PROTOCOLS)
    return _bars("years", scores, "FCN-FiLM, tested on 2020. Their text gives only these values.")


def throughput_card() -> pn.Column:
    """Accuracy against speed, of the trained head and of frozen encoders."""
    timed = titled(published_biomass().dropna(subset="samples_per_s"))
    trained = timed["head"] == "fcn_film"
    titles, colours = (
        timed["title"].where(trained, timed["features"]),
        trained.map({True: BLUE, False: GREY}),
    )
    plot = throughput_scatter("published-speed", timed.assign(title=titles, colour=colours))
    caption = (
        f"On an {timed['hardware'].iloc[0]}, with frozen encoders in grey. "
        "FCN-FiLM was timed on Sentinel-2 input. The line joins the Pareto front."
    )
    return _card("Accuracy against speed", timed, caption, chart(plot))


def _bars(subject: str, scores: pd.DataFrame, caption: str) -> pn.Column:
    plot = rmse_bars(
        f"published-{subject}", scores.assign(series=scores["features"].map(INPUTS)), COLOURS
    )
    return _card(
        f"Transfer between {subject}", scores, caption, chart(plot), html(legend_html(COLOURS))
    )


def _card(title: str, scores: pd.DataFrame, caption: str, *content: Any) -> pn.Column:
    source, dataset = scores.iloc[0][["source", "dataset"]]
    caption = f"{source.partition(',')[0]}, on {dataset}; not computed here. {caption}"
    top = html(f'{BADGE}<h2>{escape(title)}</h2><p class="note">{escape(caption)}</p>')
    return card("", top, *content, css_classes=["published"])
