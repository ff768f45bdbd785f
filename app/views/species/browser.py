"""The searchable table of species, beside the map and plots of the one that is open."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap, MatchedPlots, SpeciesScores
from analysis.io.columns import fold
from analysis.io.map_files import write_tiles
from analysis.io.names import holds_words
from app.link import Link
from app.plots.markup import legend_html, ramp_html
from app.plots.pointer import HoverLine, on_hover
from app.plots.species_maps import CHANCE_RAMP, RECORD_COLOURS, SpeciesMap
from app.views.charts import chart
from app.views.downloads import download_links
from app.views.parts import card, column, data_table, html, row, toggles

COLUMNS = {
    "species": "Species",
    "plots": "Plots",
    "folds": "Folds",
    "map_label": "Map label",
    "continuous": "Continuous",
    "blurred_map": "Blurred",
    "gain": "Gain",
}
# A handle for resizing a column swallows the clicks that land on it, so only headers have one.
PAGE_ROWS = 13
MAP_PX = 540
DOTS = "<style>.swatch { border-radius: 50%; box-shadow: inset 0 0 0 1px var(--ink) }</style>"


class SpeciesBrowser(pn.viewable.Viewer):
    """It opens on the species with the most plots. `open_plot(position)` answers a plot's row."""

    species: Any = param.Selector(doc="A name among the plots' species.")
    view: Any = param.Selector(objects=["Map", "Plots"])

    def __init__(
        self,
        plots: MatchedPlots,
        scores: SpeciesScores,
        biome_map: BiomeMap,
        drawing: BiomeDrawing,
        open_plot: Callable[[int], None],
        link: Link,
        simulated: bool,
    ) -> None:
        super().__init__()
        self._plots, self._scores = plots, scores
        self._tiles, self._simulated = biome_map.tiles, simulated
        by_plots = scores.species_table.sort_values("plots", ascending=False, kind="stable")
        self._all = by_plots[list(COLUMNS)].rename(columns=COLUMNS)
        self.param.species.objects = plots.species
        self.species = self._all["Species"].iloc[0]
        link.keep(self, "species", species_view="view")
        self._names = self._all["Species"].map(fold)
        self._search = pmui.TextInput(label="Search species", size="small", width=230, margin=0)
        widths = {
            "Plots": 66,
            "Folds": 66,
            "Map label": 90,
            "Continuous": 98,
            "Blurred": 76,
            "Gain": 64,
        }
        self._table = data_table(self._all, widths=widths, selectable=1, page_size=PAGE_ROWS)
        self._count = html(align="center")
        self.map = SpeciesMap(plots, scores, biome_map, drawing, height=MAP_PX)
        # In a column, since Panel 1.12 fails to hide the pane of a figure with a stylesheet.
        self._map_pane = column(chart(self.map.figure))
        self._records = data_table(
            self._plots_of_species(),
            decimals=2,
            selectable=False,
            widths={"Entropy": 84, "Boundary (km)": 124, "Fold": 64, "Plot": "22%"},
            page_size=PAGE_ROWS,
        )
        self._title, self._ramp = html(), html()
        self.legend = row(self._ramp, html(DOTS + legend_html(RECORD_COLOURS), sizing_mode=None))
        self._saving = download_links({"This map, for a GIS": self._write}, align="end")
        link.keep_extent(self.map.figure)
        self._search.value = link.get("search")
        self._filter(self._search.value)
        self._show_species()
        self._show_view()
        self.param.watch(lambda event: self._show_species(), "species")
        self.param.watch(lambda event: self._show_view(), "view")
        self._search.param.watch(lambda event: self._filter(event.new), "value_input")
        self._search.param.watch(lambda event: link.set("search", event.new), "value_input")
        self._table.on_click(self._choose)
        self._records.on_click(lambda event: open_plot(int(self._records.value.index[event.row])))
        on_hover(self.map.figure, self._describe)

    @property
    def position(self) -> int:
        """Of the open species among the plots' species."""
        return self._plots.species.index(self.species)

    def __panel__(self) -> pn.Row:
        unscored = int((self._all["Folds"] == 0).sum())
        caption = (
            "Mean AUC over the folds in which a species was scored; gain is continuous − map "
            "label. Few plots make these noisy."
        )
        if unscored:
            caption += (
                f" {unscored:,} species could not be scored: that needs presences and absences "
                "both inside and outside a fold."
            )
        listing = card(
            "Species",
            row(self._search, self._count),
            self._table,
            caption=caption,
            styles={"flex": "1 1 0"},
        )
        opened = card(
            "",
            row(self._title, toggles(self.param.view)),
            self._map_pane,
            self.legend,
            self._saving,
            self._records,
            styles={"flex": "1 1 0"},
        )
        return row(opened, listing)

    def _filter(self, text: str | None) -> None:
        found = holds_words(self._names, text or "")
        self._table.param.update(value=self._all[found], page=1, selection=[])
        count = f"{found.sum():,} of " * (not found.all()) + f"{len(found):,} species"
        self._count.object = (
            f'<p class="note">{count}{". Click one to open it." * bool(found.any())}</p>'
        )

    def _choose(self, event: Any) -> None:
        self.species = self._table.value["Species"].iloc[event.row]

    def _plots_of_species(self) -> pd.DataFrame:
        table = self._plots.table.assign(fold=self._scores.fold)
        titles = {
            "plot_id": "Plot",
            "map_label": "Map label",
            "entropy": "Entropy",
            "boundary_km": "Boundary (km)",
            "fold": "Fold",
        }
        return table.loc[self._plots.presence[:, self.position], list(titles)].rename(
            columns=titles
        )

    def _show_species(self) -> None:
        self.map.show(self.position)
        self._records.param.update(value=self._plots_of_species(), page=1)
        name, count = self._all.loc[self.position, ["Species", "Plots"]]
        self._title.object = (
            f'<h2>{escape(name)}</h2><p class="note">Recorded in {count:,} of '
            f"{len(self._plots.table):,} plots. The continuous biomes give the shading, "
            "which is a guess far from any plot.</p>"
        )
        top = f"{100 * self.map.top:.3g}%"
        self._ramp.object = ramp_html("Chance of presence in a plot", CHANCE_RAMP, "0%", top)

    def _show_view(self) -> None:
        self._map_pane.visible = self.legend.visible = self._saving.visible = self.view == "Map"
        self._records.visible = self.view == "Plots"

    def _describe(self, x: float, y: float) -> list[HoverLine]:
        tile = self.map.tiles.tile_at(x, y)
        return (
            []
            if tile is None
            else [HoverLine("Chance of presence", f"{self.map.chances[tile]:.1%}")]
        )

    def _write(self, folder: Path) -> Path:
        chances = pd.DataFrame({"chance": self.map.chances})
        stem = folder / f"species-{fold(self.species)[:60]}"
        return write_tiles(stem, self._tiles, chances, simulated=self._simulated)
