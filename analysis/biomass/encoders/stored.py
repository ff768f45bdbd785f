"""An encoder's features at the footprints: computed once, and kept for every epoch and fold."""

import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from analysis import progress
from analysis.biomass.encoders.record import EncoderRecord
from analysis.biomass.rows import in_chunks
from analysis.biomass.samples import InputFiles, Inputs, Samples
from analysis.biomass.settings import EncoderSettings
from analysis.io.biomass.footprints import Footprints

if TYPE_CHECKING:
    from torch import Tensor

    from analysis.biomass.encoders.frozen import FrozenEncoder

ROWS_PER_WRITE = 128


@dataclass(frozen=True)
class Encoded:
    """The features of as many usable samples as the disk budget holds.

    Attributes
    ----------
    rows : (stored,) rising.
    features : (stored, width) float16, mapped from disk; see `decoder.pack`.
    complete : whether that is all of them.
    """

    label: str
    record: EncoderRecord
    rows: np.ndarray
    features: np.ndarray
    complete: bool


def encode_samples(
    footprints: Footprints,
    inputs: Inputs,
    files: InputFiles,
    encoder: EncoderSettings,
    disk_gb: float,
    offset: int,
    folder: Path,
    device: str,
) -> Encoded:
    """Load the encoder's weights and run it. An interrupted call goes on where it stopped."""
    from analysis.biomass.encoders.decoder import packed_shapes
    from analysis.biomass.encoders.frozen import first_open
    from analysis.device import choose_device

    samples = Samples(footprints, inputs, files)
    frozen = first_open(
        encoder.name,
        encoder.origin(),
        inputs.stack.layers[0].bands,
        choose_device(device),
        inputs.patch_pixels,
        encoder.input_pixels,
        offset,
    )
    width = sum(map(math.prod, packed_shapes(frozen.record.levels)))
    path = folder / f"features-{frozen.record.sha256[:16]}"
    path.touch()
    written = path.stat().st_size
    budget = min(disk_gb * 1e9, (shutil.disk_usage(folder).free + written) / 2)
    usable = np.flatnonzero(inputs.usable)
    rows = usable[: int(budget // (2 * width))]
    done = min(written // (2 * width), len(rows))
    with path.open("ab") as stream:
        stream.truncate(2 * width * done)
        for part in in_chunks(rows[done:], ROWS_PER_WRITE):
            progress.report(done / len(rows))
            stream.write(frozen.features(samples.patches(part)).cpu().numpy().data)
            done += len(part)
    shape = len(rows), width
    features = np.memmap(path, "f2", "r+", shape=shape) if len(rows) else np.empty(shape, "f2")
    return Encoded(encoder.label, frozen.record, rows, features, len(rows) == len(usable))


class EncodedSamples(Samples):
    """Sentinel-2 samples, under an encoder's label and with its features."""

    def __init__(
        self,
        footprints: Footprints,
        inputs: Inputs,
        files: InputFiles,
        encoded: Encoded,
        device: str,
    ) -> None:
        super().__init__(footprints, inputs, files)
        self.stack = replace(self.stack, name=encoded.label)
        self.encoded, self._device = encoded, device
        # Opened now, and not on the thread that reads ahead while this one draws random numbers.
        self._encoder = None if encoded.complete else self.open_encoder()

    def open_encoder(self) -> "FrozenEncoder":
        from analysis.biomass.encoders.frozen import reopen
        from analysis.device import choose_device

        bands = self.stack.layers[0].bands
        return reopen(self.encoded.record, bands, choose_device(self._device))

    def features(self, rows: np.ndarray) -> "Tensor":
        """(rows, width) float16. Those past the budget are computed anew. `rows` must rise."""
        import torch

        stored = self.encoded.rows
        count = np.searchsorted(rows, stored[-1], "right") if len(stored) else 0
        kept = torch.from_numpy(self.encoded.features[np.searchsorted(stored, rows[:count])])
        if count == len(rows):
            return kept
        assert self._encoder
        fresh = self._encoder.features(self.patches(rows[count:]))
        return torch.cat([kept.to(fresh.device), fresh])
