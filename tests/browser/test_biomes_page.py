import re

import geopandas as gpd
import numpy as np
import pytest
from playwright.sync_api import expect

from analysis.pipeline import open_study
from analysis.spatial.mercator import project, unproject
from analysis.spatial.sphere import distance_km

MAP = "biome-map"
# Of the pixels on the canvas, not in the data, so that a missed repaint fails.
PAINTED = """() => {
    const {canvas, ctx} = view("biome-map").canvas_view.primary
    const bytes = ctx.getImageData(0, 0, canvas.width, canvas.height).data
    let coloured = 0
    for (let i = 0; i < bytes.length; i += 4) {
        const channels = [bytes[i], bytes[i + 1], bytes[i + 2]]
        coloured += bytes[i + 3] === 255 && Math.max(...channels) - Math.min(...channels) > 35
    }
    return coloured
}"""
OPAQUE = "model('biome-map-image').data.image[0].filter(pixel => pixel >>> 24 === 255).length"
CHECKSUM = "model('biome-map-image').data.image[0].reduce((sum, pixel) => sum + pixel)"
SLIDERS_READY = "model('biome-map-image-tiles').data.x?.[0] === model('biome-map').x_range.start"


@pytest.fixture(scope="module")
def stages():
    return open_study("simulated").biomes


def open_map(visit):
    tab = visit("simulated", "biomes")
    tab.image(MAP)
    tab.until(SLIDERS_READY)
    return tab


def choose_layer(tab, title, caption):
    """Returns a checksum of the new image."""
    before = tab.until(CHECKSUM)
    tab.page.get_by_role("button", name=title, exact=True).click()
    expect(tab.page.get_by_text(caption)).to_be_visible()
    return tab.until(f"before => {CHECKSUM} !== before && {CHECKSUM}", before)


def test_a_slider_changes_the_map_and_the_area_for_this_visitor_only(visit, stages):
    tab, other = open_map(visit), open_map(visit)
    biome_map = stages.biome_map.result()
    name, tile_km2 = biome_map.classes[1], biome_map.tiles.area_km2
    painted = tab.page.evaluate(PAINTED)

    tab.page.mouse.move(*tab.slider_handle(name, 0))
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.slider_handle(name, 60), steps=4)
    tab.until(f"before => ({PAINTED})() < before / 2", painted)  # with the button still down
    tab.page.mouse.up()

    low = int(tab.page.get_by_label(f"{name}, lowest").input_value())
    assert abs(low - 60) <= 1
    chosen_km2 = tile_km2[biome_map.probabilities[:, 1] >= low / 100].sum()
    expect(tab.page.get_by_label("Selected area")).to_have_text(f"{chosen_km2:,.0f} km²")

    # The server, drawing another layer, fades the very pixels that the browser did.
    opaque = tab.page.evaluate(OPAQUE)
    choose_layer(tab, "Entropy", "Normalised entropy")
    assert tab.page.evaluate(OPAQUE) == opaque > 0

    expect(other.page.get_by_label("Selected area")).to_have_text(f"{tile_km2.sum():,.0f} km²")
    assert other.page.evaluate(PAINTED) == painted

    tab.page.get_by_role("button", name="Reset", exact=True).last.click()
    tab.until(f"count => {OPAQUE} === count", other.page.evaluate(OPAQUE))


@pytest.mark.slow
def test_zooming_gives_finer_detail_that_outlives_layers_pages_and_resizing(visit, stages):
    tab = open_map(visit)
    biome_map = stages.biome_map.result()
    tile = int(biome_map.entropy.argmax())
    place = biome_map.tiles.lon[tile], biome_map.tiles.lat[tile]
    coarse_m = tab.image(MAP)
    tab.page.mouse.move(*tab.map_position(MAP, *place))
    for _ in range(4):
        tab.page.mouse.wheel(0, -200)
    tab.until(
        "m => model('biome-map-image').data.dw[0] / model('biome-map').inner_width < m",
        coarse_m / 6,
    )
    tab.image(MAP)
    zoomed = tab.ranges(MAP)

    seen = set()
    for title, caption in [
        ("One class", f"Probability of {biome_map.classes[0]}"),
        ("Entropy", "Normalised entropy"),
        ("Map label", "class that the map gives"),
        ("Predicted", "most probable class"),
        ("Disagreement", "where it is not the map's"),
        ("Embedding", "principal components"),
        (biome_map.classes[2], f"Probability of {biome_map.classes[2]}"),  # its small map
        ("Blended", "mixes the class colours"),
    ]:
        seen.add(choose_layer(tab, title, caption))
    assert len(seen) == 8

    tab.page.mouse.move(*tab.map_position(MAP, *place))
    tooltip = tab.page.locator(".hover")
    expect(tooltip).to_contain_text(f"{biome_map.probabilities[tile].max():.1%}")

    tab.page.get_by_role("tab", name="Species").click()
    expect(tooltip).to_have_count(0)
    expect(tab.page).to_have_url(re.compile("page=species"))
    tab.page.go_back()
    tab.image(MAP)
    np.testing.assert_allclose(tab.ranges(MAP), zoomed)

    tab.page.set_viewport_size({"width": 1100, "height": 1000})
    tab.until("height => model('biome-map').inner_height > height", 650)
    pixel_m = tab.image(MAP)
    west, east, south, north = tab.ranges(MAP)
    np.testing.assert_allclose([west, east], zoomed[:2])
    assert (north - south) / tab.until("model('biome-map').inner_height") == pytest.approx(pixel_m)
    lon, lat = unproject([west, east], (south + north) / 2)
    scale_bar = "model('biome-map').center.find(one => one.type === 'ScaleBar').range.end / 1000"
    assert tab.until(scale_bar) == pytest.approx(distance_km(lon[0], lat, lon[1], lat), rel=0.01)


def test_a_link_restores_the_class_and_sliders_and_the_selection_downloads(visit, stages, tmp_path):
    biome_map = stages.biome_map.result()
    view = {"class": biome_map.classes[2], "ranges": "3:40-60,99:0-1"}
    tab = visit("simulated", "biomes", plots="0", **view)
    expect(tab.page.get_by_text(f"Probability of {biome_map.classes[2]}")).to_be_visible()
    chosen = np.abs(biome_map.probabilities[:, 2] - 0.5) <= 0.1
    chosen_km2 = biome_map.tiles.area_km2[chosen].sum()
    expect(tab.page.get_by_label("Selected area")).to_have_text(f"{chosen_km2:,.0f} km²")
    expect(tab.page.get_by_role("switch", name="Plots")).not_to_be_checked()
    with tab.page.expect_download() as saving:
        tab.page.get_by_role("button", name="↓ Selection").click()
    saving.value.save_as(tmp_path / "selection.gpkg")
    saved = gpd.read_file(tmp_path / "selection.gpkg")
    np.testing.assert_allclose(saved["entropy"], biome_map.entropy[chosen])


def test_a_click_on_a_plot_opens_it(visit, stages):
    tab = open_map(visit)
    table = stages.matched_plots.result().table
    x, y = project(table["lon"], table["lat"])
    loneliest = table.iloc[np.sort(np.hypot(x - x[:, None], y - y[:, None]))[:, 1].argmax()]
    tab.until("model('biome-map-plots').data.x.length")
    for _ in range(2):  # the same plot opens again after closing
        tab.page.mouse.click(*tab.map_position(MAP, loneliest["lon"], loneliest["lat"]))
        expect(
            tab.drawer.get_by_role("heading", name=f"Plot {loneliest['plot_id']}")
        ).to_be_visible()
        expect(tab.drawer.get_by_text(loneliest["map_label"]).first).to_be_visible()
        tab.drawer.get_by_role("button", name="Close").click()
        expect(tab.drawer).to_be_hidden()
