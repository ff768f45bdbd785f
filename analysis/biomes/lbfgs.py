"""The L-BFGS direction, for a batch of independent problems."""

from collections import deque
from collections.abc import Callable

import torch
from torch.linalg import vecdot


class CurvatureMemory:
    """Recent steps and the gradient changes that they caused, each (problems, unknowns)."""

    def __init__(self, length: int) -> None:
        self._pairs: deque[tuple[torch.Tensor, ...]] = deque(maxlen=length)

    def add(self, step: torch.Tensor, gradient_change: torch.Tensor) -> None:
        curvature = vecdot(step, gradient_change).unsqueeze(1)
        # Rounding can make a tiny step's curvature negative; such a pair then counts for nothing.
        self._pairs.append(
            (step, gradient_change, torch.where(curvature > 1e-30, 1 / curvature, 0))
        )

    def keep(self, problems: torch.Tensor) -> None:
        """Forget all other problems."""
        for _ in range(len(self._pairs)):
            self._pairs.append(tuple(part[problems] for part in self._pairs.popleft()))

    def direction(
        self, gradient: torch.Tensor, precondition: Callable[[torch.Tensor], torch.Tensor]
    ) -> torch.Tensor:
        """The step to take, where `precondition` applies a guess of the inverse Hessian."""
        direction, shares = -gradient, []
        for step, change, inverse in reversed(self._pairs):
            shares.append(inverse * vecdot(step, direction).unsqueeze(1))
            direction.addcmul_(shares[-1], change, value=-1)
        direction = precondition(direction)
        if self._pairs:  # scale the guess to the curvature that the last step met
            _, change, inverse = self._pairs[-1]
            excess = inverse * vecdot(change, precondition(change)).unsqueeze(1)
            direction /= excess.where(excess > 0, 1).clamp(0.1, 30)
        for (step, change, inverse), share in zip(self._pairs, reversed(shares), strict=True):
            direction.addcmul_(share - inverse * vecdot(change, direction).unsqueeze(1), step)
        return direction
