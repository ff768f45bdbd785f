"""A cheap, close stand-in for the probe's Hessian.

The Hessian is a sum over tiles and pairs of classes, each term weighted by p_k·p_l. Most tiles are
sure of their class and weigh nothing, so a sample drawn by weight captures nearly all of it.
"""

import math
from collections.abc import Iterator

import torch
from torch.nn.functional import pad

from analysis.biomes.standardised import StandardisedRows

SAMPLES_PER_FEATURE = 12
FEWEST_SAMPLES = 1000
AFFORDABLE_PASSES = 20
MAX_FACTOR_VALUES = 50_000_000


class SampledHessian:
    """Of `Σ cross-entropy + ½‖W‖² / c`, at (K, n) `probabilities`, ready to solve with.

    Where the whole matrix is too dear to factorise, the features are decorrelated and cut into
    groups, and only the terms within a group are kept.
    """

    def __init__(self, data: StandardisedRows, probabilities: torch.Tensor, c: float) -> None:
        class_count, width = len(probabilities), data.width + 1
        groups, self.cost_in_passes = _plan(len(data), class_count, width)
        size = math.ceil(width / groups)
        per_class = _samples_per_class(len(data), class_count, size)
        self.basis = _principal_axes(data, probabilities) if groups > 1 else None
        self.shape = (class_count, groups, size)

        hessian = torch.zeros(groups, class_count, size, class_count, size, device=data.device)
        for one, other, rows in _weighted_pairs(data, probabilities, per_class):
            grouped = self._to_groups(rows).transpose(0, 1)
            gram = grouped.mT @ grouped
            hessian[:, one, :, one] += gram
            hessian[:, other, :, other] += gram
            hessian[:, one, :, other] -= gram
            hessian[:, other, :, one] -= gram

        # The intercept is free, but a trace of penalty keeps the matrix invertible.
        intercept = self._to_groups(pad(hessian.new_ones(1, 1), (width - 1, 0)))[0]
        penalty = torch.eye(size).to(hessian) - 0.99 * intercept[:, :, None] * intercept[:, None]
        hessian.diagonal(dim1=1, dim2=3).add_(penalty[..., None] / c)
        hessian = hessian.view(groups, class_count * size, -1)
        jitter = 1e-6
        while True:  # rounding can cost a nearly singular matrix its definiteness
            hessian.diagonal(dim1=1, dim2=2).mul_(1 + jitter)
            self.factor, failed = torch.linalg.cholesky_ex(hessian)
            if not failed.any() or jitter > 1:
                break
            jitter *= 10

    def solve(self, flat: torch.Tensor) -> torch.Tensor:
        """The inverse Hessian times a (1, K·(d + 1)) vector."""
        class_count, groups, _ = self.shape
        vector = flat.float().view(class_count, -1)
        grouped = self._to_groups(vector).transpose(0, 1).reshape(groups, -1, 1)
        grouped = torch.linalg.solve_triangular(self.factor, grouped, upper=False)
        grouped = torch.linalg.solve_triangular(self.factor.mT, grouped, upper=True)
        solved = grouped.view(groups, class_count, -1).transpose(0, 1).flatten(1)
        solved = solved[:, : vector.shape[1]].double()
        if self.basis is not None:
            solved = solved @ self.basis.double().T
        # Moving all classes together changes no probability, and the optimum does not.
        return (solved - solved.mean(dim=0)).reshape(1, -1)

    def _to_groups(self, rows: torch.Tensor) -> torch.Tensor:
        _, groups, size = self.shape
        if self.basis is not None:
            rows = pad(rows @ self.basis, (0, groups * size - rows.shape[1]))
        return rows.view(-1, groups, size)


def _plan(tile_count: int, class_count: int, width: int) -> tuple[int, float]:
    """The fewest groups that fit in memory and are affordable, and their cost in passes."""
    # A pass waits for memory, so it takes as long as many more flops than it has.
    pass_flops = tile_count * width * (60 + 7 * class_count) + 2e7

    def cost(groups: int) -> float:
        size = math.ceil(width / groups)
        samples = min(tile_count, class_count * _samples_per_class(tile_count, class_count, size))
        rotation = 2 * width**2 * (samples + 12 * width) if groups > 1 else 0
        factor = groups * (class_count * size) ** 3 / 2
        return (rotation + 2 * samples * width * size + factor) / pass_flops

    fewest = math.ceil((class_count * width) ** 2 / MAX_FACTOR_VALUES)
    affordable = max(AFFORDABLE_PASSES, 1.5 * cost(width))
    groups = next((each for each in range(fewest, width) if cost(each) <= affordable), width)
    return groups, cost(groups)


def _samples_per_class(tile_count: int, class_count: int, group_size: int) -> int:
    """Enough to pin the Hessian down, and more where they cost only a fraction of a pass."""
    cheap = int(tile_count * min(0.1, 8 / group_size) / class_count)
    return max(FEWEST_SAMPLES, SAMPLES_PER_FEATURE * group_size, cheap)


def _principal_axes(data: StandardisedRows, probabilities: torch.Tensor) -> torch.Tensor:
    doubt = 1 - probabilities.square().sum(dim=0)
    threshold = doubt.sum() / (4 * data.width + FEWEST_SAMPLES)
    kept = torch.nonzero(doubt > threshold * _lots(doubt))[:, 0]
    rows = pad(data.take(kept), (0, 1), value=1) * doubt[kept, None].clamp(min=threshold).sqrt()
    return torch.linalg.eigh(rows.T @ rows).eigenvectors


def _weighted_pairs(
    data: StandardisedRows, probabilities: torch.Tensor, per_class: int
) -> Iterator[tuple[int, int, torch.Tensor]]:
    """Pairs of classes, each with sampled (rows, d + 1) whose Gram matrix estimates its terms.

    A pair is sampled as densely as its rarer class needs.
    """
    doubt = probabilities * (1 - probabilities)
    totals, lots = doubt.sum(dim=1), _lots(doubt[0])
    order = totals.argsort().tolist()
    for rank, one in enumerate(order[:-1]):
        threshold = totals[one] / per_class
        candidates = torch.nonzero(doubt[one] > threshold * lots)[:, 0]
        values = pad(data.take(candidates), (0, 1), value=1)
        weights = probabilities[:, candidates] * probabilities[one, candidates]
        drawn, roots = weights > threshold * lots[candidates], weights.clamp(min=threshold).sqrt()
        for other in order[rank + 1 :]:
            if len(kept := torch.nonzero(drawn[other])[:, 0]):
                yield one, other, values.index_select(0, kept).mul_(roots[other, kept, None])


def _lots(like: torch.Tensor) -> torch.Tensor:
    return torch.rand(len(like), generator=torch.Generator().manual_seed(0)).to(like.device)
