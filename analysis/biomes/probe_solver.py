"""Multinomial logistic regression in a few passes over the tiles."""

import math
from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from analysis import progress
from analysis.biomes.lbfgs import CurvatureMemory
from analysis.biomes.probe_hessian import SampledHessian
from analysis.biomes.standardised import StandardisedRows
from analysis.cluster import spread

THINNING = 6
WARM_START_TOLERANCE = 0.3
# Lower logits would give subnormal probabilities, on which some processors crawl.
LOWEST_LOGIT = -40.0


@dataclass(frozen=True)
class Trial:
    """(K, d + 1) float64 weights, intercept last, and what a pass over the n tiles found."""

    weights: torch.Tensor
    objective: float
    gradient: torch.Tensor
    probabilities: torch.Tensor  # (K, n)


def solve_probe(
    data: StandardisedRows, labels: torch.Tensor, c: float, tolerance: float, max_passes: int
) -> tuple[torch.Tensor, int, bool]:
    """Minimise `Σ cross-entropy + ½‖W‖² / c` by L-BFGS around a sampled Hessian.

    `labels` are (n,) class numbers, each of which occurs. The fit ends when a full step moves no
    tile's probabilities by more than `tolerance`.

    Returns
    -------
    The (K, d + 1) weights, the number of passes over all tiles, and whether it converged.
    """
    data.hold_if_small()
    current = _evaluate(data, labels, _first_weights(data, labels, c, max_passes), c)
    hessian: SampledHessian | None = None
    passes, steps, drift = 1, 0, 0.0
    while passes < max_passes:
        # A new Hessian is due once the old one is out of date and has earned its cost.
        if hessian is None or (drift > 0.5 and steps >= hessian.cost_in_passes / 2):
            hessian = SampledHessian(data, current.probabilities, c)
            memory, steps, drift = CurvatureMemory(40), 0, 0.0
        gradient = current.gradient.view(1, -1)
        direction = memory.direction(gradient, hessian.solve)
        slope, length = float(gradient[0] @ direction[0]), 1.0
        rounding = 1e-7 * (current.objective + len(data) ** 0.5)
        while True:
            weights = current.weights + length * direction.view_as(current.weights)
            trial, passes = _evaluate(data, labels, weights, c), passes + 1
            rise = trial.objective - current.objective
            if rise <= 1e-4 * length * slope + rounding or passes >= max_passes:
                break
            length *= max(0.1, min(0.5, -slope * length / (2 * (rise - slope * length))))
        memory.add(length * direction, trial.gradient.view(1, -1) - gradient)
        moved = float((trial.probabilities - current.probabilities).abs_().max()) / length
        current, steps, drift = trial, steps + 1, drift + length * moved
        if moved <= tolerance and -slope <= tolerance**2 * current.objective + rounding:
            return current.weights, passes, True
        if tolerance < WARM_START_TOLERANCE:
            progress.report(min(1.0, max(0.0, math.log(moved + 1e-30) / math.log(tolerance))))
        else:
            progress.report(None)
    return current.weights, passes, False


def _first_weights(
    data: StandardisedRows, labels: torch.Tensor, c: float, max_passes: int
) -> torch.Tensor:
    """A rough fit to a sample where there are tiles enough, else the classes' frequencies."""
    counts = labels.bincount()
    # Rare classes are thinned less; the intercepts then make up for it.
    chances = (max(data.width, 50) / counts).clamp(1 / THINNING, 1).cpu()
    lots = torch.rand(len(data), generator=torch.Generator().manual_seed(len(data)))
    kept = torch.nonzero(lots < chances[labels.cpu()])[:, 0]
    if not max(1000, 12 * data.width) <= len(kept) <= len(data) / 2:
        weights = torch.zeros(len(counts), data.width + 1, dtype=torch.float64, device=data.device)
        weights[:, -1] = counts.log() - counts.log().mean()
        return weights
    sample = data.thinned(kept.numpy())
    weights = solve_probe(sample, labels[kept], c, WARM_START_TOLERANCE, max_passes)[0]
    weights[:, -1] -= (chances.log() - chances.log().mean()).to(weights)
    return weights


def _evaluate(
    data: StandardisedRows, labels: torch.Tensor, weights: torch.Tensor, c: float
) -> Trial:
    """One pass over the tiles, shared out if there is a cluster."""
    tasks = [(share, labels[span], weights) for span, share in data.shares()]
    sums = spread(_sum_loss, tasks) if len(tasks) > 1 else [_sum_loss(data, labels, weights)]
    losses, gradients, probabilities = zip(*sums, strict=True)
    pull = pad(weights[:, :-1], (0, 1)) / c
    gradient = sum(gradients, pull)
    objective = sum(losses) + float((pull * weights).sum()) / 2
    joined = torch.cat(probabilities, dim=1) if len(tasks) > 1 else probabilities[0]
    return Trial(weights, objective, gradient - gradient.mean(dim=0), joined)


def _sum_loss(
    data: StandardisedRows, labels: torch.Tensor, weights: torch.Tensor
) -> tuple[float, torch.Tensor, torch.Tensor]:
    """Cross-entropy, its gradient and the probabilities, each block while it is in the cache."""
    slopes, intercepts = weights[:, :-1].float(), weights[:, -1:].float()
    probabilities = slopes.new_empty(len(weights), len(data))

    def add_up(span: slice, block: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        own = labels[None, span]
        logits = torch.addmm(intercepts, slopes, block.T)
        logits -= logits.amax(dim=0)
        own_logits = logits.gather(0, own)
        odds = logits.clamp_(min=LOWEST_LOGIT).exp_()
        totals = odds.sum(dim=0)
        probabilities[:, span] = odds.div_(totals)
        loss = (totals.log_() - own_logits).sum(dtype=torch.float64)
        residuals = odds.scatter_add_(0, own, odds.new_full((1, 1), -1).expand_as(own))
        return loss, torch.cat([residuals @ block, residuals.sum(dim=1, keepdim=True)], dim=1)

    losses, gradients = map(torch.stack, zip(*data.map_blocks(add_up), strict=True))
    return float(losses.sum()), gradients.sum(dim=0, dtype=torch.float64), probabilities
