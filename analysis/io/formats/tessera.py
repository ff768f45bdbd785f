"""TESSERA's tiles, as NumPy files."""

from pathlib import Path

import numpy as np

from analysis.errors import InputError
from analysis.io.formats.gdal import open_quietly
from analysis.io.formats.raster_file import RasterFile
from analysis.io.products import decode_tessera
from analysis.io.side_files import SCALES


class TesseraTile(RasterFile):
    """`grid_{lon}_{lat}.npy` with its scales. Its land mask tells where it lies."""

    def _open(self, path: Path, variable: str | None, year: int | None) -> None:
        self.scales_path = path.with_name(path.stem + SCALES)
        if not self.scales_path.exists():
            raise InputError(f"{path.name} needs {self.scales_path.name} beside it.")
        if (mask := find_land_mask(path)) is None:
            raise InputError(f"{path.name} needs its land mask {path.stem}.tiff, which places it.")
        codes, scales = np.load(path, mmap_mode="r"), np.load(self.scales_path, mmap_mode="r")
        with open_quietly(str(mask)) as dataset:
            if codes.ndim != 3 or not dataset.shape == codes.shape[:2] == scales.shape[:2]:
                raise InputError(f"{path.name}, its scales and its land mask differ in size.")
            names = [f"Tessera_Band_{band}" for band in range(codes.shape[2])]
            self._describe(dataset.crs, dataset.transform, codes.shape, names, codes.dtype)

    def _stored(self, rows: slice, columns: slice, bands: list[int]) -> np.ndarray:
        codes, scales = (np.load(path, mmap_mode="r") for path in (self.path, self.scales_path))
        return decode_tessera(codes[rows, columns], scales[rows, columns])


def find_land_mask(tile: Path) -> Path | None:
    """The GeoTIFF that places a TESSERA tile, beside it or in a folder above."""
    places = ("", "global_0.1_degree_tiff_all/", "landmasks/", "landmasks/*/")
    masks = (
        mask
        for folder in tile.absolute().parents[:5]
        for place in places
        for mask in sorted(folder.glob(f"{place}{tile.stem}.tiff"))
    )
    return next(masks, None)
