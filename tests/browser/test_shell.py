import json

import numpy as np
import pandas as pd
import shapely
from playwright.sync_api import expect

from tests.browser.driver import COMPUTING_MS

MARKUP = "<img src=x>"  # as HTML, it would cause a failed request


def write_own_study(folder):
    """Points on two classes, with markup in its title, note and class name."""
    features = [
        {"type": "Feature", "properties": {"label": name}, "geometry": box.__geo_interface__}
        for name, box in [(MARKUP, shapely.box(10, 0, 11, 2)), ("East", shapely.box(11, 0, 12, 2))]
    ]
    (folder / "map.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    lon, lat = np.reshape(np.mgrid[10.05:12.1:0.1, 0.05:2:0.1], (2, -1))
    noise = np.random.default_rng(0).normal(0, 0.2, (3, len(lon)))
    columns = {f"emb_{number}": lon + row for number, row in enumerate(noise)}
    pd.DataFrame({"lon": lon, "lat": lat} | columns).to_csv(folder / "later.csv", index=False)
    (folder / "own.toml").write_text(
        f'title = "Own {MARKUP}"\nnotes = ["Note {MARKUP}"]\n'
        '[biomes]\nembeddings = "tiles.csv"\nmap = "map.geojson"\n'
    )
    return folder / "own.toml"


def test_home_opens_a_study_and_the_address_follows(visit):
    tab = visit()
    # The visitor's own studies come first, and another test's may have this title.
    card = tab.page.locator(".study-card").filter(has_text="Simulated island").last
    expect(card.get_by_text("Simulated data")).to_be_visible()
    card.get_by_role("button", name="Open").click()
    expect(tab.page).to_have_url(f"{tab.server}/?study=simulated&page=biomes")
    expect(tab.page.get_by_role("tab").first).to_have_text("Biomes")
    expect(card).to_be_hidden()
    expect(tab.page.get_by_text("Simulated data", exact=True)).to_be_visible()
    tab.page.go_back()
    expect(card).to_be_visible()

    tab.open("../../study", wait=False)
    expect(tab.page.get_by_role("alert")).to_contain_text("No study called")


def test_a_bad_study_shows_its_message_in_place_and_opens_once_mended(visit, tmp_path):
    study = write_own_study(tmp_path)
    tab = visit()
    path = tab.page.get_by_label("Path of the study file")
    path.fill(str(tmp_path / "absent.toml"))
    path.press("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("absent.toml: No such file")

    path.fill(str(study))
    tab.page.get_by_role("button", name="Open my study").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("tiles.csv: no such file")
    expect(tab.page.get_by_role("tab")).to_have_text(["Biomes"])

    (tmp_path / "later.csv").rename(tmp_path / "tiles.csv")
    tab.page.get_by_role("button", name="Try again").click()
    expect(tab.page.locator("h1")).to_contain_text("400 tiles", timeout=COMPUTING_MS)
    tab.image("biome-map")
    tab.page.mouse.move(*tab.map_position("biome-map", 10.5, 1))
    expect(tab.page.locator(".hover")).to_contain_text(MARKUP)
    expect(tab.page.get_by_text("Simulated data", exact=True)).to_be_hidden()

    tab.choose("About the data")
    expect(tab.drawer.get_by_text(f"Note {MARKUP}")).to_be_visible()
    expect(tab.drawer.get_by_role("row").filter(has_text="outside")).to_contain_text("20")
