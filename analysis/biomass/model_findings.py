"""Accuracy against speed, and the models' scores in words that need no statistics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.biomass.findings import benchmark_saturation, compared, ranked
from analysis.biomass.results import ALL_REGIONS, Benchmark, model_title
from analysis.words import PLAIN_UNIT


def pareto_front(rmse: ArrayLike, samples_per_s: ArrayLike) -> np.ndarray:
    """Whether no other model is at least as accurate and as fast, and better in one of the two."""
    costs = np.column_stack([rmse, np.negative(samples_per_s)])
    no_worse, better = costs[:, None] <= costs, costs[:, None] < costs
    beats = no_worse.all(axis=-1) & better.any(axis=-1)
    return beats.sum(axis=0) == 0


def timed_models(benchmarks: Sequence[Benchmark]) -> pd.DataFrame:
    """`title, rmse, samples_per_s, hardware, on_front` of the timed models, the best first."""
    models = pd.DataFrame(
        [(one.title, one.overall["rmse"], one.samples_per_s, one.hardware) for one in benchmarks],
        columns=["title", "rmse", "samples_per_s", "hardware"],
    )
    models = models[models["samples_per_s"] > 0].sort_values("rmse", ignore_index=True)
    return models.assign(on_front=pareto_front(models["rmse"], models["samples_per_s"]))


def speed_sentence(models: pd.DataFrame) -> str:
    """What the fastest of `timed_models` gives up."""
    best, fastest = models.iloc[0], models.loc[models["samples_per_s"].idxmax()]
    if best["title"] == fastest["title"]:
        return f"{best['title']} is both the most accurate model and the fastest."
    times = float(f"{fastest['samples_per_s'] / best['samples_per_s']:.2g}")
    return (
        f"{best['title']} is the most accurate. {fastest['title']} is {times:,.10g} times as fast, "
        f"and its error is {compared(fastest['rmse'], best['rmse'])}."
    )


def accuracy_sentence(benchmark: Benchmark) -> str:
    """How far off a model typically is."""
    score = benchmark.overall
    return (
        f"At {score['n']:,} places kept for checking, {benchmark.title} is typically off by "
        f"{score['mae']:.0f} {PLAIN_UNIT}, where the average is "
        f"{benchmark.predictions['observed'].mean():.0f}."
    )


def heads_sentence(benchmarks: Sequence[Benchmark]) -> str:
    """The best model against the worst."""
    best, *others = ranked(benchmarks)
    if not others:
        return accuracy_sentence(best)
    change = compared(others[-1].overall["rmse"], best.overall["rmse"])
    return (
        f"Of {len(others) + 1} models, {best.title} errs least. The error of {others[-1].title}, "
        f"the last, is {change}."
    )


def residuals_sentence(benchmark: Benchmark, by: str) -> str:
    """The bias at high biomass or, by region or land cover, where the error is largest."""
    groups = benchmark.residuals[benchmark.residuals["by"] == by]
    if by != "agb" and len(groups):
        worst = groups.loc[groups["rmse"].idxmax()]
        place, bias = f"In {worst['group']}, where its errors are largest", worst["me"]
    elif found := benchmark_saturation(benchmark):
        place, bias = "In the tenth of places with most biomass", found.bias
    else:
        return accuracy_sentence(benchmark)
    direction = "little" if bias < 0 else "much"
    amount = f"{abs(bias):.0f} {PLAIN_UNIT}"
    return f"{place}, {benchmark.title} sees {amount} too {direction}, on average."


def transfer_sentence(metrics: pd.DataFrame, title: str) -> str:
    """What it costs a model that was compared across regions to have no samples from one."""
    own = metrics[(metrics["region"] == ALL_REGIONS) & (metrics["credit"] == "")]
    titles = np.array(list(map(model_title, own["features"], own["head"])))
    rmse = own[titles == title].set_index("protocol")["rmse"]
    change = compared(rmse["cross_region"], rmse["general"])
    return f"In a region that {title} has never seen, its error is {change}."
