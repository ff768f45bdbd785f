import shutil
import threading
from pathlib import Path

import panel as pn
import panel_material_ui as pmui
import pytest

from analysis.errors import InputError
from app.state import Library
from app.story import SavedElsewhere, Step, Story, story_path
from app.views.story.default import default_story
from app.views.story.editor import StoryEditor
from app.views.story.presentation import Presentation
from app.views.story.slide import slide, with_exhibits
from app.views.tools import area_figures
from app.visitor import Visitor

FORMAT_1 = Path(__file__).with_name("story-format-1.json")
DEFAULT = [Step(page="", exhibit="title", title="Default")]
MARKUP = "<img src=x>"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def with_step(path, title):
    story = Story(path, DEFAULT)
    story.steps.append(Step(page="biomes", exhibit="map", title=title))
    return story


def markup_of(view):
    return "".join(pane.object for pane in pn.panel(view).select(pn.pane.HTML))


def test_format_1_opens_whole_and_is_written_the_same(tmp_path):
    story = Story(Path(shutil.copy(FORMAT_1, tmp_path)), DEFAULT)
    assert [step.title for step in story.steps] == ["Cerrado edge", "Where Amazônia ends"]
    assert story.steps[1].view == {"layer": "entropy", "extent": "-60.00,-16.00,-48.00,-8.00"}
    copy = Story(tmp_path / "copy.json", DEFAULT)
    copy.steps = story.steps
    copy.save()
    assert copy.path.read_text("utf-8") == FORMAT_1.read_text("utf-8")


def test_a_second_tab_overwrites_the_first_only_when_told_to(home):
    path = story_path("brazil")
    first, second = with_step(path, "First"), with_step(path, "Second")
    first.save()
    assert not first.is_unsaved
    with pytest.raises(SavedElsewhere):
        second.save()
    assert second.is_unsaved
    assert Story(path, DEFAULT).steps == first.steps
    second.save(overrule=True)
    assert Story(path, DEFAULT).steps == second.steps

    first.steps = list(DEFAULT)
    with pytest.raises(SavedElsewhere):
        first.save()
    first.save(overrule=True)
    assert not path.exists()  # so that the default follows the study


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format": 2, "slides": []}', "format 2 needs a newer Ecotone"),
        (FORMAT_1.read_bytes()[:90], "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
        (b"[]", "damaged"),
        (b'{"format": 1, "steps": [{"page": ""}]}', "steps.0.exhibit is missing"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_is_never_overwritten(tmp_path, content, cause):
    (path := tmp_path / "story.json").write_bytes(content)
    story = with_step(path, "New")
    assert cause in story.problem
    for steps in (story.steps, DEFAULT):
        story.steps = steps
        with pytest.raises(InputError, match=cause):
            story.save(overrule=True)
    assert path.read_bytes() == content


def test_no_two_studies_share_a_story(tmp_path, home):
    files = [tmp_path / "a/study.toml", tmp_path / "b/study.toml", tmp_path / "brazil.toml"]
    stored = home / "studies/brazil/study.toml"
    paths = {story_path(source) for source in ["brazil", stored, *files]}
    assert len(paths) == 5
    assert all(path.is_relative_to(home) for path in paths)
    assert story_path(stored).parent == stored.parent
    assert story_path(tmp_path / "a/../b/study.toml") == story_path(files[1])


def test_a_read_only_visitor_cannot_save():
    visitor = Visitor(Library(), study="simulated", may_change=False)
    editor = StoryEditor(visitor)
    editor.story().steps.pop()
    editor.open()
    (save,) = (one for one in visitor.drawer[1].select(pmui.Button) if one.label == "Save")
    save.clicks += 1
    assert "not save it" in markup_of(visitor.drawer[1])
    assert not story_path("simulated").exists()


def test_a_step_whose_page_has_gone_says_so_and_its_words_stay_text():
    visitor = Visitor(Library(), study="brazil")
    for page, exhibit in [("validation", "scatter"), ("", "lost"), ("", "title")]:
        step = Step(page=page, exhibit=exhibit, title=MARKUP, caption=MARKUP)
        shown = markup_of(slide(visitor, step))
        assert ("no longer has" in shown) == (exhibit != "title")
        assert shown.count("&lt;img src=x&gt;") == 2


def test_every_step_of_the_default_story_has_a_figure_and_plain_words():
    visitor = Visitor(Library(), study="simulated")
    found = {}
    steps = default_story(visitor.library.entries["simulated"].study)
    for step in steps:
        found.clear()
        with_exhibits(visitor.aside(step.page, step.view), found.update)
        sentence = found[step.exhibit].sentence
        assert not {"AUC", "RMSE", "R²", "entropy", "nan", "AEF"} & set(sentence.strip(".").split())
        assert 5 <= len(sentence.split()) <= 45, sentence
    assert {step.page for step in steps} >= {"biomes", "species", "biomass-maps", "validation"}


def test_a_slide_of_an_area_waits_for_its_one_measurement(monkeypatch):
    threads, measure = [], area_figures.class_shares

    def noted(*arguments):
        threads.append(threading.current_thread())
        return measure(*arguments)

    monkeypatch.setattr(area_figures, "class_shares", noted)
    visitor, found = Visitor(Library(), study="simulated"), {}
    tiles = visitor.library.entries["simulated"].pipeline().biomes.biome_map.result().tiles
    lon, lat = tiles.lon.mean(), tiles.lat.mean()
    corners = f"{lon},{lat},{lon + 1},{lat},{lon},{lat + 1}"
    with_exhibits(visitor.aside("biomes", {"area": corners}), found.update)
    assert "km²" in found["area"].sentence
    assert len(threads) == 1 and threading.main_thread() not in threads


def test_a_transect_fills_its_slide_in_type_that_suits_the_screen():
    step = Step(page="biomes", exhibit="transect", title="Line", view={"transect": "77,-25,89,-24"})
    deck = Presentation(Visitor(Library(), study="simulated", step=1), [step])

    def type_px():
        (chart,) = (
            pane.object
            for pane in deck.slides[0].select(pn.pane.Bokeh)
            if pane.object.name == "transect"
        )
        return float(chart.xaxis[0].axis_label_text_font_size[:-2])

    on_laptop = type_px()
    image = deck.slides[0].select(pn.pane.Bokeh)[0].object.select_one({"name": "biome-map-image"})
    assert image.data["image"][0].any()  # before any browser has asked for it
    assert "Start again" not in [button.label for button in deck.slides[0].select(pmui.Button)]
    deck.screen_px *= 2
    deck._handle_msg("rested")
    assert type_px() == pytest.approx(2 * on_laptop, rel=0.01)


def test_a_slide_names_its_axes_in_plain_words():
    step = Step(page="biomass-models", exhibit="scatter", title="How close?")
    (pane,) = pn.panel(slide(Visitor(Library(), study="simulated"), step)).select(pn.pane.Bokeh)
    assert pane.object.xaxis[0].axis_label == "Measured biomass (tonnes a hectare)"
