"""The chapter on biomass models."""

from collections.abc import Iterator

from analysis.biomass import findings, model_findings
from analysis.biomass.results import YEAR_PROTOCOLS, Benchmark
from analysis.biomass.stages import BiomassStages
from app.plots import biomass_comparisons as compared
from app.plots.biomass_errors import count_pairs, density_scatter, residual_boxes
from app.plots.biomass_scores import model_colours
from app.plots.markup import legend_html, ramp_html, table_html
from app.plots.theme import DENSITY
from app.report.blocks import SCORES_KEY, TOP_TENTH_KEY, Block, Chapter, Figure, Panel, Table


def models_chapter(stages: BiomassStages) -> Chapter:
    """Scores on samples that the models never saw, their errors, and how they transfer."""
    benchmarks = [stage.result() for stage in stages.benchmarks]
    best, *others = findings.ranked(benchmarks)
    colours = model_colours(benchmarks)
    plainly = model_findings.accuracy_sentence(best)
    if findings.benchmark_saturation(best):
        plainly += " " + model_findings.residuals_sentence(best, "agb").replace(best.title, "it")
    scores = Table(
        "Scores on the test samples",
        SCORES_KEY + (TOP_TENTH_KEY if benchmarks[1:] else f" {best.title}."),
        table_html(compared.scores_table(findings.best_first(benchmarks)), compared.FORMATS),
    )
    blocks: list[Block] = [
        scores,
        *_errors([best, *others[-1:]], colours),
        *_comparisons(stages, benchmarks, colours),
    ]
    finding = findings.models_finding(benchmarks)
    return Chapter("Estimating biomass", plainly, finding, blocks, compared.headlines(best))


def _errors(shown: list[Benchmark], colours: dict[str, str]) -> Iterator[Figure]:
    densities = count_pairs({one.title: one.predictions for one in shown})
    scatters = [
        Panel(
            density_scatter(f"biomass-density-{index}", density),
            title,
            ramp_html("Samples, log scale", DENSITY, "1", f"{density.most:,}"),
        )
        for index, (title, density) in enumerate(densities.items())
    ]
    which = "The best model and the worst. " * (len(shown) > 1)
    perfect = "A perfect model would follow the dashed line."
    yield Figure("Predicted against observed", which + perfect, scatters)
    residuals = {one.title: one.residuals for one in shown}
    yield Figure(
        "Errors by biomass",
        f"{findings.saturation_finding(shown[0])} Boxes show the median and quartiles, and "
        "whiskers 10% and 90%.",
        [Panel(residual_boxes("biomass-residuals", residuals, colours, "agb"), most_height=300)],
        legend_html({title: colours[title] for title in residuals}),
    )


def _comparisons(
    stages: BiomassStages, benchmarks: list[Benchmark], colours: dict[str, str]
) -> Iterator[Figure]:
    metrics, has_encoders = stages.metrics().query("credit == ''"), compared.is_ranking(benchmarks)
    yield Figure(
        "Error by model" if benchmarks[1:] else "Error by region",
        f"Lower is better. {findings.lite_finding(metrics) or ''}",
        [Panel(compared.heads_chart(benchmarks), most_height=800)],
        "" if has_encoders else legend_html(colours),
    )
    if has_encoders:
        timed = model_findings.timed_models(benchmarks)
        plot, caption = compared.speed_chart(timed, colours)
        caption = f"{model_findings.speed_sentence(timed)} {caption}"
        yield Figure("Accuracy against speed", caption, [Panel(plot)])
    if finding := findings.region_finding(metrics):
        plot = compared.regions_chart(metrics, compared.regional_models(metrics)[0])
        key = legend_html(compared.PROTOCOL_COLOURS)
        meaning = "A model is trained on the region alone, on the others, or on all (general)."
        yield Figure("Transfer between regions", f"{finding} {meaning}", [Panel(plot)], key)
    if finding := findings.year_finding(metrics):
        plot, shown = compared.protocol_chart("biomass-years", metrics, YEAR_PROTOCOLS, colours)
        yield Figure("Transfer between years", finding, [Panel(plot)], legend_html(shown))
