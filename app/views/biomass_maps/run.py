"""Running a model on a raster from the dashboard, and taking the map to Validation."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui

from analysis.biomass.model import load_model
from analysis.biomass.results import model_title
from analysis.biomass.runs import Run, file_mapper, run_model
from analysis.errors import InputError
from analysis.io.rasters import RasterSource
from analysis.io.source import Source
from analysis.pipeline import Pipeline
from analysis.validation.settings import FoldModelMap, ModelMap, ValidationSettings
from app.state import Entry
from app.views.parts import card, column, html, message, row
from app.views.pending import Pending
from app.visitor import Visitor

MODEL_FILE = "A model file"
FIELD: dict[str, Any] = {"size": "small", "sizing_mode": "stretch_width", "margin": 0}
AS_LOW_AS_A_MENU = {"& input": {"paddingTop": "6px", "paddingBottom": "6px"}}
LAYER_TITLES = {"aef": "AEF", "tessera": "TESSERA", "dem": "Elevation", "land_cover": "Land cover"}


def _typed(field: pmui.TextInput) -> str:
    return field.value.strip().strip("\"'")  # file managers copy paths in quotes


def _field(label: str, value: str = "", **options: Any) -> pmui.TextInput:
    return pmui.TextInput(label=label, value=value, sx=AS_LOW_AS_A_MENU, **FIELD | options)


class RunCard(pn.viewable.Viewer):
    """A form that asks for the layers which the chosen model reads. `show` gets each new map."""

    def __init__(self, visitor: Visitor, pipeline: Pipeline, show: Callable[[Run], None]) -> None:
        super().__init__()
        assert pipeline.biomass
        self._visitor, self._pipeline, self._show = visitor, pipeline, show
        self._stages, self._folder = pipeline.biomass, pipeline.study.sources()[0].folder
        settings = self._stages.settings
        # The last head on the first input leads: the strongest model that needs the fewest layers.
        heads = [head for _, head in settings.models[::-1]]
        models = sorted(settings.models, key=lambda model: heads.index(model[1]))
        self._models = {model_title(*model): model for model in models}
        self._choice = pmui.Select(label="Model", options=[*self._models, MODEL_FILE], **FIELD)
        self._model_file = _field("Model file")
        first = next(iter(settings.scenes), None)
        self._suggested = first.layers if first else {}
        year = str(first.year or "") if first else ""
        self._year = _field("Year", year, sizing_mode=None, width=90)
        self._running: Pending | None = None
        self._fields: dict[str, pmui.TextInput] = {}
        self._form, self._outcome = column(gap="12px"), column()
        self._button = pmui.Button(label="Run", icon="play_arrow", margin=0)
        self._button.on_click(lambda event: self._start())
        self._choice.param.watch(lambda event: self._ask_for_layers(), "value")
        self._model_file.param.watch(lambda event: self._ask_for_layers(), "value")
        self._ask_for_layers()

    def __panel__(self) -> pn.Column:
        return card(
            "Run a model on a raster",
            row(self._choice, self._model_file, self._year, gap="10px", margin=(6, 0, 2, 0)),
            self._form,
            row(self._button, self._outcome),
            caption="Name GeoTIFF, VRT or Zarr files on this computer; * matches many. "
            "A cancelled run resumes where it stopped.",
        )

    def _ask_for_layers(self) -> None:
        self._model_file.visible = self._choice.value == MODEL_FILE
        try:
            names = self._layer_names()
        except InputError:  # said when the visitor presses Run
            names = []
        for name in set(names) - set(self._fields):
            suggested = ""
            if source := self._suggested.get(name):
                elsewhere = source.folder != self._folder
                suggested = str(source.folder / source.path[0]) if elsewhere else source.path[0]
            self._fields[name] = _field(f"{LAYER_TITLES.get(name, name)} raster", suggested)
        self._form.objects = [self._fields[name] for name in names]

    def _model_path(self) -> Path:
        if not (typed := _typed(self._model_file)):
            raise InputError("Enter the path of a model that `ecotone train` saved.")
        return self._folder / Path(typed).expanduser()

    def _layer_names(self) -> list[str]:
        if own := self._models.get(self._choice.value):
            return list(self._stages.settings.layer_names(own[0]))
        return [layer.name for layer in load_model(self._model_path()).description.stack.layers]

    def _start(self) -> None:
        if self._running:
            self._running.cancel()
        self._ask_for_layers()
        try:
            work = self._plan()
        except InputError as error:
            self._outcome.objects = [message(str(error))]
        else:
            self._running = Pending([work], self._finished, compact=True)
            self._outcome.objects = [self._running]

    def _plan(self) -> Callable[[], Run]:
        if (typed := _typed(self._year)) and not typed.isdecimal():
            raise InputError("The year must be a number, such as 2020, or empty.")
        year = int(typed) if typed else None
        layers: dict[str, Source] = {}
        for name in self._layer_names():
            if not (path := _typed(self._fields[name])):
                raise InputError(f"Enter a path under '{self._fields[name].label}'.")
            layers[name] = RasterSource(path=(path,), folder=self._folder, year=year)
        if own := self._models.get(self._choice.value):
            return partial(run_model, self._stages.mappers[own], layers, year, self._stages)
        model_path = self._model_path()
        return lambda: run_model(file_mapper(self._pipeline.cache, model_path), layers, year, None)

    def _finished(self, run: Run) -> pn.Column:
        self._show(run)
        reference = _field("Reference table, such as AGBref", visible=not self._pipeline.validation)
        validate = pmui.Button(
            label="Validate this map", variant="outlined", align="center", margin=0
        )
        problem = column()

        def open_validation(event: Any) -> None:
            if reference.visible and not _typed(reference):
                problem.objects = [message("This study has no reference: enter the path of one.")]
            else:
                self._validate(run, _typed(reference))

        validate.on_click(open_validation)
        saved = escape(", ".join(map(str, run.paths)))
        note = (
            f'<p class="note" style="overflow-wrap:anywhere">Shown above, and saved as {saved}</p>'
        )
        return column(html(note), row(reference, validate, gap="10px"), problem, gap="10px")

    def _validate(self, run: Run, reference: str) -> None:
        study, name = self._pipeline.study, run.paths[0].stem
        scene = run.stages.scene.result()
        label = f"{scene.maps[0].title} ({scene.name})"
        new = FoldModelMap(path=tuple(map(str, run.paths)), label=label, trained_as=run.study_head)
        if study.validation:
            # Maps are scored on the cells that all cover, so the study's own scenes make way.
            others = {
                key: one
                for key, one in study.validation.maps.items()
                if not isinstance(one, ModelMap)
            }
            validation = study.validation.model_copy(update={"maps": {name: new} | others})
        else:
            source = {"path": reference, "folder": self._folder}
            validation = ValidationSettings.model_validate(
                {"reference": source, "maps": {name: new}}
            )
        title = f"{study.title}, with a new map"
        changed = study.model_copy(update={"title": title, "validation": validation})
        entry = _UnsavedEntry(Pipeline(changed, self._pipeline.cache), run.paths[0])
        key = f"{self._visitor.study}-{name}"
        self._visitor.library.entries[key] = entry
        self._visitor.go(key, "validation")


class _UnsavedEntry(Entry):
    """A study that has no file, on offer until the server stops."""

    def __init__(self, pipeline: Pipeline, source: Path) -> None:
        self.source, self.cache, self.study = source, pipeline.cache, pipeline.study
        self._planned = pipeline

    def pipeline(self) -> Pipeline:
        if self._planned.is_stale():
            self._planned = Pipeline(self.study, self.cache)
        return self._planned
