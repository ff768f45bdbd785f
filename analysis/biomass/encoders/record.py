"""Which frozen encoder a decoder belongs to. A model file holds this in place of its weights."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from analysis.biomass.encoders.table import known_name
from analysis.errors import InputError

EncoderName = Annotated[str, AfterValidator(known_name)]
InputPixels = Annotated[int, Field(ge=32, le=1024)]
MapStep = Annotated[int, Field(ge=1, le=64)]
Offset = Annotated[int, Field(ge=0, le=10_000)]
Level = tuple[Annotated[int, Field(ge=1, le=16_384)], Annotated[int, Field(ge=1, le=1024)]]
"""A feature level's channels and side."""


@dataclass(frozen=True)
class EncoderRecord:
    """All that decides an encoder's features.

    Attributes
    ----------
    weights : where they came from.
    path : their file, if the user named one. A model file holds only its name, and is opened with
        that name in its own folder.
    sha256 : of the weights' file or, for random weights, of their tensors.
    input_pixels : the side that a patch of `patch_pixels` is enlarged to.
    offset : what is taken off Sentinel-2's integers before they are divided by 10,000.
    """

    name: EncoderName
    weights: Literal["hub", "file", "random"]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    input_pixels: InputPixels
    patch_pixels: Annotated[int, Field(ge=1, le=129)]
    levels: tuple[Level, Level, Level, Level]
    offset: Offset = 0
    path: str | None = None


def require_libraries(*modules: str) -> None:
    """Refuse to go on without these parts of the `encoders` extra."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise InputError(
            f"Frozen encoders need {missing[0]}: in Ecotone's folder, "
            'run pip install ".[encoders]".'
        )
