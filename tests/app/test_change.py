"""The Change page on two years, two classes and an awkward name, without a browser."""

import geopandas as gpd
import pandas as pd
import panel as pn
import pytest

from analysis.errors import InputError
from analysis.pipeline import open_study
from app.link import Link
from app.plots.biome_layers import biome_colours, biome_layer
from app.state import Library
from app.views.change.biomes import BiomeYears
from app.views.change.page import ChangePage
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


def with_colours(pipeline, colours):
    path = pipeline.study.biomes.map.files()[0].with_name("study.toml")
    copy = path.with_name("coloured.toml")
    copy.write_text(path.read_text().replace("[biomes]", f"[biomes]\ncolours = {colours}"))
    return open_study(copy)


def test_a_study_gives_a_class_its_own_colour_without_fitting_again(pipeline):
    coloured = with_colours(pipeline, '{ WET = "teal" }')
    assert coloured.biomes.biome_map.folder == pipeline.biomes.biome_map.folder
    colours = biome_colours(coloured.biomes)
    assert colours == biome_colours(pipeline.biomes) | {"Wet": "#008080"}
    biome_map = coloured.biomes.biome_map.result()
    pixels = biome_layer(biome_map, colours, "map_label").colours.view("uint8").reshape(-1, 4)
    assert (pixels[biome_map.map_label == 1] == [0, 128, 128, 255]).all()
    page = pn.panel(ChangePage(Visitor(Library()), coloured))
    assert "#008080" in "".join(pane.object for pane in page.select(pn.pane.HTML))


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        ('{ Wett = "teal" }', "names 'Wett', but the classes of map.geojson are"),
        ('{ Wet = "red", wet = "teal" }', "names 'Wet' twice"),
        ('{ Wet = "red;top:0" }', "colours.Wet.*unknown color"),
    ],
)
def test_a_colour_that_cannot_be_used_is_refused(pipeline, colours, cause):
    with pytest.raises(InputError, match=cause):
        biome_colours(with_colours(pipeline, colours).biomes)
