"""The cached stages of `[biomes]`."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.biomes.continuous import label_tiles, map_biomes
from analysis.biomes.drawing import draw_biomes
from analysis.biomes.evaluation import assign_folds, gather_folds, run_fold
from analysis.biomes.export import write_biome_map
from analysis.biomes.findings import biome_finding, species_finding
from analysis.biomes.matching import match_plots
from analysis.biomes.records import plot_errors
from analysis.biomes.results import MatchedPlots, SpeciesScores
from analysis.biomes.settings import BiomeSettings
from analysis.cache import Cache, Stage
from analysis.io.biomes.class_map import read_class_map
from analysis.io.biomes.embeddings import read_embeddings
from analysis.io.biomes.plots import read_plots
from analysis.io.dropped import join_dropped


class BiomeStages:
    """See `analysis.section.Section`. The stages of plots are None in a study without any."""

    def __init__(self, settings: BiomeSettings, cache: Cache, device: str) -> None:
        self._colours = settings.colours
        self.class_map = cache.stage("Reading the class map", read_class_map, source=settings.map)
        self.embeddings = cache.stage(
            "Reading the embeddings", read_embeddings, source=settings.embeddings.without_years
        )
        tiles: dict[str, Stage] = {"class_map": self.class_map, "embeddings": self.embeddings}
        self.labels = cache.stage("Labelling the tiles", label_tiles, **tiles)
        self.biome_map = cache.stage(
            "Fitting the biome probe",
            map_biomes,
            **tiles,
            labels=self.labels,
            c=settings.probe_c,
            device=device,
        )
        self.drawing = cache.stage(
            "Drawing the map", draw_biomes, class_map=self.class_map, biome_map=self.biome_map
        )
        self._stages: list[Stage] = [*tiles.values(), self.labels, self.biome_map, self.drawing]
        self._ledgers: list[Stage] = [self.class_map, self.embeddings, self.biome_map]
        self.matched_plots: Stage[MatchedPlots] | None = None
        self.folds: Stage[np.ndarray] | None = None
        self.species_scores: Stage[SpeciesScores] | None = None
        self.plot_errors: Stage[np.ndarray] | None = None
        if not settings.plots:
            return

        plots = cache.stage("Reading the plots", read_plots, source=settings.plots)
        self.matched_plots = matched = cache.stage(
            "Matching plots to tiles",
            match_plots,
            **tiles,
            plots=plots,
            biome_map=self.biome_map,
            max_tile_widths=settings.max_tile_widths,
        )
        scoring = settings.scoring
        self.folds = folds = cache.stage(
            "Forming folds", assign_folds, plots=matched, folds=scoring.folds, seed=scoring.seed
        )
        shared = {"plots": matched, "folds": folds, "device": device}
        fold_scores = [
            cache.stage(
                f"Scoring species, fold {number} of {scoring.folds}",
                run_fold,
                **shared,
                number=number,
                settings=scoring,
            )
            for number in range(1, scoring.folds + 1)
        ]
        self.species_scores = cache.stage(
            "Gathering the folds", gather_folds, **shared, fold_scores=fold_scores
        )
        self.plot_errors = cache.stage(
            "Scoring the plots", plot_errors, plots=matched, scores=self.species_scores
        )
        # The plots are read first, so that a bad file is found before any long fit.
        self._stages = [plots, *self._stages, matched, folds, *fold_scores]
        self._stages += [self.species_scores, self.plot_errors]
        self._ledgers += [plots, matched]

    def stages(self) -> list[Stage]:
        return self._stages

    def chosen_colours(self) -> dict[str, str]:
        """`#rrggbb` of the classes that the study gives a colour."""
        if not self._colours:
            return {}
        return self.class_map.result().by_class(self._colours, "biomes.colours")

    def findings(self) -> list[str]:
        sentences = [biome_finding(self.biome_map.result())]
        if self.species_scores:
            sentences.append(species_finding(self.species_scores.result()))
        return sentences

    def tables(self) -> dict[str, pd.DataFrame]:
        biome_map = self.biome_map.result()
        probe = {
            "tiles": len(biome_map.tiles),
            "classes": len(biome_map.classes),
            "features": biome_map.feature_count,
            "accuracy": biome_map.accuracy,
            "mean_entropy": biome_map.mean_entropy,
            "converged": biome_map.converged,
        }
        tables = {"probe": pd.DataFrame([probe])}
        if self.species_scores:
            scores = self.species_scores.result()
            tables |= {
                "plots": self.plot_table(),
                "auc_summary": scores.summary,
                "auc_folds": scores.by_fold,
                "auc_species": scores.by_species,
                "decomposition": scores.decomposition,
            }
        return tables

    def plot_table(self) -> pd.DataFrame:
        """The matched plots, with their fold, held-out error and class probabilities."""
        assert self.matched_plots and self.folds and self.plot_errors
        plots = self.matched_plots.result()
        shares = pd.DataFrame(plots.probabilities, columns=plots.classes).add_prefix("p_")
        held_out = {"fold": self.folds.result(), "brier": self.plot_errors.result()}
        return plots.table.drop(columns="tile").assign(**held_out).join(shares)

    def dropped(self) -> pd.DataFrame:
        return join_dropped(stage.result().dropped for stage in self._ledgers)

    def write_maps(self, folder: Path) -> None:
        write_biome_map(self.biome_map.result(), folder)
