import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from analysis.pipeline import open_study
from app.report.write import write_report
from tests.browser.driver import Tab

HOSTILE = "</script></style><img src=x onerror=alert(1)>\"'{{7*7}}<!--"
CLIPPED = """() => {
    const column = document.querySelector("main section").getBoundingClientRect()
    return [...document.querySelectorAll(".bk-Figure, table, pre")].filter((one) =>
        one.getBoundingClientRect().right > column.right + 1).map((one) => one.outerHTML)
}"""


@pytest.fixture
def read(browser):
    """Opens a file with the network off. Any error, or request for anything, fails the test."""
    tab = Tab(browser, "file:/")
    tab.page.context.set_offline(True)
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url))

    def read(path):
        tab.page.goto(path.as_uri(), wait_until="commit")
        tab.page.wait_for_function("() => window.Bokeh?.documents[0]?.is_idle", timeout=120_000)
        return tab

    yield read
    tab.page.context.close()
    assert tab.problems == []
    assert len([url for url in asked if not url.startswith(("data:", "blob:"))]) == 1


def test_the_report_of_the_header_opens_offline_with_hover(visit, read, tmp_path):
    tab = visit("simulated", "validation", wait=False)
    tab.choose("Download the report")
    with tab.page.expect_download(timeout=240_000) as download:
        tab.drawer.get_by_role("button", name="Download the report").click(timeout=240_000)
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    tab.page.close()
    assert path.name == "simulated-report.html" and path.stat().st_size < 8e6

    tab, pipeline = read(path), open_study("simulated")
    page, biome_map = tab.page, pipeline.biomes.biome_map.result()
    for finding in [*pipeline.biomes.findings(), pipeline.validation.findings()[0]]:
        expect(page.get_by_text(finding).first).to_be_visible()
    assert (
        page.locator(".bk-Figure").count() == page.get_by_role("img", name=re.compile(".")).count()
    )
    assert (
        page.locator("figure:not(.published)").count() == page.locator(".badge.simulated").count()
    )
    assert page.locator("figure.published .badge").all_inner_texts() == ["Published"]

    # The surest tile of a class lies well inside it, so its neighbours are of that class too.
    tile = biome_map.probabilities[:, 0].argmax()
    place = biome_map.tiles.lon[tile], biome_map.tiles.lat[tile]
    page.mouse.move(*tab.map_position("biome-blend", *place))
    expect(page.get_by_role("tooltip")).to_contain_text(f"Map label{biome_map.classes[0]}")
    colour = """([name, x, y]) => {
        const canvas = view(name).canvas_view.primary.canvas, box = canvas.getBoundingClientRect()
        const at = [x - box.left, y - box.top].map((side) => side * devicePixelRatio)
        return [...canvas.getContext("2d").getImageData(...at, 1, 1).data]
    }"""
    shown = page.evaluate(colour, ["biome-map_label", *tab.map_position("biome-map_label", *place)])
    assert shown == [0x14, 0x70, 0x4F, 255]

    score = pipeline.biomes.species_scores.result().by_fold.iloc[0]
    dots = "() => model('auc-folds').renderers[0].data_source.data.row[0]"
    page.mouse.move(*tab.position("auc-folds", score["auc"], page.evaluate(dots)))
    expect(page.locator(".bk-Tooltip")).to_contain_text(f"{score['auc']:.3f}")

    page.emulate_media(media="print")
    assert page.evaluate(CLIPPED) == []
    tallest = "() => Math.max(...[...document.querySelectorAll('figure')].map(f => f.offsetHeight))"
    assert 0.88 * page.evaluate(tallest) < (11 - 36 / 25.4) * 96  # a Letter page, less its margins


def test_users_text_stays_text(read, write_gradient, tmp_path):
    path = write_gradient(tmp_path)
    classes = tmp_path / "map.geojson"
    classes.write_text(classes.read_text().replace("Dry", HOSTILE.replace('"', '\\"')))
    cells = pd.DataFrame({"lon": [1, 2, 3], "lat": 1, "agb": [10, 50, 90], "ours": [20, 40, 70]})
    cells.to_csv(tmp_path / "cells.csv")
    text = f"'''{HOSTILE}'''"
    path.write_text(
        f"title = {text}\nnotes = [{text}]\ncredits = [{text}]\n"
        "[biomes]\nembeddings = 'tiles.csv'\nmap = 'map.geojson'\n"
        f"[validation]\nreference = 'cells.csv'\nmaps.a = {{ column = 'ours', label = {text} }}"
    )
    tab = read(write_report(open_study(path), tmp_path / "report.html", path))
    assert tab.page.title() == tab.page.locator("h1").inner_text() == HOSTILE
    assert tab.page.locator("img[src=x]").count() == 0
    tab.page.mouse.move(*tab.map_position("biome-blend", 0.5, 2))
    expect(tab.page.get_by_role("tooltip")).to_contain_text(f"Map label{HOSTILE}")
    tab.page.mouse.move(*tab.position("validation-scatter-0", 50, 40))
    expect(tab.page.get_by_role("tooltip")).to_have_text(f"Reference50 Mg/ha{HOSTILE}40 Mg/ha")
