"""Redraw the pictures on Home and in the manual: `python -m docs.draw_pictures [home|manual]`."""

import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw

from analysis.cache import compute
from analysis.examples.catalogue import EXAMPLE_NAMES
from analysis.pipeline import open_study
from analysis.spatial.mercator import Window, project
from analysis.spatial.outlines import countries
from app import assets
from app.plots.biome_layers import biome_colours, biome_layer
from app.plots.images import shade
from app.plots.theme import BIOMASS
from tests.browser.driver import COMPUTING_MS, Tab, chromium, serving

WIDTH, HEIGHT = 1800, 720  # drawn at twice the size that is saved, for smooth edges
SEA, LAND, BORDER = "#f1f5f6", "#e2e1d9", "#f7f6f1"
DOT_RADIUS = 8

WINDOW = (1600, 960)
FOREST = "85.7335,-24.1725,85.742,-24.172,85.744,-24.178,85.7375,-24.179"
# Each screenshot: its page, its view, and words that show once it is ready.
SCREENSHOTS = {
    "biomes": ("biomes", {"study": "brazil"}, "Find a plot"),
    "simulated-biomes": ("biomes", {"area": "82.6,-22.6,86.2,-21.9,87.2,-24.6,83.6,-25.6"}, "km²"),
    "simulated-carbon": (
        "biomass-maps",
        {"scene": "East 1", "footprints": "0", "area": FOREST},
        "90% from",
    ),
    "simulated-story": ("biomes", {"step": "3"}, "The map as the satellite sees it"),
    "simulated-validation": ("validation", {}, "RMSE"),
}


def window_around(bounds, margin):
    x, y = project(bounds[::2], bounds[1::2])
    pixel_m = margin * max(np.ptp(x) / WIDTH, np.ptp(y) / HEIGHT)
    half = pixel_m * np.array([WIDTH, HEIGHT]) / 2
    middle = np.array([x.mean(), y.mean()])
    return Window(*middle - half, *middle + half, WIDTH, HEIGHT)


def pixels(window, lon, lat):
    return np.column_stack(window.to_pixels(*project(lon, lat))).tolist()


def land(window):
    image = Image.new("RGBA", (WIDTH, HEIGHT), SEA)
    for part in shapely.get_parts(countries().geometry.to_numpy()):
        ring = pixels(window, *shapely.get_coordinates(part.exterior).T)
        ImageDraw.Draw(image).polygon([tuple(place) for place in ring], LAND, BORDER)
    return image


def blended_map(stages):
    biome_map, surface = stages.biome_map.result(), stages.drawing.result().surface
    window = window_around(surface.bounds, 1.1)
    blend = biome_layer(biome_map, biome_colours(stages), "blend")
    colours = np.append(blend.colours, np.uint32(0))
    tiles = colours[surface.view(biome_map.tiles, window)]
    return Image.alpha_composite(land(window), Image.frombytes("RGBA", (WIDTH, HEIGHT), tiles))


def biomass_dots(places):
    window = window_around((-130, -47, 178, 68), 1)
    image = land(window)
    colours = shade(np.asarray(places.agb), BIOMASS, -100, 300).tolist()
    for place, colour in zip(pixels(window, places.lon, places.lat), colours, strict=True):
        ImageDraw.Draw(image).circle(place, DOT_RADIUS, tuple(colour.to_bytes(4, "little")))
    return image


def draw_home():
    for name in EXAMPLE_NAMES:
        pipeline = open_study(name)
        if pipeline.biomes:
            image = blended_map(pipeline.biomes)
        elif pipeline.validation:
            image = biomass_dots(pipeline.validation.comparison.result().cells)
        else:
            image = biomass_dots(pipeline.biomass.footprints.result())
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM).reduce(2).convert("RGB")
        image.save(assets.FOLDER / "examples" / f"{name}.webp", quality=85)


def draw_manual():
    with serving() as address, chromium() as browser:
        for name, (page, view, words) in SCREENSHOTS.items():
            view = {"study": "simulated"} | view
            compute(open_study(view["study"]).stages())
            tab = Tab(browser, address, WINDOW).open(page=page, wait=False, **view)
            tab.page.get_by_text(words).filter(visible=True).first.wait_for(timeout=COMPUTING_MS)
            image = Image.open(BytesIO(settled_screenshot(tab.page)))
            image.save(Path(__file__).parent / f"images/{name}.webp", quality=80)
            tab.page.context.close()


def settled_screenshot(page):
    """Maps arrive after the words, so wait until the page has stood still for a while."""
    last = None
    while (shot := page.screenshot()) != last:
        last = shot
        page.wait_for_timeout(5000)
    return shot


if __name__ == "__main__":
    for part in sys.argv[1:] or ["home", "manual"]:
        {"home": draw_home, "manual": draw_manual}[part]()
