"""The Biomass models page: a study's scores, with the published ones beside them."""

from collections.abc import Callable

import pandas as pd
import panel as pn
import panel_material_ui as pmui
from bokeh.plotting import figure

from analysis.biomass import findings
from analysis.biomass.results import (
    ALL_REGIONS,
    INPUTS,
    PROTOCOLS,
    REGION_PROTOCOLS,
    YEAR_PROTOCOLS,
)
from analysis.cache import Stage
from analysis.pipeline import Pipeline
from app.plots.biomass_scores import (
    LEARNING_COLOURS,
    by_protocol,
    learning_curves,
    model_colours,
    rmse_bars,
    throughput_scatter,
    titled,
)
from app.views import biomass_published as published
from app.views.biomass_errors import ErrorsCard
from app.views.biomass_published import chart
from app.views.pages import Page
from app.views.parts import card, column, html, legend_html, note, page, row, table
from app.views.pending import Pending
from app.visitor import Visitor

SCORES = {"n": "Samples", "rmse": "RMSE", "mae": "MAE", "me": "ME", "r": "r", "r2": "R²"}
FORMATS = {"RMSE": ".1f", "MAE": ".1f", "ME": "+.1f", "r": ".3f", "R²": ".3f"}
PROTOCOL_COLOURS = {"Within-region": "#a9c7bb", "Cross-region": "#1f2a26", "General": "#4d8f77"}
PAIRS = {"display": "grid", "grid-template-columns": "repeat(2, minmax(0, 1fr))"}


class BiomassModelsPage(Page):
    """It opens once every model is scored; the transfer experiments join it when they are done."""

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.biomass
        return pipeline.biomass.benchmarks

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.biomass
        self._stages = pipeline.biomass
        self._benchmarks = [stage.result() for stage in self._stages.benchmarks]
        self._ranked = sorted(
            self._benchmarks, key=lambda one: (bool(one.credit), one.overall["rmse"])
        )
        self._colours = model_colours(self._benchmarks)

    def __panel__(self) -> pn.Column:
        best = self._ranked[0].overall
        figures = {"test samples": f"{best['n']:,}", "RMSE, Mg/ha": f"{best['rmse']:.1f}"}
        if pd.notna(best["r2"]):
            figures["R²"] = f"{best['r2']:.2f}".replace("-", "−")
        return page(
            findings.models_finding(self._benchmarks),
            row(self._bars(), self._table()),
            ErrorsCard(self.visitor, self._ranked, self._colours),
            Pending([*self._stages.transfers], lambda *done: self._comparisons(), compact=True),
            figures=figures,
        )

    def _bars(self) -> pn.Column:
        if len(self._benchmarks) == 1:
            one = self._benchmarks[0]
            groups = one.metrics["region"].replace(ALL_REGIONS, "All regions")
            scores = one.metrics.assign(group=groups, series=one.title)
            plot = rmse_bars("biomass-heads", scores, self._colours, 290)
            return card("Error by region", chart(plot), caption=f"{one.title}. Lower is better.")
        scores = pd.DataFrame(
            {
                "group": INPUTS.get(one.features, one.features),
                "series": one.title,
                "rmse": one.overall["rmse"],
            }
            for one in self._benchmarks
        )
        plot = rmse_bars("biomass-heads", scores, self._colours, 220)
        return card(
            "Heads and inputs",
            chart(plot),
            html(legend_html(self._colours)),
            caption="Error on the test samples. Lower is better.",
        )

    def _table(self) -> pn.Column:
        if len(self._benchmarks) == 1:
            scores = self._benchmarks[0].metrics.replace({"region": {ALL_REGIONS: "All regions"}})
            scores = scores.rename(columns={"region": "Region"})[["Region", *SCORES]]
        else:
            scores = pd.DataFrame(
                {"Model": one.title, **one.overall[list(SCORES)]} for one in self._ranked
            )
        caption = "Errors in Mg/ha; ME is predicted minus observed."
        return card("Scores", table(scores.rename(columns=SCORES), FORMATS), caption=caption)

    def _comparisons(self) -> pn.Column:
        """Each of the study's cards beside its published counterpart, then those without one."""
        metrics = self._stages.metrics().query("credit == ''")
        pairs = [
            (self._regions(metrics), published.regions_card()),
            (self._years(metrics), published.years_card()),
            (self._throughput(), published.throughput_card()),
        ]
        cards = [one for own, theirs in pairs if own for one in (own, theirs)]
        cards += [one for one in (self._learning(), self._lite(metrics)) if one]
        cards += [theirs for own, theirs in pairs if not own]
        if len(cards) % 2:
            cards[-1].styles["grid-column"] = "span 2"
        return column(column(*cards, styles=PAIRS), *map(note, self._stages.notes()))

    def _regions(self, metrics: pd.DataFrame) -> pn.Column | None:
        if not (finding := findings.region_finding(metrics)):
            return None
        scores = titled(metrics[metrics["protocol"].isin(REGION_PROTOCOLS)])
        general = scores.query("protocol == 'general' and region == @ALL_REGIONS")
        scores = scores.assign(
            group=scores["region"].replace(ALL_REGIONS, "All regions"),
            series=scores["protocol"].map(PROTOCOLS),
        )

        def draw(title: str) -> figure:
            return rmse_bars("biomass-regions", scores[scores["title"] == title], PROTOCOL_COLOURS)

        titles = general.sort_values("rmse")["title"].tolist()
        return _choice_card("Transfer between regions", finding, titles, draw, PROTOCOL_COLOURS)

    def _years(self, metrics: pd.DataFrame) -> pn.Column | None:
        if not (finding := findings.year_finding(metrics)):
            return None
        return self._protocol_card(
            "Transfer between years", finding, "biomass-years", metrics, YEAR_PROTOCOLS
        )

    def _lite(self, metrics: pd.DataFrame) -> pn.Column | None:
        if not (finding := findings.lite_finding(metrics)):
            return None
        lite = metrics.loc[metrics["protocol"] == "lite", ["features", "head"]].drop_duplicates()
        return self._protocol_card(
            "The Lite subsample",
            finding,
            "biomass-lite",
            metrics.merge(lite),
            ("blocks", "given_split", "lite"),
        )

    def _protocol_card(
        self, title: str, finding: str, name: str, metrics: pd.DataFrame, protocols: tuple[str, ...]
    ) -> pn.Column:
        scores = by_protocol(titled(metrics), protocols)
        colours = {model: self._colours[model] for model in scores["title"]}
        plot = rmse_bars(name, scores.assign(series=scores["title"]), colours)
        return card(title, chart(plot), html(legend_html(colours)), caption=finding)

    def _throughput(self) -> pn.Column | None:
        timed = [one for one in self._benchmarks if one.samples_per_s > 0]
        if not timed:
            return None
        models = pd.DataFrame(
            {
                "title": one.title,
                "samples_per_s": one.samples_per_s,
                "rmse": one.overall["rmse"],
                "colour": self._colours[one.title],
            }
            for one in timed
        )
        hardware = "; ".join(dict.fromkeys(one.hardware for one in timed))
        caption = f"Measured while scoring, on {hardware}. Better is lower and further right."
        return card(
            "Accuracy against speed",
            chart(throughput_scatter("biomass-speed", models)),
            caption=caption,
        )

    def _learning(self) -> pn.Column | None:
        curves = {one.title: one.curves for one in self._ranked if len(one.curves)}
        if not curves:
            return None
        caption = "A line per fold. The dot marks the epoch with the least validation error."
        return _choice_card(
            "Learning curves",
            caption,
            list(curves),
            lambda title: learning_curves("biomass-learning", curves[title]),
            LEARNING_COLOURS,
        )


def _choice_card(
    title: str,
    caption: str,
    models: list[str],
    draw: Callable[[str], figure],
    colours: dict[str, str],
) -> pn.Column:
    """A figure of one model at a time."""
    choice = pmui.Select(
        options=models, size="small", width=210, margin=0, visible=bool(models[1:])
    )
    pane = chart(draw(choice.value))
    choice.param.watch(lambda event: pane.param.update(object=draw(event.new)), "value")
    return card(
        title, pane, row(html(legend_html(colours), align="center"), choice), caption=caption
    )
