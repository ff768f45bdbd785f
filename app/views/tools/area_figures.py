"""What the drawer shows of chosen areas."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import shapely

from analysis.biomass.scene_stages import SceneStages
from analysis.decisions.areas import DRAWN
from analysis.decisions.scene_maps import gather_maps
from analysis.decisions.sentences import area_sentence, biomass_sentence
from analysis.decisions.shares import class_shares
from analysis.decisions.totals import biomass_totals
from analysis.io.map_files import write_features
from analysis.progress import step
from app.plots.area_tables import biomass_html, classes_html, overview_table
from app.plots.biome_layers import biome_colours
from app.views.downloads import csv_writer, download_links
from app.views.pages import Page
from app.views.parts import column, data_table, heading, html, note
from app.views.pending import Pending

MOST_ROWS = 7
NOT_COVERED = "No biomass map covers this area."


class AreaFigures(pn.viewable.Viewer):
    """The figures of `with_total` areas. Classes come first, since biomass may need training."""

    def __init__(
        self,
        page: Page,
        areas: gpd.GeoDataFrame,
        on_show: tuple[SceneStages, str] | None,
        go_to: Callable[[shapely.Geometry], None],
    ) -> None:
        super().__init__()
        self._pipeline, self._areas, self._go_to = page.pipeline, areas, go_to
        self._scene = on_show[0] if on_show else None
        self._title = on_show[1] if on_show else ""
        # The drawer and a slide ask for the same work, which is done once.
        classes, totals = cache(self._find_classes), cache(self._sum_biomass)
        self.work = totals if self._scene else classes
        self._row = len(areas) - 1
        self._classes: pd.DataFrame | None = None
        self._totals: pd.DataFrame | None = None
        self._overview, self._links = column(visible=len(areas) > 1), column()
        self._name, self._class_pane, self._biomass_pane = heading(""), html(), html()
        self._maps = pmui.Select(label="Biomass map", size="small", margin=(8, 0, 0, 0))
        self._maps.param.update(sizing_mode="stretch_width", visible=False)
        self._maps.param.watch(lambda event: self._show(), "value")
        biomass = self._pipeline.biomass
        self._waits = [
            Pending([work], show, compact=True).layout if wanted else column(visible=False)
            for wanted, work, show in [
                (self._pipeline.biomes, classes, self._show_classes),
                (self._scene or (biomass and biomass.mapped), totals, self._show_totals),
            ]
        ]

    def on_slide(self) -> pn.Column:
        """Only the figures that the `sentence` speaks of."""
        if self._scene:
            return column(self._waits[1], self._biomass_pane, gap="0")
        return column(self._waits[0], self._class_pane, gap="0")

    def __panel__(self) -> pn.Column:
        classes = [column(self._waits[0], self._class_pane, gap="0")]
        biomass = [column(self._waits[1], self._maps, self._biomass_pane, gap="10px")]
        sections = [biomass, classes] if self._scene else [classes, biomass]
        return column(self._overview, self._name, *sections[0], *sections[1], self._links)

    def sentence(self) -> str:
        """In plain words, of the classes or, on a page of biomass maps, of the biomass.

        It is empty until `work` has been done, which is too slow for the event loop.
        """
        if not self.work.cache_info().currsize:
            return ""
        found = self.work()
        if not self._scene:
            return area_sentence(found.iloc[self._row])
        totals = found[found["name"] == self._areas["name"].iloc[self._row]]
        return biomass_sentence(totals.iloc[0]) if len(totals) else NOT_COVERED

    def _find_classes(self) -> pd.DataFrame:
        biomes, ground = self._pipeline.biomes, self._pipeline.decisions.ground
        assert biomes and ground
        with step("Measuring the classes"):
            return class_shares(self._areas, biomes.biome_map.result(), ground.result())

    def _sum_biomass(self) -> pd.DataFrame:
        scene, biomass = self._scene, self._pipeline.biomass
        if scene and not (biomass and scene in biomass.mapped.values()):
            maps = gather_maps([scene])  # a map that the visitor made stands alone
        else:
            maps = self._pipeline.decisions.biomass_maps
        if scene:
            year = scene.settings.year
            maps = sorted(maps, key=lambda one: (one.title != self._title, one.year != year))
        with step("Adding up the biomass"):
            return biomass_totals(self._areas, maps)

    def _show_classes(self, classes: pd.DataFrame) -> None:
        self._classes = classes
        self._show()

    def _show_totals(self, totals: pd.DataFrame) -> None:
        years = (", " + totals["year"].astype("str")).where(totals["year"].notna(), "")
        self._totals = totals.set_axis(totals["map"].astype("str") + years)
        whole = self._totals[self._totals["name"] == self._areas["name"].iloc[-1]]
        if len(whole):
            # On a page without biomass maps, the best of those that cover the most.
            first = whole.index[0] if self._scene else whole["covered_ha"].round().idxmax()
            self._maps.param.update(options=list(whole.index), value=first, visible=True)
        self._show()

    def _choose(self, event: Any) -> None:
        self._row = event.row
        self._go_to(self._areas.geometry.iloc[event.row])
        self._show_row()

    def _chosen_totals(self) -> pd.DataFrame | None:
        totals = self._totals
        return None if totals is None else totals[totals.index == self._maps.value]

    def _show(self) -> None:
        if self._overview.visible:
            rows = overview_table(self._areas, self._classes, self._chosen_totals())
            paging = {"page_size": MOST_ROWS} if len(rows) > MOST_ROWS else {"pagination": None}
            widths = {"Area": "28%", "Mostly": "24%"}
            table = data_table(rows, decimals=1, selection=[self._row], widths=widths, **paging)
            table.on_click(self._choose)
            self._overview.objects = [table]
        simulated = self._pipeline.study.simulated
        tables = {"Classes": self._classes, "Biomass": self._totals}
        files = {
            f"{title} (CSV)": csv_writer(f"area-{title.lower()}", table, simulated)
            for title, table in tables.items()
            if table is not None and len(table)
        }
        files["Shapes (GeoPackage)"] = partial(self._write_shapes, simulated)
        self._links.objects = [download_links(files, align="start")]
        self._show_row()

    def _show_row(self) -> None:
        name = self._areas["name"].iloc[self._row]
        self._name.param.update(object=heading(name).object, visible=name != DRAWN)
        if self._classes is not None and self._pipeline.biomes:
            colours = biome_colours(self._pipeline.biomes)
            self._class_pane.object = classes_html(self._classes.iloc[self._row], colours)
        if (totals := self._chosen_totals()) is not None:
            own = totals[totals["name"] == name]
            shown = biomass_html(own.iloc[0]) if len(own) else note(NOT_COVERED).object
            self._biomass_pane.object = shown

    def _write_shapes(self, simulated: bool, folder: Path) -> Path:
        """With the classes, and the biomass of the chosen map, as attributes."""
        shapes = self._areas.head(max(1, len(self._areas) - 1))
        for table in (self._classes, self._chosen_totals()):
            if table is not None and len(table):
                shapes = shapes.merge(
                    table.drop(columns="area_km2", errors="ignore"), "left", "name"
                )
        return write_features(folder / "areas", shapes, simulated=simulated)
