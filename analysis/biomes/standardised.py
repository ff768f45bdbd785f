"""Standardised features in cache-sized blocks, from an array that may exceed memory."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch

from analysis.cluster import task_slots
from analysis.device import on_cores
from analysis.io.mapped_rows import mapped_file, release_pages, take_rows

Result = TypeVar("Result")

CPU_BLOCK_VALUES = 2**20
GPU_BLOCK_VALUES = 2**26
RESIDENT_CPU_BYTES = 2**30


class StandardisedRows:
    """The chosen `rows` (ascending) of an (n, d) array, as float32 of mean 0 and variance 1.

    What fits in memory is standardised once; anything larger is read again on every pass.
    `moments`, the (d,) mean and scale, are those of the rows unless given.
    """

    def __init__(
        self,
        features: np.ndarray,
        rows: np.ndarray,
        device: torch.device,
        moments: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.features, self.rows, self.device = features, rows, device
        self.width, self._scratch = features.shape[1], threading.local()
        on_gpu = device.type == "cuda"
        self.block_rows = max(64, (GPU_BLOCK_VALUES if on_gpu else CPU_BLOCK_VALUES) // self.width)
        self.moments = mean, scale = moments or self._moments()
        dtype = torch.float32 if features.dtype == np.float32 else torch.float64
        self._mean = torch.tensor(mean, dtype=dtype, device=device)
        self._gain = torch.tensor(1 / scale, dtype=dtype, device=device)
        self._resident: torch.Tensor | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def hold_if_small(self) -> None:
        """Keep a standardised copy on the device, if there is room."""
        on_gpu = self.device.type == "cuda"
        room = torch.cuda.mem_get_info(self.device)[0] // 2 if on_gpu else RESIDENT_CPU_BYTES
        if len(self) * self.width * 4 <= room:
            self._resident = self.take(torch.arange(len(self)))

    def thinned(self, positions: np.ndarray | slice) -> "StandardisedRows":
        """Some of the rows, with the moments of all."""
        return StandardisedRows(self.features, self.rows[positions], self.device, self.moments)

    def shares(self) -> list[tuple[slice, "StandardisedRows"]]:
        """Spans of whole blocks for the cluster's workers, who map the same file; else one span."""
        count = min(task_slots(), len(self._spans()))
        if count < 2 or mapped_file(self.features) is None:
            return [(slice(None), self)]
        size = self.block_rows * math.ceil(len(self._spans()) / count)
        spans = [slice(start, start + size) for start in range(0, len(self), size)]
        return [(span, self.thinned(span)) for span in spans]

    def __reduce__(self) -> tuple[Any, ...]:
        file = mapped_file(self.features)
        assert file is not None, "only rows of a file travel to a worker"
        layout = (file.filename, file.dtype, "r", file.offset, file.shape)
        return _map_rows, (layout, self.rows, self.device, self.moments)

    def map_blocks(self, function: Callable[[slice, torch.Tensor], Result]) -> list[Result]:
        """`function` of each span of positions and its (rows, d) values, which it must not keep."""

        def apply(span: slice) -> Result:
            if self._resident is not None:
                return function(span, self._resident[span])
            return function(span, self._read(self.rows[span], self._mean).mul_(self._gain).float())

        return on_cores(apply, self._spans(), self.device)

    def take(self, positions: torch.Tensor) -> torch.Tensor:
        """The (positions, d) values at ascending positions."""
        if self._resident is not None:
            return self._resident.index_select(0, positions.to(self.device))
        values = torch.empty(len(positions), self.width, device=self.device)
        self.thinned(positions.cpu().numpy()).map_blocks(values.__setitem__)
        return values

    def _spans(self) -> list[slice]:
        starts = range(0, len(self), self.block_rows)
        return [slice(start, start + self.block_rows) for start in starts]

    def _read(self, rows: np.ndarray, origin: torch.Tensor | float) -> torch.Tensor:
        """The rows less `origin`, valid until this thread reads again."""
        first, last = rows[0], rows[-1]
        is_run = last - first + 1 == len(rows)
        block = self.features[first : last + 1] if is_run else take_rows(self.features, rows)
        # Unlike `from_numpy`, DLPack shares a read-only array without complaint.
        values = torch.from_dlpack(np.ascontiguousarray(block)).to(self.device)
        # A new block each time would leave the heap as large as the file, in holes.
        if len(getattr(self._scratch, "block", ())) < len(values):
            self._scratch.block = torch.empty_like(values)
        offsets = torch.sub(values, origin, out=self._scratch.block[: len(values)])
        release_pages(self.features, first, last)
        return offsets

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        # Sums about a first guess of the mean stay exact enough in float32.
        origin = self._read(self.rows[:: max(1, len(self) // 255)], 0).median(dim=0).values

        def add_up(span: slice) -> torch.Tensor:
            offsets = self._read(self.rows[span], origin)
            return torch.stack([offsets.sum(dim=0), offsets.square_().sum(dim=0)])

        sums = torch.stack(on_cores(add_up, self._spans(), self.device)).double().sum(dim=0)
        if not sums.isfinite().all():
            raise ValueError("The features hold NaN, infinite or fill values.")
        shift, mean_square = sums / len(self)
        scale = (mean_square - shift**2).clamp(min=0).sqrt()
        return (origin + shift).cpu().numpy(), scale.where(scale > 0, 1).cpu().numpy()


def _map_rows(layout: tuple[Any, ...], *rest: Any) -> StandardisedRows:
    return StandardisedRows(np.memmap(*layout), *rest)
