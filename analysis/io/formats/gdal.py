"""The rasters that GDAL reads."""

import re
import threading
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from analysis.errors import InputError
from analysis.io.formats.raster_file import RasterFile, choose_variable
from analysis.io.products import AEF

REMOTE_SOURCE = re.compile(rb"<Source(Filename|Dataset)[^>]*>[^<]*(://|/vsi(?!zip|gzip|tar))")


class GdalFile(RasterFile):
    """GeoTIFF, COG, VRT, NetCDF and whatever else GDAL reads."""

    def _open(self, path: Path, variable: str | None, year: int | None) -> None:
        if path.suffix.lower() == ".vrt" and REMOTE_SOURCE.search(path.read_bytes()):
            raise InputError(
                f"{path.name} points to files on the network: name local files instead."
            )
        self.address = str(path)
        with open_quietly(self.address) as dataset:
            if not dataset.count:
                held = {name.rpartition(":")[2]: name for name in dataset.subdatasets}
                self.address = held[choose_variable(path, list(held), variable)]
        with open_quietly(self.address) as dataset:
            crs = dataset.crs
            if not crs and "degrees_north" in dataset.tags().values():  # CF's implicit WGS 84
                crs = "EPSG:4326"
            self.nodata = dataset.nodata
            self.scales, self.offsets = np.array(dataset.scales), np.array(dataset.offsets)
            self.masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
            names = [
                name or _netcdf_year(dataset, band)
                for band, name in enumerate(dataset.descriptions, 1)
            ]
            self._describe(crs, dataset.transform, dataset.shape, names, dataset.dtypes[0])
        self.scaled = self.product != AEF and ((self.scales != 1).any() or self.offsets.any())
        self.fill = self.nodata
        if self.scaled:
            self.nodata = None  # applied before the scaling

    def _stored(self, rows: slice, columns: slice, bands: list[int]) -> np.ndarray:
        dataset, lock = _kept_open(self)
        window = Window.from_slices(rows, columns)
        with lock:
            stored = dataset.read([band + 1 for band in bands], window=window).transpose(1, 2, 0)
            mask = dataset.read_masks(1, window=window) if self.masked else None
        if self.scaled:
            scaled = stored * self.scales[bands] + self.offsets[bands]
            stored = np.where(stored == self.fill, np.nan, scaled)
        return stored if mask is None else np.where(mask[..., None], stored, np.nan)


def open_quietly(address: str) -> rasterio.DatasetReader:
    """A dataset, without the warning that it has no place: that becomes an error later."""
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(address)


def _netcdf_year(dataset: rasterio.DatasetReader, band: int) -> str:
    """The year of a band along a NetCDF time axis, or nothing."""
    if (time := dataset.tags(band).get("NETCDF_DIM_time")) is None:
        return ""
    from xarray.coding.times import decode_cf_datetime

    units = dataset.tags().get("time#units", "")
    if not re.match(r"(days|hours|minutes|seconds) since", units):
        return time
    return str(decode_cf_datetime(np.array([float(time)]), units)[0])[:4]


@lru_cache(maxsize=32)
def _kept_open(file: GdalFile) -> tuple[rasterio.DatasetReader, threading.Lock]:
    """An open dataset keeps its decompressed blocks; a mosaic may have too many to keep all."""
    return open_quietly(file.address), threading.Lock()
