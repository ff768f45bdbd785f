"""Which chapters a study's report has."""

from analysis.pipeline import Pipeline
from app.plots.biome_layers import biome_colours
from app.report.biomes import biome_chapter
from app.report.blocks import Chapter
from app.report.change import biomass_change_chapter, biome_change_chapter
from app.report.models import models_chapter
from app.report.scenes import maps_chapter, trust_chapter
from app.report.species import satellite_chapter, species_chapter
from app.report.stakes import stakes_chapter
from app.report.validation import validation_chapter


def chapters(pipeline: Pipeline) -> list[Chapter]:
    """Those on biomes, then those on biomass."""
    found: list[Chapter | None] = []
    if biomes := pipeline.biomes:
        biome_map, drawing = biomes.biome_map.result(), biomes.drawing.result()
        colours = biome_colours(biomes)
        found.append(biome_chapter(biome_map, drawing, colours))
        if biomes.matched_plots and biomes.species_scores:
            plots, scores = biomes.matched_plots.result(), biomes.species_scores.result()
            found += [species_chapter(plots, scores, drawing), satellite_chapter(scores)]
        if pipeline.decisions.stakes and (settings := pipeline.decisions.settings):
            stakes = pipeline.decisions.stakes.result()
            found.append(stakes_chapter(stakes, settings, biome_map, drawing))
        if pipeline.change and pipeline.change.biomes:
            change = pipeline.change.biomes.result()
            found.append(biome_change_chapter(change, biome_map, drawing, colours))
    if pipeline.validation:
        land = biomes.class_map.result().classes if biomes and pipeline.study.simulated else None
        found.append(validation_chapter(pipeline.validation, land))
    if biomass := pipeline.biomass:
        found.append(models_chapter(biomass) if biomass.benchmarks else None)
        found.append(maps_chapter(biomass) if biomass.mapped else None)
        found.append(trust_chapter(biomass) if biomass.trusts else None)
    if pipeline.change:
        found += map(biomass_change_chapter, pipeline.change.biomass_changes()[:1])
    return [chapter for chapter in found if chapter]
