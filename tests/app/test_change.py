"""The Change page on two years, two classes and an awkward name, without a browser."""

import geopandas as gpd
import pandas as pd
import panel as pn
import pytest

from analysis.pipeline import open_study
from app.link import Link
from app.state import Library
from app.views.change import ChangePage
from app.views.change_biomes import BiomeYears
from app.views.pages import pages_of
from app.visitor import Visitor


@pytest.fixture(scope="module")
def pipeline(write_gradient, tmp_path_factory):
    study = write_gradient(tmp_path_factory.mktemp("change"))
    assert "change" not in pages_of(open_study(study).study)
    bands = gpd.read_file(study.parent / "map.geojson")
    bands.assign(biome=["<b>Dry", "Wet", "Wet"]).to_file(study.parent / "map.geojson")
    tiles = pd.read_csv(study.parent / "tiles.csv")
    tiles.eval("emb_0 = emb_0 + 1").to_csv(study.parent / "wetter.csv", index=False)
    years = '{ path = "tiles.csv", years = { 2019 = {}, 2024 = "wetter.csv" } }'
    study.write_text(study.read_text().replace('"tiles.csv"', years))
    return open_study(study)


def test_a_senseless_link_is_ignored_and_names_stay_text(pipeline):
    visitor = Visitor(Library())
    visitor.go("", "change", {"subject": "biomass", "year": "1999", "layer": "lasted"})
    page = ChangePage(visitor, pipeline)
    shown = "".join(pane.object for pane in pn.panel(page).select(pn.pane.HTML))
    assert "Between 2019 and 2024" in shown and "&lt;b&gt;Dry" in shown and "<b>Dry" not in shown
    assert page.link.view == {}


def test_the_saved_map_is_of_the_years_on_show(pipeline, tmp_path):
    view = BiomeYears(pipeline, Link({"since": "2024", "year": "2019"}))
    saved = gpd.read_file(view.write(tmp_path))
    changed = saved[saved["label_2019"] != saved["label_2024"]]
    assert set(changed["label_2024"]) == {"Wet"} and (changed["rise_Wet"] < 0).all()
