"""The cached stages of `[biomes]`."""

from pathlib import Path

import pandas as pd

from analysis.biomes.continuous import map_biomes
from analysis.biomes.evaluation import score_species
from analysis.biomes.export import write_biome_map
from analysis.biomes.findings import biome_finding, species_finding
from analysis.biomes.matching import match_plots
from analysis.biomes.results import MatchedPlots, SpeciesScores
from analysis.biomes.settings import BiomeSettings
from analysis.cache import Cache, Stage
from analysis.io.class_map import read_class_map
from analysis.io.dropped import join_dropped
from analysis.io.embeddings import read_embeddings
from analysis.io.plots import Plots, read_plots


class BiomeStages:
    """See `analysis.section.Section`. The stages of plots are None in a study without any."""

    def __init__(self, settings: BiomeSettings, cache: Cache, device: str) -> None:
        self.class_map = cache.stage("Reading the class map", read_class_map, source=settings.map)
        self.embeddings = cache.stage(
            "Reading the embeddings", read_embeddings, source=settings.embeddings
        )
        self.biome_map = cache.stage(
            "Fitting the biome probe",
            map_biomes,
            class_map=self.class_map,
            embeddings=self.embeddings,
            c=settings.probe_c,
            device=device,
        )
        self.plots: Stage[Plots] | None = None
        self.matched_plots: Stage[MatchedPlots] | None = None
        self.species_scores: Stage[SpeciesScores] | None = None
        if settings.plots:
            self.plots = cache.stage("Reading the plots", read_plots, source=settings.plots)
            self.matched_plots = cache.stage(
                "Matching plots to tiles",
                match_plots,
                plots=self.plots,
                class_map=self.class_map,
                embeddings=self.embeddings,
                biome_map=self.biome_map,
                max_tile_widths=settings.max_tile_widths,
            )
            self.species_scores = cache.stage(
                "Scoring species",
                score_species,
                plots=self.matched_plots,
                settings=settings.scoring,
                device=device,
            )

    def stages(self) -> list[Stage]:
        # Readers come first, so that a bad file is found before any long fit.
        readers = [self.class_map, self.plots, self.embeddings]
        fits = [self.biome_map, self.matched_plots, self.species_scores]
        return [stage for stage in [*readers, *fits] if isinstance(stage, Stage)]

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
        if self.matched_plots and self.species_scores:
            plots, scores = self.matched_plots.result(), self.species_scores.result()
            shares = pd.DataFrame(plots.probabilities, columns=biome_map.classes).add_prefix("p_")
            tables |= {
                "plots": plots.table.drop(columns="tile").assign(fold=scores.fold).join(shares),
                "auc_summary": scores.summary,
                "auc_folds": scores.by_fold,
                "auc_species": scores.by_species,
                "decomposition": scores.decomposition,
            }
        return tables

    def dropped(self) -> pd.DataFrame:
        stages = [stage for stage in self.stages() if stage is not self.species_scores]
        return join_dropped(stage.result().dropped for stage in stages)

    def write_maps(self, folder: Path) -> None:
        write_biome_map(self.biome_map.result(), folder)
