"""Every head: its settings in a study, its name and sentence, and the way to its network.

To add one, write its `Network` in a module of its own, its class here, and its line in `HEADS`.
Only `network` may import PyTorch.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from analysis.biomass.encoders.record import MapStep, Offset
from analysis.io.source import Settings

if TYPE_CHECKING:
    from analysis.biomass.heads.network import Network
    from analysis.biomass.model import Description


class HeadSettings(Settings):
    """A head, whose fields are the keys of `[biomass.<its name>]`. Each needs a default.

    A model file keeps `members`, `width` and `blocks`, so no other field may shape the weights.
    """

    title: ClassVar[str]
    method: ClassVar[str]  # the report's sentence, which may quote {fields} and {patch_pixels}
    needs_patches: ClassVar[bool] = False
    maps_in_bfloat16: ClassVar[bool] = False

    @abstractmethod
    def network(self, description: "Description") -> "Network":
        """With random weights."""

    @staticmethod
    def radius(description: "Description") -> int:
        """How many pixels around a pixel bear on its prediction; above 0 if it `needs_patches`."""
        return 0


class RidgeSettings(HeadSettings):
    """The linear probe is solved directly, and has nothing to set."""

    title = "Linear probe"
    method = (
        "The linear probe is a ridge regression on one pixel, whose penalty is chosen on "
        "validation samples."
    )

    def network(self, description: "Description") -> "Network":
        from analysis.biomass.heads.linear import LinearProbe

        return LinearProbe(len(description.mean))


class NetworkSettings(HeadSettings):
    """How a network is trained. It stops after `patience` epochs that bring no improvement.

    With `refit`, it is then trained anew, on the validation samples too, up to the best epoch.
    """

    epochs: PositiveInt = 50
    patience: PositiveInt = 10
    refit: bool = False
    batch_size: int = Field(default=64, ge=2)
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = Field(default=1e-5, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**32)


class WideSettings(NetworkSettings):
    """A network of `width` channels, which may train faster in bfloat16."""

    mixed_precision: bool = True
    width: int = Field(default=256, ge=2, le=2048)


class MlpSettings(NetworkSettings):
    """`members` networks are trained side by side and averaged."""

    title = "MLP"
    method = (
        "The MLP is the mean of {members} small networks on one pixel, each trained for at most "
        "{epochs} epochs at a learning rate of {learning_rate:g}."
    )
    refit: bool = True
    members: int = Field(default=3, ge=1, le=32)
    dropout: float = Field(default=0.2, ge=0, lt=1)

    def network(self, description: "Description") -> "Network":
        from analysis.biomass.heads.mlp import Mlp

        return Mlp(len(description.mean), description.members, self.dropout)


class FcnSettings(WideSettings):
    """A convolutional network of `blocks` residual blocks."""

    title = "FCN-FiLM"
    method = (
        "FCN-FiLM is a convolutional network of {blocks} residual blocks, {width} channels wide, "
        "on patches of {patch_pixels} pixels, trained for at most {epochs} epochs."
    )
    needs_patches = maps_in_bfloat16 = True
    epochs: PositiveInt = 14
    blocks: int = Field(default=8, ge=1, le=32)
    members: int = Field(default=3, ge=1, le=32)

    def network(self, description: "Description") -> "Network":
        from analysis.biomass.heads.fcn_film import FcnFilm

        channels = len(description.mean)
        return FcnFilm(channels, description.width, description.blocks, description.members)

    @staticmethod
    def radius(description: "Description") -> int:
        return 2 * description.blocks


class UperNetSettings(WideSettings):
    """The decoder that is trained on each frozen encoder. It is the encoder that reads patches.

    Attributes
    ----------
    disk_gb : the most that one encoder's stored features may take.
    map_step_pixels : a map has one prediction for each square of this side.
    sentinel2_offset : what has been added to the layer's integers; 1000 in ESA's files since 2022.
    """

    title = "UPerNet"
    method = (
        "Each encoder is frozen, and a UPerNet is trained on its features of a Sentinel-2 patch."
    )
    epochs: PositiveInt = 20
    patience: PositiveInt = 5
    disk_gb: float = Field(default=10, ge=0)
    map_step_pixels: MapStep = 3
    sentinel2_offset: Offset = 0

    def network(self, description: "Description") -> "Network":
        from analysis.biomass.encoders.decoder import CentreUperNet

        assert description.encoder
        return CentreUperNet(description.encoder.levels, description.width)


HEADS: dict[str, type[HeadSettings]] = {
    "lp": RidgeSettings,
    "mlp": MlpSettings,
    "fcn_film": FcnSettings,
    "upernet": UperNetSettings,
}


def _known(name: str) -> str:
    if name not in HEADS:
        raise ValueError(f"no head is named {name!r}: choose {', '.join(HEADS)}")
    return name


Head = Annotated[str, AfterValidator(_known)]
