import base64

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from analysis.examples.simulated.biomes import write_class_map, write_embeddings, write_plots
from analysis.examples.simulated.land import make_land
from tests.browser.driver import COMPUTING_MS, Tab, serving

MARKUP = "<img src=x>"  # as HTML, it would cause a failed request
DROP = """(zone, files) => {
    const dataTransfer = new DataTransfer()
    for (const [name, text] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name))
    }
    zone.dispatchEvent(new DragEvent("drop", {dataTransfer}))
}"""


def write_world(folder):
    """A small simulated island, whose plots have a longitude that must be pointed out."""
    random = np.random.default_rng(0)
    land = make_land(3, random)
    write_class_map(land, folder / "biomes.geojson")
    write_embeddings({folder: land}, 2000, 8, random)
    write_plots(land, 200, 40, random, folder / "stems.csv")
    stems = pd.read_csv(folder / "stems.csv").rename(columns={"lon": MARKUP})
    stems.to_csv(folder / "stems.csv", sep=";", decimal=",", index=False)


def choose(tab, label, option):
    tab.page.get_by_role("combobox", name=label).click()
    tab.pick(option)


@pytest.mark.slow
def test_dropped_files_give_a_gain_plot_and_outlive_the_server(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_HOME", str(tmp_path / "home"))
    write_world(tmp_path)
    files = [
        (path.name, base64.b64encode(path.read_bytes()).decode()) for path in tmp_path.iterdir()
    ]
    with serving() as server:
        tab = Tab(browser, server).open()
        page, run = tab.page, tab.page.get_by_role("button", name="Run")
        page.get_by_role("button", name="Start a study").click()
        page.get_by_text("What to bring").wait_for()
        page.locator(".drop").evaluate(DROP, files)
        stems = page.locator(".input-card").filter(has_text="stems.csv")
        expect(stems.get_by_role("alert")).to_contain_text(MARKUP, timeout=COMPUTING_MS)
        expect(run).to_be_disabled()

        choose(tab, "Longitude", MARKUP)
        expect(page.get_by_text("200 of 200 plots lie on the class map")).to_be_visible()
        assert tab.until("model('Species plots')?.data_source.get_length()") == 200
        page.get_by_label("Title").fill(f"Isle {MARKUP}")
        choose(tab, "Folds", "3")
        run.click()
        page.get_by_role("tab", name="Species").click()
        expect(page.locator("h1:visible")).to_contain_text("AUC", timeout=COMPUTING_MS)
        tab.figure("delta-auc-total")
        page.context.close()

    with serving() as server:
        again = Tab(browser, server).open()
        card = again.page.locator(".study-card").filter(has_text=f"Isle {MARKUP}")
        card.get_by_role("button", name="Open").click()
        expect(again.page.locator("h1:visible")).to_contain_text("2,000 tiles")
        again.page.context.close()
    assert tab.problems + again.problems == []
