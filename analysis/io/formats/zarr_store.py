"""Zarr stores."""

from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine

from analysis.errors import InputError
from analysis.io.formats.raster_file import RasterFile, choose_variable
from analysis.io.products import TESSERA, decode_tessera, recognise_product

Y_NAMES, X_NAMES = ("lat", "latitude"), ("lon", "longitude")


class ZarrStore(RasterFile):
    """A Zarr store as xarray writes it, with AEF's and TESSERA's layouts. GDAL lacks shards."""

    def _open(self, path: Path, variable: str | None, year: int | None) -> None:
        import rioxarray  # noqa: F401 (adds `.rio`)
        import xarray as xr

        store = xr.open_zarr(path, chunks=None, consolidated=False, mask_and_scale=False)
        store = store.rename({old: "y" for old in store.dims if str(old).lower() in Y_NAMES})
        in_degrees = any(str(name).lower() in X_NAMES for name in store.dims)
        store = store.rename({old: "x" for old in store.dims if str(old).lower() in X_NAMES})
        store = _choose_year(path, store, year)
        maps = [str(name) for name in store.data_vars if {"y", "x"} <= set(store[name].dims)]
        self.scales = store["scales"].transpose("y", "x", ...) if "scales" in maps else None
        maps = [name for name in maps if name != "scales"]
        if recognise_product(maps) and not variable:  # one variable per band
            array = store[sorted(maps)]
            names, first = sorted(maps), store[maps[0]]
        else:
            array = first = store[choose_variable(path, maps, variable)].transpose("y", "x", ...)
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
