"""Reading only a sample of large inputs, to check them quickly. No stage may run meanwhile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Part = TypeVar("Part")


@dataclass
class Sample:
    """About how much of one input may be read, and whether anything was passed over."""

    most_bytes: int
    is_partial: bool = False

    def choose(self, parts: Sequence[Part], count: float) -> list[Part]:
        """At least one and at most `count` of `parts`, in order, and the same ones each time."""
        self.is_partial |= len(parts) > max(1, count)
        chosen = np.random.default_rng(0).permutation(len(parts))[: max(1, int(count))]
        return [parts[position] for position in sorted(chosen)]


_sample: ContextVar[Sample | None] = ContextVar("sample", default=None)


@contextmanager
def sampling(most_bytes: int) -> Iterator[Sample]:
    """Let this thread's readers of text, Parquet and raster tiles stop at about `most_bytes`."""
    token = _sample.set(sample := Sample(most_bytes))
    try:
        yield sample
    finally:
        _sample.reset(token)


def sample_of(size_bytes: int) -> Sample | None:
    """The sample to take of an input of that size; None if all of it is to be read."""
    sample = _sample.get()
    return sample if sample and size_bytes > sample.most_bytes else None
