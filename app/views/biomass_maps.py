"""The Biomass maps page: a scene's maps, linked or swiped, tested on the footprints in view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from analysis.biomass.findings import scene_finding
from analysis.biomass.results import Scene
from analysis.biomass.runs import Run
from analysis.biomass.scene_stages import SceneStages
from analysis.cache import Stage
from analysis.pipeline import Pipeline
from analysis.spatial.mercator import project
from analysis.spatial.tiles import Grid
from app.plots.biomass_maps import ScenePictures, cell_at, degree_bounds
from app.plots.pointer import HoverLine
from app.views.biomass_footprint import open_mapped_footprint
from app.views.biomass_panels import LinkedMaps
from app.views.biomass_run import RunCard
from app.views.pages import Page
from app.views.parts import card, column, html, row, switch, table_html, toggles
from app.views.pending import Pending
from app.visitor import Visitor

SCORES = {"map": "Map", "rmse": "RMSE", "mae": "MAE", "me": "ME", "r2": "R²"}
FORMATS = {"RMSE": ".1f", "MAE": ".1f", "ME": "+.1f", "R²": ".2f", "Mean": ".1f"}
IMAGERY = "Imagery"
CREDIT = '<p style="text-align:right"><span class="badge">{}</span></p>'


class _Latest:
    """A place for a progress bar. Only the request that was made last is ever shown."""

    def __init__(self) -> None:
        self.place = column()

    def wait(self, stages: list[Stage], show: Callable[..., None]) -> None:
        self._show = show

        def arrive(*results: Any) -> None:
            if self._show is show:
                show(*results)

        self.place.objects = [Pending(stages, arrive, compact=True)]


class BiomassMapsPage(Page):
    """The figures last as long as the page; scenes and views only change what they hold."""

    view: param.Selector = param.Selector(objects=["Biomass"])
    first: param.Selector = param.Selector(label="Map")
    second: param.Selector = param.Selector(label="Compared with")
    footprints = param.Boolean(True)

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.biomass
        return list(pipeline.biomass.scenes.values())[:1]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.biomass
        self._stages = pipeline.biomass
        self._runs: dict[str, Run] = {}
        self._pictures: ScenePictures | None = None
        self._activations: dict[str, Stage] = {}
        self._changing = False

        field: dict[str, Any] = {"size": "small", "margin": 0, "width": 205}
        self._scenes = pmui.Select(
            label="Scene", options=list(self._stages.scenes), **field | {"width": 170}
        )
        self._first = pmui.Select.from_param(self.param.first, **field)
        self._second = pmui.Select.from_param(self.param.second, **field)
        self._switch = switch(self.param.footprints)
        self._finding, self._scores, self._credit = html(), html(), html()
        self._for_scene, self._for_view = _Latest(), _Latest()
        self._panels = LinkedMaps(self._open_footprint, self._describe, self._score)
        self.param.watch(lambda event: self._panels.show_footprints(event.new), "footprints")
        controls: list[Any] = [self._scenes, self._first, self._second]
        controls += [toggles(self.param.view), self._switch]
        status = [self._credit, self._for_scene.place, self._for_view.place]
        controls.append(column(*status, gap="0", align="center", styles={"flex": "1 1 180px"}))
        self._maps = card(
            "",
            row(*controls, gap="12px", styles={"flex-wrap": "wrap"}),
            self._panels,
            visible=False,
        )
        self._score_card = card("", self._scores, visible=False)
        self._finding.object = (
            "<h1>This study names no scene, but its models can map any raster.</h1>"
        )
        self._scenes.param.watch(lambda event: self._open_scene(), "value")
        if self._stages.scenes:
            self._open_scene()

    def __panel__(self) -> pn.Column:
        run = RunCard(self.visitor, self.pipeline, self._add_run)
        return column(self._finding, self._maps, row(self._score_card, run))

    def _add_run(self, run: Run) -> None:
        name = f"New map {len(self._runs) + 1}"
        self._runs[name] = run
        self._scenes.param.update(options=[*self._stages.scenes, *self._runs], value=name)

    def _open_scene(self) -> None:
        name, self._changing = self._scenes.value, True
        self._for_view.wait([], lambda: None)
        run = self._runs.get(name)
        stages = run.stages if run else self._stages.mapped[name]
        self._for_scene.wait([stages.scene], partial(self._show_scene, stages))

    def _show_scene(self, stages: SceneStages, scene: Scene) -> None:
        bounds = degree_bounds(scene.grid)
        x, y = project(scene.footprints["lon"], scene.footprints["lat"], bounds)
        # With footprints in the map's plane, `scores` takes the view as it is.
        scene = replace(scene, footprints=scene.footprints.assign(x=x, y=y))
        self._pictures = ScenePictures(scene)
        self._activations = {title: stages.activations(title) for title in stages.maps}
        self._finding.object = f"<h1>{escape(scene_finding(scene))}</h1>"
        credits = "; ".join(dict.fromkeys(one.credit for one in scene.maps if one.credit))
        whose = "These maps" if all(one.credit for one in scene.maps) else "Some of these maps"
        self._credit.object = CREDIT.format(escape(f"{whose} are not Ecotone's: {credits}"))
        self._credit.visible = bool(credits)
        self._switch.visible = bool(len(scene.footprints))
        self._maps.visible = self._score_card.visible = True

        titles = scene.scores().sort_values("rmse", kind="stable")["map"].tolist()
        offered = {
            "Biomass": True,
            "Swipe": len(titles) > 1 or scene.imagery is not None,
            "Difference": len(titles) > 1,
            "Spread": any(one.spread is not None for one in scene.maps),
            "Activations": bool(self._activations),
        }
        self._offer("view", [view for view, has in offered.items() if has], "Biomass")
        self._offer("first", [one.title for one in scene.maps], titles[0])
        others = [one.title for one in scene.maps] + [IMAGERY] * (scene.imagery is not None)
        rival = titles[-1] if titles[1:] else others[-1]
        self._offer("second", others, rival)
        if self.second == self.first:
            self.second = titles[0] if rival == self.first else rival
        self._second.visible = len(others) > 1
        self._changing = False
        self._panels.move_to(self._pictures)
        self._draw()
        self._score(None)

    def _offer(self, name: str, choices: list[str], default: str) -> None:
        kept = getattr(self, name)
        self.param[name].objects = choices
        setattr(self, name, kept if kept in choices else default)

    @param.depends("view", "first", "second", watch=True)
    def _draw(self) -> None:
        if self._changing or not (pictures := self._pictures):
            return
        titles = [title for title in dict.fromkeys([self.first, self.second]) if title != IMAGERY]
        # Activations alone are computed on request.
        own = [title for title in titles if title in self._activations]
        asked = own if self.view == "Activations" else []

        def draw(*activations: tuple[Grid, np.ndarray]) -> None:
            shown = pictures.view(self.view, titles, dict(zip(asked, activations, strict=True)))
            self._panels.draw(shown, swipe=self.view == "Swipe")

        self._for_view.wait([self._activations[title] for title in asked], draw)

    def _score(self, view: tuple[float, float, float, float] | None) -> None:
        assert self._pictures
        scene = self._pictures.scene
        scores = scene.scores(view)
        if count := int(scores["n"].iloc[0]):
            title = "Against the footprints in view"
            caption = f"{count:,} held-out footprint{'s' * (count > 1)}, as dots coloured by "
            caption += "observed AGB; click one to open it. Errors in Mg/ha."
            shown = scores[list(SCORES)].rename(columns=SCORES)
        else:
            title = "Mapped biomass"
            caption = (
                "The whole scene, in Mg/ha. No held-out footprint is in view to test the maps."
            )
            shown = pd.DataFrame([{"Map": one.title, "Mean": one.mean_agb} for one in scene.maps])
        self._scores.object = (
            f'<h2>{title}</h2><p class="note">{caption}</p>{table_html(shown, FORMATS)}'
        )

    def _describe(self, x: float, y: float) -> list[HoverLine]:
        if not (self._pictures and (cell := cell_at(self._pictures.scene.grid, x, y))):
            return []
        lines = []
        for one in self._pictures.scene.maps:
            if np.isfinite(agb := one.agb[cell]):
                spread = "" if one.spread is None else f" ± {one.spread[cell]:.0f}"
                lines.append(HoverLine(one.title, f"{agb:.0f}{spread} Mg/ha"))
        return lines

    def _open_footprint(self, position: int) -> None:
        assert self._pictures
        open_mapped_footprint(self.visitor, self._pictures, position)
