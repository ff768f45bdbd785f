"""What was recorded in plots, beside what models that never saw those plots predict."""

import numpy as np
import pandas as pd

from analysis.biomes.results import MatchedPlots, SpeciesScores


def species_at_plot(plots: MatchedPlots, scores: SpeciesScores, plot: int) -> pd.DataFrame:
    """Every `species`, likeliest first: whether `recorded`, its `chance` and its `usual` one.

    `usual` is the share of plots outside the plot's fold that hold the species. Where that is
    none of them there is no model, and `chance` is NaN.
    """
    usual = plots.presence[scores.fold != scores.fold[plot]].mean(axis=0)
    table = pd.DataFrame(
        {
            "species": plots.species,
            "recorded": plots.presence[plot],
            "chance": np.where(usual > 0, scores.held_out(plots, plot), np.nan),
            "usual": usual,
        }
    )
    return table.sort_values("chance", ascending=False, kind="stable")


def plot_errors(plots: MatchedPlots, scores: SpeciesScores) -> np.ndarray:
    """(plots,) Brier scores: the mean over species of (held-out chance − presence)²."""
    errors = (scores.held_out(plots, plot) - row for plot, row in enumerate(plots.presence))
    return np.array([np.mean(error**2) for error in errors])


def largest_first(errors: np.ndarray) -> np.ndarray:
    """The plots' positions, from the largest error to the smallest."""
    return np.argsort(-errors, kind="stable")
