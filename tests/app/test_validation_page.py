import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import pytest
from bokeh.plotting import figure

from analysis.pipeline import open_study
from analysis.spatial.mercator import Window
from app.plots.points import MOST_MARKS, Points
from app.state import Library
from app.views.validation.cell import ReferenceCell
from app.views.validation.page import ValidationPage
from app.visitor import Visitor

MARKUP = "<img src=x>"


def markup_of(view):
    return "".join(pane.object for pane in pn.panel(view).select(pn.pane.HTML))


@pytest.mark.parametrize(("count", "maps"), [(1, 1), (MOST_MARKS + 1, 4)])
def test_any_size_is_shown_and_users_text_stays_text(tmp_path, count, maps):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 80, (count, 7)), columns=["lon", "lat", "agb", *"0123"])
    table.assign(biome=MARKUP).to_csv(tmp_path / "plots.csv", index=False)
    lines = [f'maps.m{n} = {{ column = "{n}", label = "{MARKUP}{n}" }}' for n in range(maps)]
    (tmp_path / "study.toml").write_text(
        "\n".join(['[validation]\nreference = "plots.csv"', *lines])
    )
    pipeline = open_study(tmp_path)
    page = markup_of(ValidationPage(Visitor(Library()), pipeline).__panel__())
    drawer = markup_of(ReferenceCell(pipeline.validation, 0, "m0").__panel__())
    assert f"On {count:,} reference plot" in page
    assert f"{table['0'][0]:.1f}" in drawer
    assert MARKUP not in page + drawer
    assert "&lt;img src=x&gt;0" in page


def test_filters_that_leave_nothing_say_so(tmp_path):
    (tmp_path / "plots.csv").write_text("lon,lat,agb,a,b,year\n1,2,10,9,8,2015\n2,3,90,80,70,2020")
    maps = 'maps = { a.column = "a", b.column = "b" }'
    (tmp_path / "study.toml").write_text(f'[validation]\nreference = "plots.csv"\n{maps}')
    page = ValidationPage(Visitor(Library()), open_study(tmp_path)).__panel__()
    (year,) = (slider for slider in page.select(pmui.RangeSlider) if slider.label == "Year")
    for years, finding in [((2016, 2019), "No reference plot passes"), ((2015, 2019), "On 1 ")]:
        year.value = years
        year.param.trigger("value_throttled")
        assert finding in markup_of(page)


def test_many_points_are_drawn_where_they_lie_and_can_be_lassoed():
    x, y = np.full((2, MOST_MARKS + 1), 10.5)
    x[:2], y[:2] = [80.5, np.nan], [30.5, 30.5]
    points = Points(figure(), x, y)
    points.show(np.array([0, 1]), np.full(len(x), 0xFF0000FF, np.uint32), np.arange(len(x)))
    pixels = points._draw(Window(0, 0, 100, 50, 100, 50))
    assert np.count_nonzero(pixels) == 18
    assert pixels[30, 80] == 0xFF0000FF != pixels[10, 10]
    assert points.inside([50, 99, 99, 50], [0, 0, 50, 50]).tolist() == [0]


@pytest.mark.usefixtures("mirror")
def test_a_map_added_to_an_example_is_the_one_whose_errors_are_shown(tmp_path):
    (tmp_path / "study.toml").write_text('base = "agbref"\n[validation]\nmaps.own.column = "cci"')
    assert ValidationPage(Visitor(Library()), open_study(tmp_path)).shade == "own"
