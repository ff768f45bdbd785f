"""The chapter on biomass models."""

from collections.abc import Iterator

from analysis.biomass import findings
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
    ranked, colours = findings.ranked(benchmarks), model_colours(benchmarks)
    best, several = ranked[0], len(benchmarks) > 1
    shown = [best, *ranked[1:][-1:]]
    densities = count_pairs({one.title: one.predictions for one in shown})
    score, densest = best.overall, findings.benchmark_saturation(best)
    headlines = {"test samples": f"{score['n']:,}", "RMSE, Mg/ha": f"{score['rmse']:.1f}"}
    if densest:
        headlines["bias in the densest tenth, Mg/ha"] = f"{densest.bias:+.0f}".replace("-", "−")
    listed = sorted(benchmarks, key=lambda one: (bool(one.credit), one.overall["rmse"]))
    return Chapter(
        "Estimating biomass",
        _plainly(best),
        findings.models_finding(benchmarks),
        [
            Table(
                "Scores on the test samples",
                SCORES_KEY + (TOP_TENTH_KEY if several else f" {best.title}."),
                table_html(compared.scores_table(listed), compared.FORMATS),
            ),
            Figure(
                "Predicted against observed",
                "The best model and the worst. " * (len(shown) > 1)
                + "A perfect model would follow the dashed line.",
                [
                    Panel(
                        density_scatter(f"biomass-density-{index}", density),
                        title,
                        ramp_html("Samples, log scale", DENSITY, "1", f"{density.most:,}"),
                    )
                    for index, (title, density) in enumerate(densities.items())
                ],
            ),
            Figure(
                "Errors by biomass",
                f"{findings.saturation_finding(best)} Boxes show the median and quartiles, and "
                "whiskers 10% and 90%.",
                [
                    Panel(
                        residual_boxes(
                            "biomass-residuals",
                            {one.title: one.residuals for one in shown},
                            colours,
                            "agb",
                        ),
                        most_height=300,
                    )
                ],
                legend_html({one.title: colours[one.title] for one in shown}),
            ),
            Figure(
                "Error by model" if several else "Error by region",
                f"Lower is better. {findings.lite_finding(stages.metrics()) or ''}",
                [Panel(compared.heads_chart(benchmarks))],
                legend_html(colours),
            ),
            *_transfers(stages, colours),
        ],
        headlines,
    )


def _plainly(best: Benchmark) -> str:
    densest = findings.benchmark_saturation(best)
    sentence = (
        f"At places kept for testing, which average {best.predictions['observed'].mean():.0f} "
        f"tonnes of biomass a hectare, {best.title} is typically off by {best.overall['rmse']:.0f}."
    )
    if not densest:
        return sentence
    side = "low" if densest.bias < 0 else "high"
    return f"{sentence} In the tenth with most, it reads {abs(densest.bias):.0f} too {side}."


def _transfers(stages: BiomassStages, colours: dict[str, str]) -> Iterator[Block]:
    metrics = stages.metrics().query("credit == ''")
    if finding := findings.region_finding(metrics):
        plot = compared.regions_chart(metrics, compared.regional_models(metrics)[0])
        key = legend_html(compared.PROTOCOL_COLOURS)
        meaning = "A model is trained on the region alone, on the others, or on all (general)."
        yield Figure("Transfer between regions", f"{finding} {meaning}", [Panel(plot)], key)
    if finding := findings.year_finding(metrics):
        plot, shown = compared.protocol_chart("biomass-years", metrics, YEAR_PROTOCOLS, colours)
        yield Figure("Transfer between years", finding, [Panel(plot)], legend_html(shown))
