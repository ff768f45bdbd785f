"""What training, scoring and mapping ask of a head's network. All values are standardised."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

VECTORS_AT_ONCE = {"cpu": 2**12, "cuda": 2**18}


class Network(nn.Module):
    """A head that reads one pixel needs only a `forward` from (n, channels) to (n, members).

    One that reads patches overrides `at_centre` and `mapper`.
    """

    def at_centre(self, inputs: Tensor) -> Tensor:
        """Samples, (n, channels) or (n, side, side, channels) -> (n, members)."""
        return self(inputs)

    def errors(self, inputs: Tensor, targets: Tensor, member: Tensor) -> Tensor:
        """What training squares. `member` (n,) is a random one, for those that learn in turn."""
        return self.at_centre(inputs) - targets[:, None]

    def mapper(self, dtype: torch.dtype, compiled: bool) -> Callable[[Tensor], Tensor]:
        """A function from (rows, columns, channels) to (members, rows, columns) in float32."""

        def each_pixel(values: Tensor) -> Tensor:
            chunks = values.flatten(0, 1).split(VECTORS_AT_ONCE[values.device.type])
            return torch.cat([self(chunk) for chunk in chunks]).T.unflatten(1, values.shape[:2])

        return each_pixel

    def activations(self, values: Tensor) -> Tensor:
        """(rows, columns, channels) -> the first member's last hidden layer, or else the input."""
        return values
