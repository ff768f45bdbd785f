import re

import pytest
import rasterio
from playwright.sync_api import expect

from analysis.pipeline import open_study
from analysis.words import share_text

IMAGE_SUM = "name => model(name).data.image[0]?.reduce((sum, pixel) => sum + (pixel > 0), 0)"


def press(tab, name):
    tab.page.get_by_role("button", name=name, exact=True).click()


def test_models_from_the_finding_to_one_sample(visit):
    tab = visit("simulated", "biomass-models")
    benchmarks = [stage.result() for stage in open_study("simulated").biomass.benchmarks]
    best = min(benchmarks, key=lambda one: one.overall["rmse"])
    assert f"{best.overall['rmse']:.1f} Mg/ha" in tab.finding()

    tab.figure("biomass-density-0")
    sample = best.predictions[best.predictions["observed"] < tab.ranges("biomass-density-0")[1]]
    sample = sample.loc[sample["observed"].idxmax()]
    place = float(sample["observed"]), float(sample["predicted"])
    tab.page.mouse.click(*tab.position("biomass-density-0", *place))
    expect(tab.drawer).to_contain_text(f"{best.title}{sample['predicted']:.1f}")
    expect(tab.drawer.locator("tbody tr")).to_have_count(len(benchmarks))
    press(tab, "Close")

    press(tab, "By region")
    tab.until(
        "[...model('biomass-residuals').left[0].major_label_overrides.values()].includes('West')"
    )
    expect(tab.page.get_by_text("Published", exact=True)).to_have_count(3, timeout=240_000)
    for name in ("regions", "years", "speed", "learning", "lite"):
        tab.figure(f"biomass-{name}")


@pytest.mark.slow
def test_maps_are_linked_scored_in_view_and_swiped(visit):
    tab = visit("simulated", "biomass-maps")
    scene = next(iter(open_study("simulated").biomass.scenes.values())).result()
    counted = f"{scene.scores()['n'].iloc[0]} held-out footprints, as dots"
    expect(tab.page.get_by_text(counted)).to_be_visible()

    footprint = scene.footprints[scene.footprints["held_out"]].iloc[0]
    place = tab.map_position("biomass-map-1", footprint["lon"], footprint["lat"])
    tab.page.mouse.move(*place)
    tab.page.mouse.wheel(0, -300)
    expect(tab.page.get_by_text(counted)).to_be_hidden()
    assert tab.ranges("biomass-map-0") == tab.ranges("biomass-map-2")
    tab.page.mouse.click(*tab.map_position("biomass-map-1", footprint["lon"], footprint["lat"]))
    expect(tab.drawer).to_contain_text(f"observed, Mg/ha{footprint['observed']:.0f}")
    expect(tab.drawer.locator("img")).to_have_count(1 + len(scene.maps))
    press(tab, "Close")

    for view, legend in [
        ("Difference", "Difference (Mg/ha)"),
        ("Spread", "s.d."),
        ("Activations", "hues"),
    ]:
        press(tab, view)
        expect(tab.page.get_by_text(legend).first).to_be_visible(timeout=60_000)

    press(tab, "Swipe")
    tab.until("view('biomass-map-0').frame.bbox.width > 700")
    west, east, south, north = tab.ranges("biomass-map-0")
    x, y = tab.position("biomass-map-0", (west + east) / 2, (south + north) / 2)
    before = tab.until(IMAGE_SUM, "biomass-map-0-swiped")
    tab.drag((x, y), (x + 150, y))
    assert tab.page.evaluate(IMAGE_SUM, "biomass-map-0-swiped") < before
    assert tab.ranges("biomass-map-0") == pytest.approx([west, east, south, north], rel=1e-9)


@pytest.mark.slow
def test_the_trust_views_open_and_a_link_restores_them(visit):
    mapped = open_study("simulated").biomass.mapped["Centre 1"]
    scene, title = mapped.scene.result(), "MLP on AEF"
    trust = mapped.trust.result()[title]
    tab = visit(
        "simulated", "biomass-maps", scene="Centre 1", first=title, view="Swipe", swipe=0.25
    )
    tab.until("model('biomass-map-0-divider')?.location === model('biomass-map-0').inner_width / 4")
    expect(tab.page.get_by_text("In the tenth of")).to_be_visible()

    press(tab, "Intervals")
    expect(tab.page.get_by_text("Upper end of the 90% interval")).to_be_visible()
    covered = trust.calibration.overall["covered"]
    expect(tab.page.get_by_text(f"hold {covered:.0%} of the observations")).to_be_visible()
    tab.figure("biomass-coverage")

    press(tab, "Applicability")
    expect(tab.page.get_by_text(f"Outside: {share_text(trust.share_outside)}")).to_be_visible()
    with tab.page.expect_download() as saving:
        tab.page.get_by_role("button", name="GeoTIFF").nth(1).click()
    with rasterio.open(saving.value.path()) as saved:
        assert saved.transform[:6] == scene.grid.transform
        assert (saved.read(1) == 1).sum() == (trust.outside == 1).sum() > 0

    position = scene.footprints["held_out"].idxmax()
    place = scene.footprints.loc[position, ["lon", "lat"]]
    interval = trust.interval_text(scene.at_footprints.loc[position, title])
    tab.page.mouse.move(*tab.map_position("biomass-map-1", *place))
    expect(tab.page.locator(".hover:visible")).to_contain_text("Its applicability")
    tab.page.mouse.wheel(0, -300)
    expect(tab.page).to_have_url(re.compile("extent="))
    tab.page.mouse.click(*tab.map_position("biomass-map-1", *place))
    expect(tab.page).to_have_url(re.compile(f"footprint={position}"))
    extent = tab.ranges("biomass-map-0")

    tab.page.reload()
    expect(tab.drawer).to_contain_text(re.compile(f"{interval}(in|out)side"))
    expect(tab.page.get_by_text("How unlike the training data")).to_be_visible()
    tab.figure("biomass-map-0")
    assert tab.ranges("biomass-map-0") == pytest.approx(extent, abs=15)


def test_a_map_that_is_run_here_goes_into_validation(visit):
    tab = visit("simulated", "biomass-maps")
    raster = tab.page.get_by_label("AEF raster")
    raster.fill("dem/east-1.tif")
    press(tab, "Run")
    expect(tab.page.get_by_role("alert")).to_contain_text("east-1.tif has 1 band")
    raster.fill("aef/2020/east-1.tif")
    press(tab, "Run")
    expect(tab.page.locator("h1")).to_contain_text("east-1.tif", timeout=60_000)
    press(tab, "Validate this map")
    expect(tab.page.locator("h1:visible")).to_contain_text("(east-1.tif)", timeout=60_000)


@pytest.mark.slow
def test_the_authors_results_are_called_theirs(visit, mirror):
    tab = visit("agbref", "biomass-models", wait=False)
    download = tab.page.get_by_role("button", name="Download")
    download.or_(tab.page.locator("h1")).first.wait_for(timeout=240_000)
    if download.is_visible():
        download.click()
    assert re.search(r"119,991 .* 58\.8 Mg/ha.*not made by Ecotone", tab.finding())
    tab.page.get_by_role("tab", name="Biomass maps").click()
    expect(tab.page.get_by_text("These maps are not Ecotone's: Sialelli")).to_be_visible()
    tab.page.get_by_text("Tyrol", exact=True).click()
    tab.page.get_by_text("Qinling", exact=True).click()
    expect(tab.page.locator("h1:visible")).to_contain_text("Qinling")
    tab.until("Math.abs(model('biomass-map-0').x_range.start / 111319.5 - 108.2) < 0.1")
