import os
from pathlib import Path

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import pytest
from pyproj import Transformer
from rasterio.crs import CRS

from analysis.cache import Cache
from analysis.io.rasters import open_raster
from analysis.pipeline import open_study
from analysis.spatial.grids import degree_bounds, pixel_centres
from analysis.spatial.mercator import project
from analysis.spatial.tiles import Grid
from app.plots.biomass_maps import cell_at, image_data
from app.plots.biomass_pictures import Picture
from app.state import Library
from app.views.biomass_maps.page import BiomassMapsPage
from app.views.biomass_models.page import BiomassModelsPage
from app.visitor import Visitor
from tests.biomass.model_builders import random_model
from tests.io.raster_builders import AEF_BANDS, NORTH, WEST, aef_codes, decoded, write_aef

MARKUP = "<img src=x>"


@pytest.mark.parametrize(("epsg", "west"), [(32632, 300_000), (32660, 641_000)])
def test_each_cell_is_drawn_where_it_lies_even_across_the_antimeridian(epsg, west):
    grid = Grid(CRS.from_epsg(epsg).to_wkt(), (2000, 0, west, 0, -2000, 5_500_000), 30, 50)
    pixels = np.arange(1, 1501, dtype="uint32").reshape(30, 50)
    drawn = {
        name: column[0] for name, column in image_data(Picture("", None, grid, pixels)).items()
    }
    x, y = project(*pixel_centres(grid, "EPSG:4326"), degree_bounds(grid))
    height, width = drawn["image"].shape
    rows, columns = (y - drawn["y"]) / drawn["dh"] * height, (x - drawn["x"]) / drawn["dw"] * width
    assert (drawn["image"][rows.astype(int), columns.astype(int)] == pixels).all()
    assert cell_at(grid, x[7, 48], y[7, 48]) == (7, 48)
    assert cell_at(grid, 0, 0) is None


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A table of vectors with one linear model, and neither scenes nor a reference."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    samples = pd.DataFrame(decoded(aef_codes(1, 400))[0], columns=list(AEF_BANDS))
    samples["lon"], samples["lat"] = random.uniform(0, 40, (2, 400))
    samples["agb"], samples["land_cover"] = 150 + 200 * samples["A00"], MARKUP
    samples.to_csv(folder / "samples.csv", index=False)
    (folder / "study.toml").write_text('[biomass]\nsamples = "samples.csv"\nheads = ["lp"]\n')
    write_aef(folder / "aef.tif", aef_codes(60, 60))
    return folder


@pytest.fixture
def visitor(study):
    visitor = Visitor(Library(Cache(study / "cache")))
    visitor.go(visitor.library.add(str(study)))
    return visitor


def shown(page, visitor, study):
    return pn.panel(page(visitor, open_study(study, cache=visitor.library.cache)))


def text(layout):
    return " ".join(pane.object for pane in layout.select(pn.pane.HTML))


def widget(layout, label):
    kinds = pmui.TextInput, pmui.Select, pmui.Button
    return next(one for kind in kinds for one in layout.select(kind) if one.label == label)


def test_one_model_without_transfers_stands_beside_the_published_figures(visitor, study):
    assert text(shown(BiomassModelsPage, visitor, study)).count("not computed here") == 3


def test_a_studys_model_maps_a_raster_with_its_limits_but_not_for_a_read_only_visitor(
    visitor, study
):
    page = BiomassMapsPage(visitor, open_study(study, cache=visitor.library.cache))
    layout = pn.panel(page)
    widget(layout, "embedding raster").value = "aef.tif"
    widget(layout, "Run").clicks += 1
    for view, words in [("Intervals", "90 in 100"), ("Applicability", "learnt from")]:
        page.view = view
        assert words in page.exhibits()["maps"].sentence and page.link.get("view") == view

    assert list(page.exhibits()) == ["maps", "coverage"]

    reader = Visitor(visitor.library, may_change=False)
    assert not shown(BiomassMapsPage, reader, study).select(pmui.TextInput)


def test_a_model_file_maps_a_raster_that_is_then_validated(visitor, study):
    page = shown(BiomassMapsPage, visitor, study)
    assert "names no scene" in text(page)
    widget(page, "Model").value = "A model file"
    widget(page, "Model file").value = MARKUP
    widget(page, "Run").clicks += 1
    assert "no such model file" in text(page)
    assert MARKUP not in text(page)

    random_model().save(study / "model.safetensors")
    widget(page, "Model file").value = '"model.safetensors"'
    widget(page, "AEF raster").value = "aef.tif"
    widget(page, "Run").clicks += 1
    [saved] = Path(os.environ["ECOTONE_HOME"], "maps").glob("aef-fcn_film-*.tif")
    agb = open_raster(saved).read()[..., 0]
    assert f"averages {agb.mean():.0f} Mg/ha" in text(page)
    page.select(pmui.RadioButtonGroup)[0].value = "Applicability"
    assert "model.safetensors.trust is not beside it" in text(page)

    cells = np.array([10, 30, 50])
    to_degrees = Transformer.from_crs(32632, 4326, always_xy=True)
    lon, lat = to_degrees.transform(WEST + 5 + 10 * cells, NORTH - 5 - 10 * cells)
    plots = pd.DataFrame({"lon": lon, "lat": lat, "agb": agb[cells, cells] + 10})
    plots.to_csv(study / "plots.csv", index=False)
    widget(page, "Reference table, such as AGBref").value = "plots.csv"
    widget(page, "Validate this map").clicks += 1
    assert visitor.page == "validation"
    scores = visitor.library.entries[visitor.study].pipeline().validation.assess().scores
    assert scores[["n", "me"]].iloc[0].tolist() == pytest.approx([3, -10], abs=1e-3)
