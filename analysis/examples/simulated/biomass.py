"""Scenes and footprints for `[biomass]`; reference cells and a coarse map for `[validation]`."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from numpy.random import Generator
from pyproj import Transformer
from scipy import ndimage

from analysis.examples.simulated.land import Land, sample
from analysis.examples.simulated.noise import Encoder, fractal
from analysis.examples.simulated.scenes import (
    PIXELS,
    SIGNALS,
    SQUARE,
    Landscape,
    make_landscapes,
    tallest_canopy_m,
)
from analysis.spatial.grids import pixel_centres
from analysis.spatial.tiles import Grid

YEARS = (2019, 2020)
REGIONS = ("West", "Centre", "East")
SCENES_PER_REGION = 4
FOOTPRINTS_PER_SCENE_YEAR = 250
COARSE = Affine(0.001, 0, 72, 0, -0.001, -17)
COARSE_SHAPE, COARSE_NODATA = (15_000, 20_000), 65535
SURVEYED_CELLS = 600  # beyond the scenes


def write_biomass_inputs(land: Land, rng: Generator, folder: Path) -> None:
    """Write the scenes' rasters, `footprints.csv`, `reference.csv` and `coarse_agb.tif`."""
    encoder = Encoder(SIGNALS, 64, rng)
    lon, lat = land.random_places(40 * len(REGIONS) * SCENES_PER_REGION, rng)
    sites = np.argsort(lon)[20::40]  # evenly from west to east
    footprints, pixels = [], []
    for number, site in enumerate(sites):
        region = REGIONS[number // SCENES_PER_REGION]
        name = f"{region.lower()}-{number % SCENES_PER_REGION + 1}.tif"
        crs = f"EPSG:{32701 + int((lon[site] + 180) // 6)}"
        to_utm = Transformer.from_crs(4326, crs, always_xy=True)
        west, north = np.round(to_utm.transform(lon[site], lat[site]), -1)
        transform = Affine(10, 0, west, 0, -10, north)
        x, y = pixel_centres(Grid(crs, tuple(transform)[:6], *SQUARE), "EPSG:4326")
        years = make_landscapes(sample(land.habitat[:3], lon[[site]], lat[[site]])[0], rng)
        _write_scene(years, encoder, crs, transform, folder, name, number % 3 == 1, rng)
        for year, landscape in zip(YEARS, years, strict=True):
            footprints.append(_footprints(landscape, x, y, rng).assign(year=year, region=region))
        pixels.append(
            pd.DataFrame({"lon": x.ravel(), "lat": y.ravel(), "agb": years[-1].agb.ravel()})
        )

    samples = pd.concat(footprints)
    samples.round(6).to_csv(folder / "footprints.csv", index=False)
    points = gpd.GeoSeries.from_xy(samples.lon, samples.lat, crs=4326)
    points.iloc[::10].to_file(folder / "training_sites.geojson")
    truth = _coarse_truth(pd.concat(pixels), land, rng)
    _write_coarse_map(truth, rng, folder / "coarse_agb.tif")
    _reference_cells(truth, samples, rng).to_csv(folder / "reference.csv", index=False)


def _write_scene(
    years: tuple[Landscape, Landscape],
    encoder: Encoder,
    crs: str,
    transform: Affine,
    folder: Path,
    name: str,
    cloudy: bool,
    rng: Generator,
) -> None:
    def write(layer: str, values: np.ndarray, dtype: str, **options: object) -> None:
        (folder / layer).mkdir(parents=True, exist_ok=True)
        bands = np.moveaxis(np.atleast_3d(values), -1, 0).astype(dtype)
        profile = {"crs": crs, "transform": transform, "dtype": dtype} | options
        with rasterio.open(
            folder / layer / name, "w", "GTiff", *SQUARE, len(bands), **profile
        ) as file:
            file.write(bands)
            if dtype == "int8":
                file.descriptions = [f"A{band:02}" for band in range(len(bands))]

    write("dem", years[0].elevation_m, "float32")
    write("land_cover", years[0].land_cover, "uint8")
    write("imagery", years[-1].imagery(), "uint8", photometric="RGB")
    # AEF's files are quantised like this, and their first row is the southernmost.
    bottom_up = transform @ Affine(1, 0, 0, 0, -1, PIXELS)
    for year, landscape in zip(YEARS, years, strict=True):
        vectors = landscape.embedding(encoder, 0.6 * (year - YEARS[0]), rng)
        codes = np.round(np.sign(vectors) * np.sqrt(np.abs(vectors)) * 127.5).clip(-127, 127)
        if cloudy:
            codes[fractal(SQUARE, 90, rng, 2.2) > 2] = -128
        write(f"aef/{year}", codes[::-1], "int8", nodata=-128, transform=bottom_up)


def _footprints(
    landscape: Landscape, lon: np.ndarray, lat: np.ndarray, rng: Generator
) -> pd.DataFrame:
    """Noisy 25 m footprints in a slanting swath, which leaves half the scene to reference cells."""
    rows, columns = np.mgrid[4 : PIXELS - 4 : 4, 4 : PIXELS - 4 : 4].reshape(2, -1)
    swath = np.flatnonzero(columns + 0.4 * rows < 0.62 * PIXELS)
    chosen = rng.choice(swath, FOOTPRINTS_PER_SCENE_YEAR, replace=False)
    where = rows[chosen], columns[chosen]
    agb = ndimage.gaussian_filter(landscape.agb, 0.9)[where] * rng.lognormal(0, 0.15, len(chosen))
    cover = landscape.land_cover[where]
    return pd.DataFrame(
        {"lon": lon[where], "lat": lat[where], "agbd": agb.round(1), "land_cover": cover}
    )


def _coarse_truth(pixels: pd.DataFrame, land: Land, rng: Generator) -> pd.DataFrame:
    """True `agb` by coarse `row, column`: in the scenes, and in lone cells across the island."""
    columns, rows = np.floor(~COARSE @ (pixels.lon.to_numpy(), pixels.lat.to_numpy())).astype(int)
    in_scenes = pixels.agb.groupby([rows, columns]).agg(["mean", "size"]).query("size > 95")["mean"]

    lon, lat = land.random_places(SURVEYED_CELLS, rng)
    canopy_m = tallest_canopy_m(sample(land.habitat, lon, lat)[:, 0]) * rng.beta(3, 2, len(lon))
    columns, rows = 2 * (np.array(~COARSE @ (lon, lat)) // 2).astype(int)[..., None]
    agb = canopy_m[:, None] ** 1.6 * rng.lognormal(0, 0.25, (len(lon), 4))
    index = [np.add(rows, [0, 0, 1, 1]).ravel(), np.add(columns, [0, 1, 0, 1]).ravel()]
    truth = pd.concat([in_scenes, pd.Series(agb.ravel(), index)])
    return truth[~truth.index.duplicated()].rename_axis(["row", "column"]).reset_index(name="agb")


def _write_coarse_map(truth: pd.DataFrame, rng: Generator, path: Path) -> None:
    """A radar-like product: speckled, saturating, and off by a factor of its own in each area."""
    profile = {"crs": "EPSG:4326", "transform": COARSE, "dtype": "uint16", "nodata": COARSE_NODATA}
    layout = {"tiled": True, "blockxsize": 128, "blockysize": 128, "compress": "deflate"}
    with rasterio.open(
        path, "w", "GTiff", *COARSE_SHAPE[::-1], 1, sparse_ok=True, **profile, **layout
    ) as file:
        for (down, across), part in truth.groupby([truth.row // 128, truth.column // 128]):
            signal = 260 * np.tanh(part.agb / 230) * rng.lognormal(0, 0.12) + 8
            block = np.full((128, 128), COARSE_NODATA, "uint16")
            block[part.row % 128, part.column % 128] = signal * rng.lognormal(0, 0.25, len(part))
            file.write(block, 1, window=file.block_window(1, down, across))


def _reference_cells(truth: pd.DataFrame, samples: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Cells of 2 × 2 coarse pixels, surveyed with an error that shrinks with their plots."""
    cells = truth.groupby([truth.row // 2, truth.column // 2]).agb.agg(["mean", "size"])
    agb = cells.query("size == 4")["mean"]
    rows, columns = np.array(agb.index.tolist()).T
    lon, lat = COARSE @ (2 * columns + 1, 2 * rows + 1)
    plots = 1 + rng.poisson(rng.lognormal(1.4, 0.6, len(agb)))
    sd = (6 + 0.3 * agb) / np.sqrt(plots)
    sampled = np.array(~COARSE @ (samples.lon.to_numpy(), samples.lat.to_numpy())) // 2
    table = {
        "lon": lon.round(3),
        "lat": lat.round(3),
        "agb": rng.normal(agb, sd).clip(0).round(1),
        "sd": sd.round(1),
        "year": YEARS[-1] + rng.integers(2, size=len(agb)),
        "plots": plots,
        "has_footprints": agb.index.isin(list(zip(*sampled[::-1], strict=True))),
    }
    return pd.DataFrame(table)
