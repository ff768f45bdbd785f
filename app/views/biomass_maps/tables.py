"""The tables that the Biomass maps page shows under the maps."""

from html import escape

import pandas as pd

from analysis.biomass.results import Scene
from analysis.biomass.trust.scenes import trust_summary
from analysis.words import counted
from app.plots.biomass_pictures import ScenePictures
from app.plots.markup import table_html
from app.views.biomass_maps.panels import View

SCORES = {"map": "Map", "rmse": "RMSE", "mae": "MAE", "me": "ME", "r2": "R²"}
LIMITS = {"map": "Map", "share_outside": "Outside", "threshold": "Threshold"}
FORMATS = {"RMSE": ".1f", "MAE": ".1f", "ME": "+.1f", "R²": ".2f", "Mean": ".1f"}
FORMATS |= {"Outside": ".1%", "Threshold": ".2f"}
APPLICABILITY = (
    "A place is outside where its inputs are further from every training sample than held-out "
    "blocks usually are. Being inside does not prove a map right. Shares are of the whole scene."
)


def scores_html(scene: Scene, view: View | None) -> str:
    """Each map against the held-out footprints in `view` or, without any, its mean."""
    scores = scene.scores(view)
    if count := int(scores["n"].iloc[0]):
        caption = f"{counted(count, 'held-out footprint')}, as dots coloured by "
        caption += "observed AGB; click one to open it. Errors in Mg/ha."
        shown = scores[list(SCORES)].rename(columns=SCORES)
        return _captioned("Against the footprints in view", caption, shown)
    caption = "The whole scene, in Mg/ha. No held-out footprint is in view to test the maps."
    means = pd.DataFrame([{"Map": one.title, "Mean": one.mean_agb} for one in scene.maps])
    return _captioned("Mapped biomass", caption, means)


def applicability_html(pictures: ScenePictures) -> str:
    """The share of each map that is outside its area of applicability."""
    summary = trust_summary(pictures.scene, pictures.trusts)[list(LIMITS)].rename(columns=LIMITS)
    return _captioned("Outside the area of applicability", APPLICABILITY, summary)


def _captioned(title: str, caption: str, table: pd.DataFrame) -> str:
    return f'<h2>{title}</h2><p class="note">{escape(caption)}</p>{table_html(table, FORMATS)}'
