"""The species results for an audience that has never heard of AUC."""

from analysis.biomes.findings import paired_gain
from analysis.biomes.gains import quartile_means
from analysis.biomes.results import MatchedPlots, SpeciesScores


def plots_sentence(plots: MatchedPlots, scores: SpeciesScores) -> str:
    return (
        f"Field surveys recorded {len(plots.species):,} species in {len(plots.table):,} plots. "
        f"Each of {scores.fold.max()} regions is predicted from the others, as a fair test."
    )


def ranking_sentence(scores: SpeciesScores) -> str:
    auc = 100 * scores.summary.set_index("representation")["mean"]
    gain = paired_gain(scores, "continuous", "map_label")
    doubt = "" if gain["low"] > 0 or gain["high"] < 0 else ", a gap within chance"
    return (
        f"Asked which of two plots holds a species, continuous biomes are right "
        f"{auc['continuous']:.0f} times in 100 and the map {auc['map_label']:.0f}{doubt}. "
        "A coin gets 50."
    )


def satellite_sentence(scores: SpeciesScores) -> str:
    auc = 100 * scores.summary.set_index("representation")["mean"]
    gain = paired_gain(scores, "blend", "blurred_map")
    verdict = "a clear loss" if gain["high"] < 0 else "no clear difference"
    return (
        f"A blurred map, with no satellite, picks the right plot {auc['blurred_map']:.0f} times in "
        f"100. Blurred map and satellite together get {auc['blend']:.0f}: "
        f"{'a clear gain' if gain['low'] > 0 else verdict}."
    )


def distance_sentence(scores: SpeciesScores) -> str:
    gains = (100 * quartile_means(scores)["total"]).dropna()
    if len(gains) < 2:
        return "Too few plots could be scored to tell whether the distance to a boundary matters."
    near, far = (
        f"{abs(gain):.1f} {'more' if gain >= 0 else 'fewer'}" for gain in gains.iloc[[0, -1]]
    )
    return (
        f"Near a boundary, continuous biomes pick the right plot {near} times in 100 than the map "
        f"does; far from one, {far}."
    )


def species_sentence(scores: SpeciesScores, species: int) -> str:
    row = scores.species_table.iloc[species]
    found = f"{row['species']} was recorded in {row['plots']:,} of {len(scores.fold):,} plots"
    if not row["folds"]:
        return f"{found}. That does not allow a test, so the shading is a guess."
    return (
        f"{found}. In regions that it never saw, the shading picks the right one of two plots "
        f"{100 * row['continuous']:.0f} times in 100."
    )
