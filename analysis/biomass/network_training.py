"""Gradient descent for every head but `lp`: streamed, stopped early, and resumable."""

import copy
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from analysis.biomass.centre_pixel import input_bytes, predict_samples, read_inputs
from analysis.biomass.heads.table import NetworkSettings, WideSettings
from analysis.biomass.model import Description, Model
from analysis.biomass.protocols import Split
from analysis.biomass.samples import Samples
from analysis.device import choose_device, has_fast_bfloat16
from analysis.errors import InputError
from analysis.files import replacing

# A load is what is shuffled in memory: runs of rows from this many places in the files.
LOAD_BYTES, MOST_LOAD_ROWS, RUNS_PER_LOAD = 2**28, 2**16, 64
CHECKPOINT_EVERY_S = 30.0
# The weights that are kept are a running average over about the last 1 / this of the steps.
AVERAGING_POWER = 8
LEAST_CPU_BFLOAT16_WIDTH = 128  # narrower layers spend more on converting than they save


@dataclass
class Position:
    """How far training has come. `epochs` holds each one's training and validation RMSE."""

    epochs: list[tuple[float, float]] = field(default_factory=list)
    load: int = 0
    steps: int = 0
    squared_error: float = 0.0
    epochs_since_best: int = 0


def train_network(
    samples: Samples,
    split: Split,
    description: Description,
    settings: NetworkSettings,
    checkpoints: Path,
    device: str,
    report: Callable[[float], None],
) -> tuple[Model, list[tuple[float, float]]]:
    """The model, and each epoch's training and validation RMSE.

    With `refit`, the search for the best epoch is followed by that many on the whole pool.
    """
    share = 0.6 if settings.refit else 1
    search = Trainer(samples, split.training, description, settings, checkpoints / "search", device)
    model = search.run(settings.epochs, split.validation, lambda done: report(share * done))
    if settings.refit:
        best = len(search.position.epochs) - search.position.epochs_since_best
        refit = Trainer(samples, split.pool, description, settings, checkpoints / "refit", device)
        model = refit.run(best, None, lambda done: report(share + (1 - share) * done))
    return model, search.position.epochs


class Trainer:
    """Trains one network. An interrupted run ends with the same weights as an unbroken one."""

    def __init__(
        self,
        samples: Samples,
        rows: np.ndarray,
        description: Description,
        settings: NetworkSettings,
        checkpoint: Path,
        device: str,
    ) -> None:
        self.samples, self.rows, self.description = samples, rows, description
        self.settings, self.checkpoint, self.device = settings, checkpoint, choose_device(device)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(settings.seed)
            network = settings.network(description)
        self.network = network.to(self.device)
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best = copy.deepcopy(self.average)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.position = Position()
        self.reduced = (
            isinstance(settings, WideSettings)
            and settings.mixed_precision
            and has_fast_bfloat16(self.device)
            and (self.device.type == "cuda" or settings.width >= LEAST_CPU_BFLOAT16_WIDTH)
        )
        load_rows = min(LOAD_BYTES // input_bytes(samples, description), MOST_LOAD_ROWS)
        self.loads = -(-len(rows) // max(load_rows, 2 * RUNS_PER_LOAD))
        self._only_load: tuple[Tensor, Tensor] | None = None

    def run(
        self, epochs: int, validation: np.ndarray | None, report: Callable[[float], None]
    ) -> Model:
        """The model of the epoch that did best on the `validation` rows, or else of the last."""
        self._restore()
        position, saved_at = self.position, time.monotonic()
        for epoch in range(len(position.epochs), epochs):
            if position.epochs_since_best >= self.settings.patience:
                break
            for inputs, targets in self._read_loads(epoch, position.load):
                for share in self._descend(inputs, targets, epoch):
                    report((epoch + (position.load + share) / self.loads) / epochs)
                position.load += 1
                if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                    self._save()
                    saved_at = time.monotonic()
            self._finish_epoch(validation)
        self._save()
        return Model.from_network(self.description, self.best)

    def _read_loads(self, epoch: int, first: int) -> Iterator[tuple[Tensor, Tensor]]:
        """An epoch's loads from `first` on. The next is read while this one is trained on."""
        rows, runs = self.rows, self.loads * RUNS_PER_LOAD
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(runs)

        def read(load: int) -> tuple[Tensor, Tensor]:
            chosen = np.sort(order[load * RUNS_PER_LOAD : (load + 1) * RUNS_PER_LOAD]).tolist()
            parts = [
                rows[run * len(rows) // runs : (run + 1) * len(rows) // runs] for run in chosen
            ]
            part, description = np.concatenate(parts), self.description
            agb = (self.samples.footprints.agb[part] - description.agb_mean) / description.agb_scale
            return read_inputs(self.samples, description, part), torch.from_numpy(agb)

        if first == self.loads:
            return
        if self.loads == 1:
            self._only_load = self._only_load or read(0)
            yield self._only_load
            return
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(read, first)
            for load in range(first + 1, self.loads):
                ready, coming = coming.result(), reader.submit(read, load)
                yield ready
            yield coming.result()

    def _descend(self, inputs: Tensor, targets: Tensor, epoch: int) -> Iterator[float]:
        """Take a step for each batch of a load, yielding the share done."""
        inputs, targets, position = inputs.to(self.device), targets.to(self.device), self.position
        averages, currents = _weights(self.average), _weights(self.network)
        squared_error = torch.zeros((), device=self.device)
        random = np.random.default_rng([self.settings.seed, epoch, position.load, 1])
        order = torch.from_numpy(random.permutation(len(inputs))).to(self.device)
        members = torch.from_numpy(random.integers(self.description.members, size=len(inputs)))
        members = members.to(self.device)
        # Equal batches: a last one of a single sample would break batch norm.
        batches = order.tensor_split(max(1, len(inputs) // self.settings.batch_size))
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(random.integers(2**32))  # for dropout
            for done, batch in enumerate(batches):
                yield done / len(batches)
                loss = self._loss(inputs[batch], targets[batch], members[batch])
                self.optimiser.zero_grad()
                loss.backward()
                self.optimiser.step()
                position.steps += 1
                weight = AVERAGING_POWER / (position.steps + AVERAGING_POWER - 1)
                torch._foreach_lerp_(averages, currents, weight)
                squared_error += loss.detach() * len(batch)
        position.squared_error += float(squared_error)

    def _loss(self, inputs: Tensor, targets: Tensor, members: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.reduced):
            return self.network.errors(inputs, targets, members).square().mean()

    def _finish_epoch(self, validation: np.ndarray | None) -> None:
        position, description = self.position, self.description
        training_rmse = description.agb_scale * (position.squared_error / len(self.rows)) ** 0.5
        validation_rmse = 0.0 if validation is None else self._rmse(validation)
        if not np.isfinite(training_rmse + validation_rmse):
            raise InputError(
                f"{self.samples.footprints.name}: {description.head} diverged; "
                "lower its `learning_rate`."
            )
        position.epochs.append((training_rmse, validation_rmse))
        position.load, position.squared_error = 0, 0.0
        position.epochs_since_best += 1
        if validation_rmse <= min(rmse for _, rmse in position.epochs):
            self.best.load_state_dict(self.average.state_dict())
            position.epochs_since_best = 0

    def _rmse(self, rows: np.ndarray) -> float:
        squared_error = sum(
            np.square(predicted - self.samples.footprints.agb[part], dtype=np.float64).sum()
            for part, predicted in predict_samples(
                self.average, self.description, self.samples, rows
            )
        )
        return float(squared_error / len(rows)) ** 0.5

    def _networks(self) -> nn.ModuleDict:
        return nn.ModuleDict({"network": self.network, "average": self.average, "best": self.best})

    def _save(self) -> None:
        tensors = dict(self._networks().state_dict())
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
        with replacing(self.checkpoint) as scratch:
            save_file(tensors, scratch, {"position": json.dumps(asdict(self.position))})

    def _restore(self) -> None:
        try:
            with safe_open(self.checkpoint, "pt") as file:
                self.position = Position(**json.loads(file.metadata()["position"]))
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError):  # none yet, or damaged: start afresh
            return
        optimiser = self.optimiser.state_dict()
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            optimiser["state"].setdefault(int(index), {})[name] = tensors.pop(key)
        self.optimiser.load_state_dict(optimiser)
        self._networks().load_state_dict(tensors)


def _weights(network: nn.Module) -> list[Tensor]:
    """The parameters and batch norm's statistics."""
    return [value for value in network.state_dict().values() if value.is_floating_point()]
