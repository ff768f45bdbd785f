"""The chapter on biomass maps against the reference."""

from functools import partial

import geopandas as gpd
import pandas as pd

from analysis.validation.comparison import ALL
from analysis.validation.plain import accuracy_sentence, places_sentence, saturation_sentence
from analysis.validation.stages import ValidationStages
from app.plots.markup import legend_html, ramp_html, table_html
from app.plots.points import Points
from app.plots.theme import ACCENT
from app.plots.validation import SCORE_FORMATS, CellFigures, cell_lines, maps_legend, scores_table
from app.report.blocks import SCORES_KEY, TOP_TENTH_KEY, Chapter, Figure, Panel, Table
from app.report.still import Hover, nearest_points


def validation_chapter(stages: ValidationStages, land: gpd.GeoDataFrame | None) -> Chapter:
    """Every map on the cells that all of them cover. `land` outlines a simulated study's."""
    assessment = stages.assess()
    comparison, rows = assessment.comparison, assessment.rows
    titles, noun = comparison.titles, comparison.noun
    title, plainly = "Maps against the field", accuracy_sentence(assessment)
    if not len(rows):
        return Chapter(title, plainly, assessment.finding(), [])

    figures = CellFigures(comparison)
    if land is not None:
        figures.add_areas(land, land=True)
    has_regions = bool(stages.regions and figures.add_areas(stages.regions.result().places))
    figures.show_scatters(rows, rows, assessment.bins)
    best = assessment.ranking["map"].iloc[0]
    ramp, low, high = figures.show_world(rows, best)
    world_key = ramp_html("Map − reference, Mg/ha", ramp, f"−{-low:g}", f"+{high:g}")
    world_key += legend_html({"Training regions": f"{ACCENT}55"}) * has_regions

    def hover(points: Points) -> Hover:
        return Hover(nearest_points(points.x, points.y, rows), partial(cell_lines, comparison))

    origin = f" {stages.origin(assessment.maps)}".rstrip()
    remarks = [assessment.interval(), assessment.saturation(), assessment.year_gap()]
    return Chapter(
        title,
        f"{plainly} {saturation_sentence(assessment)}",
        assessment.finding(),
        [
            " ".join(filter(None, remarks)),
            Table(
                "Scores",
                SCORES_KEY + TOP_TENTH_KEY + origin,
                table_html(_scores(stages), SCORE_FORMATS),
            ),
            Figure(
                "Each map against the reference",
                f"A dot is one {noun}. A perfect map would follow the dashed line; the solid one "
                "joins the means of bins."
                + f" Values above {figures.top:,g} Mg/ha are drawn at the edge."
                * assessment.exceeds(figures.top)
                + origin,
                [
                    Panel(points.plot, titles[name], hover=hover(points))
                    for name, points in figures.scatters.items()
                ],
                columns=2 if len(titles) in (2, 4) else min(len(titles), 3),
            ),
            Figure(
                "Errors by biomass",
                "Lines join the maps' means, and bands hold the middle half of their values."
                + origin,
                [Panel(figures.binned)],
                maps_legend(comparison, assessment.maps),
            ),
            Figure(
                "Where the maps are tested",
                places_sentence(assessment, best)
                + f" Small grey dots are {noun}s that some map lacks."
                * (len(rows) < len(comparison.cells))
                + origin,
                [Panel(figures.world.plot, hover=hover(figures.world))],
                world_key,
            ),
        ],
    )


def _scores(stages: ValidationStages) -> pd.DataFrame:
    comparison, parts = stages.comparison.result(), []
    for subset, title in comparison.subset_titles.items():
        assessment = stages.assess(subset)
        parts.append(scores_table(assessment))
        parts[-1].insert(1, f"{comparison.noun.title()}s", len(assessment.rows))
        if list(comparison.subset_titles) != [ALL]:
            parts[-1].insert(0, "Subset", title)
    return pd.concat(parts, ignore_index=True)
