"""The methods in prose, with the study's own settings."""

from collections.abc import Iterable

from analysis.biomass.heads.table import HEADS
from analysis.biomass.stages import BiomassStages
from analysis.biomass.trust.intervals import PERCENT
from analysis.biomes.findings import CLEAR_PROBABILITY
from analysis.biomes.results import BiomeMap
from analysis.biomes.settings import BiomeSettings
from analysis.pipeline import Pipeline
from analysis.validation.comparison import Comparison
from analysis.validation.settings import ValidationSettings

STAKES = (
    "A tile's step in doubt is twice the expected gap between the numbers of two classes drawn "
    "by its probabilities."
)
TRUST = (
    f"The {PERCENT}% intervals are split-conformal: their ends are quantiles of the errors in "
    "held-out blocks, among predictions of like size. Their coverage is counted in blocks that did "
    "not set them. They are for a single sample, not for the mean of an area. The area of "
    "applicability is that of Meyer and Pebesma (2021): a pixel is outside it if its inputs, "
    "weighted by their importance to the model, lie farther from the nearest training sample than "
    "is usual between training folds."
)


def methods(pipeline: Pipeline) -> dict[str, str]:
    """A paragraph for each subject."""
    study, found = pipeline.study, {}
    if pipeline.biomes and study.biomes:
        found["Continuous biomes"] = _biomes(study.biomes, pipeline.biomes.biome_map.result())
        if study.biomes.plots:
            found["Species"] = _species(study.biomes)
        if study.biomes.stakes:
            found["Where the boundary matters"] = STAKES
        if years := study.biomes.embeddings.years:
            found["Change"] = (
                f"The same probe is applied to the embeddings of {_listed(years)}, without "
                "refitting. Weather and the embeddings' own drift move it too."
            )
    if (biomass := pipeline.biomass) and biomass.benchmarks:
        found["Biomass models"] = _models(biomass)
    if biomass and biomass.trusts:
        found["Intervals and applicability"] = TRUST
    if pipeline.validation and study.validation:
        comparison = pipeline.validation.comparison.result()
        found["Validation"] = _validation(study.validation, comparison)
    return found


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)


def _biomes(settings: BiomeSettings, biome_map: BiomeMap) -> str:
    return (
        "The method follows “Continuous biome representations from Earth observation embeddings”. "
        f"Each of {len(biome_map.tiles):,} tiles takes the class that covers most of it. A "
        f"multinomial logistic regression (C = {settings.probe_c:g}) on the tiles' "
        f"{biome_map.feature_count:,} standardised features then gives each a probability of every "
        "class. It is fitted on all tiles, so its accuracy is agreement with the map, not a "
        f"held-out score. A tile is transitional if no class reaches {CLEAR_PROBABILITY:.0%}. "
        "Entropy runs from 0, for one sure class, to 1, for all equally likely. Maps are drawn in "
        "Web Mercator, and areas are measured on the ellipsoid."
    )


def _species(settings: BiomeSettings) -> str:
    scoring = settings.scoring
    return (
        f"A plot takes the tile that holds it, or the nearest within {settings.max_tile_widths:g} "
        f"tile widths. Plots are clustered by place into {scoring.folds} folds (k-means, seed "
        f"{scoring.seed}), and each fold is predicted from the others by one logistic regression "
        f"per species. Its C ({_listed(scoring.c_grid)}), the blurred map's length "
        f"({_listed(scoring.blur_km)} km) and its weight in the blend "
        f"({_listed(scoring.blend_weights)}) are chosen on a random {scoring.tuning_fraction:.0%} "
        "of the training plots. AUC is averaged over species, then over folds. One description is "
        "called better than another if the 95% t interval of their differences over folds leaves "
        "out zero."
    )


def _models(stages: BiomassStages) -> str:
    settings, benchmarks = stages.settings, [stage.result() for stage in stages.benchmarks]
    sentences = [
        f"The predictions of {one.title} were made elsewhere, and are only scored here."
        for one in benchmarks
        if one.credit
    ]
    if not settings.samples:
        return " ".join(sentences)
    used = {head for _, head in settings.models}
    trained = [settings.of_head(head) for head in HEADS if head in used]
    own = "; ".join(one.title for one in benchmarks if not one.credit)
    split = "The samples' own split into training and test is followed as it is."
    return " ".join(
        [
            f"Heads and protocols follow Sialelli et al. 2026. The models are: {own}.",
            *(
                one.method.format(**dict(one), patch_pixels=settings.patch_pixels)
                for one in trained
            ),
            *[split] * ("given_split" in settings.protocols),
            *stages.notes(),
            *["Scenes are mapped by the models that were tested on the first fold."]
            * any(scene.maps for scene in stages.mapped.values()),
            *sentences,
        ]
    )


def _validation(settings: ValidationSettings, comparison: Comparison) -> str:
    filters, noun = settings.filters, comparison.noun
    rules = [
        f"from before {filters.min_year}" * bool(filters.min_year),
        f"from after {filters.max_year}" * bool(filters.max_year),
        f"with fewer than {filters.min_plots} field plots" * bool(filters.min_plots),
        f"above {filters.max_agb:g} Mg/ha" if filters.max_agb else "",
        *(f"marked “{reason}”" for reason in filters.exclude.values()),
    ]
    left_out = f" Left out are {noun}s {'; '.join(filter(None, rules))}." * any(rules)
    value = "the pixel under it"
    if side := comparison.cell_degrees:
        value = (
            f"the area-weighted mean over its {side:g}° square, of which the raster must cover "
            f"{filters.min_coverage:.0%}"
        )
    rasters = f" A raster's value for a {noun} is {value}." * bool(
        comparison.coverage.notna().any(axis=None)
    )
    subsets = "".join(
        f" “{comparison.subset_titles[name]}” lies within {subset.within_km:,g} km of a training "
        f"region{', in the equal-area plane' * (subset.distance == 'cea')}."
        for name, subset in settings.subsets.items()
    )
    return (
        f"All maps are scored on the same reference {noun}s.{rasters}{left_out}{subsets} Two maps "
        "are called tied if the 95% paired bootstrap interval of the difference in their RMSE "
        f"(seed {settings.seed}) holds zero. It takes {noun}s as independent, so clustered ones "
        "make it too narrow. Error in the reference counts against every map, and makes even a "
        "perfect one read low where the reference is highest."
    )
