"""The biomass results in plain sentences, whichever way they came out."""

from collections.abc import Mapping, Sequence

import pandas as pd

from analysis.biomass.blocks import Blocks
from analysis.biomass.results import ALL_REGIONS, Benchmark, Scene, model_title
from analysis.biomass.trust.intervals import PERCENT, Calibration
from analysis.biomass.trust.scenes import MapTrust
from analysis.saturation import Saturation, reads, saturation
from analysis.words import counted, share_text

# Errors closer than this share are called alike: another seed would move them as much.
ALIKE = 0.02
FEWEST_IN_BIN = 30
SLIGHT_POINTS = 5  # of coverage


def best_first(benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """The study's own models by RMSE, then those made elsewhere, whose samples may differ."""
    return sorted(benchmarks, key=lambda one: (bool(one.credit), one.overall["rmse"]))


def ranked(benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
    """The best first. The study's own models, if any, are compared alone."""
    own = [benchmark for benchmark in benchmarks if not benchmark.credit]
    return best_first(own or benchmarks)


def models_finding(benchmarks: Sequence[Benchmark]) -> str:
    """The best model and its margin."""
    best, *others = ranked(benchmarks)
    score = best.overall
    where = "in held-out spatial blocks" if score["protocol"] == "blocks" else "of the test split"
    fit = f" (R² {score['r2']:.2f})" if pd.notna(score["r2"]) else ""
    sentence = (
        f"{best.title} predicts the {score['n']:,} samples {where} "
        f"with an RMSE of {score['rmse']:.1f} Mg/ha{fit}"
    )
    if best.credit:
        return f"{sentence}; these predictions were not made by Ecotone."
    if score["r2"] <= 0:
        return f"{sentence}, which is no better than their mean."
    if not others:
        return f"{sentence}."
    worst = others[-1]
    change = compared(worst.overall["rmse"], score["rmse"])
    return f"{sentence}; for {worst.title} the error is {change} ({worst.overall['rmse']:.1f})."


def benchmark_saturation(benchmark: Benchmark) -> Saturation | None:
    """See `analysis.saturation.saturation`."""
    return saturation(benchmark.predictions["observed"], benchmark.predictions["predicted"])


def saturation_finding(benchmark: Benchmark) -> str:
    """How a model reads where biomass is highest; "" if it has too few test samples to tell."""
    found = benchmark_saturation(benchmark)
    return f"{found.where('test sample')}, {benchmark.title} {reads(found.bias)}." if found else ""


def coverage_finding(title: str, calibration: Calibration | None) -> str:
    """How often the intervals hold, overall and in the worst bin of observed biomass."""
    if not calibration:
        return ""
    overall = calibration.overall
    sentence = (
        f"The {PERCENT}% intervals of {title} are {overall['width']:.0f} Mg/ha wide on average, "
        f"and hold {overall['covered']:.0%} of the observations in blocks that did not set them"
    )
    bins = calibration.coverage.query("by == 'observed' and n >= @FEWEST_IN_BIN")
    short = bins[100 * bins["covered"] < PERCENT - SLIGHT_POINTS]
    if short.empty:
        return f"{sentence}."
    worst = short.loc[short["covered"].idxmin()]
    return f"{sentence}, but {worst['covered']:.0%} where {worst['group']} Mg/ha is observed."


def outside_finding(title: str, scenes: Mapping[str, Mapping[str, MapTrust]]) -> str:
    """How much of the scenes, by name, lies outside one model's area of applicability."""
    shares = {name: maps[title].share_outside for name, maps in scenes.items() if title in maps}
    if not shares:
        return ""
    worst = max(shares, key=shares.__getitem__)
    among = f", the most among {len(shares)} scenes" * (len(shares) > 1)
    return (
        f"{share_text(shares[worst])} of scene {worst} is outside the area of applicability of "
        f"{title}{among}."
    )


def region_finding(metrics: pd.DataFrame) -> str | None:
    """What it costs to have no samples from a region; None if regions were not compared."""
    if not (found := _best_model(metrics, "general")):
        return None
    title, rmse = found
    cross, general = rmse["cross_region"].dropna(), rmse["general"].dropna()
    hardest = (cross / general).drop(ALL_REGIONS).idxmax()
    return (
        f"With no samples from the target region, the RMSE of {title} is "
        f"{compared(cross[ALL_REGIONS], general[ALL_REGIONS])} "
        f"({cross[ALL_REGIONS]:.1f} against {general[ALL_REGIONS]:.1f} Mg/ha); it transfers "
        f"least well to {hardest} ({cross[hardest]:.1f} against {general[hardest]:.1f})."
    )


def year_finding(metrics: pd.DataFrame) -> str | None:
    """What it costs to train on earlier years; None if years were not compared."""
    if not (found := _best_model(metrics, "within_year")):
        return None
    title, rmse = found
    cross, within = rmse.loc[ALL_REGIONS, ["cross_year", "within_year"]]
    return (
        f"Trained on earlier years instead of the test year, the RMSE of {title} is "
        f"{compared(cross, within)} ({cross:.1f} against {within:.1f} Mg/ha)."
    )


def lite_finding(metrics: pd.DataFrame) -> str | None:
    """What it costs to train on the Lite subsample; None if none was scored."""
    if not (found := _best_model(metrics, "lite")):
        return None
    title, rmse = found
    lite, full = rmse.loc[ALL_REGIONS].filter(["lite", "blocks", "given_split"])
    return (
        f"Trained on the Lite subsample alone, the RMSE of {title} is "
        f"{compared(lite, full)} ({lite:.1f} against {full:.1f} Mg/ha)."
    )


def scene_finding(scene: Scene) -> str:
    """The map closest to the held-out footprints or, without any, what the maps show."""
    scores = scene.scores().sort_values("rmse")
    if count := int(scores["n"].iloc[0]):
        best, worst = scores.iloc[0], scores.iloc[-1]
        rival = f", against {worst['rmse']:.1f} for {worst['map']}" if len(scores) > 1 else ""
        return (
            f"On the {counted(count, 'held-out footprint')} in {scene.name}, "
            f"{best['map']} has an RMSE of {best['rmse']:.1f} Mg/ha{rival}."
        )
    means = [f"{one.mean_agb:.0f}" for one in sorted(scene.maps, key=lambda one: one.mean_agb)]
    span = means[0] if means[0] == means[-1] else f"{means[0]} to {means[-1]}"
    return (
        f"Mapped biomass in {scene.name} averages {span} Mg/ha; "
        "no held-out footprint lies here to test it."
    )


def blocks_note(blocks: Blocks, tested_folds: int) -> str:
    """How the test samples were set apart."""
    folds = blocks.fold.max()
    tested = {1: "the first", folds: "each in turn"}.get(
        tested_folds, f"each of the first {tested_folds}"
    )
    gap = f", and training samples keep {blocks.reach_m:.0f} m from it" if blocks.reach_m else ""
    return (
        f"The {len(blocks.rows):,} samples lie in {len(blocks.fold):,} blocks of "
        f"{blocks.degrees:.3g}°, dealt into {folds} folds; {tested} is held out{gap}."
    )


def _best_model(metrics: pd.DataFrame, protocol: str) -> tuple[str, pd.DataFrame] | None:
    """The title of the best model under `protocol`, and its RMSE by region and protocol."""
    own = metrics[metrics["credit"] == ""]
    rows = own[(own["protocol"] == protocol) & (own["region"] == ALL_REGIONS)]
    if rows.empty:
        return None
    features, head = rows.loc[rows["rmse"].idxmin(), ["features", "head"]]
    model = own[(own["features"] == features) & (own["head"] == head)]
    return model_title(features, head), model.pivot_table("rmse", "region", "protocol")


def compared(rmse: float, reference: float) -> str:
    """An error beside another, such as "12% higher"."""
    if abs(rmse - reference) <= ALIKE * reference:
        return "about the same"
    change = f"{abs(rmse / reference - 1):.0%} " if reference else ""
    return change + ("higher" if rmse > reference else "lower")
