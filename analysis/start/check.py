"""What a study reads, matches and drops, found without fitting anything."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomass.blocks import assign_blocks
from analysis.biomass.samples import InputFiles, extract_inputs
from analysis.biomass.settings import BiomassSettings
from analysis.biomes.continuous import OUTSIDE, label_tiles
from analysis.biomes.evaluation import require_places
from analysis.biomes.labels import majority_labels
from analysis.biomes.matching import find_plot_tiles, label_plots
from analysis.biomes.settings import BiomeSettings
from analysis.decisions.stakes import class_numbers
from analysis.errors import InputError
from analysis.io.dropped import dropped_cells, join_dropped
from analysis.io.raster_points import locate_within
from analysis.io.source import Source
from analysis.pipeline import Pipeline
from analysis.start.readings import SAMPLE_BYTES, Reading, read_input, size_bytes
from analysis.study import Study
from analysis.validation.cell_means import average_map
from analysis.validation.comparison import compare_maps
from analysis.validation.filters import filter_cells
from analysis.validation.settings import ColumnMap, RasterMap, ValidationSettings

SAMPLE_PLACES = 24  # at which large rasters are read


@dataclass
class Report:
    """The outcome of a check.

    Attributes
    ----------
    readings : every input that has a title or a fault.
    matches : how the inputs fit together, a sentence each.
    faults : why the study cannot run.
    doubts : faults of a sample, which the whole input may not have.
    ledgers : by input; see `analysis.io.dropped`.
    """

    readings: list[tuple[Source, Reading]] = field(default_factory=list)
    matches: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    ledgers: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def left_out(self) -> list[str]:
        """A sentence for each input and reason."""
        sampled = {source.name for source, reading in self.readings if reading.is_sample}
        return [
            f"{name}{', in a sample' * (name in sampled)}: {reason} ({count:,})."
            for name, ledger in self.ledgers.items()
            for reason, count in ledger.groupby("reason", sort=False)["count"].sum().items()
        ]


class Checker:
    """Checks studies, reading each input once. Make a new one when files have changed."""

    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="ecotone-", ignore_cleanup_errors=True)
        self._readings: dict[str, Reading] = {}

    def read(self, source: Source, **arguments: Any) -> Reading:
        """See `read_input`."""
        key = repr([source, {name: value for name, value in arguments.items() if value}])
        if key not in self._readings:
            with progress.step(f"Reading {source.name}"):
                self._readings[key] = read_input(source, self._folder(), **arguments)
        return self._readings[key]

    def check(self, study: Study) -> Report:
        """Read every input, then match those of each section that could all be read."""
        Pipeline(study)  # planning finds a model that is named but not trained
        report, read = Report(), {}
        for source in study.sources():
            reading = read[id(source)] = self.read(source, **_arguments(study, source))
            if reading.title or reading.fault:
                report.readings.append((source, reading))
                report.ledgers[source.name] = reading.dropped
            if reading.fault and reading.fault not in report.faults:
                report.faults.append(reading.fault)

        matchers: dict[str, Any] = {
            "biomes": _biomes,
            "biomass": _biomass,
            "validation": _validation,
        }
        for name, match in matchers.items():
            section = Study(title="").model_copy(update={name: getattr(study, name)})
            readings = [read[id(source)] for source in section.sources()]
            if not readings or any(reading.fault for reading in readings):
                continue
            work = _Work(read, report, self._folder(), any(one.is_sample for one in readings))
            try:
                with progress.step("Matching the inputs"):
                    for sentence in match(getattr(study, name), work):
                        report.matches.append(sentence)
            except InputError as error:
                if work.is_sample:
                    report.doubts.append(f"{error} This is so in a sample; a run reads all.")
                else:
                    report.faults.append(str(error))
        return report

    def _folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch.name))


def _arguments(study: Study, source: Source) -> dict[str, Any]:
    if study.biomass and source is study.biomass.samples:
        return {"vectors": study.biomass.table_vectors}
    if (validation := study.validation) and source is validation.reference:
        columns = [one.column for one in validation.maps.values() if isinstance(one, ColumnMap)]
        return {"values": columns, "flags": list(validation.filters.exclude)}
    return {}


@dataclass
class _Work:
    """What matching one section needs."""

    readings: dict[int, Reading]
    report: Report
    scratch: Path
    is_sample: bool

    def __getitem__(self, source: Source) -> Reading:
        return self.readings[id(source)]

    def affordable(self, places: np.ndarray, rasters: list[Source]) -> np.ndarray:
        """The positions of all `places`; or, if the rasters are large, of a few on the first."""
        if sum(map(size_bytes, rasters)) <= SAMPLE_BYTES:
            return np.arange(len(places))
        on = [locate_within(mosaic, *places.T)[1] for one in rasters for mosaic in self[one].value]
        candidates = np.flatnonzero(np.any(on, axis=0))
        if not len(candidates):  # the readers will say so, and have nothing to read
            return np.arange(len(places))
        self.is_sample |= len(candidates) > SAMPLE_PLACES
        return np.sort(np.random.default_rng(0).permutation(candidates)[:SAMPLE_PLACES])


def _biomes(settings: BiomeSettings, work: _Work) -> Iterator[str]:
    class_map, embeddings = work[settings.map].value, work[settings.embeddings].value
    class_map.by_class(settings.colours, "biomes.colours")  # these refuse a misspelt class
    if settings.stakes:
        class_numbers(class_map, settings.stakes)
    some_tiles = work[settings.embeddings].is_sample
    labels = majority_labels(embeddings.tiles, class_map.classes.geometry.to_numpy())
    inside, classes = np.flatnonzero(labels >= 0), len(np.unique(labels[labels >= 0]))
    if classes < (1 if some_tiles else 2):
        label_tiles(class_map, embeddings)  # says why
    yield (
        f"{len(inside):,} of {len(labels):,}{' sampled' * some_tiles} tiles lie on the class map, "
        f"in {classes} of its {len(class_map.classes)} classes."
    )
    outside = dropped_cells(embeddings.name, len(labels) - len(inside), OUTSIDE)
    work.report.ledgers[embeddings.name] = join_dropped([embeddings.dropped, outside])
    if not settings.plots:
        return
    plots = work[settings.plots].value
    work.is_sample = work[settings.plots].is_sample
    label = label_plots(plots, class_map)
    kept, where = label >= 0, "lie on the class map (their tiles were not all read)"
    if not some_tiles:
        tiles, reach = embeddings.tiles.take(inside), settings.max_tile_widths
        tile, lost = find_plot_tiles(plots, label, tiles, embeddings.name, reach)
        work.report.ledgers[plots.name] = join_dropped([plots.dropped, lost])
        kept, where = tile >= 0, "lie on the class map and have a tile"
    yield f"{kept.sum():,} of {len(kept):,}{' sampled' * work.is_sample} plots {where}."
    require_places(plots.name, plots.table[kept], settings.scoring.folds)


def _biomass(settings: BiomassSettings, work: _Work) -> Iterator[str]:
    if not settings.samples or (footprints := work[settings.samples].value) is None:
        return
    layers: list[Source] = [one for entries in settings.layers.values() for one in entries]
    rows = work.affordable(np.column_stack([footprints.lon, footprints.lat]), layers)
    if thinned := len(rows) < len(footprints):
        parts = {one.name: getattr(footprints, one.name) for one in fields(footprints)}
        arrays = {key: part[rows] for key, part in parts.items() if isinstance(part, np.ndarray)}
        vectors = {name: values[rows] for name, values in footprints.vectors.items()}
        footprints = replace(footprints, **arrays, vectors=vectors)
    inputs = []
    for name in settings.input_names:
        files = InputFiles(
            name=name,
            samples=settings.samples,
            layer_names=settings.layer_names(name),
            layers=settings.layers,
            patch_pixels=1,
        )
        inputs.append(extract_inputs(footprints, files, Path(mkdtemp(dir=work.scratch))))
    usable = np.all([one.usable for one in inputs], axis=0).sum()
    among = " tried on the rasters" if thinned else " read" * work.is_sample
    names = " and ".join(settings.input_names)
    yield f"{usable:,} of {len(rows):,} biomass samples{among} have {names} data."
    if not (usable and work.is_sample):
        given = "given_split" in settings.protocols
        blocks = assign_blocks(footprints, inputs, settings.splits, given, None, 0, work.scratch)
        work.report.ledgers[footprints.name] = join_dropped([footprints.dropped, blocks.dropped])


def _validation(settings: ValidationSettings, work: _Work) -> Iterator[str]:
    reference = filter_cells(work[settings.reference].value, settings.filters, [])
    work.report.ledgers[settings.reference.name] = reference.dropped
    rasters = {name: one for name, one in settings.maps.items() if isinstance(one, RasterMap)}
    maps: dict[str, Any] = {
        name: one.column for name, one in settings.maps.items() if isinstance(one, ColumnMap)
    }
    if len(maps) + len(rasters) < len(settings.maps):
        yield "The study's own biomass maps do not exist yet, so their cover is not known."
    rows = work.affordable(reference.cells[["lon", "lat"]].to_numpy(), [*rasters.values()])
    if thinned := len(rows) < len(reference.cells):
        reference = reference.drop(~reference.cells.index.isin(rows), "not tried")
    maps |= {name: average_map(reference, one) for name, one in rasters.items()}
    if not maps:
        return
    titles = {name: settings.maps[name].label or name for name in maps}
    comparison = compare_maps(reference, maps, titles, settings.filters.min_coverage, None, {})
    if not thinned:
        work.report.ledgers[settings.reference.name] = comparison.dropped
    among = "tried on the rasters" if thinned else "that pass the filters"
    yield (
        f"{len(comparison.shared_rows(list(maps))):,} of {len(rows):,} reference "
        f"{comparison.noun}s {among} have a value in {' and '.join(titles.values())}."
    )
