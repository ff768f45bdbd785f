"""A study's biomass scores as bars and tables: by model, by region and by protocol."""

from collections.abc import Mapping, Sequence

import pandas as pd
from bokeh.plotting import figure

from analysis.biomass.findings import benchmark_saturation
from analysis.biomass.results import ALL_REGIONS, INPUTS, PROTOCOLS, REGION_PROTOCOLS, Benchmark
from analysis.words import number_text
from app.plots.biomass_scores import (
    FRONT_KEY,
    by_protocol,
    model_colours,
    ranked_bars,
    rmse_bars,
    throughput_scatter,
    titled,
)

SCORES = {"n": "Samples", "rmse": "RMSE", "mae": "MAE", "me": "ME", "r": "r", "r2": "R²"}
FORMATS = {"RMSE": ".1f", "MAE": ".1f", "ME": "+.1f", "r": ".3f", "R²": ".3f", "Top tenth": "+.0f"}
PROTOCOL_COLOURS = {"Within-region": "#a9c7bb", "Cross-region": "#1f2a26", "General": "#4d8f77"}


def is_ranking(benchmarks: Sequence[Benchmark]) -> bool:
    """Whether `heads_chart` names each model on its axis, and so needs no legend."""
    return len(benchmarks) > 1 and any(one.head == "upernet" for one in benchmarks)


def heads_chart(benchmarks: Sequence[Benchmark]) -> figure:
    """RMSE by input and head; with encoders, as a ranking; of a single model, by region."""
    colours = model_colours(benchmarks)
    if len(benchmarks) == 1:
        metrics = benchmarks[0].metrics
        scores = metrics.assign(group=_regions(metrics), series=benchmarks[0].title)
        return rmse_bars("biomass-heads", scores, colours, 290)
    if is_ranking(benchmarks):
        rmse = {one.title: one.overall["rmse"] for one in benchmarks}
        return ranked_bars("biomass-heads", rmse, colours)
    scores = pd.DataFrame(
        [
            (INPUTS.get(one.features, one.features), one.title, one.overall["rmse"])
            for one in benchmarks
        ],
        columns=["group", "series", "rmse"],
    )
    return rmse_bars("biomass-heads", scores, colours, 220)


def scores_table(benchmarks: Sequence[Benchmark]) -> pd.DataFrame:
    """For `FORMATS`: a row per model, with its saturation, or per region of a single model."""
    if len(benchmarks) == 1:
        metrics = benchmarks[0].metrics
        return metrics.assign(Region=_regions(metrics))[["Region", *SCORES]].rename(columns=SCORES)
    table = pd.DataFrame({"Model": one.title, **one.overall[list(SCORES)]} for one in benchmarks)
    table["Top tenth"] = pd.Series(
        [found and found.bias for found in map(benchmark_saturation, benchmarks)], dtype=float
    )
    return table.rename(columns=SCORES)


def speed_chart(models: pd.DataFrame, colours: Mapping[str, str]) -> tuple[figure, str]:
    """`timed_models` with their Pareto front, and the caption that explains them."""
    plot = throughput_scatter("biomass-speed", models.assign(colour=models["title"].map(colours)))
    hardware = "; ".join(dict.fromkeys(models["hardware"]))
    return plot, f"Measured while scoring, on {hardware}. {FRONT_KEY}"


def regional_models(metrics: pd.DataFrame) -> list[str]:
    """The titles of the models that were compared across regions, the best first."""
    general = titled(metrics).query("protocol == 'general' and region == @ALL_REGIONS")
    return general.sort_values("rmse")["title"].tolist()


def regions_chart(metrics: pd.DataFrame, title: str) -> figure:
    """One model's RMSE in each region, in `PROTOCOL_COLOURS`."""
    scores = titled(metrics[metrics["protocol"].isin(REGION_PROTOCOLS)])
    scores = scores.assign(group=_regions(scores), series=scores["protocol"].map(PROTOCOLS))
    return rmse_bars("biomass-regions", scores[scores["title"] == title], PROTOCOL_COLOURS)


def protocol_chart(
    name: str, metrics: pd.DataFrame, protocols: Sequence[str], colours: Mapping[str, str]
) -> tuple[figure, dict[str, str]]:
    """Each model's RMSE under the protocols, and the colours of the models that it shows."""
    scores = by_protocol(titled(metrics), protocols)
    shown = {model: colours[model] for model in scores["title"]}
    return rmse_bars(name, scores.assign(series=scores["title"]), shown), shown


def _regions(metrics: pd.DataFrame) -> pd.Series:
    return metrics["region"].replace(ALL_REGIONS, "All regions")


def headlines(best: Benchmark) -> dict[str, str]:
    """The figures that open a page or a chapter, by label."""
    score = best.overall
    figures = {"test samples": f"{score['n']:,}", "RMSE, Mg/ha": f"{score['rmse']:.1f}"}
    if pd.notna(score["r2"]):
        figures["R²"] = number_text(score["r2"], ".2f")
    if densest := benchmark_saturation(best):
        figures["bias in the densest tenth, Mg/ha"] = number_text(densest.bias, "+.0f")
    return figures
