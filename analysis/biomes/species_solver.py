"""One logistic regression per species on shared features, all species at once.

The features are turned onto their principal axes, which leaves the penalty as it is. Each species
then gets its exact Hessian on the leading axes. If those are all there are, that is Newton's
method; otherwise it preconditions L-BFGS, with one shared shape for the remaining axes.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.linalg import vecdot

from analysis import progress
from analysis.biomes.lbfgs import CurvatureMemory

NEWTON_AXES = 12
LEADING_AXES = 16
MEMORY_STEPS = 8
MAX_STEPS = 1000
CPU_BLOCK_VALUES = 2**20
GPU_BLOCK_VALUES = 2**27
LOWEST_LOGIT = -40.0  # keeps probabilities clear of subnormal numbers, on which processors crawl


def distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of an (n, d) float array, and each row's (n,) position among them."""
    features = np.ascontiguousarray(features + 0.0)  # −0.0 and 0.0 are one value
    as_bytes = features.view(np.dtype((np.void, features[0].nbytes))).ravel()
    _, first, position = np.unique(as_bytes, return_index=True, return_inverse=True)
    return features[first], position


class Design:
    """(plots, d) features, prepared once for any species and any C."""

    def __init__(self, features: np.ndarray, device: torch.device) -> None:
        # Equal rows are fitted as one, which makes a one-hot label nearly free.
        distinct, position = distinct_rows(features)
        self.position = torch.from_numpy(position).to(device)
        self.dtype = torch.float64 if len(distinct) <= 256 else torch.float32
        self.mean = torch.from_numpy(features.mean(axis=0)).to(device)
        centred = torch.from_numpy(distinct).to(device) - self.mean
        counts = self.position.bincount().double()[:, None]
        self.counts = counts.T.to(self.dtype) if len(distinct) < len(features) else None

        # A feature that never varies gets a weight of exactly zero.
        varies = torch.from_numpy(np.ptp(distinct, axis=0) > 0).to(device)
        varying = centred[:, varies]
        variances, axes = torch.linalg.eigh(varying.T @ (varying * counts) / len(features))
        self.axes = centred.new_zeros(centred.shape[1], min(len(variances), len(distinct) - 1))
        self.axes[varies] = axes.flip(1)[:, : self.axes.shape[1]]
        self.matrix = torch.cat([torch.ones_like(counts), centred @ self.axes], 1).to(self.dtype)
        self.variances = (self.matrix.square() * counts).sum(dim=0).to(self.dtype) / len(features)

        width = self.matrix.shape[1]
        self.is_newton = width <= NEWTON_AXES + 1 or len(distinct) * width**2 <= 2**16
        self.leading = width if self.is_newton else min(width, LEADING_AXES)
        one, other = torch.tril_indices(self.leading, self.leading, device=device)
        self.products = self.matrix[:, one] * self.matrix[:, other]
        self.unpack = one.new_empty(self.leading, self.leading)
        self.unpack[one, other] = self.unpack[other, one] = torch.arange(len(one), device=device)

    def fit(
        self, presence: np.ndarray, c_path: Sequence[float], tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Minimise `Σ log-loss + ½‖w‖² / c` for each species and each of the ascending `c_path`.

        `presence` is (plots, species) bool, and each species has presences and absences. A fit
        ends when its next step would change the logits by less than `tolerance` of their spread.

        Returns
        -------
        (c, species, d + 1) weights with the intercept last, and (c, species) whether each converged.
        """
        device, (rows, width) = self.matrix.device, self.matrix.shape
        plot_count, species_count = presence.shape
        weights = self.matrix.new_empty(len(c_path), species_count, width)
        converged = torch.empty(weights.shape[:2], dtype=torch.bool, device=device)
        # Modelling a common species' absence instead keeps probabilities small, and so precise.
        flipped = presence.sum(axis=0) > plot_count / 2
        rarer = torch.from_numpy(np.ascontiguousarray((presence ^ flipped).T)).to(device)

        # Species of like prevalence need like numbers of steps, so they share a block.
        values = GPU_BLOCK_VALUES if device.type == "cuda" else CPU_BLOCK_VALUES
        block_size = max(16, values // max(rows, self.leading**2), width // 4)
        for block in rarer.sum(dim=1).argsort(stable=True).split(block_size):
            member, plot = torch.nonzero(rarer[block], as_tuple=True)
            found = self.matrix.new_zeros(len(block), rows)
            found.index_put_((member, self.position[plot]), found.new_ones(()), accumulate=True)
            start = found.new_zeros(len(block), width)
            start[:, 0] = torch.logit(found.sum(dim=1) / plot_count)
            for index, c in enumerate(c_path):
                progress.check()
                start, converged[index, block] = self._minimise(found, start, c, tolerance)
                weights[index, block] = start

        signs = torch.from_numpy(np.where(flipped, -1.0, 1.0)).to(device)[:, None]
        slopes = (weights[..., 1:] * signs) @ self.axes.T
        intercepts = weights[..., :1] * signs - slopes @ self.mean[:, None]
        return torch.cat([slopes, intercepts], dim=-1).cpu().numpy(), converged.cpu().numpy()

    def _minimise(
        self, found: torch.Tensor, weights: torch.Tensor, c: float, tolerance: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From (species, width) `weights`, given (species, rows) counts of presences."""
        penalty = torch.full_like(self.variances, 1 / c)
        penalty[0] = 0
        solution, active = weights.clone(), torch.arange(len(weights), device=weights.device)
        converged = torch.zeros_like(active, dtype=torch.bool)
        memory = CurvatureMemory(MEMORY_STEPS)
        rounding = 4 * torch.finfo(self.dtype).eps * self.variances.sqrt()
        if self.is_newton:  # its last step squares the error that is left
            tolerance = max(tolerance, 0.3 * tolerance**0.5)

        logits = weights @ self.matrix.T
        residuals, curvatures = self._derivatives(logits, found)
        gradient = torch.addmm(weights * penalty, residuals, self.matrix)
        for _ in range(MAX_STEPS):
            direction = memory.direction(gradient, self._preconditioner(curvatures, penalty))
            solution[active] = weights + direction
            moves = direction.square() * self.variances
            spread = (weights.square()[:, 1:] @ self.variances[1:]).clamp(max=1)
            done = (moves[:, 1:].sum(dim=1) <= tolerance**2 * spread) & (
                moves[:, 0] <= tolerance**2
            )
            done |= (gradient.abs() <= rounding).all(dim=1)
            converged[active] = done
            if done.all():
                break
            if done.any():
                going = torch.nonzero(~done)[:, 0]
                memory.keep(going)
                state = (active, weights, direction, gradient, logits, found)
                active, weights, direction, gradient, logits, found = (
                    part.index_select(0, going) for part in state
                )
            length, logits, residuals, curvatures = self._line_search(
                logits, found, weights, direction, vecdot(gradient, direction), penalty
            )
            weights = weights + length * direction
            previous, gradient = gradient, torch.addmm(weights * penalty, residuals, self.matrix)
            if not self.is_newton:
                memory.add(length * direction, gradient - previous)
        return solution, converged

    def _derivatives(
        self, logits: torch.Tensor, found: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss's first and second derivatives by each logit."""
        chances = logits.clamp(min=LOWEST_LOGIT).sigmoid_()
        expected = chances if self.counts is None else chances * self.counts
        return expected - found, expected.addcmul_(expected, chances, value=-1)

    def _preconditioner(
        self, curvatures: torch.Tensor, penalty: torch.Tensor
    ) -> Callable[[torch.Tensor], torch.Tensor]:
        leading = self.leading
        hessian = (curvatures @ self.products).double()[:, self.unpack]
        others = torch.addcmul(
            penalty[leading:], hessian[:, 0, :1].to(self.dtype), self.variances[leading:]
        )
        diagonal = hessian.diagonal(dim1=1, dim2=2)
        diagonal.mul_(1 + 16 * torch.finfo(self.dtype).eps).add_(penalty[:leading] + 1e-20)
        factor, pivots, _ = torch.linalg.lu_factor_ex(hessian)

        def solve(vector: torch.Tensor) -> torch.Tensor:
            first = torch.linalg.lu_solve(factor, pivots, vector[:, :leading, None].double())
            return torch.cat([first[..., 0].to(self.dtype), vector[:, leading:] / others], dim=1)

        return solve

    def _line_search(
        self,
        logits: torch.Tensor,
        found: torch.Tensor,
        weights: torch.Tensor,
        direction: torch.Tensor,
        first_slope: torch.Tensor,
        penalty: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """(species, 1) step lengths near each line's minimum, with the logits and derivatives there.

        Logits are linear in the length, so trying another needs no product with the features.
        """
        shifts = direction @ self.matrix.T
        penalty_slope, penalty_bend = (weights * direction) @ penalty, direction.square() @ penalty
        lengths = torch.ones_like(first_slope)
        shortest, longest = torch.zeros_like(lengths), torch.full_like(lengths, torch.inf)
        logits = logits.add_(shifts)
        residuals, curvatures = self._derivatives(logits, found)
        slope = vecdot(residuals, shifts) + penalty_slope + penalty_bend
        unsettled = torch.nonzero(slope.abs() > -0.3 * first_slope)[:, 0]
        slope = slope[unsettled]
        for _ in range(12):
            if not len(unsettled):
                break
            length, shift = lengths[unsettled], shifts.index_select(0, unsettled)
            low = shortest[unsettled] = length.where(slope < 0, shortest[unsettled])
            high = longest[unsettled] = length.where(slope > 0, longest[unsettled])
            bend = vecdot(curvatures.index_select(0, unsettled).mul_(shift), shift)
            # Newton along the line, kept well inside what is known to bracket the minimum.
            guess = length - slope / (bend + penalty_bend[unsettled])
            inside = (guess > low) & (guess < high) & (slope < -3 * first_slope[unsettled])
            guess = guess.where(inside, low + (high - low) / 3).minimum(4 * length)
            lengths[unsettled] = guess
            moved = logits.index_select(0, unsettled).addcmul_(shift, (guess - length)[:, None])
            residual, curvature = self._derivatives(moved, found.index_select(0, unsettled))
            for whole, part in ((logits, moved), (residuals, residual), (curvatures, curvature)):
                whole.index_copy_(0, unsettled, part)
            slope = vecdot(residual, shift) + (penalty_slope + lengths * penalty_bend)[unsettled]
            still = slope.abs() > -0.3 * first_slope[unsettled]
            unsettled, slope = unsettled[still], slope[still]
        return lengths[:, None], logits, residuals, curvatures
