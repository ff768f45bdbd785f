"""One logistic regression per species on shared features, all species at once.

With few features this is Newton's method. With many it is L-BFGS, preconditioned by each species'
exact Hessian on the leading principal axes and by one shared shape on the others.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vecdot

from analysis.biomes.lbfgs import CurvatureMemory
from analysis.biomes.species_design import Design
from analysis.device import on_cores

MEMORY_STEPS = 16
MAX_STEPS = 1000
CPU_BLOCK_VALUES = 2**19
GPU_BLOCK_VALUES = 2**27
SLOPE_LEFT = 0.5  # a step ends where the slope along it has shrunk to this share
LOWEST_LOGIT = -40.0  # keeps probabilities clear of subnormal numbers, on which processors crawl


class Point(NamedTuple):
    """Each species' weights, and the loss's derivatives there. They hold for any penalty."""

    weights: Tensor
    gradient: Tensor
    hessian: Tensor


def solve_species(
    design: Design, presence: np.ndarray, c_path: Sequence[float], tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise `Σ log-loss + ½‖w‖² / c` for each species and each of the ascending `c_path`.

    `presence` is (plots, species) bool, and each species has presences and absences. `tolerance`
    is the error left in the logits, as a share of their spread.

    Returns
    -------
    (c, species, d + 1) weights with the intercept last, and (c, species) whether each converged.
    """
    device, (plot_count, species_count) = design.mean.device, presence.shape
    weights = design.variances.new_empty(len(c_path), species_count, design.width)
    converged = torch.empty(weights.shape[:2], dtype=torch.bool, device=device)
    # Modelling a common species' absence instead keeps probabilities small, and so precise.
    by_species = np.ascontiguousarray(presence.T)
    counts = by_species.sum(axis=1, dtype=np.int32)
    flipped = counts > plot_count / 2
    rarer = torch.from_numpy(by_species ^ flipped[:, None]).to(device)

    # Species of like prevalence need like numbers of steps, so they share a block.
    values = GPU_BLOCK_VALUES if device.type == "cuda" else CPU_BLOCK_VALUES
    block_size = max(16, values // max(design.rows, design.leading**2), design.width // 4)
    prevalence = torch.from_numpy(np.minimum(counts, plot_count - counts)).to(device)

    def solve_block(block: Tensor) -> None:
        found = weights.new_zeros(len(block), design.rows)
        found.index_add_(1, design.position, rarer[block].to(design.dtype))
        point = _without_features(design, found, prevalence[block].to(design.dtype) / plot_count)
        for index, c in enumerate(c_path):
            solved = _minimise(design, found, point, c, tolerance)
            weights[index, block], converged[index, block] = solved

    # The commonest take longest, so they go first and no core is left waiting at the end.
    on_cores(
        solve_block, prevalence.argsort(descending=True, stable=True).split(block_size), device
    )
    weights[:, torch.from_numpy(flipped).to(device)] *= -1
    return design.on_features(weights).cpu().numpy(), converged.cpu().numpy()


def _without_features(design: Design, found: Tensor, shares: Tensor) -> Point:
    """The best models with an intercept alone."""
    weights = found.new_zeros(len(found), design.width)
    weights[:, 0] = shares.logit()
    counts = torch.ones_like(found[:1]) if design.counts is None else design.counts
    hessian = (shares * (1 - shares))[:, None, None] * design.hessian(counts)
    return Point(weights, design.gradient(shares[:, None] * counts - found), hessian)


def _minimise(
    design: Design, found: Tensor, last: Point, c: float, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Solutions and whether they converged, given (species, rows) counts of presences.

    It starts from `last` and leaves each species' final point there, ready for the next C.
    """
    penalty = torch.full_like(design.variances, 1 / c)
    penalty[0] = 0
    solution, active = torch.empty_like(last.weights), torch.arange(len(found), device=found.device)
    converged = torch.zeros_like(active, dtype=torch.bool)
    memory, point, logits = CurvatureMemory(MEMORY_STEPS), last, None
    gradient = torch.addcmul(point.gradient, point.weights, penalty)
    for steps in range(MAX_STEPS):
        direction = memory.direction(gradient, _preconditioner(design, point.hessian, penalty))
        solution[active] = ahead = point.weights + direction
        done = _is_settled(design, ahead, direction, tolerance)
        converged[active] = done = done | _is_rounding(design, gradient, point.hessian)
        if done.any():
            for stored, part in zip(last, point, strict=True):
                stored[active[done]] = part[done]
            if not len(going := torch.nonzero(~done)[:, 0]):
                break
            memory.keep(going)
            active, direction, gradient, found, *parts = (
                part.index_select(0, going) for part in (active, direction, gradient, found, *point)
            )
            point, logits = Point(*parts), logits if logits is None else logits[going]

        logits = design.logits(point.weights) if logits is None else logits
        step, residuals, curvatures = _line_search(
            design, logits, found, point.weights, direction, vecdot(gradient, direction), penalty
        )
        # L-BFGS makes up for an ageing Hessian, so it gets one after steps 1, 2, 4, 8 and so on.
        is_due = design.is_newton or steps & (steps + 1) == 0
        hessian = design.hessian(curvatures) if is_due else point.hessian
        point = Point(point.weights + step, design.gradient(residuals), hessian)
        previous, gradient = gradient, torch.addcmul(point.gradient, point.weights, penalty)
        if not design.is_newton:
            memory.add(step, gradient - previous)
    return solution, converged


def _is_settled(design: Design, weights: Tensor, direction: Tensor, tolerance: float) -> Tensor:
    """Whether the step along `direction` that ends at `weights` can be taken unchecked."""
    spread = (weights[:, 1:].square() @ design.variances[1:]).sqrt_().clamp_(max=10)
    moves = direction.square().mul_(design.variances)
    if design.is_newton:  # what a Newton step leaves is about its square
        rounding = (100 * torch.finfo(design.dtype).eps) ** 2
        return 10 * moves.sum(dim=1) <= tolerance * spread + rounding
    slopes_settled = moves[:, 1:].sum(dim=1).sqrt_() <= tolerance * spread
    return slopes_settled & (moves[:, 0].sqrt() <= tolerance * spread.clamp(min=1))


def _is_rounding(design: Design, gradient: Tensor, hessian: Tensor) -> Tensor:
    """Whether the gradient is no larger than the rounding error of summing it."""
    noise = (design.variances * (1 + hessian[:, 0, :1])).sqrt_()
    return (gradient.abs() <= 4 * torch.finfo(design.dtype).eps * noise).all(dim=1)


def _preconditioner(design: Design, hessian: Tensor, penalty: Tensor) -> Callable[[Tensor], Tensor]:
    leading = design.leading
    others = torch.addcmul(penalty[leading:], hessian[:, 0, :1], design.variances[leading:])
    hessian = hessian.to(torch.float64, copy=True)
    diagonal = hessian.diagonal(dim1=1, dim2=2)
    diagonal.mul_(1 + 16 * torch.finfo(design.dtype).eps).add_(penalty[:leading] + 1e-20)
    factor, pivots, _ = torch.linalg.lu_factor_ex(hessian)

    def solve(vector: Tensor) -> Tensor:
        first = torch.linalg.lu_solve(factor, pivots, vector[:, :leading, None].double())
        return torch.cat([first[..., 0].to(design.dtype), vector[:, leading:] / others], dim=1)

    return solve


def _derivatives(design: Design, logits: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
    """The loss's first and second derivatives by each logit."""
    chances = logits.clamp(min=LOWEST_LOGIT).sigmoid_()
    expected = chances if design.counts is None else chances * design.counts
    return expected - found, expected.addcmul_(expected, chances, value=-1)


def _line_search(
    design: Design,
    logits: Tensor,
    found: Tensor,
    weights: Tensor,
    direction: Tensor,
    first_slope: Tensor,
    penalty: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """Steps to near each line's minimum, and the derivatives there. `logits` move along.

    Logits are linear in a step's length, so trying another needs no product with the features.
    """
    shifts = design.logits(direction)
    penalty_slope, penalty_bend = (weights * direction) @ penalty, direction.square() @ penalty
    lengths = torch.ones_like(first_slope)
    shortest, longest = torch.zeros_like(lengths), torch.full_like(lengths, torch.inf)
    residuals, curvatures = _derivatives(design, logits.add_(shifts), found)
    slope = vecdot(residuals, shifts) + penalty_slope + penalty_bend
    searching = torch.arange(len(slope), device=slope.device)
    for _ in range(12):
        steep = slope.abs() > -SLOPE_LEFT * first_slope[searching]
        searching, slope = searching[steep], slope[steep]
        if not len(searching):
            break
        length, shift = lengths[searching], shifts.index_select(0, searching)
        low = shortest[searching] = length.where(slope < 0, shortest[searching])
        high = longest[searching] = length.where(slope > 0, longest[searching])
        # Newton along the line, unless that leaves the bracket or the step has far overshot.
        bend = vecdot(curvatures.index_select(0, searching).mul_(shift), shift)
        guess = length - slope / (bend + penalty_bend[searching])
        is_sound = (guess > low) & (guess < high) & (slope < -3 * first_slope[searching])
        lengths[searching] = guess = guess.where(is_sound, low + (high - low) / 3).minimum(
            4 * length
        )
        moved = logits.index_select(0, searching).addcmul_(shift, (guess - length)[:, None])
        residual, curvature = _derivatives(design, moved, found.index_select(0, searching))
        for whole, part in ((logits, moved), (residuals, residual), (curvatures, curvature)):
            whole.index_copy_(0, searching, part)
        slope = vecdot(residual, shift) + (penalty_slope + lengths * penalty_bend)[searching]
    return lengths[:, None] * direction, residuals, curvatures
