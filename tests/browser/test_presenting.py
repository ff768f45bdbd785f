import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from analysis.pipeline import open_study
from tests.browser.driver import COMPUTING_MS

MAP = "biome-map"
MARKUP = "<img src=x>"  # as HTML, it would cause a failed request


def on_show(tab, selector):
    return tab.page.locator(".slide:not([inert])").locator(selector)


def expect_step(tab, number):
    expect(tab.page.locator(".counter")).to_have_text(re.compile(f"^{number} / "))
    expect(tab.page).to_have_url(re.compile(f"step={number}(&|$)"))
    expect(on_show(tab, "h1")).to_be_visible(timeout=COMPUTING_MS)
    expect(tab.page.locator("footer").get_by_text("Simulated data")).to_be_in_viewport()


def reopened(visit, tab, *keys):
    """A new visitor at the tab's link, once that holds `keys`."""
    for key in keys:
        expect(tab.page).to_have_url(re.compile(f"&{key}="))
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.choose("Copy link")
    expect(tab.page.get_by_text("Link copied")).to_be_visible()
    link = tab.page.evaluate("navigator.clipboard.readText()")
    assert urlsplit(link).query == urlsplit(tab.page.url).query
    return visit(**tab.view())


def test_the_story_runs_by_keyboard(visit):
    tab = visit("simulated", "biomes", step=1)
    keys = tab.page.keyboard
    expect(on_show(tab, "h1")).to_have_text("Simulated island")
    expect(tab.page.locator(".slide").nth(1).locator("h1")).to_be_attached(timeout=COMPUTING_MS)
    keys.press("ArrowRight")
    expect_step(tab, 2)
    tab.image(MAP)
    last = tab.page.locator(".slide").count()
    for key, number in [
        ("Space", 3),
        ("PageUp", 2),
        ("End", last),
        ("PageDown", last),
        ("Home", 1),
    ]:
        keys.press(key)
        expect_step(tab, number)

    keys.press("Escape")
    expect(tab.page.get_by_role("tab", name="Biomes")).to_be_visible()
    expect(tab.page).not_to_have_url(re.compile("step"))
    tab.page.go_back()  # the steps left one entry between them
    expect_step(tab, 1)


def test_a_link_restores_layer_extent_sliders_and_plot_in_a_window_of_another_shape(visit):
    tab = visit("simulated", "biomes")
    tab.image(MAP)
    whole, name = tab.ranges(MAP), open_study("simulated").biomes.biome_map.result().classes[1]
    tab.page.get_by_role("button", name="Entropy", exact=True).click()
    tab.drag(tab.slider_handle(name, 0), tab.slider_handle(name, 40), steps=2)
    tab.until("model('biome-map-plots').data.x.length")
    place = tab.until("['x', 'y'].map(axis => model('biome-map-plots').data[axis][0])")
    tab.page.mouse.move(*tab.position(MAP, *place))
    tab.page.mouse.wheel(0, -400)
    expect(tab.page).to_have_url(re.compile("extent="))
    tab.page.mouse.click(*tab.position(MAP, *place))

    other = reopened(visit, tab, "layer", "ranges", "plot")
    expect(other.page.get_by_text("Normalised entropy")).to_be_visible()
    expect(other.drawer.locator("h2")).to_have_text(f"Plot {tab.view()['plot']}")
    area = tab.page.get_by_label("Selected area").inner_text()
    expect(other.page.get_by_label("Selected area")).to_have_text(area)
    pixel_m, zoomed = other.image(MAP), tab.ranges(MAP)
    slack_m = 4 * pixel_m  # with Bokeh 3.10 the view comes back up to three pixels off
    assert other.ranges(MAP) == pytest.approx(zoomed, abs=slack_m) != whole
    other.page.set_viewport_size({"width": 1900, "height": 800})
    other.until("west => model('biome-map').x_range.start < west", zoomed[0] - 50 * pixel_m)
    assert other.ranges(MAP)[2:] == pytest.approx(zoomed[2:], abs=slack_m)  # nothing is cut off

    tab.drawer.get_by_role("button", name="Close").click()
    tab.page.locator(".bk-tool-icon-reset").click()
    expect(tab.page).not_to_have_url(re.compile("extent=|plot="))


@pytest.mark.slow
def test_a_validation_view_travels_in_a_link_and_into_a_saved_story(visit):
    tab = visit("simulated", "validation")
    page, whole = tab.page, tab.finding()
    entries = page.evaluate("history.length")
    page.get_by_role("button", name="Convolutional model", exact=True).click()
    expect(page.locator("h1")).not_to_have_text(whole)
    track = page.locator(".filter-agb .MuiSlider-root")
    track.click(position={"x": track.bounding_box()["width"] / 5, "y": 10})
    expect(page).to_have_url(re.compile("agb="))
    corners = [(20, 20), (200, 20), (260, 260), (20, 330)]
    tab.drag(*(tab.position("validation-scatter-1", *corner) for corner in corners), steps=2)
    page.get_by_role("button", name="Reference", exact=True).click()
    page.get_by_role("button", name="Largest error").click()
    tab.drawer.get_by_role("button", name="Next largest").click()
    expect(tab.drawer.get_by_text("Error 2 of")).to_be_visible()
    west, east, south, north = tab.ranges("validation-map")
    x, y = tab.position("validation-map", (west + east) / 2, (south + north) / 2)
    tab.drag((x, y), (x - 90, y + 20))

    other = reopened(visit, tab, "maps", "agb", "lasso", "shade", "cell", "extent")
    assert other.finding() == tab.finding() != whole
    expect(other.drawer.locator("h2")).to_have_text(tab.drawer.locator("h2").inner_text())
    expect(other.drawer.get_by_text("Error 2 of")).to_be_visible()
    other.figure("validation-map")
    pixel_m = (east - west) / 700
    assert other.ranges("validation-map") == pytest.approx(
        tab.ranges("validation-map"), abs=pixel_m
    )
    assert page.evaluate("history.length") == entries

    tab.choose("Add this view to the story")
    tab.drawer.get_by_label("Title").fill("Mine")
    tab.drawer.get_by_label("Caption").fill(MARKUP)
    tab.drawer.get_by_role("button", name="Add", exact=True).click()
    steps = tab.drawer.get_by_role("listitem")
    expect(steps.nth(-2)).to_have_text(f"Mine{MARKUP}")
    count = steps.count()
    steps.nth(-2).get_by_title("Move down").click()
    expect(steps.last).to_contain_text("Mine")
    steps.nth(1).get_by_title("Delete").click()
    expect(steps).to_have_count(count - 1)
    tab.drawer.get_by_role("button", name="Save", exact=True).click()
    expect(tab.drawer.get_by_text("Saved.")).to_be_visible()

    other.page.get_by_role("button", name="Present", exact=True).click()
    expect_step(other, 1)
    assert other.page.evaluate("Boolean(document.fullscreenElement)")
    other.page.keyboard.press("End")
    expect_step(other, count - 1)
    expect(on_show(other, "h1")).to_have_text(MARKUP)
    expect(on_show(other, ".drawer").get_by_text("Error 2 of")).to_be_visible()

    tab.drawer.get_by_role("button", name="Return to the default").click()
    tab.drawer.get_by_role("button", name="Save", exact=True).click()
    expect(tab.drawer.get_by_text("This is the default story.")).to_be_visible()
