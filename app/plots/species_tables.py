"""The AUC table as HTML, to stand beside `auc_chart`."""

import pandas as pd

from analysis.biomes import published
from analysis.biomes.gains import paired_gains
from analysis.biomes.results import CONTROLS, REPRESENTATIONS, SpeciesScores
from app.assets import asset
from app.plots.markup import savable
from app.plots.species_scores import HEAD_PX, ROW_PX, SOURCE_COLOURS, WITHOUT_SATELLITE, signed

STYLE = f"<style>{asset('species.css')}</style>"
DESCRIPTIONS = {
    "map_label": "One of the map's {:,} classes",
    "predicted_label": "The likeliest of {:,} classes",
    "continuous": "A probability for each of {:,} classes",
    "raw_embedding": "All {:,} satellite features",
    "coordinates": "Longitude and latitude",
    "blurred_map": "Nearness to each of the map's classes",
    "blend": "Blurred map with log-probabilities",
}
HEAD = (
    '<tr><th style="width:43%">A plot is described by</th>'
    '<th class="number">Mean AUC<br>± s.d.</th>'
    '<th class="number" style="width:26%">Gain over map label<br>95% interval</th>'
    '<th class="number">Folds<br>won</th></tr>'
)


def auc_table(scores: SpeciesScores) -> str:
    """Each representation's mean AUC, and its paired gain over the map label."""
    gains = paired_gains(scores, [(name, "map_label") for name in REPRESENTATIONS]).droplevel(1)
    summary = scores.summary.set_index("representation")
    rows = "".join(_row(name, summary.loc[name], gains.loc[name]) for name in REPRESENTATIONS)
    sizes = f"--head:{HEAD_PX}px;--row:{ROW_PX}px"
    table = f'<table class="auc" style="{sizes}"><thead>{HEAD}</thead>{rows}</table>'
    figures = summary.join(gains.drop(columns="folds").add_prefix("gain_"))
    return STYLE + savable(table, figures.reset_index())


def published_table() -> pd.DataFrame:
    """The paper's AUCs under their titles. See `analysis.biomes.published` for their source."""
    titles = {
        "representation": "A plot is described by",
        "dimensions": "Numbers per plot",
        "mean": "Published mean AUC",
        "sd": "s.d. over folds",
    }
    scores = published.published_auc().replace({"representation": REPRESENTATIONS})
    return scores.rename(columns=titles)


def _row(name: str, auc: pd.Series, gain: pd.Series) -> str:
    colour = list(SOURCE_COLOURS.values())[name in WITHOUT_SATELLITE]
    title = (
        f'<i class="swatch" style="background:{colour}"></i><b>{REPRESENTATIONS[name]}</b>'
        + ' <span class="badge">control</span>' * (name in CONTROLS)
        + f"<small>{DESCRIPTIONS[name].format(int(auc['dimensions']))}</small>"
    )
    spread = interval = ""
    if gain["folds"] > 1:
        spread = f"<small>± {auc['sd']:.3f}</small>"
        interval = f"<small>{signed(gain['low'])} to {signed(gain['high'])}</small>"
    compared = [signed(gain["mean"]) + interval, f"{gain['wins']:.0f} of {gain['folds']:.0f}"]
    numbers = [
        f"<b>{auc['mean']:.3f}</b>{spread}",
        *(["", ""] if name == "map_label" else compared),
    ]
    cells = "".join(f'<td class="number">{number}</td>' for number in numbers)
    return f"<tr><td>{title}</td>{cells}</tr>"
