import re

import pytest
from playwright.sync_api import expect

from analysis.change.findings import biomass_change_finding, biome_change_finding
from analysis.pipeline import open_study

DARK_PIXELS = """() => model("change-map-image").data.image[0]
    .filter(pixel => pixel && (pixel >> 8 & 255) < 100).length"""


@pytest.mark.slow
def test_the_year_slider_and_its_link(visit):
    tab = visit("simulated", "change", since="2019", year="2020")
    page, stages = tab.page, open_study("simulated").change
    change = stages.biomes.result()
    assert tab.finding() == biome_change_finding(change, 2019, 2020)
    tab.image("change-map")
    noise = page.evaluate(DARK_PIXELS)

    # The island dries out in 2021.
    page.get_by_role("slider", name="Year").press("ArrowRight")
    expect(page.locator("h1")).to_have_text(biome_change_finding(change, 2019, 2021))
    tab.until(f"({DARK_PIXELS})() > 4 * {noise}")
    largest = change.transitions(2019, 2021).iloc[0]
    row = page.get_by_role("row", name=f"{largest['from_class']} {largest['to_class']}")
    expect(row).to_contain_text(f"{largest['area_km2']:,.0f}")
    expect(page).to_have_url(re.compile("year=2021"))

    page.get_by_role("button", name="Biomass", exact=True).click()
    best, other = stages.biomass_changes()[:2]
    expect(page.locator("h1")).to_have_text(biomass_change_finding(best, 2019, 2020))
    page.get_by_role("combobox", name="Scene").click()
    tab.pick(other.name)
    expect(page.locator("h1")).to_have_text(biomass_change_finding(other, 2019, 2020))
    expect(page).to_have_url(re.compile("scene="))
    assert tab.view().keys() == {"study", "page", "subject", "scene"}
