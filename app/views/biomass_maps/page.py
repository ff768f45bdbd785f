"""The Biomass maps page: a scene's maps, linked or swiped, with their tests and their limits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import panel as pn
import panel_material_ui as pmui
import param

from analysis.biomass import map_findings
from analysis.biomass.findings import scene_finding
from analysis.biomass.outputs import file_stem
from analysis.biomass.results import Scene
from analysis.biomass.runs import Run
from analysis.biomass.scene_files import SceneLayer, write_layer
from analysis.biomass.scene_stages import SceneStages
from analysis.biomass.trust.scenes import MapTrust
from analysis.cache import Stage
from analysis.pipeline import Pipeline
from analysis.spatial.grids import degree_bounds
from analysis.spatial.mercator import project
from analysis.spatial.tiles import Grid
from app.plots.biomass_maps import cell_at
from app.plots.biomass_pictures import ScenePictures, cell_lines
from app.plots.pointer import HoverLine
from app.views.biomass_maps.footprint import open_mapped_footprint
from app.views.biomass_maps.panels import LinkedMaps, View
from app.views.biomass_maps.run import RunCard
from app.views.biomass_maps.tables import applicability_html, scores_html
from app.views.biomass_models import intervals
from app.views.pages import Exhibit, Page
from app.views.parts import card, column, html, row, side_by_side, switch, toggles
from app.views.pending import Pending
from app.views.tools.area import AreaTool
from app.visitor import Visitor

IMAGERY = "Imagery"
TRUST_VIEWS = ("Intervals", "Applicability")
CREDIT = '<p style="text-align:right"><span class="badge">{}</span></p>'


class _Latest:
    """A place for a progress bar. Only the request that was made last is ever shown."""

    def __init__(self) -> None:
        self.place = column()

    def wait(self, stages: list[Stage], show: Callable[..., None], at_once: bool = False) -> None:
        """With `at_once`, cached results are shown before this returns."""
        self._show = show

        def arrive(*results: Any) -> None:
            if self._show is show:
                show(*results)

        if at_once and all(stage.is_cached() for stage in stages):
            show(*(stage.result() for stage in stages))
        else:
            self.place.objects = [Pending(stages, arrive, compact=True)]


class BiomassMapsPage(Page):
    """The figures last as long as the page; scenes and views only change what they hold."""

    view: param.Selector = param.Selector()
    first: param.Selector = param.Selector(label="Map")
    second: param.Selector = param.Selector(label="Compared with")
    footprints = param.Boolean(True)
    shown: Any = param.Parameter(doc="The `SceneStages` on show, with its results loaded.")

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.biomass
        return [scene.trust for scene in pipeline.biomass.mapped.values()][:1]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.biomass
        self._scenes = dict(pipeline.biomass.mapped)
        self._pictures: ScenePictures | None = None
        self._usual: dict[str, str] = {}
        self._changing = True
        if self.link.get("scene") not in ("", *self._scenes):  # a map of an earlier visit
            self.link.view = {}

        field: dict[str, Any] = {"size": "small", "margin": 0, "width": 190}
        self._choice = pmui.Select(label="Scene", options=[*self._scenes], **field | {"width": 150})
        self._second = pmui.Select.from_param(self.param.second, **field)
        self._switch = switch(self.param.footprints)
        self._finding, self._scores, self._credit = html(), html(), html()
        self._meaning, self._limits = html(), card("", visible=False)
        self._for_scene, self._for_view = _Latest(), _Latest()
        self._panels = LinkedMaps(self.link, self._pick, self._describe, self._score, self._save)
        self.param.watch(lambda event: self._panels.show_footprints(event.new), "footprints")
        controls: list[Any] = [self._choice, pmui.Select.from_param(self.param.first, **field)]
        controls += [self._second, toggles(self.param.view), self._switch]
        self._maps = card(
            "",
            row(*controls, gap="10px", styles={"flex-wrap": "wrap"}),
            column(row(self._meaning, self._credit), self._for_view.place, gap="0"),
            self._panels,
            visible=False,
        )
        self._score_card = card("", self._scores, visible=False)
        if not self._scenes:
            able = ", but its models can map any raster" * visitor.may_change
            self._finding.object = f"<h1>This study names no scene{able}.</h1>"
        self.link.keep(self, "footprints")
        self.link.keep(self._choice, scene="value")
        self._choice.param.watch(lambda event: self._open_scene(), "value")
        visitor.param.watch(lambda event: self._note_footprint(None), "drawer")
        if self._scenes:
            self._open_scene(at_once=True)
        self._area = AreaTool(
            self, self._panels.figures, lambda: self.shown and (self.shown, self.first)
        )
        self.param.watch(self._refresh_area, ["shown", "first"])

    def _refresh_area(self, *events: Any) -> None:
        if not self._changing:
            self._area.refresh()

    def __panel__(self) -> pn.Column:
        self._panels.add_tool(self._area)
        cards: list[Any] = [self._score_card]
        if self.visitor.may_change:
            cards.append(RunCard(self.visitor, self.pipeline, self._add_run))
        top = column(self._finding, self._for_scene.place, gap="0")
        return column(top, self._maps, self._limits, row(*cards))

    def exhibit_needs(self) -> Sequence[Callable[[], Any]]:
        return self._area.sentence_needs()

    def exhibits(self) -> dict[str, Exhibit]:
        if not self._scenes:
            return {}
        waiting = column(self._for_scene.place, self._for_view.place, gap="0")
        shown = [waiting, self._panels.on_slide(), self._credit]
        maps: Any = column(*shown, gap="0", styles={"margin": "auto 0"})
        sentence = self._sentence() if self._pictures else f"Biomass in {self._choice.value}."
        title = f"{self.view or 'Biomass'}: {self._choice.value}"
        if said := self._area.is_open and self._area.sentence():
            if pictures := self._pictures:  # there is room only for the map that the figures are of
                self._panels.draw(pictures, [pictures.agb(self.first)], swipe=False)
            maps = side_by_side(column(maps, sizing_mode="stretch_both"), self._area.on_slide(), 38)
        is_alone = said or self.view in TRUST_VIEWS or self.second in (self.first, IMAGERY)
        is_model = self.shown and self.first in self.shown.maps
        terms = {self.first: "Estimated biomass"} if is_alone and is_model else {}
        exhibits = {"maps": Exhibit(title, maps, said or sentence, bool(said), terms)}
        if self._pictures and (calibration := self._pictures.trusts[self.first].calibration):
            exhibits["coverage"] = intervals.coverage_exhibit(calibration)
        return exhibits

    def _add_run(self, run: Run) -> None:
        assert self.pipeline.biomass
        name = f"New map {len(self._scenes) - len(self.pipeline.biomass.mapped) + 1}"
        self._scenes[name] = run.stages
        self._choice.param.update(options=[*self._scenes], value=name)

    def _open_scene(self, at_once: bool = False) -> None:
        stages = self._scenes[self._choice.value]
        self._for_scene.wait([stages.scene, stages.trust], partial(self._show, stages), at_once)

    def _show(self, stages: SceneStages, scene: Scene, trusts: dict[str, MapTrust]) -> None:
        self._changing, footprint = True, "" if self.shown else self.link.get("footprint")
        if self.shown and self.link.get("footprint"):
            self.visitor.drawer = None  # it tells of the scene before
        x, y = project(scene.footprints["lon"], scene.footprints["lat"], degree_bounds(scene.grid))
        # With footprints in the map's plane, `scores` takes the view as it is.
        scene = replace(scene, footprints=scene.footprints.assign(x=x, y=y))
        self._pictures = ScenePictures(scene, trusts)
        titles = stages.ranking()
        saturation = map_findings.saturation_sentence(scene, titles[0], stages.held_out(titles[0]))
        self._finding.object = f"<h1>{escape(scene_finding(scene))}</h1>" + (
            f'<p class="lead">{escape(saturation)}</p>' * bool(saturation)
        )
        credits = "; ".join(dict.fromkeys(one.credit for one in scene.maps if one.credit))
        whose = "These maps" if all(one.credit for one in scene.maps) else "Some of these maps"
        self._credit.object = CREDIT.format(escape(f"{whose} are not Ecotone's: {credits}"))
        self._credit.visible = bool(credits)
        self._switch.visible = bool(scene.footprints["held_out"].any())
        self._maps.visible = self._score_card.visible = True
        self._offer_choices(stages, scene, titles)
        self._panels.move_to(scene)
        self._changing, self.shown = False, stages
        self._draw()
        self._score(None)
        if footprint in map(str, np.flatnonzero(scene.footprints["held_out"])):
            self._open_footprint(int(footprint))

    def _offer_choices(self, stages: SceneStages, scene: Scene, ranked: list[str]) -> None:
        activations = map(stages.activations, stages.maps)
        offered = {
            "Biomass": True,
            "Swipe": len(ranked) > 1 or scene.imagery is not None,
            "Difference": len(ranked) > 1,
            **dict.fromkeys(TRUST_VIEWS, True),  # a map that has none says why
            "Spread": any(one.spread is not None for one in scene.maps),
            "Activations": any(self.visitor.may_change or one.is_cached() for one in activations),
        }
        self._offer("view", [view for view, has in offered.items() if has], "Biomass")
        titles = [one.title for one in scene.maps]
        self._offer("first", titles, ranked[0])
        others = titles + [IMAGERY] * (scene.imagery is not None)
        self._offer("second", others, ranked[-1] if ranked[1:] else others[-1])
        if self.second == self.first and self.link.get("second") != self.first:
            rivals = [title for title in ranked[::-1] if title != self.first]
            self.second = rivals[0] if rivals else others[-1]

    def _offer(self, name: str, choices: list[str], usual: str) -> None:
        """A choice stays from scene to scene, where it can."""
        kept, self._usual[name] = getattr(self, name) or self.link.get(name), usual
        self.param[name].objects = choices
        setattr(self, name, kept if kept in choices else usual)

    @param.depends("view", "first", "second", watch=True)
    def _draw(self) -> None:
        if self._changing or not (pictures := self._pictures):
            return
        for name, usual in self._usual.items():
            is_usual = getattr(self, name) == usual and self.first != self.second
            self.link.set(name, "" if is_usual else getattr(self, name))
        self._second.visible = len(self.param.second.objects) > 1
        self._second.disabled = self.view in TRUST_VIEWS
        self._show_limits(pictures)
        titles = [title for title in dict.fromkeys([self.first, self.second]) if title != IMAGERY]
        # Activations alone are computed on request.
        own = [title for title in titles if title in self.shown.maps]
        asked = own if self.view == "Activations" else []

        def draw(*activations: tuple[Grid, np.ndarray]) -> None:
            shown = pictures.view(self.view, titles, dict(zip(asked, activations, strict=True)))
            self._panels.draw(pictures, shown, swipe=self.view == "Swipe")

        self._for_view.wait([self.shown.activations(title) for title in asked], draw)

    def _show_limits(self, pictures: ScenePictures) -> None:
        trust, content = pictures.trusts[self.first], []
        if self.view == "Intervals" and trust.calibration:
            coverage = intervals.coverage_panel(self.first, trust.calibration)
            content = [html(f"<h2>{intervals.TITLE}</h2>"), coverage]
        elif self.view == "Applicability" and not trust.no_applicability:
            content = [html(applicability_html(pictures))]
        self._limits.param.update(objects=content, visible=bool(content))
        meaning = self._sentence() if self.view in TRUST_VIEWS else ""
        if self.view == "Difference" and self.second in (self.first, IMAGERY):
            meaning = "Choose another map under 'Compared with' to see a difference."
        self._meaning.object = f"<p>{escape(meaning)}</p>"

    def _sentence(self) -> str:
        assert self._pictures
        scene, trust = self._pictures.scene, self._pictures.trusts[self.first]
        if self.view == "Intervals":
            return map_findings.interval_sentence(scene, self.first, trust)
        if self.view == "Applicability":
            return map_findings.applicability_sentence(scene, trust)
        if self.view in ("Difference", "Swipe") and self.second not in (self.first, IMAGERY):
            return map_findings.difference_sentence(scene, self.first, self.second)
        return map_findings.map_sentence(scene, self.first)

    def _score(self, view: View | None) -> None:
        assert self._pictures
        self._scores.object = scores_html(self._pictures.scene, view)

    def _describe(self, x: float, y: float) -> list[HoverLine]:
        if self._pictures and (cell := cell_at(self._pictures.scene.grid, x, y)):
            return cell_lines(self._pictures, self.first, cell)
        return []

    def _save(self, layer: SceneLayer, folder: Path) -> Path:
        stem = file_stem([self.shown.settings.name, *filter(None, layer)])
        return write_layer(self.shown, layer, folder / stem, self.pipeline.study.simulated)

    def _pick(self, position: int) -> None:
        if not self._area.is_drawing:  # or a corner on a dot would end the drawing
            self._open_footprint(position)

    def _open_footprint(self, position: int) -> None:
        assert self._pictures
        open_mapped_footprint(self.visitor, self._pictures, position)
        self._note_footprint(position)

    def _note_footprint(self, position: int | None) -> None:
        self._panels.single_out(position)
        self.link.set("footprint", "" if position is None else str(position))
