"""The chapters on biomass maps, and on how far they can be trusted."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis.biomass import findings, map_findings
from analysis.biomass.stages import BiomassStages
from analysis.biomass.trust.intervals import PERCENT
from analysis.spatial.grids import degree_bounds
from analysis.spatial.sphere import wrap_degrees
from app.plots import biomass_coverage
from app.plots.biomass_maps import add_image, image_data
from app.plots.biomass_pictures import Picture, ScenePictures, cell_lines, picture_legend
from app.plots.maps import map_figure
from app.plots.markup import legend_html, table_html
from app.plots.places import place_text
from app.report.blocks import Block, Chapter, Figure, Panel, Table
from app.report.still import Hover, grid_cells

MOST_SCENES = 3
FORMATS = {"Mean": ".1f", "Footprints": ",.0f", "RMSE": ".1f", "ME": "+.1f", "Outside": ".1%"}


def maps_chapter(stages: BiomassStages) -> Chapter:
    """The first few scenes as pictures, and all of them in a table."""
    scenes = [_pictures(stages, name) for name in stages.mapped]
    figures = []
    for number, pictures in enumerate(scenes[:MOST_SCENES], 1):
        scene, titles = pictures.scene, stages.mapped[pictures.scene.name].ranking()[:2]
        credits = {one.title: one.credit for one in map(scene.map, titles) if one.credit}
        made = f" Made by {'; '.join(dict.fromkeys(credits.values()))}, not by Ecotone."
        apart = map_findings.difference_sentence(scene, *titles) if titles[1:] else ""
        finding = findings.scene_finding(scene) * (number > 1)  # the first heads the chapter
        west, south, east, north = degree_bounds(scene.grid)
        place = place_text(float(wrap_degrees(np.array((west + east) / 2))), (south + north) / 2)
        caption = f"Around {place}. {finding} {apart}{made * bool(credits)}"
        panels = _panels(f"scene-{number}", pictures, pictures.view("Biomass", titles, {}))
        figures.append(Figure(scene.name, caption, panels, cover=True))
    first = scenes[0].scene
    title = stages.mapped[first.name].ranking()[0]
    plainly = map_findings.map_sentence(first, title).replace("This map", f"The map “{title}”")
    if credit := first.map(title).credit:
        plainly += f" It was made by {credit}."
    blocks: list[Block] = [*figures]
    if len(scenes) > 1:
        table = _table(stages, scenes)
        caption = "One map of each scene, in Mg/ha."
        caption += " Errors are at its held-out footprints." * ("RMSE" in table)
        caption += " “Outside” is the share unlike the training data." * ("Outside" in table)
        blocks.append(Table("All scenes", caption, table_html(table, FORMATS)))
    return Chapter("Biomass maps", plainly, findings.scene_finding(first), blocks)


def trust_chapter(stages: BiomassStages) -> Chapter | None:
    """The best model's intervals and area of applicability; None if neither is known."""
    title = findings.ranked([stage.result() for stage in stages.benchmarks])[0].title
    calibration = stages.trusts[title].result().calibration
    trusts = {name: one.trust.result() for name, one in stages.mapped.items() if title in one.maps}
    blocks: list[Block] = []
    plainly = []
    if calibration:
        plainly.append(map_findings.coverage_sentence(calibration))
        plot = biomass_coverage.coverage_chart("biomass-coverage", calibration.coverage)
        key = legend_html(biomass_coverage.COVERAGE_COLOURS)
        blocks.append(
            Figure(
                "How often the intervals hold", biomass_coverage.COVERAGE_KEY, [Panel(plot)], key
            )
        )
    if trusts:
        name = max(trusts, key=lambda name: trusts[name][title].share_outside)
        pictures, trust = _pictures(stages, name), trusts[name][title]
        if shown := pictures.intervals(title):
            caption = map_findings.interval_sentence(pictures.scene, title, trust)
            panels = _panels("intervals", pictures, shown)
            blocks.append(Figure(f"{PERCENT}% intervals in {name}", caption, panels))
        if shown := pictures.applicability(title):
            plainly.append(map_findings.applicability_sentence(pictures.scene, trust))
            panels = _panels("applicability", pictures, shown)
            blocks.append(Figure(f"Where the model extrapolates in {name}", plainly[-1], panels))
    sentences = (
        findings.coverage_finding(title, calibration),
        findings.outside_finding(title, trusts),
    )
    finding = " ".join(filter(None, sentences))
    return Chapter("How far to trust it", " ".join(plainly), finding, blocks) if blocks else None


def picture_panel(name: str, picture: Picture, hover: Hover) -> Panel:
    """A raster as a map, with its title and legend."""
    plot = map_figure(name, degree_bounds(picture.grid), countries=False)
    plot.axis.visible = False  # three to a row, they would leave the maps little room
    plot.update(min_border=1, min_border_left=1)
    add_image(plot).data = image_data(picture)
    return Panel(plot, picture.title, picture_legend(picture), hover)


def _pictures(stages: BiomassStages, name: str) -> ScenePictures:
    return ScenePictures(stages.mapped[name].scene.result(), stages.mapped[name].trust.result())


def _panels(name: str, pictures: ScenePictures, shown: Sequence[Picture]) -> list[Panel]:
    title = next(one.layer.title for one in shown if one.layer.title)
    hover = grid_cells(pictures.scene.grid, partial(cell_lines, pictures, title))
    return [picture_panel(f"{name}-{index}", one, hover) for index, one in enumerate(shown)]


def _table(stages: BiomassStages, scenes: list[ScenePictures]) -> pd.DataFrame:
    rows = []
    for pictures in scenes:
        scene, title = pictures.scene, stages.mapped[pictures.scene.name].ranking()[0]
        score = scene.scores().set_index("map").loc[title]
        rows.append(
            {"Scene": scene.name, "Map": title, "Mean": scene.map(title).mean_agb}
            | {"Footprints": score["n"] or np.nan, "RMSE": score["rmse"], "ME": score["me"]}
            | {"Outside": pictures.trusts[title].share_outside}
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all")
