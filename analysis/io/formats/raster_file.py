"""One raster file of any format, as north-up decoded values. See `analysis.io.rasters`."""

from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import RasterioError

from analysis.errors import InputError
from analysis.io.products import AEF, AEF_NODATA, decode_aef, decode_aef_floats, recognise_product
from analysis.spatial.tiles import Grid


class RasterFile:
    """What the formats share. A subclass describes the file in `_open`, and reads in `_stored`."""

    def __init__(self, path: Path, variable: str | None, year: int | None) -> None:
        self.path = path
        self.nodata: float | None = None
        self._open(path, variable, year)

    def _open(self, path: Path, variable: str | None, year: int | None) -> None:
        """Call `_describe`. `variable` and `year` choose within a file that holds several."""
        raise NotImplementedError

    def _describe(
        self, crs: Any, transform: Affine, shape: tuple[int, ...], names: list[str], dtype: Any
    ) -> None:
        if not crs or transform.is_identity:
            raise InputError(
                f"{self.path.name} has no coordinate reference system or no position in it: "
                "export it again with georeferencing."
            )
        if transform.b or transform.d or transform.a <= 0:
            raise InputError(
                f"{self.path.name} is rotated or mirrored: warp it to a north-up grid."
            )
        height, width = shape[:2]
        self.bottom_up = transform.e > 0
        if self.bottom_up:
            transform = transform @ Affine(1, 0, 0, 0, -1, height)
        self.grid = Grid(CRS.from_user_input(crs).to_wkt(), tuple(transform)[:6], height, width)
        self.bands = tuple(name or f"band {index + 1}" for index, name in enumerate(names))
        # Warping widens AEF's int8 and loses its band names, but keeps the nodata value.
        coded = np.dtype(dtype) == np.int8 or self.nodata == AEF_NODATA
        self.product = recognise_product(self.bands) or (
            AEF if len(names) == 64 and coded else None
        )

    def _stored(self, rows: slice, columns: slice, bands: list[int]) -> np.ndarray:
        """(rows, columns, bands) in the file's row order: scaled floats, or plain integers."""
        raise NotImplementedError

    def read(self, rows: slice, columns: slice, bands: list[int]) -> np.ndarray:
        """A north-up window inside the file, as (rows, columns, bands) float32."""
        if self.bottom_up:
            rows = slice(self.grid.height - rows.stop, self.grid.height - rows.start)
        every_band = list(range(len(self.bands)))
        try:
            stored = self._stored(rows, columns, every_band if self.product else bands)
        except (RasterioError, OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{self.path.name} is damaged or incomplete.") from error
        stored = stored[::-1] if self.bottom_up else stored
        if self.product == AEF and stored.dtype == np.int8 and self.nodata in (None, AEF_NODATA):
            values = decode_aef(stored)
        else:
            with np.errstate(over="ignore"):
                values = stored.astype(np.float32, order="C")
            values[np.isinf(values)] = np.nan
            if self.nodata is not None:
                values[stored == self.nodata] = np.nan
            if self.product == AEF:
                values = decode_aef_floats(values)
        if self.product:
            # No embedding is all zeros: that is how exports without a nodata value fill gaps.
            values[~values.any(axis=-1)] = np.nan
            return values if bands == every_band else values[..., bands]
        return values


def choose_variable(path: Path, held: list[str], variable: str | None) -> str:
    """The chosen one of the variables that a file holds, else the usual or the only one."""
    usual = [name for name in held if name.lower() in ("embeddings", "embedding", "agb")]
    choices = [name for name in held if name == variable] if variable else usual or held
    if not held:
        raise InputError(f"{path.name} holds no raster.")
    if len(choices) != 1:
        raise InputError(f"{path.name} holds {', '.join(held)}: set `variable` to one of them.")
    return choices[0]
