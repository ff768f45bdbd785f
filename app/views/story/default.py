"""The story that a study has until its presenter saves another.

Titles only name or ask. The answers are the exhibits' sentences, which follow the results.
"""

from collections.abc import Iterator

from analysis.study import Study
from app.story import LONGEST_TITLE, Step
from app.views.pages import pages_of


def default_story(study: Study) -> list[Step]:
    """About ten minutes, so a study of both biomes and biomass says less about each."""
    is_brief = bool(study.biomes and (study.biomass or study.validation))
    steps = [*_biome_steps(study, is_brief), *_biomass_steps(study, is_brief)]
    return [
        _step("", "title", study.title[:LONGEST_TITLE]),
        *(step for step in steps if step.page in pages_of(study)),
        _step("", "limits", "What the data cannot tell"),
    ]


def _biome_steps(study: Study, is_brief: bool) -> Iterator[Step]:
    if not study.biomes:
        return
    yield _step("biomes", "map", "The map as it is drawn", layer="map_label", plots="0")
    yield _step("biomes", "map", "The map as the satellite sees it", plots="0")
    yield _step("biomes", "map", "Where is it ambiguous?", layer="entropy", plots="0")
    if not is_brief:
        yield _step("species", "plots", "A test on the ground")
    yield _step("species", "auc", "Does it predict species?")
    yield _step("species", "satellite", "What does the satellite add?")
    if study.biomes.stakes:
        yield _step("biomes", "map", "Where does the line matter?", layer="stakes", plots="0")
    if study.biomes.embeddings.years:
        yield _step("change", "change", "What has changed?")


def _biomass_steps(study: Study, is_brief: bool) -> Iterator[Step]:
    scene = study.biomass.scenes[0] if study.biomass and study.biomass.scenes else None
    plain = {"footprints": "0"}
    if scene:
        beside = {"second": "Imagery"} if scene.imagery else {}
        yield _step("biomass-maps", "maps", "Biomass, seen from space", **plain, **beside)
    if scene and len(scene.maps) > 1 and not is_brief:
        yield _step("biomass-maps", "maps", "Do the maps agree?", view="Difference", **plain)
    yield _step("biomass-models", "scatter", "How close are the predictions?")
    if not study.validation:
        yield _step("biomass-models", "residuals", "Is high biomass seen?")
    if study.biomass and "regions" in study.biomass.protocols and not is_brief:
        yield _step("biomass-models", "transfer", "Does it work in a new region?")
    if scene and scene.layers:
        yield _step("biomass-maps", "maps", "How sure is the map?", view="Intervals", **plain)
        yield _step("biomass-maps", "maps", "Is this land familiar?", view="Applicability", **plain)
    if not is_brief:
        yield _step("validation", "world", "A test on the ground", shade="None")
    yield _step("validation", "scatter", "Do the maps match the field?")
    yield _step("validation", "saturation", "Is high biomass seen?")


def _step(page: str, exhibit: str, title: str, **view: str) -> Step:
    return Step(page=page, exhibit=exhibit, title=title, view=view)
