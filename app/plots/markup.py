"""Legends, headline figures and tables as HTML, in the style of `parts.css`. Text is escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from analysis.export import table_as_csv
from analysis.words import number_text

SIMULATED = '<span class="badge simulated">Simulated data</span>'
PUBLISHED = '<span class="badge published">Published</span>'


def stats_html(figures: Mapping[str, str]) -> str:
    tiles = (
        f"<div><dt>{escape(label)}</dt><dd>{escape(value)}</dd></div>"
        for label, value in figures.items()
    )
    return f'<dl class="stats">{"".join(tiles)}</dl>'


def legend_html(colours: Mapping[str, str], *, hidden: bool = False) -> str:
    """Names beside their colours. A `hidden` legend shows only in a saved image of its figure."""
    entries = (
        f'<span><i class="swatch" style="background:{colour}"></i>{escape(name)}</span>'
        for name, colour in colours.items()
    )
    return f'<div class="legend"{" hidden" * hidden}>{"".join(entries)}</div>'


def ramp_html(title: str, ramp: Sequence[str], low: str, high: str) -> str:
    """A colour ramp between the labels of its two ends."""
    stops = ",".join([*ramp[:: max(1, len(ramp) // 16)], ramp[-1]])
    bar = f'<i class="ramp" style="background:linear-gradient(90deg,{stops})"></i>'
    ends = f"<span>{escape(low)}{bar}{escape(high)}</span>"
    return f'<div class="legend"><span>{escape(title)}</span>{ends}</div>'


def table_html(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> str:
    """`formats` holds format specifications by column, such as "+.3f". Gaps show as a dash."""

    def cell(tag: str, name: str, value: Any) -> str:
        numeric = pd.api.types.is_numeric_dtype(frame[name])
        if pd.isna(value):
            text = "–"
        elif numeric and tag == "td":
            usual = ".3f" if pd.api.types.is_float_dtype(frame[name]) else ","
            text = number_text(value, (formats or {}).get(name, usual))
        else:
            text = str(value)
        return f'<{tag} class="{"number" * numeric}">{escape(text)}</{tag}>'

    head = "".join(cell("th", name, name) for name in frame)
    body = "".join(
        f"<tr>{''.join(cell('td', name, value) for name, value in record.items())}</tr>"
        for record in frame.to_dict("records")
    )
    table = f'<div class="table"><table><thead><tr>{head}</tr></thead>{body}</table></div>'
    return savable(table, frame)


def savable(markup: str, frame: pd.DataFrame) -> str:
    """A table's markup, which then offers `frame` as CSV."""
    csv = escape(table_as_csv(frame).decode())
    return f'<div class="savable" tabindex="0" data-csv="{csv}">{markup}</div>'
