"""The functions behind the stages: one head on one input, fitted and scored under each protocol.

Each takes `setup`, the fields of an `Experiment`, and the tested folds or their fits in order.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomass.blocks import Blocks
from analysis.biomass.encoders.stored import Encoded, EncodedSamples
from analysis.biomass.heads.table import HeadSettings
from analysis.biomass.model import Model
from analysis.biomass.protocols import Protocols, TooFewSamples
from analysis.biomass.results import (
    ALL_REGIONS,
    REGION_PROTOCOLS,
    YEAR_PROTOCOLS,
    Benchmark,
    Transfer,
)
from analysis.biomass.rows import count, draw_at_most
from analysis.biomass.samples import InputFiles, Inputs, Samples
from analysis.biomass.scores import METRICS, Tally, summarise_residuals
from analysis.biomass.settings import SplitSettings
from analysis.biomass.training import Fit, fit_head
from analysis.errors import InputError
from analysis.io.biomass.footprints import Footprints
from analysis.io.columns import listed

MOST_KEPT_PREDICTIONS = 200_000


@dataclass
class Experiment:
    """One head on one input. `fits` is the number of fits that the progress bar covers."""

    footprints: Footprints
    blocks: Blocks
    inputs: Inputs
    files: InputFiles
    head: str
    settings: HeadSettings
    splits: SplitSettings
    folder: Path
    device: str
    coordinates: bool = True
    fits: int = 1
    encoded: Encoded | None = None

    def __post_init__(self) -> None:
        read = self.footprints, self.inputs, self.files
        self.samples = (
            EncodedSamples(*read, self.encoded, self.device)
            if self.encoded
            else Samples(*read, self.coordinates)
        )
        self.protocols = Protocols(self.footprints, self.blocks, self.splits, self.folder)
        self.names = self.samples.stack.name, self.head
        self._begun = 0

    def fit(self, pool: np.ndarray) -> Fit:
        """Fits are numbered as they come, so that a resumed run finds each one's checkpoint."""
        number, self._begun = self._begun, self._begun + 1
        return fit_head(
            self.samples,
            self.protocols.split(pool),
            self.head,
            self.settings,
            self.folder / "checkpoints" / str(number),
            self.device,
            lambda share: progress.report((number + share) / self.fits),
        )

    def predict(self, model: Model, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of `rows` at a time, with their predicted biomass."""
        from analysis.biomass.centre_pixel import predict_samples
        from analysis.device import choose_device

        network = model.network().to(choose_device(self.device))
        return predict_samples(network, model.description, self.samples, rows)

    def score(self, model: Model, rows: np.ndarray, tally: Tally) -> None:
        for part, predicted in self.predict(model, rows):
            tally.add(self.footprints.agb[part], predicted, self.footprints.region[part])

    def new_tally(self) -> Tally:
        return Tally(self.footprints.regions)

    def transfer(self, tallies: dict[str, Tally], notes: list[str], by_region: bool) -> Transfer:
        tables = [tally.metrics(*self.names, protocol) for protocol, tally in tallies.items()]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=METRICS)
        shown = (table["region"] == ALL_REGIONS) | by_region
        return Transfer(table[shown].reset_index(drop=True), notes)


@contextmanager
def _running(
    setup: dict[str, Any], folder: Path, device: str, **options: Any
) -> Iterator[Experiment]:
    yield Experiment(**setup, folder=folder, device=device, **options)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)  # only once all went well


def fit_without(
    setup: dict[str, Any], folds: list[int], coordinates: bool, folder: Path, device: str
) -> Fit:
    """Fit to everything but `folds`."""
    with _running(setup, folder, device, coordinates=coordinates) as experiment:
        return experiment.fit(experiment.protocols.pool(folds))


def model_of(fit: Fit) -> Model:
    return fit.model


def score_held_out(
    setup: dict[str, Any], fits: list[Fit], protocol: str, folder: Path, device: str
) -> Benchmark:
    """Score each fold's model on that fold."""
    from analysis.biomass.centre_pixel import measure_throughput

    experiment = Experiment(**setup, folder=folder, device=device)
    footprints, protocols = experiment.footprints, experiment.protocols
    tested = protocols.test(range(1, len(fits) + 1))
    if not len(tested):
        raise InputError(f"{footprints.name}: every test sample is near a place in `exclude`.")
    kept = np.array(draw_at_most(tested, MOST_KEPT_PREDICTIONS, experiment.splits.seed, folder))
    tally, kept_predicted = experiment.new_tally(), np.empty(len(kept), np.float32)
    for fold, fit in enumerate(progress.track(fits), 1):
        for rows, predicted in experiment.predict(fit.model, protocols.test([fold])):
            tally.add(footprints.agb[rows], predicted, footprints.region[rows])
            position = np.searchsorted(kept, rows).clip(max=len(kept) - 1)
            is_kept = kept[position] == rows
            kept_predicted[position[is_kept]] = predicted[is_kept]
    folds = experiment.blocks.fold[experiment.blocks.of(kept)]
    predictions = footprints.describe(kept).assign(predicted=kept_predicted, fold=folds)
    curves = pd.concat([fit.curve.assign(fold=fold) for fold, fit in enumerate(fits, 1)])
    return Benchmark(
        *experiment.names,
        tally.metrics(*experiment.names, protocol),
        predictions,
        summarise_residuals(predictions),
        curves.reset_index(drop=True),
        *measure_throughput(fits[0].model, experiment.samples, experiment.blocks.rows, device),
    )


def compare_regions(
    setup: dict[str, Any], general: list[Fit], folder: Path, device: str
) -> Transfer:
    """Within-region, cross-region and general, on the same test samples and without coordinates."""
    with _running(setup, folder, device, coordinates=False) as experiment:
        protocols, folds = experiment.protocols, range(1, len(general) + 1)
        targets, notes = _target_regions(experiment)
        experiment.fits = len(targets) * (len(folds) + 1)
        tallies = {protocol: experiment.new_tally() for protocol in REGION_PROTOCOLS}
        for region in targets:
            name = experiment.footprints.regions[region]
            tests = {fold: protocols.in_region(protocols.test([fold]), region) for fold in folds}
            if not (tests := {fold: rows for fold, rows in tests.items() if len(rows)}):
                notes.append(f"{name} is not compared: none of its samples is held out.")
                continue
            try:
                cross = experiment.fit(protocols.cross_region_pool(region, folds))
                within = {
                    fold: experiment.fit(protocols.in_region(protocols.pool([fold]), region))
                    for fold in tests
                }
            except TooFewSamples:
                notes.append(f"{name} is not compared: too few blocks lie in it or outside it.")
                continue
            for fold, rows in tests.items():
                fits = within[fold], cross, general[fold - 1]
                for protocol, fit in zip(REGION_PROTOCOLS, fits, strict=True):
                    experiment.score(fit.model, rows, tallies[protocol])
        return experiment.transfer(tallies, notes, by_region=True)


def _target_regions(experiment: Experiment) -> tuple[list[int], list[str]]:
    footprints, splits = experiment.footprints, experiment.splits
    names = footprints.regions
    if splits.regions:
        numbers = {name.casefold(): number for number, name in enumerate(names)}
        if unknown := [name for name in splits.regions if name.casefold() not in numbers]:
            raise InputError(
                f"{footprints.name}: no region is named {listed(unknown)}; it has {listed(names)}."
            )
        return sorted({numbers[name.casefold()] for name in splits.regions}), []
    regions, sizes = count(experiment.blocks.rows, lambda rows: footprints.region[rows])
    regions, sizes = regions[regions >= 0], sizes[regions >= 0]
    if len(regions) < 2:
        return [], ["Regions are not compared: the samples do not span two."]
    enough = sizes >= splits.min_region_samples
    notes = [
        f"{names[region]} is not compared: it has only {size:,} samples."
        for region, size in zip(regions[~enough], sizes[~enough], strict=True)
    ]
    return regions[enough].tolist(), notes


def compare_years(setup: dict[str, Any], fits: list[Fit], folder: Path, device: str) -> Transfer:
    """Cross-year, within-year and all-years, on the latest year's held-out samples."""
    with _running(setup, folder, device, fits=2 * len(fits)) as experiment:
        protocols, footprints = experiment.protocols, experiment.footprints
        years = count(experiment.blocks.rows, lambda rows: footprints.year[rows])[0]
        if np.count_nonzero(years) < 2:
            notes = ["Years are not compared: the samples do not span two."]
            return experiment.transfer({}, notes, by_region=False)
        tallies = {protocol: experiment.new_tally() for protocol in YEAR_PROTOCOLS}
        for fold, all_years in enumerate(fits, 1):
            try:
                cross, within = map(experiment.fit, protocols.year_pools(fold, years[-1]))
            except TooFewSamples:
                notes = [f"Years are not compared: too few samples are of, or before, {years[-1]}."]
                return experiment.transfer({}, notes, by_region=False)
            rows = protocols.in_year(protocols.test([fold]), years[-1])
            for protocol, fit in zip(YEAR_PROTOCOLS, (cross, within, all_years), strict=True):
                experiment.score(fit.model, rows, tallies[protocol])
        return experiment.transfer(tallies, [], by_region=False)


def score_lite(setup: dict[str, Any], folds: list[int], folder: Path, device: str) -> Transfer:
    """Train on the Lite subsample, and test on all of each fold."""
    with _running(setup, folder, device, fits=len(folds)) as experiment:
        protocols, tally = experiment.protocols, experiment.new_tally()
        for fold in folds:
            try:
                fit = experiment.fit(protocols.lite(protocols.pool([fold])))
            except TooFewSamples:
                notes = ["Lite is not scored: the subsample is too small to train on."]
                return experiment.transfer({}, notes, by_region=False)
            experiment.score(fit.model, protocols.test([fold]), tally)
        return experiment.transfer({"lite": tally}, [], by_region=False)
