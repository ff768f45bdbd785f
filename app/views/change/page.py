"""The Change page: one probe, or one biomass model, through the years."""

from typing import Any

import panel as pn
import param

from analysis.cache import Stage
from analysis.pipeline import Pipeline
from app.views.change.biomass import BiomassYears
from app.views.change.biomes import BiomeYears
from app.views.change.maps import YearMaps
from app.views.pages import Exhibit, Page
from app.views.parts import column, page, toggles
from app.visitor import Visitor

NO_COMMON_GROUND = (
    "The study has scenes of several years, but no two cover the same ground with the same model."
)


class ChangePage(Page):
    """The link holds the view of the subject that is on show."""

    subject: Any = param.Selector()

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.change
        drawing = [pipeline.biomes.drawing] if pipeline.biomes and pipeline.change.biomes else []
        return [*drawing, *pipeline.change.needs()]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.change
        offered = {"Biomes": pipeline.change.biomes, "Biomass": pipeline.change.biomass_changes()}
        subjects = {title: title.lower() for title, data in offered.items() if data}
        self.param.subject.objects = subjects
        self._view: YearMaps | None = None
        if subjects:
            self.subject = next(iter(subjects.values()))
            self.link.keep(self, "subject")
            self._view = self._build()

    def __panel__(self) -> pn.Column:
        if not self._view:
            return page(NO_COMMON_GROUND)
        self._layout = column(self._laid_out(self._view))
        self.param.watch(lambda event: self._switch(), "subject")
        return self._layout

    def exhibits(self) -> dict[str, Exhibit]:
        return self._view.exhibits() if self._view else {}

    def _build(self) -> YearMaps:
        view = BiomeYears if self.subject == "biomes" else BiomassYears
        return view(self.pipeline, self.link)

    def _laid_out(self, view: YearMaps) -> pn.Column:
        has_choice = len(self.param.subject.objects) > 1
        return view.layout([toggles(self.param.subject)] if has_choice else [])

    def _switch(self) -> None:
        for key in self.link.view.keys() - {"subject"}:
            self.link.set(key, "")
        self._view = self._build()
        self._layout.objects = [self._laid_out(self._view)]
