"""The pieces that pages are built from. All but `html` take plain text, and escape it."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param
from bokeh.models import NumberFormatter

from app.assets import asset
from app.outbox import offer_table
from app.plots.markup import stats_html, table_html

# Otherwise one child that fills its card makes every layout above it fill the window.
pn.config.respect_explicit_sizing = True

GAP = "16px"
CARD_STYLES = {
    "background": "white",
    "border": "1px solid var(--line)",
    "border-radius": "10px",
    "padding": "14px 16px",
}
TOGGLE_STYLE = {
    "& .MuiToggleButton-root": {
        "padding": "4px 12px",
        "fontSize": 13.5,
        "whiteSpace": "nowrap",
        "width": "auto",
    }
}
SWITCH_STYLE = {"& .MuiFormControlLabel-label": {"fontSize": 13}}


def html(markup: str = "", **options: Any) -> pn.pane.HTML:
    """Markup in the product's style (see `parts.css`). Escape any text of the user's first."""
    defaults = {"margin": 0, "sizing_mode": "stretch_width", "disable_math": True}
    return pn.pane.HTML(markup, stylesheets=[asset("parts.css")], **defaults | options)


def note(text: str) -> pn.pane.HTML:
    """A quiet caption."""
    return html(f'<p class="note">{escape(text)}</p>')


def heading(text: str) -> pn.pane.HTML:
    """A small heading inside a card or the drawer."""
    return html(f"<h3>{escape(text)}</h3>")


def message(text: str) -> pn.pane.HTML:
    """Something that the visitor must read, such as what is wrong with a file."""
    return html(f'<p class="message" role="alert">{escape(text)}</p>')


def column(*content: Any, gap: str = GAP, **options: Any) -> pn.Column:
    """Things one above the other. `styles` adds CSS."""
    # Panel ends each column with an unseen button, which would add one more gap.
    unseen = ".scroll-button { display: none }"
    return pn.Column(*content, stylesheets=[unseen], **_spaced(gap, options))


def row(*content: Any, gap: str = GAP, **options: Any) -> pn.Row:
    """Things side by side; those without a `width` share the space equally."""
    return pn.Row(*content, **_spaced(gap, options))


def _spaced(gap: str, options: dict[str, Any]) -> dict[str, Any]:
    styles = {"gap": gap, "min-width": "0"} | options.pop("styles", {})
    sizing_mode = None if "width" in options else "stretch_width"
    return {"margin": 0, "sizing_mode": sizing_mode, "styles": styles} | options


def side_by_side(figure: Any, side: Any, width_vw: int = 42) -> pn.Row:
    """For a slide: a figure, and to its right what tells of it."""
    right = column(side, sizing_mode="stretch_both", styles={"flex": f"0 0 {width_vw}vw"})
    return row(figure, right, gap="2vw", sizing_mode="stretch_both")


def card(title: str, *content: Any, caption: str = "", **options: Any) -> pn.Column:
    """A white panel, as tall as its neighbours in a `row`. The title may be empty."""
    top = f"<h2>{escape(title)}</h2>" + f'<p class="note">{escape(caption)}</p>' * bool(caption)
    stretch = {} if "height" in options else {"align-self": "stretch", "height": "auto"}
    styles = CARD_STYLES | stretch | options.pop("styles", {})
    options["css_classes"] = ["sheet", *options.get("css_classes", [])]
    return column(*[html(top)] * bool(title), *content, gap="10px", styles=styles, **options)


def page(finding: str, *content: Any, figures: Mapping[str, str] | None = None) -> pn.Column:
    """A page: its finding in one sentence, up to four headline `figures`, then the content."""
    top = [html(f"<h1>{escape(finding)}</h1>", align="center")]
    if figures:
        top.append(html(stats_html(figures), sizing_mode=None, align="center"))
    return column(row(*top, gap="48px"), *content)


def toggles(choice: param.Selector) -> pmui.RadioButtonGroup:
    """A row of buttons for one of a few choices."""
    options = {"label": "", "size": "small", "variant": "outlined", "align": "center", "margin": 0}
    return pmui.RadioButtonGroup.from_param(choice, sx=TOGGLE_STYLE, **options)


def switch(flag: param.Parameter) -> pmui.Switch:
    """A small on-off switch."""
    return pmui.Switch.from_param(
        flag, size="small", align="center", margin=(0, 0, 0, 10), sx=SWITCH_STYLE
    )


def stats(figures: Mapping[str, str]) -> pn.pane.HTML:
    """Large figures over their labels. To update them, set `.object` to `stats_html(...)`."""
    return html(stats_html(figures))


def table(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> pn.pane.HTML:
    """A short table. To update it, set `.object` to `table_html(...)`."""
    return html(table_html(frame, formats))


def data_table(frame: pd.DataFrame, decimals: int = 3, **options: Any) -> pn.widgets.Tabulator:
    """A long table that sorts, pages on the server and reports clicks (`on_click`)."""
    number = {"f": f"0,0.{'0' * decimals}", "i": "0,0"}
    defaults = {
        "titles": {name: escape(name) for name in frame},  # cells are text, but headers are HTML
        "formatters": {
            name: NumberFormatter(format=number[kind.kind], nan_format="–", text_align="right")
            for name, kind in frame.dtypes.items()
            if kind.kind in number
        },
        "header_align": {name: "right" for name in frame if frame[name].dtype.kind in number},
        # A resize handle between two cells would swallow clicks.
        "configuration": {"columnDefaults": {"resizable": "header"}},
        "disabled": True,
        "show_index": False,
        "pagination": "remote",
        "page_size": 12,
        "layout": "fit_columns",
        "theme": "simple",
        "sizing_mode": "stretch_width",
        "margin": 0,
        "stylesheets": [asset("data_table.css")],
    }
    widget = pn.widgets.Tabulator(frame, **defaults | options)
    # The browser has one page of the table; see `downloads.js` for how it finds the rest.
    vars(widget)["_offer"] = offer = offer_table(lambda: widget.value)
    widget.css_classes = [*widget.css_classes, f"csv-{offer.token}"]
    return widget
