"""Laying chapters out as one HTML page."""

import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import jinja2
from bokeh.core.json_encoder import serialize_json
from bokeh.document import Document
from bokeh.resources import Resources
from markupsafe import Markup
from PIL import Image

from analysis import progress
from app.assets import FOLDER, asset
from app.plots import markup
from app.plots.theme import TOKENS
from app.report.blocks import Chapter, Figure
from app.report.still import Shared, data_address, freeze

WIDTH_PX, GAP_PX = 760, 14
COVER_PX = 560


def render(chapters: Sequence[Chapter], **matter: Any) -> str:
    """`matter` is the rest of what `report.html` shows, from the study to its command."""
    figures = [one for chapter in chapters for one in chapter.blocks if isinstance(one, Figure)]
    document, covers = Document(), []
    shared: Shared = {}
    for one in progress.track(figures):
        for panel in one.panels:
            columns = 1 if panel.wide else one.columns or len(one.panels)
            width = (WIDTH_PX - GAP_PX * (columns - 1)) // columns
            covers += freeze(panel.plot, width, panel.most_height, panel.hover, shared) * one.cover
    with document.models.freeze():  # or each figure would have all the others walked again
        for panel in (panel for one in figures for panel in one.panels):
            document.add_root(panel.plot)
    # Panel's models would be defined here too, though none is used.
    plots: dict[str, Any] = dict(document.to_json(deferred=False), defs=[])
    font = b64encode((FOLDER / "source-serif-4.woff2").read_bytes()).decode()
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["css_text"] = _css_text
    return environment.from_string(asset("report.html")).render(
        chapters=chapters,
        cover=_cover(covers[0]) if covers else "",
        # No text in the figures can then end the script that holds them.
        plots=Markup(serialize_json(plots, pretty=False).replace("<", "\\u003c")),
        bokeh=Markup("\n".join(Resources(mode="inline", components=["bokeh"]).js_raw)),
        sizes={"width": f"{WIDTH_PX}px", "gap": f"{GAP_PX}px"},
        tokens=TOKENS,
        font=font,
        asset=lambda name: Markup(asset(name)),
        markup=markup,
        **matter,
    )


def _cover(picture: Image.Image) -> str:
    picture = picture.crop(picture.getbbox())
    picture.thumbnail((COVER_PX, COVER_PX))
    return data_address(picture)


def _css_text(text: str) -> Markup:
    """A string in a style sheet, in which no character can mean anything."""
    return Markup('"{}"'.format(re.sub(r"[^\w]", lambda sign: f"\\{ord(sign[0]):06x}", text)))
