"""The Species page and the plot drawer on two classes and awkward names, without a browser."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import panel as pn
import pytest
from bokeh.models import GlyphRenderer, Scatter, Segment
from sklearn.linear_model import LogisticRegression

from analysis.biomes.records import species_at_plot
from analysis.pipeline import open_study
from analysis.progress import Cancelled
from app.plots.species_maps import SpeciesMap, mark_plots
from app.plots.species_scores import decomposition_panels
from app.state import Library
from app.views.inventory.plot import InventoryPlot
from app.views.species.page import SpeciesPage
from app.visitor import Visitor


@pytest.fixture(scope="module")
def pipeline(write_gradient, tmp_path_factory):
    study = write_gradient(tmp_path_factory.mktemp("species"))
    bands = gpd.read_file(study.parent / "map.geojson")
    bands.assign(biome=["<b>Dry", "Wet", "Wet"]).to_file(study.parent / "map.geojson")
    plots = pd.read_csv(study.parent / "plots.csv")
    plots = plots.rename(columns={"Species 0": "<img src=x> (cf.)", "Species 1": "Ipê roxo"})
    plots["Lonely"] = (plots.index == 0).astype(int)
    plots.loc[0, "<img src=x> (cf.)"] = 1
    plots.loc[1, plots.columns.difference(["plot_id", "lon", "lat"])] = 0
    plots.to_csv(study.parent / "plots.csv", index=False)
    return open_study(study)


@pytest.fixture(scope="module")
def results(pipeline):
    """The biome map, its drawing, the plots and the scores."""
    return [stage.result() for stage in SpeciesPage.needs(pipeline)]


@pytest.fixture(scope="module")
def layout(pipeline):
    return pn.panel(SpeciesPage(Visitor(Library()), pipeline))


def markup(view):
    return "".join(pane.object for pane in pn.panel(view).select(pn.pane.HTML))


def test_unscored_species_are_counted(layout):
    assert "1 species could not be scored" in markup(layout)
    assert "<dt>of 9 species scored</dt><dd>8</dd>" in markup(layout)


@pytest.mark.parametrize(
    ("typed", "found"),
    [("ROXO ipe", ["Ipê roxo"]), ("(cf.", ["<img src=x> (cf.)"]), (".*", [])],
)
def test_search_is_literal_but_for_case_accents_and_order(layout, typed, found):
    (search,) = layout.select(lambda one: getattr(one, "label", "") == "Search species")
    search.value = typed
    assert layout.select(pn.widgets.Tabulator)[-1].value["Species"].tolist() == found


def test_empty_cells_draw_nothing(results):
    cells = results[-1].decomposition.copy()
    cells.loc[(cells["distance_bin"] == 2) | (cells["fold"] == 1), "total"] = np.nan
    for left, dots, bars in [
        (cells, cells["total"].count(), 3),
        (cells.assign(total=np.nan), 0, 0),
    ]:
        panel = decomposition_panels(replace(results[-1], decomposition=left))[0]
        drawn = {type(one.glyph): one.data_source.data for one in panel.select(GlyphRenderer)}
        assert (len(drawn[Scatter]["total"]), len(drawn[Segment]["y0"])) == (dots, bars)


def test_the_open_plot_stays_marked_under_another_species(results):
    biome_map, drawing, plots, scores = results
    shown = SpeciesMap(plots, scores, biome_map, drawing)
    shown.show(0)
    mark_plots(shown.marks, [17])
    shown.show(5)
    source = shown.marks.data_source
    assert source.data["plot"][source.selected.indices].tolist() == [17]


def test_a_plots_predictions_never_saw_its_fold(results):
    plots, scores = results[2:]
    training = scores.fold != scores.fold[0]
    c = scores.by_fold.set_index(["fold", "representation"])["c"][scores.fold[0], "continuous"]
    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10)
    model.fit(plots.probabilities[training].astype(float), plots.presence[training, 3])
    species = species_at_plot(plots, scores, 0).set_index("species")
    expected = [
        model.predict_proba(plots.probabilities[:1])[0, 1],
        plots.presence[training, 3].mean(),
    ]
    assert species.loc[plots.species[3], ["chance", "usual"]].tolist() == pytest.approx(
        expected, abs=1e-3
    )
    assert np.isnan(species.loc["Lonely", "chance"])


def test_the_drawer_keeps_names_as_text(pipeline):
    shown = markup(InventoryPlot(pipeline, 0, print))
    assert "&lt;img src=x&gt;" in shown and "&lt;b&gt;Dry" in shown
    assert "<img" not in shown and "<b>Dry" not in shown
    assert "found only in this fold" in shown
    assert "No species was recorded here" in markup(InventoryPlot(pipeline, 1, print))


def test_the_drawer_lists_species_without_their_scores(pipeline, results, monkeypatch):
    def cancelled():
        raise Cancelled

    monkeypatch.setattr(pipeline.biomes.species_scores, "result", cancelled)
    shown = markup(InventoryPlot(pipeline, 0, print))
    assert "Lonely" in shown and "Class probabilities" in shown and "never saw" not in shown


def test_exhibits_and_saved_maps_follow_the_link(pipeline, results, tmp_path):
    visitor = Visitor(Library())
    visitor.go("", "species", {"species": "Lonely", "plot": "no such plot"})
    page = SpeciesPage(visitor, pipeline)
    exhibits = page.exhibits()
    assert visitor.drawer is None
    assert exhibits["species"].sentence.startswith("Lonely was recorded in 1 of 300 plots. That")
    assert not any("AUC" in exhibit.sentence for exhibit in exhibits.values())
    expected = results[3].suitability(results[0], results[2].species.index("Lonely"))
    assert gpd.read_file(page._browser._write(tmp_path))["chance"].tolist() == pytest.approx(
        expected
    )
    assert gpd.read_file(page._write(tmp_path))["fold"].tolist() == results[3].fold.tolist()
