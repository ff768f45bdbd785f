"""The Biomass models page: a study's scores, with the published ones beside them."""

from collections.abc import Callable
from functools import cached_property

import pandas as pd
import panel as pn
import panel_material_ui as pmui
from bokeh.plotting import figure

from analysis.biomass import findings, model_findings
from analysis.biomass.encoders.gallery import Gallery
from analysis.biomass.results import YEAR_PROTOCOLS
from analysis.cache import Stage
from analysis.pipeline import Pipeline
from app.plots import biomass_comparisons as compared
from app.plots.biomass_encoders import GALLERY_KEY, gallery_figure
from app.plots.biomass_scores import LEARNING_COLOURS, learning_curves, model_colours
from app.plots.markup import legend_html
from app.views.biomass_models import published
from app.views.biomass_models.errors import ErrorsCard
from app.views.biomass_models.intervals import IntervalsCard, coverage_exhibit
from app.views.biomass_models.titles import menu_width, unnamed
from app.views.charts import chart, chart_slide
from app.views.pages import Exhibit, Page
from app.views.parts import card, column, html, note, page, row, table
from app.views.pending import Pending, awaited
from app.visitor import Visitor

PAIRS = {"display": "grid", "grid-template-columns": "repeat(2, minmax(0, 1fr))"}
SPEED, REGIONS, SEEN = "Accuracy against speed", "Transfer between regions", "What the encoders see"
LOWER_IS_BETTER = "Error on the test samples. Lower is better."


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
        self._ranked = findings.best_first(self._benchmarks)
        self._colours = model_colours(self._benchmarks)
        self._timed = model_findings.timed_models(self._benchmarks)
        self._errors = ErrorsCard(visitor, self.link, self._ranked, self._colours)

    def __panel__(self) -> pn.Column:
        stages = self._stages
        content = [row(self._bars(), self._table()), self._errors]
        if stages.galleries:
            content.append(Pending([*stages.galleries], _gallery_card, compact=True))
        if stages.trusts:
            content.append(intervals := IntervalsCard(stages))
            self.link.keep(intervals.choice, intervals="value")
        return page(
            findings.models_finding(self._benchmarks),
            *content,
            Pending([*stages.transfers], lambda *done: self._comparisons(), compact=True),
            figures=compared.headlines(self._ranked[0]),
        )

    def exhibits(self) -> dict[str, Exhibit]:
        stages, exhibits = self._stages, self._errors.exhibits()
        exhibits["heads"] = Exhibit(
            "The models compared",
            chart_slide(
                compared.heads_chart(self._benchmarks), self._heads_legend, note(LOWER_IS_BETTER)
            ),
            model_findings.heads_sentence(self._benchmarks),
        )
        if len(self._timed) > 1:
            plot, caption = compared.speed_chart(self._timed, self._colours)
            sentence = model_findings.speed_sentence(self._timed)
            exhibits["speed"] = Exhibit(SPEED, chart_slide(plot, note(caption)), sentence)
        if stages.galleries:
            exhibits["activations"] = Exhibit(
                SEEN,
                awaited(
                    stages.galleries,
                    lambda *done: chart_slide(gallery_figure(done), note(GALLERY_KEY)),
                ),
                "Each encoder turns the same satellite pictures into patterns of its own, "
                "and biomass is read from those.",
            )
        if "regions" in stages.settings.protocols and (transfer := self._transfer_exhibit()):
            exhibits["transfer"] = transfer
        trust = stages.trusts.get(self.link.get("intervals") or self._ranked[0].title)
        if trust and trust.is_cached() and (calibration := trust.result().calibration):
            exhibits["intervals"] = coverage_exhibit(calibration)
        return exhibits

    def _transfer_exhibit(self) -> Exhibit | None:
        def show(*done: object) -> pn.Column:
            if not self._regional.options:
                return column(*map(note, self._stages.notes()))
            plot = compared.regions_chart(self._metrics, self._regional.value)
            key = "Trained on this region alone, on the other regions alone, or on all."
            return chart_slide(plot, html(legend_html(compared.PROTOCOL_COLOURS)), note(key))

        sentence = "Each region is predicted with and without samples of its own."
        if all(stage.is_cached() for stage in self._stages.transfers):
            if not self._regional.options:
                return None
            title = self._regional.value
            sentence = unnamed(model_findings.transfer_sentence(self._metrics, title), title)
        return Exhibit(REGIONS, awaited(self._stages.transfers, show), sentence)

    @cached_property
    def _metrics(self) -> pd.DataFrame:
        """It needs the transfers."""
        return self._stages.metrics().query("credit == ''")

    @cached_property
    def _regional(self) -> pmui.Select:
        return self._choice("transfer", compared.regional_models(self._metrics))

    @cached_property
    def _heads_legend(self) -> pn.pane.HTML:
        is_needed = len(self._benchmarks) > 1 and not compared.is_ranking(self._benchmarks)
        return html(legend_html(self._colours) * is_needed, visible=is_needed)

    def _choice(self, key: str, models: list[str]) -> pmui.Select:
        """A menu of models, kept in the link under `key`."""
        choice = pmui.Select(options=models, size="small", width=menu_width(models), margin=0)
        choice.visible = bool(models[1:])
        self.link.keep(choice, **{key: "value"})
        return choice

    def _bars(self) -> pn.Column:
        plot = chart(compared.heads_chart(self._benchmarks))
        if len(self._benchmarks) == 1:
            caption = f"{self._benchmarks[0].title}. Lower is better."
            return card("Error by region", plot, caption=caption)
        return card("Heads and inputs", plot, self._heads_legend, caption=LOWER_IS_BETTER)

    def _table(self) -> pn.Column:
        scores = compared.scores_table(self._ranked)
        caption = "Errors in Mg/ha; ME is predicted minus observed."
        caption += " Top tenth is the ME where biomass is highest." * ("Top tenth" in scores)
        return card("Scores", table(scores, compared.FORMATS), caption=caption)

    def _comparisons(self) -> pn.Column:
        """Each of the study's cards beside its published counterpart, then those without one."""
        pairs = [
            (self._speed(), published.throughput_card()),
            (self._regions(), published.regions_card()),
            (self._years(), published.years_card()),
        ]
        cards = [one for own, theirs in pairs if own for one in (own, theirs)]
        cards += [one for one in (self._learning(), self._lite()) if one]
        cards += [theirs for own, theirs in pairs if not own]
        if len(cards) % 2:
            cards[-1].styles["grid-column"] = "span 2"
        return column(column(*cards, styles=PAIRS), *map(note, self._stages.notes()))

    def _speed(self) -> pn.Column | None:
        if self._timed.empty:
            return None
        plot, caption = compared.speed_chart(self._timed, self._colours)
        return card(SPEED, chart(plot), caption=caption)

    def _regions(self) -> pn.Column | None:
        if not (finding := findings.region_finding(self._metrics)):
            return None
        return _choice_card(
            REGIONS,
            finding,
            self._regional,
            lambda title: compared.regions_chart(self._metrics, title),
            compared.PROTOCOL_COLOURS,
        )

    def _years(self) -> pn.Column | None:
        if not (finding := findings.year_finding(self._metrics)):
            return None
        plot, colours = compared.protocol_chart(
            "biomass-years", self._metrics, YEAR_PROTOCOLS, self._colours
        )
        legend = html(legend_html(colours))
        return card("Transfer between years", chart(plot), legend, caption=finding)

    def _lite(self) -> pn.Column | None:
        if not (finding := findings.lite_finding(metrics := self._metrics)):
            return None
        lite = metrics.loc[metrics["protocol"] == "lite", ["features", "head"]].drop_duplicates()
        plot, colours = compared.protocol_chart(
            "biomass-lite", metrics.merge(lite), ("blocks", "given_split", "lite"), self._colours
        )
        return card("The Lite subsample", chart(plot), html(legend_html(colours)), caption=finding)

    def _learning(self) -> pn.Column | None:
        curves = {one.title: one.curves for one in self._ranked if len(one.curves)}
        if not curves:
            return None
        return _choice_card(
            "Learning curves",
            "A line per fold. The dot marks the epoch with the least validation error.",
            self._choice("learning", list(curves)),
            lambda title: learning_curves("biomass-learning", curves[title]),
            LEARNING_COLOURS,
        )


def _gallery_card(*galleries: Gallery) -> pn.Column:
    return card(SEEN, chart(gallery_figure(galleries)), caption=GALLERY_KEY)


def _choice_card(
    title: str,
    caption: str,
    choice: pmui.Select,
    draw: Callable[[str], figure],
    colours: dict[str, str],
) -> pn.Column:
    """A figure of one model at a time."""
    pane = chart(draw(choice.value))
    choice.param.watch(lambda event: pane.param.update(object=draw(event.new)), "value")
    return card(
        title, pane, row(html(legend_html(colours), align="center"), choice), caption=caption
    )
