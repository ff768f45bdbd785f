"""The chapters on species: how well they are predicted, and what the satellite adds."""

from analysis.biomes import gains, published
from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.findings import species_finding
from analysis.biomes.results import MatchedPlots, SpeciesScores
from analysis.biomes.species_sentences import plots_sentence, ranking_sentence, satellite_sentence
from app.plots.markup import legend_html, table_html
from app.plots.species_maps import fold_map
from app.plots.species_scores import (
    SOURCE_COLOURS,
    auc_chart,
    decomposition_panels,
    gain_chart,
    plain_chart,
)
from app.plots.species_tables import auc_table, published_table
from app.report.blocks import Block, Chapter, Figure, Panel, Table


def species_chapter(plots: MatchedPlots, scores: SpeciesScores, drawing: BiomeDrawing) -> Chapter:
    """Each description of a plot, tested in regions that its models never saw."""
    scored = int((scores.species_table["folds"] > 0).sum())
    total, *parts = decomposition_panels(scores, 250)
    return Chapter(
        "The test on species",
        ranking_sentence(scores),
        species_finding(scores),
        [
            Table(
                "How well species are predicted",
                "AUC is how often a plot with a species is ranked above a plot without it: 0.5 is "
                "a coin toss, and 1 is perfect. A fold is one held-out region.",
                auc_table(scores),
            ),
            Figure(
                "The field plots and their folds",
                plots_sentence(plots, scores),
                [Panel(fold_map(plots, scores, drawing)[0], most_height=360)],
            ),
            Figure(
                "The score in each fold",
                "A dot is one fold, and the bar their mean.",
                [Panel(auc_chart(scores, named=True))],
                legend_html(SOURCE_COLOURS),
            ),
            Figure(
                "The gain by distance to a boundary",
                f"{gains.decomposition_finding(scores)} Each column holds a quarter of the plots. "
                "A dot is one fold; the bar, and the figure at the top, is the mean.",
                [Panel(total, wide=True), *map(Panel, parts)],
                columns=2,
            ),
            Table(
                "The published scores, for context",
                f"{published.SOURCE}; not computed here. They are for {published.DATA}, so they "
                "cannot be compared directly with this study's.",
                table_html(published_table()),
                published=True,
            ),
        ],
        {
            "plots": f"{len(scores.fold):,}",
            f"of {len(plots.species):,} species scored": f"{scored:,}",
        },
    )


def satellite_chapter(scores: SpeciesScores) -> Chapter:
    """The satellite's representations against controls that use none."""
    verdict, *reasons = gains.satellite_verdict(scores)
    control = (
        "A map's labels cannot rank the plots within a class, so anything graded tends to beat "
        "them. The fair rival is the same map with its edges blurred, which needs no satellite."
    )
    plain = Figure(
        "With and without the satellite",
        "How often each picks the one of two plots that holds a species.",
        [Panel(plain_chart(scores, ["blurred_map", "continuous", "blend"]), most_height=240)],
    )
    paired = Figure(
        "Gains over the controls",
        "A gain is coloured where its interval leaves out zero. Folds share training plots, so "
        "the intervals are a guide.",
        [Panel(gain_chart(gains.paired_gains(scores, gains.SATELLITE_PAIRS)))],
    )
    blocks: list[Block] = [" ".join([*reasons, control]), plain, paired]
    return Chapter("What the satellite adds", satellite_sentence(scores), verdict, blocks)
