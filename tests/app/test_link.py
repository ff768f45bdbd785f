import panel_material_ui as pmui
import param
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.link import Link
from app.plots.maps import map_figure


class Controls(param.Parameterized):
    layer = param.Selector(objects=["blend", "entropy", None])
    plots = param.Boolean(True)
    query = param.String()


def kept(view):
    link, controls = Link(view), Controls()
    slider = pmui.RangeSlider(start=0, end=10, step=0.5, value=(0, 10))
    maps = pmui.CheckButtonGroup(options={"A": "a", "B": "b"}, value=["a", "b"])
    link.keep(controls, "layer", "plots", "query")
    link.keep(slider, agb="value")
    link.keep(maps, maps="value")
    return link, controls, slider, maps


def test_a_view_is_restored_from_its_link_and_what_is_usual_is_left_out():
    link, controls, slider, maps = kept({})
    assert link.view == {}
    controls.param.update(layer=None, plots=False, query="12 & ô")
    slider.value, maps.value = (2.5, 7), ["b"]
    _, controls, slider, maps = kept(link.view)
    assert (controls.layer, controls.plots, controls.query) == (None, False, "12 & ô")
    assert (slider.value, maps.value) == ((2.5, 7), ["b"])


@given(st.text() | st.sampled_from(["nan|nan", "-1|5", "1|2|3", "inf", "c", "5"]))
def test_any_text_leaves_the_controls_valid(text):
    _, controls, slider, maps = kept(dict.fromkeys(["layer", "plots", "agb", "maps"], text))
    assert controls.layer in Controls.param.layer.objects
    assert 0 <= slider.value[0] <= slider.value[1] <= 10
    assert set(maps.value) <= {"a", "b"}


@pytest.mark.parametrize("extent", ["", "1,2,3", "5,5,1,1", "nan,0,1,1", "0,0,1,95", "a,b,c,d"])
def test_a_senseless_extent_leaves_the_map_whole(extent):
    plot = map_figure("map", (10, 0, 12, 2), countries=False)
    Link({"extent": extent}).keep_extent(plot)
    assert plot.x_range.start == plot.x_range.reset_start
