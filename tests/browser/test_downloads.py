import io

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from analysis.pipeline import open_study


def saved(tab, press):
    with tab.page.expect_download() as download:
        press()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_figures_and_tables_are_saved_whole_and_marked(visit, tmp_path):
    tab = visit("simulated", "validation")
    page, stages = tab.page, open_study("simulated").validation

    tab.figure("validation-bins")
    size = page.evaluate("() => view('validation-bins').bbox.size")
    page.mouse.move(*tab.position("validation-bins", 50, 50))
    name, content = saved(tab, page.get_by_label("Save this figure as an image").last.click)
    image = np.array(Image.open(io.BytesIO(content)).convert("RGBA"))
    assert name == "simulated-validation-bins.png"
    assert image.shape[1] >= 3 * size["width"] and (image[..., 3] == 255).all()
    below = image[-3 * 80 :, :, :3]
    for colour in [(0, 114, 178), (213, 94, 0), (160, 74, 8)]:  # two maps' swatches, and the mark
        assert (below == colour).all(axis=2).any()

    scores = page.locator(".savable", has_text="RMSE").first
    scores.focus()
    page.keyboard.press("Shift")
    page.keyboard.press("Tab")
    name, content = saved(tab, lambda: page.keyboard.press("Enter"))
    table = pd.read_csv(io.BytesIO(content))
    assert name == "simulated-scores.csv" and table["simulated"].all()
    np.testing.assert_allclose(table["RMSE"], stages.assess().scores["rmse"], rtol=1e-12)

    page.locator(".tabulator-row").first.hover()
    button = page.locator("[class*=' csv-']").get_by_label("Save this table as CSV")
    table = pd.read_csv(io.BytesIO(saved(tab, button.click)[1]))
    assert len(table) == len(stages.assess().rows) > 12 and table["simulated"].all()

    name, content = saved(tab, page.get_by_role("button", name="For a GIS").click)
    (tmp_path / name).write_bytes(content)
    cells = gpd.read_file(tmp_path / name)
    centres = shapely.get_coordinates(shapely.centroid(cells.geometry.to_numpy()))
    assert name.endswith(".gpkg") and cells["simulated"].all()
    np.testing.assert_allclose(centres, table[["Longitude", "Latitude"]])
