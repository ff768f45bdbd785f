"""The Area tool: draw or upload polygons, and read their classes, biomass and carbon."""

from collections.abc import Callable, Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import shapely
from bokeh.plotting import figure

from analysis.biomass.scene_stages import SceneStages
from analysis.decisions.areas import MOST_UPLOAD_BYTES, drawn_area, uploaded_areas, with_total
from analysis.errors import InputError
from analysis.io.dropped import count_dropped
from analysis.spatial.mercator import bounds_around
from app.plots.sketch import move_to
from app.views.pages import Page
from app.views.parts import column, message, note
from app.views.pending import Pending
from app.views.tools.area_figures import AreaFigures
from app.views.tools.map_tool import BUTTON, MapTool

OnShow = Callable[[], tuple[SceneStages, str] | None]
"""Gives the scene that a page shows, and the title of its map."""


class AreaTool(MapTool):
    """The Area button of a page with maps, which are linked if there are several."""

    key, title, icon, closed = "area", "Area", "pentagon_outlined", True
    invitation = (
        "Click the map at each corner of your area, and double-click the last one. "
        "You can still drag and zoom."
    )

    def __init__(self, page: Page, plots: Sequence[figure], on_show: OnShow = lambda: None) -> None:
        self._on_show = on_show
        self._figures: AreaFigures | None = None
        self._measure_again: Callable[[], None] = lambda: None
        self._measured_for: tuple[SceneStages, str] | None = None
        controls = []
        if page.visitor.may_change:
            self._upload = pmui.FileInput(
                label="Upload polygons",
                uploaded_label="Upload polygons",
                multiple=True,
                max_total_file_size=MOST_UPLOAD_BYTES,
                variant="outlined",
                **BUTTON,
            )
            self._upload.param.watch(lambda event: self._read_upload(), "value")
            controls.append(self._upload)
        super().__init__(page, plots, *controls)

    def answer(self, corners: np.ndarray) -> None:
        try:
            self._measure(with_total(drawn_area(corners)))
        except InputError as error:
            self.display([], message(str(error)))

    def sentence_needs(self) -> list[Callable[[], pd.DataFrame]]:
        """The work to do, off the event loop, before `sentence` has an answer."""
        return [self._figures.work] if self.is_open and self._figures and len(self._shapes) else []

    def sentence(self) -> str:
        return self._figures.sentence() if self._figures and len(self._shapes) else ""

    def on_slide(self) -> pn.Column:
        assert self._figures
        return self._figures.on_slide()

    def refresh(self) -> None:
        """Follow the page to another scene or map. A closed tool does so when it opens."""
        if self.is_open and len(self._shapes) and self._on_show() != self._measured_for:
            self._measure_again()

    def _follow_drawer(self) -> None:
        super()._follow_drawer()
        self.refresh()

    def _read_upload(self) -> None:
        if not self._upload.value:
            return
        files = dict(zip(self._upload.filename, self._upload.value, strict=True))
        self._upload.clear()  # or the same file, mended or not, could not be sent again
        self._forget_draft()

        def read() -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
            polygons, dropped = uploaded_areas(files)
            return with_total(polygons), count_dropped(dropped)

        def measure(found: tuple[gpd.GeoDataFrame, pd.DataFrame]) -> None:
            if place in self._body.objects:
                areas, dropped = found
                notes = [f"Left out {n:,} of {file}: {why}." for file, why, n in dropped.values]
                self._measure(areas, *notes, "A link cannot hold uploaded shapes.")
                self._go_to(areas.geometry.iloc[-1])

        self.display([], place := column())
        place.objects = [Pending([read], measure, compact=True)]

    def _measure(self, areas: gpd.GeoDataFrame, *notes: str) -> None:
        self._measured_for = self._on_show()
        self._measure_again = partial(self._measure, areas, *notes)
        self._figures = AreaFigures(self._page, areas, self._measured_for, self._go_to)
        outlined = areas.geometry.to_numpy()[: max(1, len(areas) - 1)]  # not their union too
        self.display(outlined, self._figures, *[note(" ".join(notes))] * bool(notes))

    def _go_to(self, shape: shapely.Geometry) -> None:
        west, south, east, north = bounds_around(*shapely.get_coordinates(shape).T)
        rim = max(east - west, north - south) / 4
        move_to(self._plots[0], (west - rim, south - rim, east + rim, north + rim))
