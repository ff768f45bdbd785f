import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from analysis.decisions.areas import drawn_area
from analysis.pipeline import open_study
from analysis.spatial.grids import grid_bounds
from analysis.spatial.mercator import unproject
from tests.browser.driver import COMPUTING_MS

MAP = "biome-map"


@pytest.fixture(scope="module")
def study():
    return open_study("simulated")


def draw(tab, name, tool, places):
    """Returns the corners that the address then holds."""
    tab.page.get_by_role("button", name=tool, exact=True).click()
    key = tool.lower()
    tab.until(f"model('{name}-{key}-state').tags.length")
    *corners, last = (tab.map_position(name, *place) for place in places)
    for corner in corners:
        tab.page.mouse.click(*corner)
    tab.page.mouse.dblclick(*last)
    expect(tab.page).to_have_url(re.compile(f"{key}="))
    return np.array(tab.view()[key].split(","), dtype=float).reshape(-1, 2)


def download(tab, label):
    with tab.page.expect_download() as saving:
        tab.page.get_by_role("button", name=f"↓ {label}", exact=True).click()
    return saving.value.path()


def test_an_area_a_transect_and_the_ranking_on_the_biomes_page(visit, study, tmp_path):
    tab = visit("simulated", "biomes")
    tab.image(MAP)
    tab.until("model('biome-map-plots').data.x.length")
    # The corners are plots, whose drawer must not open meanwhile.
    plots = study.biomes.matched_plots.result().table
    places = plots.loc[[plots["lon"].idxmax(), plots["lat"].idxmin(), plots["lon"].idxmin()]]
    corners = draw(tab, MAP, "Area", places[["lon", "lat"]].to_numpy())
    np.testing.assert_allclose(corners, places[["lon", "lat"]], atol=0.06)
    expected = study.decisions.classes_in(drawn_area(corners)).iloc[0]
    expect(tab.drawer).to_contain_text(f"{expected['area_km2']:,.0f} km²")
    expect(tab.drawer).to_contain_text(f"{expected.filter(regex='^p_').max():.1%}")
    saved = pd.read_csv(download(tab, "Classes (CSV)")).iloc[0]
    assert (saved["entropy"], saved["simulated"]) == (pytest.approx(expected["entropy"]), True)

    farms = shapely.buffer(shapely.points(corners[:2]), 0.1)
    farms = gpd.GeoDataFrame({"name": ["North", "<b>South</b>"]}, geometry=farms, crs=4326)
    farms.to_crs(32743).to_file(tmp_path / "farms.gpkg")
    tab.drawer.locator("input[type=file]").set_input_files(tmp_path / "farms.gpkg")
    south = tab.drawer.get_by_role("gridcell", name="<b>South</b>")
    tab.click_row(south, tab.drawer.get_by_role("heading", name="<b>South</b>"))
    shapes = gpd.read_file(download(tab, "Shapes (GeoPackage)").rename(tmp_path / "saved.gpkg"))
    assert shapes.geom_equals_exact(farms, 1e-6).all()

    tab.page.get_by_role("button", name="Where it matters").click()
    expect(tab.drawer).to_contain_text("does not overrule the official map")
    second = study.decisions.stakes.result().places.iloc[1]
    before = tab.ranges(MAP)
    tab.drawer.locator(".tabulator-row").nth(1).click()
    tab.until("start => model('biome-map').x_range.start !== start", before[0])
    tab.image(MAP)
    west, east, south, north = tab.ranges(MAP)
    middle = unproject((west + east) / 2, (south + north) / 2)
    np.testing.assert_allclose(middle, second[["lon", "lat"]].astype(float), atol=0.02)

    corners = draw(tab, MAP, "Transect", np.add(middle, [(-0.3, 0), (0.3, -0.2)]))
    tab.figure("transect")
    length_km = study.decisions.transect(corners)["distance_km"].iloc[-1]
    assert tab.ranges("transect")[1] == pytest.approx(length_km)
    assert "area" not in tab.view()


@pytest.mark.slow
def test_an_area_on_the_biomass_maps_comes_back_from_its_link(visit, study):
    tab = visit("simulated", "biomass-maps")
    scene = next(iter(study.biomass.scenes.values())).result()
    west, south, east, north = grid_bounds(scene.grid, "EPSG:4326")
    shares = np.array([(0.2, 0.2), (0.8, 0.3), (0.5, 0.8)])
    corners = draw(
        tab, "biomass-map-0", "Area", (west, south) + shares * (east - west, north - south)
    )
    expect(tab.drawer).to_contain_text("90% from", timeout=COMPUTING_MS)
    title = tab.drawer.get_by_role("combobox").inner_text().rpartition(",")[0]
    total = study.decisions.biomass_in(drawn_area(corners)).set_index("map").loc[title]

    other = visit(**tab.view())
    mean = other.drawer.get_by_role("row", name="Mean AGB").get_by_role("cell")
    ends = [f"{total['mean_agb' + end]:.3g}" for end in ("", "_low", "_high")]
    expect(mean).to_have_text(["Mean AGB (Mg/ha)", *ends])
    other.until("model('biomass-map-0-area-outline').data.x.length")
