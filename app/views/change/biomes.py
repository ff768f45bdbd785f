"""The biomes through the years, on the Change page."""

from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from analysis.change.findings import biome_change_finding, class_finding, noise_note
from analysis.io.map_files import write_tiles
from analysis.pipeline import Pipeline
from app.link import Link
from app.plots.biome_layers import Layer, add_boundaries, biome_colours
from app.plots.change import (
    CHANGE_LAYERS,
    area_chart,
    change_layer,
    change_tables,
    named_classes,
    year_layer,
    year_lines,
)
from app.plots.images import TileLayer
from app.plots.markup import legend_html, ramp_html
from app.plots.pointer import HoverLine
from app.views.change.maps import FIELD, YearMaps
from app.views.charts import chart, chart_slide
from app.views.pages import Exhibit
from app.views.parts import card, column, data_table, html, row, toggles

MOST_LEGEND_CLASSES = 8
TABLE: dict[str, Any] = {"page_size": 8, "selectable": False}


class BiomeYears(YearMaps):
    """The probe's map of one year, beside a `layer` of its change since another."""

    layer: Any = param.Selector()
    shown_class: Any = param.Selector(label="Class")

    def __init__(self, pipeline: Pipeline, link: Link) -> None:
        assert pipeline.biomes and pipeline.change and pipeline.change.biomes
        self._change = change = pipeline.change.biomes.result()
        self._tiles, self._simulated = (
            pipeline.biomes.biome_map.result().tiles,
            pipeline.study.simulated,
        )
        self._colours = biome_colours(pipeline.biomes)
        self._named = named_classes(change, self._colours)
        drawing = pipeline.biomes.drawing.result()
        super().__init__(drawing.surface.bounds, countries=True)
        self.offer_years(change.years)
        self.param.layer.objects = {
            title: key for key, title in CHANGE_LAYERS.items() if key != "lasted" or change.can_last
        }
        self.param.shown_class.objects = sorted(change.classes)
        self.param.update(layer="moved", shown_class=next(iter(self._named)))
        link.keep(self, "layer", **{"class": "shown_class"})
        self.follow(link)
        self._images = [
            TileLayer(plot, self._tiles, drawing.surface, layer.colours)
            for plot, layer in zip(self.figures, self._layers(), strict=True)
        ]
        for plot in self.figures:
            add_boundaries(plot, drawing).glyph.line_alpha = 0.3
        self._draw()
        self.param.watch(lambda *events: self._draw(), ["year", "since", "layer", "shown_class"])

    def controls(self) -> list[Any]:
        one_class = self.param.layer.rx() == "class"
        choice = pmui.Select.from_param(
            self.param.shown_class, width=200, visible=one_class, **FIELD
        )
        return [toggles(self.param.layer), choice]

    def details(self) -> Any:
        change = self._change
        decimals = 0 if change.area_km2.sum() >= 10_000 else 2
        sentence, tables = (
            html(),
            [
                data_table(
                    frame,
                    decimals,
                    widths=dict.fromkeys(frame.select_dtypes("number"), 86),
                    **TABLE,
                )
                for frame in change_tables(change, self.since, self.year)
            ],
        )

        def fill(*events: Any) -> None:
            sentence.object = f"<p>{escape(class_finding(change, self.since, self.year))}</p>"
            for table, frame in zip(
                tables, change_tables(change, self.since, self.year), strict=True
            ):
                table.param.update(value=frame, page=1)

        fill()
        self.param.watch(fill, ["year", "since"])
        trend = card(
            "Area of each class",
            chart(area_chart(change, self._colours)),
            html(legend_html(self._named)),
            caption=noise_note(change),
        )
        by_class = card("Change by class, in km²", sentence, tables[0])
        pairs = card("From class to class, in km²", tables[1])
        return column(trend, row(by_class, pairs))

    def describe(self, x: float, y: float) -> list[HoverLine]:
        tile = self._images[0].tile_at(x, y)
        return [] if tile is None else year_lines(self._change, self._colours, tile)

    def write(self, folder: Path) -> Path:
        table = self._change.tile_table(self.since, self.year)
        stem, known = folder / f"change-{self.since}-{self.year}", self._change.area_km2 > 0
        return write_tiles(stem, self._tiles, table, known, simulated=self._simulated)

    def exhibits(self) -> dict[str, Exhibit]:
        change = self._change
        trend = chart_slide(area_chart(change, self._colours), html(legend_html(self._named)))
        return {
            "change": Exhibit(
                "What has changed",
                self.maps(sizing_mode="stretch_both"),
                biome_change_finding(change, self.since, self.year),
            ),
            "trend": Exhibit(
                "The area of each class", trend, class_finding(change, self.since, self.year)
            ),
        }

    def _layers(self) -> list[Layer]:
        return [
            year_layer(self._change, self._colours, self.year),
            change_layer(
                self._change, self._colours, self.since, self.year, self.layer, self.shown_class
            ),
        ]

    def _draw(self) -> None:
        layers, colours = self._layers(), self._colours
        if len(colours) > MOST_LEGEND_CLASSES:
            layers[0] = replace(layers[0], caption="Point at a tile for its class in each year.")
            legends = [_legend(layer, colours) for layer in layers]
        else:
            legends = [legend_html(colours), _legend(layers[1], colours)]
        with pn.io.hold():
            for image, layer in zip(self._images, layers, strict=True):
                image.recolour(layer.colours)
            finding = biome_change_finding(self._change, self.since, self.year)
            titles = [f"Biomes in {self.year}", f"{self.year} against {self.since}"]
            self.caption(finding, titles, legends)


def _legend(layer: Layer, colours: dict[str, str]) -> str:
    if layer.ramp:
        return ramp_html(layer.caption, layer.ramp, *layer.ends)
    return f'<p class="note">{escape(layer.caption)}</p>{legend_html(colours, hidden=True)}'
