"""One raster file of any format, as north-up decoded values. See `analysis.io.rasters`."""

import re
import threading
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from analysis.errors import InputError
from analysis.spatial.tiles import Grid

AEF, TESSERA = "AEF", "TESSERA"
AEF_NODATA = -128
AEF_CODES_ABOVE = 20  # the codes of a unit vector reach 45 or more; no standard score comes near
REMOTE_SOURCE = re.compile(rb"<Source(Filename|Dataset)[^>]*>[^<]*(://|/vsi(?!zip|gzip|tar))")
Y_NAMES, X_NAMES = ("y", "lat", "latitude"), ("x", "lon", "longitude")


def recognise_product(bands: list[str] | tuple[str, ...]) -> str | None:
    """The embedding product that these band or column names belong to, if they tell."""
    if len(bands) == 64 and all(re.search(r"(^|_)A\d\d($|_)", band, re.I) for band in bands):
        return AEF
    if bands and all(band.lower().startswith("tessera") for band in bands):
        return TESSERA
    return None


def decode_aef(codes: np.ndarray) -> np.ndarray:
    """AlphaEarth's integers as float32, sign(q)·(q/127.5)², with NaN for −128."""
    levels = np.arange(256, dtype=np.uint8).view(np.int8) / 127.5
    table = (levels * np.abs(levels)).astype(np.float32)
    table[AEF_NODATA] = np.nan
    return table[np.ascontiguousarray(codes, np.int8).view(np.uint8)]


def decode_tessera(codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """TESSERA's (..., 128) integers times their (...) or (..., 128) scales, NaN where missing."""
    scales = np.where(np.isfinite(scales), scales, np.nan).astype(np.float32)
    return codes * (scales if scales.ndim == codes.ndim else scales[..., None])


class RasterFile:
    """What the formats share. Subclasses describe the file and read its stored values."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodata: float | None = None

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


def decode_aef_floats(values: np.ndarray) -> np.ndarray:
    """Decoded values lie within ±1, so far larger ones are codes saved as floats, or fill."""
    if not (np.abs(values) > AEF_CODES_ABOVE).any():
        return values
    values = np.where((np.abs(values) < 128).all(axis=-1, keepdims=True), values, np.nan)
    coded = (np.abs(values) > AEF_CODES_ABOVE).any(axis=-1)
    values[coded] = decode_aef(values[coded].round())
    return values


class GdalFile(RasterFile):
    """GeoTIFF, COG, VRT, NetCDF and whatever else GDAL reads."""

    def __init__(self, path: Path, variable: str | None) -> None:
        super().__init__(path)
        if path.suffix.lower() == ".vrt" and REMOTE_SOURCE.search(path.read_bytes()):
            raise InputError(
                f"{path.name} points to files on the network: name local files instead."
            )
        self.address = str(path)
        with _open_quietly(self.address) as dataset:
            if not dataset.count:
                held = {name.rpartition(":")[2]: name for name in dataset.subdatasets}
                self.address = held[_choose_variable(path, list(held), variable)]
        with _open_quietly(self.address) as dataset:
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


def _netcdf_year(dataset: rasterio.DatasetReader, band: int) -> str:
    """The year of a band along a NetCDF time axis, or nothing."""
    if (time := dataset.tags(band).get("NETCDF_DIM_time")) is None:
        return ""
    from xarray.coding.times import decode_cf_datetime

    units = dataset.tags().get("time#units", "")
    if not re.match(r"(days|hours|minutes|seconds) since", units):
        return time
    return str(decode_cf_datetime(np.array([float(time)]), units)[0])[:4]


def _open_quietly(address: str) -> rasterio.DatasetReader:
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(address)


@lru_cache(maxsize=32)
def _kept_open(file: GdalFile) -> tuple[rasterio.DatasetReader, threading.Lock]:
    """An open dataset keeps its decompressed blocks; a mosaic may have too many to keep all."""
    return _open_quietly(file.address), threading.Lock()


class ZarrStore(RasterFile):
    """A Zarr store as xarray writes it, with AEF's and TESSERA's layouts. GDAL lacks shards."""

    def __init__(self, path: Path, variable: str | None, year: int | None) -> None:
        import rioxarray  # noqa: F401 (adds `.rio`)
        import xarray as xr

        super().__init__(path)
        store = xr.open_zarr(path, chunks=None, consolidated=False, mask_and_scale=False)
        store = store.rename({old: "y" for old in store.dims if str(old).lower() in Y_NAMES[1:]})
        in_degrees = any(str(name).lower() in X_NAMES[1:] for name in store.dims)
        store = store.rename({old: "x" for old in store.dims if str(old).lower() in X_NAMES[1:]})
        store = _choose_year(path, store, year)
        maps = [str(name) for name in store.data_vars if {"y", "x"} <= set(store[name].dims)]
        self.scales = store["scales"].transpose("y", "x", ...) if "scales" in maps else None
        maps = [name for name in maps if name != "scales"]
        if recognise_product(maps) and not variable:  # one variable per band
            array = store[sorted(maps)]
            names, first = sorted(maps), store[maps[0]]
        else:
            array = first = store[_choose_variable(path, maps, variable)].transpose("y", "x", ...)
            labels = array[array.dims[2]].to_numpy() if array.ndim == 3 else [array.name]
            names = [label if isinstance(label, str) else "" for label in labels]
        if first.ndim > 3:
            raise InputError(f"{path.name}: {first.name} has more than one axis besides x and y.")
        self.array = array
        attributes = store.attrs | first.attrs
        self.scale, self.offset = attributes.get("scale_factor"), attributes.get("add_offset")
        self.fill = attributes.get("_FillValue", attributes.get("nodata"))
        self.nodata = None if self.scale or self.offset else self.fill
        crs = store.rio.crs or attributes.get("proj:code") or attributes.get("proj:wkt2")
        if {"x", "y"} <= set(store.coords):
            transform = store.rio.transform(recalc=True)
        else:
            transform = Affine(*attributes.get("spatial:transform", Affine.identity())[:6])
        shape = store.sizes["y"], store.sizes["x"]
        self._describe(crs or (in_degrees and "EPSG:4326"), transform, shape, names, first.dtype)
        if self.scales is not None:
            self.product = TESSERA

    def _stored(self, rows: slice, columns: slice, bands: list[int]) -> np.ndarray:
        window = self.array.isel(y=rows, x=columns)
        if hasattr(window, "data_vars"):
            window = window.to_dataarray().transpose("y", "x", ...)
        stored = np.atleast_3d(window.to_numpy())[..., bands]
        if self.scales is not None:
            return decode_tessera(stored, self.scales[rows, columns].to_numpy())
        if self.scale or self.offset:
            scaled = stored * (self.scale or 1.0) + (self.offset or 0.0)
            return np.where(stored == self.fill, np.nan, scaled)
        return stored


def _choose_year(path: Path, store: Any, year: int | None) -> Any:
    if "time" not in store.dims:
        return store
    time = store["time"]
    years = (time.dt.year if time.dtype.kind == "M" else time).to_numpy().tolist()
    if year is None and len(years) == 1:
        return store.isel(time=0)
    if years.count(year) != 1:
        listed = ", ".join(map(str, years))
        raise InputError(f"{path.name} holds the years {listed}: set `year` to one of them.")
    return store.isel(time=years.index(year))


def _choose_variable(path: Path, held: list[str], variable: str | None) -> str:
    usual = [name for name in held if name.lower() in ("embeddings", "embedding", "agb")]
    choices = [name for name in held if name == variable] if variable else usual or held
    if not held:
        raise InputError(f"{path.name} holds no raster.")
    if len(choices) != 1:
        raise InputError(f"{path.name} holds {', '.join(held)}: set `variable` to one of them.")
    return choices[0]


class TesseraTile(RasterFile):
    """`grid_{lon}_{lat}.npy` with its scales. Its land mask tells where it lies."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.scales_path = path.with_name(f"{path.stem}_scales.npy")
        if not self.scales_path.exists():
            raise InputError(f"{path.name} needs {self.scales_path.name} beside it.")
        if (mask := find_land_mask(path)) is None:
            raise InputError(f"{path.name} needs its land mask {path.stem}.tiff, which places it.")
        codes, scales = np.load(path, mmap_mode="r"), np.load(self.scales_path, mmap_mode="r")
        with _open_quietly(str(mask)) as dataset:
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


def open_file(path: Path, variable: str | None, year: int | None) -> RasterFile:
    """Open `path` as the format that it is."""
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    try:
        if path.is_dir():
            return ZarrStore(path, variable, year)
        return TesseraTile(path) if path.suffix.lower() == ".npy" else GdalFile(path, variable)
    except InputError:
        raise
    except (RasterioError, OSError, ValueError, KeyError, EOFError) as error:
        raise InputError(
            f"{path.name} cannot be read as a raster (GeoTIFF, VRT, NetCDF, Zarr or TESSERA tile)."
        ) from error
