"""Small files in the publishers' layouts, written without the code under test."""

import io

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.warp import transform_bounds

from tests.io.raster_builders import AEF_BANDS, aef_codes, decoded

AEF = "tge-labs/aef/v1/annual"
CLAY = "clay/lgnd-clay-v1-5-sentinel-2-l2a/aggregated"
CCI = "neodc/esacci/biomass/data/agb/maps/v6.0/geotiff"


def project(epsg, lon, lat):
    return Transformer.from_crs(4326, epsg, always_xy=True).transform(lon, lat)


def saved(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def tiff(values, epsg, transform, **profile):
    """(bands, rows, columns) values."""
    layout = dict(zip(["count", "height", "width"], values.shape, strict=True))
    layout |= {"dtype": values.dtype, "crs": epsg, "transform": transform}
    with rasterio.MemoryFile() as file:
        with file.open(driver="GTiff", **layout, **profile) as dataset:
            dataset.write(values)
        return file.read()


class AefFile:
    """192 × 192 pixels around a place: bottom-up, in blocks of 32, with one overview.

    That of seed 0 is stored by band, as the published ones are, and takes 64 requests a block.
    """

    def __init__(self, lon, lat, zone, year, seed):
        self.epsg = (32600 if zone[-1] == "N" else 32700) + int(zone[:-1])
        self.west, self.south = np.round(project(self.epsg, lon, lat), -1) - 960
        self.codes = aef_codes(192, 192, seed)
        self.codes[:8, :8] = -128
        self.key = f"{AEF}/{year}/{zone}/x{seed}-0000000000-0000008192.tiff"
        storage = {
            "tiled": True,
            "blockxsize": 32,
            "blockysize": 32,
            "interleave": "pixel" if seed else "band",
        }
        transform = Affine(10, 0, self.west, 0, 10, self.south)
        plain = tiff(self.codes.transpose(2, 0, 1), self.epsg, transform, nodata=-128)
        with (
            rasterio.Env(GDAL_TIFF_OVR_BLOCKSIZE=64),
            rasterio.MemoryFile() as draft,
            rasterio.MemoryFile() as final,
            rasterio.MemoryFile(plain) as source,
        ):
            rasterio.shutil.copy(source.name, draft.name, driver="GTiff")
            with rasterio.open(draft.name, "r+") as dataset:
                dataset.descriptions = AEF_BANDS
                dataset.build_overviews([2])
            rasterio.shutil.copy(
                draft.name, final.name, "GTiff", copy_src_overviews=True, compress="zstd", **storage
            )
            self.content = final.read()
        west, south, east, north = transform_bounds(
            self.epsg, 4326, self.west, self.south, self.west + 1920, self.south + 1920
        )
        edge = int(zone[:-1]) * 6 - 186
        west, east = (west, east) if west < east else (west, 180) if edge > 0 else (-180, east)
        self.entry = {
            "path": f"s3://us-west-2.opendata.source.coop/{self.key}",
            "year": year,
            "utm_zone": zone,
            "crs": f"EPSG:{self.epsg}",
            "wgs84_west": max(west, edge),
            "wgs84_south": south,
            "wgs84_east": min(east, edge + 6),
            "wgs84_north": north,
        }

    def at(self, lon, lat):
        x, y = project(self.epsg, np.array(lon), np.array(lat))
        return decoded(
            self.codes[((y - self.south) // 10).astype(int), ((x - self.west) // 10).astype(int)]
        )


def aef_bucket(files):
    index = pd.DataFrame([file.entry for file in files])
    boxes = shapely.box(*index.filter(like="wgs84").to_numpy().T)
    index = gpd.GeoDataFrame(index.assign(geometry=boxes), crs=4326)
    return {file.key: file.content for file in files} | {
        f"{AEF}/aef_index.parquet": saved(index.to_parquet)
    }


class TesseraTile:
    """The tile of that centre, in pixels of 250 m to keep it small."""

    def __init__(self, centre, epsg, seed, year=2020, scales_by_band=False):
        lon, lat = map(float, centre.split("_"))
        bounds = transform_bounds(4326, epsg, lon - 0.05, lat - 0.05, lon + 0.05, lat + 0.05)
        self.epsg, self.west, self.north = epsg, bounds[0], bounds[3]
        shape = int((bounds[3] - bounds[1]) // 250) + 1, int((bounds[2] - bounds[0]) // 250) + 1
        generator = np.random.default_rng(seed)
        codes = generator.integers(-127, 128, (*shape, 128), np.int8)
        scales = generator.random(codes.shape if scales_by_band else shape, np.float32)
        scales[:5, :5] = np.nan
        self.values = codes * scales.reshape(*shape, -1)
        name, folder = f"grid_{centre}", f"tessera/tessera/npy/v1.1-cam/{year}/grid_{centre}"
        transform = Affine(250, 0, self.west, 0, -250, self.north)
        self.files = {
            f"{folder}/{name}.npy": saved(lambda stream: np.save(stream, codes)),
            f"{folder}/{name}_scales.npy": saved(lambda stream: np.save(stream, scales)),
            f"tessera/tessera/landmasks/v1.1/{name}.tiff": tiff(
                np.ones((1, *shape), np.uint8), epsg, transform
            ),
        }

    def at(self, lon, lat):
        x, y = project(self.epsg, lon, lat)
        return self.values[int((self.north - y) // 250), int((x - self.west) // 250)]


def clay_vector(west, south):
    """The vector planted in the cell with that corner."""
    seed = [round((west + 180) * 100), round((south + 90) * 100)]
    return np.random.default_rng(seed).random(1024, np.float32)


def clay_file(west, south, columns, rows, **options):
    """Cells of 0.02°, with a row group for each row of them."""
    y, x = np.mgrid[:rows, :columns].reshape(2, -1) * 0.02 + [[south], [west]]
    frame = gpd.GeoDataFrame(
        {"cell_id": [f"{a:.2f}_{b:.2f}" for a, b in zip(x, y, strict=True)]}
        | {"embedding": list(map(clay_vector, x, y))},
        geometry=shapely.box(x, y, x + 0.02, y + 0.02),
        crs=4326,
    )
    options = {"row_group_size": columns, "write_covering_bbox": True} | options
    return saved(lambda stream: frame.to_parquet(stream, **options))
