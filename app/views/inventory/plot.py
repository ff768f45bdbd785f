"""What the drawer shows of one inventory plot."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from analysis.biomes.records import largest_first, species_at_plot
from analysis.biomes.results import SpeciesScores
from analysis.pipeline import Pipeline
from app.assets import asset
from app.plots.biome_layers import biome_colours
from app.plots.markup import savable, stats_html, table_html
from app.plots.places import km_text, place_text
from app.plots.theme import GREY, LINE
from app.views.inventory.similar_places import similar_places
from app.views.parts import column, heading, html, note, row, stats, table, toggles
from app.views.pending import Pending

MOST_BARS = 8
LEAST_SHARE = 0.001
MOST_EXPECTED = 5
CHANCES = {"chance": "Predicted", "usual": "Usual"}


class InventoryPlot(pn.viewable.Viewer):
    """The plot at position `plot` of the matched plots. Its predictions follow when ready.

    `open_plot(position)` answers a click on another plot.
    """

    view: Any = param.Selector(objects={"This plot": "plot", "Similar places": "similar"})

    def __init__(self, pipeline: Pipeline, plot: int, open_plot: Callable[[int], None]) -> None:
        super().__init__()
        stages = pipeline.biomes
        assert stages and stages.matched_plots and stages.species_scores and stages.plot_errors
        self._open_plot = open_plot
        self._find_similar = partial(
            similar_places, stages, plot, open_plot, pipeline.study.simulated
        )
        self._plots, self._plot = stages.matched_plots.result(), plot
        self._record = record = self._plots.table.iloc[plot]
        self._colours = biome_colours(stages)
        self.title = f"Plot {record['plot_id']}"
        self._figures = {
            "species": f"{record['species_count']:,}",
            "km to a boundary": km_text(record["boundary_km"]),
            "entropy, 0 to 1": f"{record['entropy']:.2f}",
        }
        self._stats = stats(self._figures)
        recorded = pd.DataFrame({"Recorded": self._plots.species})[self._plots.presence[plot]]
        self._species = table(recorded) if len(recorded) else note("No species was recorded here.")
        self._steps, self._similar = row(gap="2px"), column()
        predictions = Pending(
            [stages.species_scores, stages.plot_errors], self._predict, compact=True
        )
        style = f"<style>{asset('species.css')}</style>"
        self._details = column(
            self._stats,
            html(style + self._labels()),
            column(heading("Class probabilities"), html(style + self._bars()), gap="6px"),
            column(heading("Species"), predictions, self._species, gap="4px"),
        )
        self._show_view()

    def __panel__(self) -> pn.Column:
        place = note(place_text(self._record["lon"], self._record["lat"]))
        place.align = "center"
        top = column(row(place, toggles(self.param.view)), self._steps, gap="6px")
        return column(top, self._details, self._similar)

    @param.depends("view", watch=True)
    def _show_view(self) -> None:
        self._details.visible, self._similar.visible = self.view == "plot", self.view == "similar"
        if self._similar.visible and not self._similar.objects:
            self._similar.append(self._find_similar())

    def _offer_steps(self, errors: np.ndarray) -> None:
        order = largest_first(errors)
        rank = int(np.argmax(order == self._plot))

        def step(label: str, to: int, **icon: str) -> pmui.Button:
            look = {"variant": "text", "size": "small", "align": "center", "margin": 0}
            button = pmui.Button(label=label, disabled=not 0 <= to < len(order), **look | icon)
            button.on_click(lambda event: self._open_plot(int(order[to])))
            return button

        standing = note(
            f"Held-out error {errors[self._plot]:.3g}: number {rank + 1:,} of {len(order):,}"
        )
        standing.align = "center"
        self._steps.objects = [
            standing,
            step("Larger", rank - 1, icon="chevron_left"),
            step("Smaller", rank + 1, end_icon="chevron_right"),
        ]

    def _labels(self) -> str:
        lines = ""
        for title, key in (("Map label", "map_label"), ("Predicted label", "predicted_label")):
            name = self._record[key]
            swatch = f'<i class="swatch" style="background:{self._colours.get(name, GREY)}"></i>'
            lines += f"<dt>{title}</dt><dd>{swatch}{escape(name)}</dd>"
        return f'<dl class="labels">{lines}</dl>'

    def _bars(self) -> str:
        """The likeliest classes and the map's own; with many classes, the rest share one bar."""
        shares = pd.Series(self._plots.probabilities[self._plot], self._plots.classes)
        shares = shares.sort_values(ascending=False)
        likeliest = shares[shares >= LEAST_SHARE].index[: MOST_BARS - 2]
        shown = shares.index.isin([*likeliest, self._record["map_label"]])
        shown |= len(shares) <= MOST_BARS
        bars = [(name, share, self._colours[name]) for name, share in shares[shown].items()]
        if not shown.all():
            bars.append((f"{(~shown).sum()} other classes", shares[~shown].sum(), GREY))
        lines = (
            f'<span>{escape(name)}</span><i style="background:linear-gradient(90deg,{colour} '
            f'{share:.1%},{LINE}80 0)"></i><data>{share:.1%}</data>'
            for name, share, colour in bars
        )
        every_class = shares.rename_axis("class").reset_index(name="probability")
        return savable(f'<div class="bars">{"".join(lines)}</div>', every_class)

    def _predict(self, scores: SpeciesScores, errors: np.ndarray) -> pn.pane.HTML:
        self._offer_steps(errors)
        fold = scores.fold[self._plot]
        self._stats.object = stats_html(self._figures | {"fold": f"{fold} of {scores.fold.max()}"})
        species = species_at_plot(self._plots, scores, self._plot)
        recorded = species[species["recorded"]]
        expected = species[~species["recorded"]].dropna().head(MOST_EXPECTED)
        tables = [
            table_html(
                rows[["species", *CHANCES]].rename(columns=CHANCES | {"species": title}),
                dict.fromkeys(CHANCES.values(), ".1%"),
            )
            for title, rows in (
                ("Recorded", recorded),
                ("Likeliest of those not recorded", expected),
            )
            if len(rows)
        ]
        self._species.object = "<br>".join(tables)
        return note(
            "No species was recorded here. "
            * recorded.empty
            + "Predicted is the chance of presence that the continuous biomes give, from models "
            f"that never saw fold {fold}. Usual is the share of the other folds' plots "
            "with the species. The held-out error is the mean squared miss over all species."
            + " A dash marks a species found only in this fold."
            * bool(recorded["chance"].isna().any())
        )
