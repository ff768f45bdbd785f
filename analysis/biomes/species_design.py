"""The features that all species models share, in the form that makes them cheap to fit."""

import numpy as np
import torch

from analysis.device import has_fast_bfloat16

MAX_LEADING_AXES = 32
ALWAYS_NEWTON_AXES = 13


def distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of an (n, d) float array, and each row's (n,) position among them."""
    features = np.ascontiguousarray(features + 0.0)  # −0.0 and 0.0 are one value
    as_bytes = features.view(np.dtype((np.void, features[0].nbytes))).ravel()
    _, first, position = np.unique(as_bytes, return_index=True, return_inverse=True)
    return features[first], position


class Design:
    """(plots, d) features on their principal axes, which leaves the L2 penalty as it is.

    Axis 0 is the intercept. The `leading` axes get exact Hessians; where they are all there are,
    `is_newton`. With `rough`, the other axes are multiplied in bfloat16 where that is faster.
    """

    def __init__(self, features: np.ndarray, device: torch.device, rough: bool = False) -> None:
        # Equal rows are fitted as one, which makes a one-hot label nearly free.
        distinct, position = distinct_rows(features)
        self.rows, self.position = len(distinct), torch.from_numpy(position).to(device)
        self.dtype = torch.float64 if self.rows <= 256 else torch.float32
        self.mean = torch.from_numpy(features.mean(axis=0)).to(device)
        counts = self.position.bincount().double()[:, None]
        self.counts = counts.T.to(self.dtype) if self.rows < len(features) else None

        # A feature that never varies is left out, so that its weight is exactly zero.
        self.varies = torch.from_numpy(np.ptp(distinct, axis=0) > 0).to(device)
        centred = (torch.from_numpy(distinct).to(device) - self.mean)[:, self.varies]
        axes = torch.linalg.eigh(centred.T @ (centred * counts)).eigenvectors
        self.axes = axes.flip(1)[:, : self.rows - 1]
        matrix = torch.cat([torch.ones_like(counts), centred @ self.axes], dim=1)
        self.variances = (counts[:, 0] @ matrix.square() / len(features)).to(self.dtype)

        self.width = matrix.shape[1]
        self.is_newton = self.width <= ALWAYS_NEWTON_AXES or self.rows * self.width**2 <= 2**16
        # A Hessian on 2√width axes costs as much as a step.
        affordable = min(MAX_LEADING_AXES, max(ALWAYS_NEWTON_AXES, int(2 * self.width**0.5)))
        self.leading = self.width if self.is_newton else affordable
        self._head = matrix[:, : self.leading].T.to(self.dtype).contiguous()
        halved = rough and self.width > 128 and has_fast_bfloat16(device)
        self._tail = matrix[:, self.leading :].to(torch.bfloat16 if halved else self.dtype)
        one, other = torch.tril_indices(self.leading, self.leading, device=device)
        self._pairs = self._head[one] * self._head[other]
        self._unpack = one.new_empty(self.leading, self.leading)
        self._unpack[one, other] = self._unpack[other, one] = torch.arange(len(one), device=device)

    def logits(self, weights: torch.Tensor) -> torch.Tensor:
        """(species, rows) from (species, width)."""
        logits = weights[:, : self.leading] @ self._head
        if self.width > self.leading:
            logits += weights[:, self.leading :].to(self._tail.dtype) @ self._tail.T
        return logits

    def gradient(self, residuals: torch.Tensor) -> torch.Tensor:
        """(species, width) from the loss's (species, rows) derivatives by the logits."""
        head = (self._head @ residuals.T).T  # for a thin matrix, this order is thrice as fast
        if self.width == self.leading:
            return head.contiguous()
        return torch.cat([head, residuals.to(self._tail.dtype) @ self._tail], dim=1)

    def hessian(self, curvatures: torch.Tensor) -> torch.Tensor:
        """(species, leading, leading) from the loss's (species, rows) second derivatives."""
        return (self._pairs @ curvatures.T).T[:, self._unpack]

    def on_features(self, weights: torch.Tensor) -> torch.Tensor:
        """(..., d + 1) float64 weights on the features as given, with the intercept last."""
        slopes = self.mean.new_zeros(*weights.shape[:-1], len(self.mean))
        slopes[..., self.varies] = weights[..., 1:].double() @ self.axes.T
        return torch.cat([slopes, weights[..., :1] - slopes @ self.mean[:, None]], dim=-1)
