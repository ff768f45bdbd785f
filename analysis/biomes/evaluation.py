"""Spatial cross-validation of the representations, and its tables."""

import numpy as np
import pandas as pd

from analysis.biomes.results import FoldScores, MatchedPlots, SpeciesScores
from analysis.biomes.settings import ScoringSettings
from analysis.errors import InputError


def assign_folds(plots: MatchedPlots, folds: int, seed: int) -> np.ndarray:
    """(plots,) spatial fold numbers from 1."""
    from analysis.spatial.folds import spatial_folds

    require_places(plots.name, plots.table, folds)
    return spatial_folds(plots.table["lon"].to_numpy(), plots.table["lat"].to_numpy(), folds, seed)


def require_places(name: str, table: pd.DataFrame, folds: int) -> None:
    """Refuse plots whose `lon, lat` are too few to be divided into `folds`."""
    places = len(table[["lon", "lat"]].drop_duplicates())
    if places < 2 * folds:
        raise InputError(
            f"{name}: {places} plot locations on the map are too few for {folds} folds; "
            "add plots, or lower `folds` under [biomes.scoring]."
        )


def run_fold(
    plots: MatchedPlots, folds: np.ndarray, number: int, settings: ScoringSettings, device: str
) -> FoldScores:
    """Score one fold. It is a stage of its own, so that an interrupted run resumes."""
    from analysis.biomes.fold_scores import score_fold

    return score_fold(plots, folds, number, settings, device)


def gather_folds(
    plots: MatchedPlots, folds: np.ndarray, fold_scores: list[FoldScores], device: str
) -> SpeciesScores:
    """Average over species within a fold, then over folds."""
    from analysis.biomes.fold_scores import continuous_weights

    def stacked(part: str) -> pd.DataFrame:
        frames = {number: getattr(fold, part) for number, fold in enumerate(fold_scores, 1)}
        return pd.concat(frames, names=["fold", "position"])

    auc = stacked("auc").rename_axis(columns="representation")
    if auc.empty:
        raise InputError(
            f"{plots.name}: no species has presences and absences both inside and outside a "
            "fold, so none can be scored; each plot must list all species found in it."
        )
    by_species = auc.stack().rename("auc").reset_index()
    by_species.insert(0, "species", np.array(plots.species, object)[by_species.pop("position")])

    fold_means = by_species.groupby(["fold", "representation"])["auc"].agg(
        auc="mean", species="size"
    )
    by_fold = stacked("choices").reset_index("fold").join(fold_means, on=["fold", "representation"])
    by_fold["species"] = by_fold["species"].fillna(0).astype(int)
    by_fold["plots"] = np.bincount(folds)[by_fold["fold"]]
    summary = by_fold.groupby("representation", sort=False, as_index=False).agg(
        dimensions=("dimensions", "first"),
        mean=("auc", "mean"),
        sd=("auc", "std"),
        folds=("auc", "count"),
    )

    per_species = auc.groupby("position")
    species_table = pd.DataFrame({"species": plots.species, "plots": plots.presence.sum(axis=0)})
    species_table["folds"] = per_species.size().reindex(species_table.index, fill_value=0)
    species_table = species_table.join(per_species.mean())
    species_table["gain"] = species_table["continuous"] - species_table["map_label"]

    usual_c = by_fold.loc[by_fold["representation"] == "continuous", "c"].mode().iloc[0]
    on_all_plots = continuous_weights(plots, folds > 0, usual_c, device)
    return SpeciesScores(
        fold=folds,
        summary=summary,
        by_fold=by_fold.reset_index(drop=True),
        by_species=by_species,
        species_table=species_table,
        decomposition=stacked("decomposition").reset_index("fold").reset_index(drop=True),
        weights=np.stack([on_all_plots, *(fold.weights for fold in fold_scores)]),
    )
