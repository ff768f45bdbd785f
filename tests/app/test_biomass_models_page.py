import numpy as np
import pandas as pd
import panel as pn
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomass.encoders.gallery import Gallery
from analysis.biomass.model_findings import pareto_front, speed_sentence
from analysis.cache import Cache, compute
from app.plots.biomass_encoders import gallery_figure
from app.plots.biomass_scores import ranked_bars, throughput_scatter
from app.state import Library
from app.views.biomass_models.page import BiomassModelsPage
from app.visitor import Visitor
from tests.biomass.study_builders import vector_table

STUDY = """
[biomass]
samples = "samples.parquet"
protocols = ["blocks", "regions"]
transfer_heads = ["lp"]
splits = { test_folds = 1 }
mlp = { epochs = 1, members = 1, refit = false }
"""
LINEAR, MLP = "Linear probe on embedding", "MLP on embedding"


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    vector_table().to_parquet(folder / "samples.parquet")
    (folder / "study.toml").write_text(STUDY)
    library = Library(Cache(folder / "cache"))
    key = library.add(str(folder))
    pipeline = library.entries[key].pipeline()
    compute(pipeline.stages())

    def at(**view):
        visitor = Visitor(library)
        visitor.go(key, "biomass-models", view)
        return BiomassModelsPage(visitor, pipeline)

    return at


def test_exhibits_follow_the_view_in_plain_words(open_page):
    page = open_page(model=MLP, by="region")
    exhibits, mlp = page.exhibits(), page.pipeline.biomass.benchmarks[1].result()
    assert list(exhibits) == ["scatter", "residuals", "heads", "speed", "transfer", "intervals"]
    assert f"the model is typically off by {mlp.overall['mae']:.0f}" in exhibits["scatter"].sentence
    worst = mlp.metrics.iloc[1:].sort_values("rmse")["region"].iloc[-1]
    assert exhibits["residuals"].sentence.startswith(f"In {worst}, where its errors are largest")
    assert f"{LINEAR} errs least" in exhibits["heads"].sentence
    for exhibit in exhibits.values():
        assert "RMSE" not in exhibit.sentence and exhibit.content.select(pn.pane.Bokeh)


def test_a_link_reopens_a_sample_and_nonsense_is_ignored(open_page):
    page = open_page(sample=f"{MLP}|3")
    pn.panel(page)
    sample = page.pipeline.biomass.benchmarks[1].result().predictions.iloc[3]
    shown = " ".join(pane.object for pane in page.visitor.drawer[1].select(pn.pane.HTML))
    assert f"{sample['predicted']:.1f}" in shown and page.link.view == {"sample": f"{MLP}|3"}
    page.visitor.drawer = None
    assert page.link.view == {}

    for nonsense in (f"{MLP}|-1", "Forest|3"):
        page = open_page(sample=nonsense, model="Forest")
        pn.panel(page)
        assert page.visitor.drawer is None


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=8))
def test_the_front_holds_the_models_that_none_beats(models):
    expected = [
        not any(other != one and other[0] <= one[0] and other[1] >= one[1] for other in models)
        for one in models
    ]
    assert pareto_front(*zip(*models, strict=True)).tolist() == expected


def test_the_speed_figure_joins_the_front():
    models = pd.DataFrame(
        {"title": list("ABC"), "rmse": [50, 55, 60], "samples_per_s": [20, 10, 24_600]}
    )
    line = throughput_scatter("speed", models.assign(colour="red")).select_one(
        {"name": "speed-front"}
    )
    assert line.data_source.data == {"x": [20, 24_600], "y": [50, 60]}
    assert speed_sentence(models).endswith("C is 1,200 times as fast, and its error is 20% higher.")


def test_encoders_are_ranked_and_pictured_under_their_labels():
    bars = ranked_bars("heads", {"A": 60, "B": 50}, {"A": "red", "B": "blue"})
    assert list(bars.yaxis[0].major_label_overrides.values()) == ["A", "B"]  # from the bottom up
    pixels = np.zeros((2, 4, 4, 3), np.uint8)
    plot = gallery_figure([Gallery("X (random weights)", np.array([5.0, 310.2]), pixels, pixels)])
    texts = [text for one in plot.renderers for text in one.data_source.data.get("text", [])]
    assert texts == ["Sentinel-2", "X (random weights)", "5 Mg/ha", "310 Mg/ha"]
