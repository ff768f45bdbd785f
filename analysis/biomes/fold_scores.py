"""Every representation's scores on one held-out fold."""

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomes import representations
from analysis.biomes.auc import species_auc
from analysis.biomes.decomposition import decompose, quartile_edges_km
from analysis.biomes.results import FoldScores, MatchedPlots
from analysis.biomes.settings import ScoringSettings
from analysis.biomes.species_models import SpeciesModels
from analysis.biomes.tuning import Fold
from analysis.device import choose_device

# The blur and the blend are chosen at this C; C itself is tuned afterwards.
CONTROL_C = 1.0


def score_fold(
    plots: MatchedPlots, folds: np.ndarray, number: int, settings: ScoringSettings, device: str
) -> FoldScores:
    """Tune and fit without the plots whose entry in `folds` is `number`, and score those."""
    generator = np.random.default_rng([settings.seed, number])
    held_out = folds == number
    fold = Fold(
        plots.presence, held_out, settings.tuning_fraction, generator, choose_device(device)
    )

    def best(options: dict[float, np.ndarray]) -> float:
        return max(options, key=lambda option: fold.tuning_auc(options[option], [CONTROL_C])[0])

    blurred = {km: representations.blurred_map(plots, km) for km in settings.blur_km}
    blur_km = best(blurred)
    blends = {
        weight: representations.blend(plots, blur_km, weight, ~held_out)
        for weight in settings.blend_weights
    }
    blend_weight = best(blends)
    features = {
        "map_label": representations.one_hot(plots.table["map_label"], plots.map_classes),
        "predicted_label": representations.one_hot(plots.table["predicted_label"], plots.classes),
        "continuous": plots.probabilities.astype(np.float64),
        "raw_embedding": (
            representations.standardised(plots.embedding, ~held_out)
            if settings.standardise_embedding
            else plots.embedding.astype(np.float64)
        ),
        "coordinates": representations.standardised(representations.coordinates(plots), ~held_out),
        "blurred_map": blurred[blur_km],
        "blend": blends[blend_weight],
    }
    fits = {name: fold.fit(features[name], settings.c_grid) for name in progress.track(features)}

    choices = pd.DataFrame(
        {
            "representation": name,
            "dimensions": features[name].shape[1],
            "c": fit.c,
            "blur_km": blur_km if name in ("blurred_map", "blend") else np.nan,
            "blend_weight": blend_weight if name == "blend" else np.nan,
            "unconverged": fit.unconverged,
        }
        for name, fit in fits.items()
    )
    presence, scores = fold.outer.scored_presence, {name: fit.scores for name, fit in fits.items()}
    boundary_km = plots.table["boundary_km"].to_numpy()
    return FoldScores(
        choices=choices,
        auc=pd.DataFrame(
            {name: species_auc(presence, each) for name, each in scores.items()},
            index=fold.outer.species,
        ),
        decomposition=decompose(
            presence, scores, boundary_km[held_out], quartile_edges_km(boundary_km)
        ),
        weights=continuous_weights(plots, ~held_out, fits["continuous"].c, device),
    )


def continuous_weights(
    plots: MatchedPlots, training: np.ndarray, c: float, device: str
) -> np.ndarray:
    """(species, K + 1) models of every species on the probabilities, intercept last."""
    models = SpeciesModels(c, device).fit(plots.probabilities[training], plots.presence[training])
    return np.column_stack([models.coef_, models.intercept_])
