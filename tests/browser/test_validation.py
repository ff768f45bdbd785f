import re

import geopandas as gpd
from playwright.sync_api import expect

from analysis.cache import Cache
from analysis.examples.catalogue import fetch_example

SCATTER = "validation-scatter-0"


def cell_count(tab):
    return int(re.match(r"On ([\d,]+) ", tab.finding())[1].replace(",", ""))


def drawn(tab, name):
    tab.figure(name)
    marks = "n => Array.from(model(n).data.x, (x, i) => [x, model(n).data.y[i]])"
    return tab.page.evaluate(marks, f"{name}-marks")


def test_lasso_rescores_and_a_click_opens_a_cell_with_its_chips(visit):
    tab = visit("simulated", "validation")
    heading, scores = tab.page.locator("h1"), tab.page.locator("table").first
    finding, before, cells = tab.finding(), scores.inner_text(), drawn(tab, SCATTER)
    assert len(cells) == cell_count(tab)

    corners = [(120, 20), (330, 20), (330, 330), (120, 330)]
    tab.drag(*(tab.position(SCATTER, *corner) for corner in corners), steps=2)
    expect(heading).not_to_have_text(finding)
    expect(scores).not_to_have_text(before, use_inner_text=True)
    surely, maybe = (
        sum(120 + m < x < 330 - m and 20 + m < y < 330 - m for x, y in cells) for m in (3, -3)
    )
    assert 0 < surely <= cell_count(tab) <= maybe < len(cells)
    tab.until("n => model('validation-map-marks').data.x.length == n", cell_count(tab))

    tab.page.get_by_role("button", name="Clear the lasso").click()
    expect(heading).to_have_text(finding)
    tab.page.get_by_role("button", name="Convolutional model", exact=True).click()
    expect(heading).to_contain_text("Coarse product has an RMSE")
    assert cell_count(tab) > len(cells)  # it also covers cells beyond the scenes
    tab.page.get_by_role("button", name="Convolutional model", exact=True).click()
    expect(heading).to_have_text(finding)

    reference, mapped = max(cells)
    tab.page.mouse.click(*tab.position(SCATTER, reference, mapped))
    expect(tab.drawer.get_by_text(f"{reference:.0f} ± ")).to_be_visible()
    expect(tab.drawer.get_by_role("cell", name=f"{mapped:.1f}", exact=True)).to_be_visible()
    expect(tab.drawer.get_by_role("img", name=re.compile("Imagery|model|product"))).to_have_count(3)
    tab.figure("cell-histograms")


def test_the_papers_subset_the_distance_slider_the_map_and_the_table(mirror, visit, tmp_path):
    fetch_example("agbref", Cache())
    tab = visit("agbref", "validation")
    heading = tab.page.locator("h1")
    expect(heading).to_contain_text("On 666 reference cells, AEF model and ESA CCI are tied")
    tab.page.get_by_role("button", name="The paper's subset").click()
    expect(heading).to_contain_text("On 519 reference cells")
    tab.page.get_by_role("button", name="All", exact=True).click()
    expect(heading).to_contain_text("On 666 reference cells")

    tab.page.mouse.click(*tab.position("validation-scatter-1", 281, 383.4))
    expect(tab.drawer.locator("h2")).to_have_text("Cell at 3.15° N, 12.85° E")
    expect(tab.drawer.get_by_role("row", name="AEF model")).to_contain_text(
        re.compile(r"23[23]\.\d")
    )
    tab.page.mouse.click(*tab.map_position("validation-map", -47.65, -14.05))
    expect(tab.drawer.locator("h2")).to_have_text(re.compile(r"S, 47\.[56]5° W"))
    tab.drawer.get_by_role("button", name="Close").click()

    search = tab.page.get_by_label("Find by coordinates")
    search.fill("12.86 E 3.14 N")
    expect(tab.page.get_by_text("1.6 km away")).to_be_visible()
    search.press("Enter")
    expect(tab.drawer.locator("h2")).to_have_text("Cell at 3.15° N, 12.85° E")
    tab.drawer.get_by_role("button", name="Close").click()
    search.fill("")
    expect(tab.page.get_by_text("Click a cell")).to_be_visible()
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="For a GIS").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    cells = gpd.read_file(saved)
    assert len(cells) == 666
    assert cells.cx[12.84:12.86, 3.14:3.16]["agb_cci"].round().tolist() == [383]

    track = tab.page.locator(".filter-training_km .MuiSlider-root")
    track.click(position={"x": track.bounding_box()["width"] / 3, "y": 10})
    expect(heading).not_to_contain_text("On 666")
    assert 400 < cell_count(tab) < 500

    tab.page.locator(".tabulator-col-title", has_text="Reference").click()
    first = tab.page.locator(".tabulator-row").first.locator("[tabulator-field=Reference]")
    expect(first).to_have_text(re.compile(r"^0\.\d$"))
    first.click()
    expect(tab.drawer.get_by_text(re.compile(r"^[01] ± "))).to_be_visible()


def test_a_click_that_overtakes_a_choice_gives_both(visit):
    tab = visit("simulated", "validation")
    tab.figure("validation-map")
    choice, button = (
        tab.page.get_by_role("button", name=name, exact=True).element_handle()
        for name in ("Reference", "Largest error")
    )
    # Panel holds a choice back for 50 ms.
    in_turn = "([one, next]) => { one.click(); setTimeout(() => next.click(), 20) }"
    tab.page.evaluate(in_turn, [choice, button])
    expect(tab.drawer.get_by_text("Error 1 of")).to_be_visible()
    expect(tab.page.get_by_text("Reference, Mg/ha", exact=True)).to_be_visible()
