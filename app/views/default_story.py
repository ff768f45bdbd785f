"""The story that a study has until its presenter saves another."""

from analysis.study import Study
from app.story import LONGEST_TITLE, Step
from app.views.pages import pages_of


def default_story(study: Study) -> list[Step]:
    """A ten-minute talk. Titles only name or ask; the exhibits' sentences give the results."""
    steps = [Step(page="", exhibit="title", title=study.title[:LONGEST_TITLE])]

    def add(page: str, exhibit: str, title: str, **view: str) -> None:
        if page in pages_of(study):
            steps.append(Step(page=page, exhibit=exhibit, title=title, view=view))

    add("biomes", "map", "The map as it is drawn", layer="map_label", plots="0")
    add("biomes", "map", "The map as the satellite sees it", plots="0")
    add("biomes", "map", "Where is it ambiguous?", layer="entropy", plots="0")
    add("species", "plots", "A test on the ground")
    add("species", "auc", "Does it predict species?")
    add("species", "satellite", "What does the satellite add?")
    add("biomass-maps", "maps", "Mapping biomass")
    add("biomass-models", "scatter", "How close are the predictions?")
    add("validation", "world", "Where the field evidence is", shade="None")
    add("validation", "scatter", "Do the maps match the field?")
    add("validation", "saturation", "Are the densest forests seen?")
    return [*steps, Step(page="", exhibit="limits", title="What the data cannot tell")]
