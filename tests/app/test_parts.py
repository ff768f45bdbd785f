import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import pytest
from bokeh.document import Document
from bokeh.io.doc import patch_curdoc
from bokeh.models import TileRenderer
from scipy.spatial.distance import pdist

from analysis.errors import InputError
from analysis.progress import Cancelled
from app import state
from app.plots import markup
from app.plots.charts import render_chart
from app.plots.images import rgb, shade
from app.plots.maps import map_figure, show_web_basemap
from app.plots.theme import class_colours
from app.views import parts
from app.views.pending import Pending
from app.views.start.home import StudyCard

MARKUP = "<img src=x>"
# Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}
RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def text_of(view):
    return " ".join(pane.object for pane in pn.panel(view).select(pn.pane.HTML))


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize(("count", "least_difference"), [(2, 45), (6, 20), (30, 7)])
def test_class_colours_differ_for_colour_blind_viewers(vision, count, least_difference):
    colours = rgb(list(class_colours([str(number) for number in range(count)]).values())) / 255
    linear = np.clip(((colours + 0.055) / 1.055) ** 2.4 @ np.transpose(VISIONS[vision]), 0, 1)
    x, y, z = np.cbrt(RGB_TO_XYZ @ linear.T)
    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > least_difference


def test_shading_clips_to_the_ramp_and_leaves_gaps_clear():
    pixels = shade(np.array([-5, 0.4, 0.6, 7, np.nan]), ["#ff0000", "#0000ff"], 0, 1)
    red, blue = [255, 0, 0, 255], [0, 0, 255, 255]
    assert pixels.view(np.uint8).reshape(-1, 4).tolist() == [red, red, blue, blue, [0] * 4]


@pytest.mark.parametrize(
    "part",
    [
        lambda: parts.page(MARKUP, figures={MARKUP: MARKUP}),
        lambda: parts.card(MARKUP, parts.note(MARKUP), parts.heading(MARKUP), caption=MARKUP),
        lambda: parts.message(MARKUP),
        lambda: parts.table(pd.DataFrame({MARKUP: [MARKUP]})),
        lambda: parts.html(markup.legend_html({MARKUP: "#000000"})),
        lambda: parts.html(markup.ramp_html(MARKUP, ["#000000"], MARKUP, MARKUP)),
    ],
)
def test_text_stays_text(part):
    shown = text_of(part())
    assert "&lt;img" in shown
    assert MARKUP not in shown


def test_a_map_has_a_web_basemap_only_while_it_is_chosen():
    plot = map_figure("map", (175, -20, 183, -15))
    counts = [len(plot.select(TileRenderer))]
    for shown in (True, True, False):
        show_web_basemap(plot, shown)
        counts.append(len(plot.select(TileRenderer)))
    assert counts == [0, 1, 1, 0]


def test_a_table_formats_numbers_and_gaps():
    frame = pd.DataFrame({"n": [12345, 1], "gain": [-0.01234, np.nan]})
    cells = pd.Series(markup.table_html(frame, {"gain": "+.2f"})).str.findall(r">([^<]+)</td>")
    assert cells[0] == ["12,345", "−0.01", "1", "–"]


@pytest.mark.parametrize(
    ("error", "expected"),
    [(InputError("plots.csv: no rows."), "plots.csv: no rows."), (Cancelled(), "Cancelled")],
)
def test_pending_says_why_it_stopped_and_goes_on_from_there(error, expected):
    calls = []

    def second():
        calls.append("second")
        if calls.count("second") == 1:
            raise error
        return "done"

    pending = Pending([lambda: calls.append("first"), second], lambda _, word: parts.note(word))
    assert expected in text_of(pending)
    pending.layout.select(pmui.Button)[0].clicks += 1
    assert "done" in text_of(pending)
    assert calls == ["first", "second", "second"]


def test_an_example_states_its_size_and_downloads_only_when_asked(monkeypatch):
    events = []
    monkeypatch.setattr(state, "missing_bytes", lambda name, cache: 35_200_000)
    monkeypatch.setattr(state, "fetch_example", lambda name, cache: events.append(name))
    card = StudyCard(state.Library().entries["brazil"], lambda: events.append("opened"))
    [button] = card.__panel__().select(pmui.Button)
    assert (button.label, events) == ("Download 35 MB", [])
    button.clicks += 1
    assert events == ["brazil", "opened"]


def test_a_chart_touches_no_visitors_document():
    """A report is drawn on a thread, while Bokeh's current document is whoever is being served."""
    document = Document(theme="dark_minimal")
    theme = document.theme
    with patch_curdoc(document):
        render_chart("line", [hv.Curve([0, 1])])
    assert document.theme is theme and not document.session_destroyed_callbacks
