"""Time the biome map: `python -m benchmarks.maps [--tiles N] [--study STUDY]`.

The render is timed beside stock Datashader, on made-up tiles of six classes. The rest is timed in
Chromium on a study; `ecotone simulate FOLDER --tiles 1300000` makes one of the paper's size.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

import datashader as ds
import numpy as np
import pandas as pd
from scipy.special import softmax

from analysis.pipeline import open_study
from analysis.spatial.mercator import Window, project
from analysis.spatial.surface import build_surface
from analysis.spatial.tiles import Grid, Tiles
from app.plots.images import TileLayer, pack, rgb
from app.plots.maps import map_figure
from app.plots.theme import class_colours
from app.state import Library
from tests.browser.driver import Tab, chromium, serving

WIDTH, HEIGHT = 900, 600
ZOOMS = (1, 4, 16, 64)
REPEATS = 7
MAP = "biome-map"
COLOURS = class_colours(list("abcdef"))

# Records when the wheel turned, and each paint in which the image fits the view.
WATCH = """() => {
    const plot = model("biome-map"), image = model("biome-map-image")
    window.paints = []
    addEventListener("wheel", event => { window.turned = event.timeStamp }, true)
    view("biome-map").repainted.connect(() => {
        if (image.data.x[0] === plot.x_range.start) paints.push(performance.now())
    })
}"""
SETTLED = "model('biome-map-image-tiles').data.x?.[0] === model('biome-map').x_range.start"


def median_ms(render: Callable[[Window], object], windows: list[Window]) -> float:
    """The first window is not timed: Datashader compiles on it."""
    times = []
    for window in windows:
        start = time.perf_counter()
        render(window)
        times.append(time.perf_counter() - start)
    return 1000 * median(times[1:])


def time_renders(count: int) -> list[str]:
    """Rows for a pan at each zoom."""
    side = round(count**0.5)
    grid = Grid("EPSG:4326", (30 / side, 0, -70, 0, -30 / side, 5), side, side)
    tiles = Tiles.from_grid(grid, np.arange(side**2))
    directions = np.random.default_rng(0).normal(0, 0.5, (2, len(COLOURS)))
    waves = 3 * np.sin(np.column_stack([tiles.lon, tiles.lat]) @ directions)
    probabilities = softmax(waves, axis=1).astype(np.float32)

    x, y = project(tiles.lon, tiles.lat)
    frame = pd.DataFrame(probabilities, columns=list(COLOURS)).assign(x=x, y=y)
    means = ds.summary(**{name: ds.mean(name) for name in COLOURS})

    def stock(window: Window) -> object:
        canvas = ds.Canvas(WIDTH, HEIGHT, window[0:3:2], window[1:4:2])
        shares = canvas.points(frame, "x", "y", means).to_dataarray("class")
        return ds.tf.shade(shares.transpose("y", "x", "class"), color_key=COLOURS, how="linear")

    surface = build_surface(tiles)
    colours = pack(probabilities @ rgb(list(COLOURS.values())))
    layer = TileLayer(map_figure(MAP, surface.bounds), tiles, surface, colours)

    rows = []
    for zoom in ZOOMS:
        half = np.ptp(y) / zoom / 2 * np.array([WIDTH / HEIGHT, 1])
        middles = [(x.mean(), y.mean()) + half * step / 20 for step in range(REPEATS + 1)]
        windows = [Window(*middle - half, *middle + half, WIDTH, HEIGHT) for middle in middles]
        theirs, ours = median_ms(stock, windows), median_ms(layer.draw, windows)
        work = f"Render {len(tiles):,} tiles at {zoom}× zoom"
        rows.append(f"| {work} | {theirs:.0f} ms | {ours:.1f} ms | {theirs / ours:.0f}× |")
    return rows


def time_browser(study: str) -> list[str]:
    """Rows for a start with everything cached, a turn of the wheel and a dragged slider."""
    stages = open_study(study).biomes
    if stages is None:
        raise SystemExit(f"{study}: has no [biomes] section.")
    for stage in stages.stages():
        stage.result()
    biome_map, key = stages.biome_map.result(), Library().add(study)

    with chromium() as browser:
        start = time.perf_counter()
        with serving(study) as address:
            tab = Tab(browser, address).open(key, "biomes", wait=False)
            tab.image(MAP)
            start_s = time.perf_counter() - start
            tab.page.evaluate(WATCH)
            frames_per_s = drag_slider(tab, biome_map.classes[0])
            tab.page.mouse.move(*tab.position(MAP, *np.reshape(tab.ranges(MAP), (2, 2)).mean(1)))
            wheel_ms = median(turn_wheel(tab, turn) for turn in [-150] * 6 + [150] * 6)
    size = f"{len(biome_map.tiles):,} tiles"
    return [
        f"| Second start to first map, {size} | | {start_s:.1f} s | |",
        f"| Wheel to painted frame, {size} | | {wheel_ms:.0f} ms | |",
        f"| Dragged slider, {size} | | {frames_per_s:.0f} frames/s | |",
    ]


def turn_wheel(tab: Tab, turn: int) -> float:
    tab.until(SETTLED)
    tab.page.wait_for_timeout(200)
    tab.page.evaluate("window.turned = Infinity")
    tab.page.mouse.wheel(0, turn)
    return tab.until("paints.find(at => at > turned) - turned")


def drag_slider(tab: Tab, name: str) -> float:
    tab.until(SETTLED)
    path = [tab.slider_handle(name, percent) for percent in (0, 90, 0)]
    tab.page.evaluate("paints.length = 0")
    tab.drag(*path, steps=45)
    return tab.until("1000 * (paints.length - 1) / (paints.at(-1) - paints[0])")


def main(tiles: int = 1_300_000, study: str = "simulated") -> None:
    """Print the timings as a Markdown table."""
    rows = [*time_renders(tiles), *time_browser(study)]
    print("| Work | Datashader | Ecotone | Ratio |", "|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=1_300_000, help="for the render")
    parser.add_argument("--study", default="simulated", help="for the browser")
    main(**vars(parser.parse_args()))
