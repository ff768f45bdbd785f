"""Standardised features in cache-sized blocks, from an array that may exceed memory."""

import math
import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from analysis.cluster import task_slots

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
        self.width = features.shape[1]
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
        if count < 2 or _mapped_file(self.features) is None:
            return [(slice(None), self)]
        size = self.block_rows * math.ceil(len(self._spans()) / count)
        spans = [slice(start, start + size) for start in range(0, len(self), size)]
        return [(span, self.thinned(span)) for span in spans]

    def __reduce__(self) -> tuple[Any, ...]:
        file = _mapped_file(self.features)
        assert file is not None, "only rows of a file travel to a worker"
        layout = (file.filename, file.dtype, "r", file.offset, file.shape)
        return _map_rows, (layout, self.rows, self.device, self.moments)

    def blocks(self) -> Iterator[tuple[slice, torch.Tensor]]:
        """Consecutive spans of positions, each with its (rows, d) values."""
        for span in self._spans():
            if self._resident is None:
                yield span, (self._read(self.rows[span]) - self._mean).mul_(self._gain).float()
            else:
                yield span, self._resident[span]

    def take(self, positions: torch.Tensor) -> torch.Tensor:
        """The (positions, d) values at ascending positions."""
        if self._resident is not None:
            return self._resident.index_select(0, positions.to(self.device))
        values = torch.empty(len(positions), self.width, device=self.device)
        for span, block in self.thinned(positions.cpu().numpy()).blocks():
            values[span] = block
        return values

    def _spans(self) -> list[slice]:
        starts = range(0, len(self), self.block_rows)
        return [slice(start, start + self.block_rows) for start in starts]

    def _read(self, rows: np.ndarray) -> torch.Tensor:
        _release_pages(self.features)
        consecutive = rows[-1] - rows[0] + 1 == len(rows)
        block = self.features[rows[0] : rows[-1] + 1] if consecutive else self.features[rows]
        # Unlike `from_numpy`, DLPack shares a read-only array without complaint.
        return torch.from_dlpack(np.ascontiguousarray(block)).to(self.device)

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        # Sums about a first guess of the mean stay exact enough in float32.
        spread_out = self.rows[:: max(1, len(self) // 255)]
        origin = self._read(spread_out).median(dim=0).values
        sums = torch.zeros(2, self.width, dtype=torch.float64, device=self.device)
        for span in self._spans():
            offsets = self._read(self.rows[span]) - origin
            sums[0] += offsets.sum(dim=0)
            sums[1] += offsets.square_().sum(dim=0)
        if not sums.isfinite().all():
            raise ValueError("The features hold NaN, infinite or fill values.")
        shift, mean_square = sums / len(self)
        scale = (mean_square - shift**2).clamp(min=0).sqrt()
        return (origin + shift).cpu().numpy(), scale.where(scale > 0, 1).cpu().numpy()


def _map_rows(layout: tuple[Any, ...], *rest: Any) -> StandardisedRows:
    return StandardisedRows(np.memmap(*layout), *rest)


def _mapped_file(features: np.ndarray) -> np.memmap | None:
    """The read-only file that `features` is the whole of, if any."""
    owner = features
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    is_whole = (owner.shape, owner.strides) == (features.shape, features.strides)
    is_plain = is_whole and owner.flags.c_contiguous
    return owner if is_plain and isinstance(owner, np.memmap) and owner.mode == "r" else None


def _release_pages(features: np.ndarray) -> None:
    """Unmap what was read of a file, which would else count as the process's memory."""
    file = _mapped_file(features)
    if file is not None and isinstance(file.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        file.base.madvise(mmap.MADV_DONTNEED)
