"""A trained model and its file: safetensors weights with a versioned description.

Reading and checking a model needs no PyTorch. docs/prediction.md specifies the file.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter

from analysis.biomass.encoders.record import EncoderRecord, MapStep
from analysis.biomass.features import Stack
from analysis.biomass.heads.table import HEADS, Head
from analysis.errors import InputError
from analysis.io.tensor_files import reading_tensors, write_tensors

if TYPE_CHECKING:
    from torch import Tensor

    from analysis.biomass.heads.network import Network

FORMAT = 2
Scale = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Provenance:
    """Where a model was trained. `bounds` is west, south, east and north in degrees."""

    source: str = ""
    samples: int = 0
    bounds: tuple[float, float, float, float] | None = None
    regions: tuple[str, ...] = ()
    years: tuple[int, ...] = ()


@dataclass(frozen=True)
class Description:
    """All that is needed to use a model's weights.

    Attributes
    ----------
    mean, scale : per channel; the network sees (value − mean) / scale, and 0 for a missing value.
    agb_mean, agb_scale : a member's AGB in Mg/ha is output × scale + mean, clipped at 0.
    members, width, blocks : the network's shape, as far as its head has such settings.
    pixel_m : the pixel size of the training patches, if there were any.
    encoder : the frozen encoder of `upernet`, whose label is the stack's name.
    step : a map has one prediction for each square of this many pixels a side.
    """

    head: Head
    stack: Stack
    mean: tuple[FiniteFloat, ...]
    scale: tuple[Scale, ...]
    agb_mean: FiniteFloat
    agb_scale: Scale
    members: Annotated[int, Field(ge=1, le=32)] = 1
    width: Annotated[int, Field(ge=2, le=2048)] = 256
    blocks: Annotated[int, Field(ge=1, le=32)] = 8
    pixel_m: Scale | None = None
    trained_on: Provenance = Provenance()
    encoder: EncoderRecord | None = None
    step: MapStep = 1

    def __post_init__(self) -> None:
        if not (
            self.stack.layers and len(self.mean) == len(self.scale) == len(self.stack.channels)
        ):
            raise ValueError("the normalisation does not match the channels")
        if (self.head == "upernet") != bool(self.encoder):
            raise ValueError("upernet, and only upernet, has an encoder")

    @property
    def radius(self) -> int:
        """How many pixels around a pixel bear on its prediction."""
        if self.encoder:
            return self.encoder.patch_pixels // 2 + self.step // 2
        return HEADS[self.head].radius(self)

    def standardise(self, channels: np.ndarray) -> np.ndarray:
        """(..., channels) from `Stack.build` -> the network's float32 input."""
        values = channels - np.array(self.mean, np.float32)
        values /= np.array(self.scale, np.float32)
        values[np.isnan(values)] = 0
        return values

    def agb(self, outputs: "Tensor") -> "Tensor":
        """The network's outputs -> Mg/ha."""
        return (outputs * self.agb_scale + self.agb_mean).clamp_min(0)

    def new_network(self) -> "Network":
        """The head with random weights."""
        return HEADS[self.head]().network(self)


@dataclass(frozen=True)
class Model:
    """A description and its weights. A stage may return one."""

    description: Description
    weights: dict[str, np.ndarray]

    @classmethod
    def from_network(cls, description: Description, network: "Network") -> Self:
        """A copy of the network's present weights."""
        state = network.state_dict()
        return cls(
            description, {name: np.array(state[name].cpu().numpy(), order="C") for name in state}
        )

    def network(self) -> "Network":
        """The trained head, on the CPU, in evaluation mode."""
        import torch

        from analysis.biomass.encoders.decoder import decoder_class

        if self.description.encoder:  # its library must not be imported under the meta device
            decoder_class()
        with torch.device("meta"):
            network = self.description.new_network()
        state = {name: torch.tensor(weight) for name, weight in self.weights.items()}
        try:
            network.load_state_dict(state, assign=True)
        except RuntimeError as error:
            raise InputError("The model's weights do not fit its description.") from error
        return network.float().eval().requires_grad_(False)

    def save(self, path: Path) -> None:
        """Write the model file, whole or not at all."""
        description = _with_weights_in(Path(), self.description)  # it is shared: name no folder
        record = {"format": FORMAT, "channels": description.stack.channels}
        write_tensors(path, "ecotone", record | asdict(description), self.weights)


def load_model(path: Path) -> Model:
    """Read a model file, or say why it is none."""
    if not path.is_file():
        raise InputError(f"{path}: no such model file.")
    with reading_tensors(path, "ecotone", FORMAT, "a model") as (record, weights):
        description = TypeAdapter(Description).validate_python(record)
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise InputError(f"{path.name} holds weights that are not numbers: train it again.")
    return Model(_with_weights_in(path.parent, description), weights)


def _with_weights_in(folder: Path, description: Description) -> Description:
    """With the encoder's file of weights, if it has one, taken to lie in that folder."""
    if not (encoder := description.encoder) or not encoder.path:
        return description
    path = str(folder / Path(encoder.path).name)
    return replace(description, encoder=replace(encoder, path=path))
