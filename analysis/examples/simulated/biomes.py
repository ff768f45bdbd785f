"""The inputs of `[biomes]`: a class map, tile embeddings and species occurrences."""

from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from rasterio.features import shapes
from scipy.special import ndtri

from analysis import progress
from analysis.examples.simulated.land import LAND_SHARE, SHAPE, TRANSFORM, Land, sample
from analysis.examples.simulated.noise import Encoder, fractal

VALUES_PER_FILE = 2**25  # 128 MB of float32, which bounds the memory needed
SPECIES_PER_PLOT = 36
NAMES_DRY_TO_WET = (
    "Ember Waste, Glass Dunes, Saltwhisper, Cinder Scrub, Thornveil, Honey Savanna, Amber Steppe, "
    "Windcomb, Lark Downs, Copper Veld, Bramblemark, Ochre Barrens, Silver Heath, Owl Parkland, "
    "Slate Moor, Frost Garden, Harp Woods, Lantern Grove, Velvet Weald, Moth Thicket, Echo Pines, "
    "Fernhollow, Cloud Stair, Mirror Fen, Mistwood, Reed Maze, Jade Canopy, Moss Vault, "
    "Thunder Glade, Allrain Forest"
)
GENERA = ("Ficta", "Simulia", "Imaginaria", "Nusquamia", "Fabulosa", "Somnia", "Inventa", "Nugaria")
SYLLABLES = ("bel", "cor", "dun", "fal", "gil", "lum", "mir", "nov", "pel", "tor", "vel")


def write_class_map(land: Land, path: Path) -> None:
    """Write one (multi)polygon per class, with the grid's stair steps smoothed away."""
    pieces = list(shapes(land.mapped, mask=land.mapped >= 0, transform=TRANSFORM))
    # A vertex at every cell corner makes neighbours share their edges exactly.
    polygons = shapely.segmentize(
        [shapely.geometry.shape(p) for p, _ in pieces], TRANSFORM.a * 1.001
    )
    polygons = shapely.coverage_simplify(shapely.set_precision(polygons, 1e-3), 1.2 * TRANSFORM.a)
    names = np.array(NAMES_DRY_TO_WET.split(", "))
    names = names[np.linspace(0, len(names) - 1, len(land.centres), dtype=int)]
    labels = names[[int(index) for _, index in pieces]]
    gpd.GeoDataFrame({"biome": labels}, geometry=polygons, crs=4326).dissolve("biome").to_file(path)


def write_embeddings(lands: dict[Path, Land], tiles: int, features: int, rng: Generator) -> None:
    """Write square tiles in staggered rows, as GeoParquet files laid out like Clay's.

    `lands` are years of one island, by folder. One encoder sees them all.
    """
    first = next(iter(lands.values()))
    lon, lat, side_degrees = _tile_centres(first, tiles)
    signatures = rng.standard_normal((len(first.centres), 8))
    encoder = Encoder(15, features, rng)
    files = max(2, -(-tiles * max(features, 256) // VALUES_PER_FILE))
    parts = enumerate(np.array_split(np.arange(tiles), files))
    for (folder, land), (number, part) in progress.track(list(product(lands.items(), parts))):
        folder.mkdir(parents=True, exist_ok=True)
        x, y = lon[part], lat[part]
        seen = [sample(land.habitat, x, y), sample(land.clutter, x, y)]
        latent = np.hstack([land.membership(x, y) @ signatures, *seen])
        vectors = encoder(latent + 0.15 * rng.standard_normal(latent.shape), rng)
        half_x, half_y = side_degrees / 2 / np.cos(np.radians(y)), side_degrees / 2
        gpd.GeoDataFrame(
            {"embedding": list(vectors)},
            geometry=shapely.box(x - half_x, y - half_y, x + half_x, y + half_y),
            crs=4326,
        ).to_parquet(
            folder / f"part-{number:04}.parquet",
            compression=None,
            use_dictionary=False,
            row_group_size=8192,
        )


def _tile_centres(land: Land, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Exactly `count` centres, and the tiles' side in degrees of latitude."""
    (west, north), (east, south) = TRANSFORM @ (0, 0), TRANSFORM @ SHAPE[::-1]
    area = LAND_SHARE * (east - west) * (north - south) * np.cos(np.radians((north + south) / 2))
    side = float(area / count / 1.01) ** 0.5
    lats = np.arange(north - side / 2, south, -side)
    rows = [np.arange(west, east, side / np.cos(np.radians(lat)))[1:] for lat in lats]
    lon, lat = np.concatenate(rows), np.repeat(lats, [len(row) for row in rows])
    height = sample(land.height[None] + 9, lon, lat)[:, 0]  # + 9: beyond the grid is lowest
    highest = np.sort(np.argsort(-height)[:count])
    return lon[highest], lat[highest], side


def write_plots(land: Land, plots: int, species: int, rng: Generator, path: Path) -> None:
    """Write a row per species in a plot. Species have niches and ranges, and most are rare."""
    lon, lat = land.random_places(plots, rng, np.exp(0.6 * fractal(SHAPE, 150, rng).astype(float)))
    habitat, membership = sample(land.habitat, lon, lat), land.membership(lon, lat)
    epithets = ["".join(parts) + "a" for parts in product(SYLLABLES, repeat=3)]
    binomials = [f"{genus} {epithet}" for genus, epithet in product(GENERA, epithets)]
    names = rng.choice(binomials, species, replace=False)
    # As in inventories, a plot holds a few dozen species however many there are in all.
    commonness = np.exp(2.1 * ndtri((np.arange(species) + 0.5) / species))
    counts = min(SPECIES_PER_PLOT, species / 12) * plots * commonness / commonness.sum()
    found = []
    for count in np.ceil(0.4 * plots * np.tanh(counts / (0.4 * plots))).astype(int):
        home = rng.integers(plots)
        niche = (((habitat - habitat[home]) / rng.lognormal(0.4, 0.5, 4)) ** 2).sum(axis=1)
        travel = np.hypot(lon - lon[home], lat - lat[home]) / rng.lognormal(1.5, 0.6)
        kinship = rng.uniform(0, 2.5) * membership @ membership[home]
        found.append(np.argsort(niche / 2 + travel - kinship - rng.gumbel(size=plots))[:count])
    records = pd.Series(np.repeat(names, [len(one) for one in found]), np.concatenate(found))
    table = pd.DataFrame(
        {"plot_id": [f"SIM-{n + 1:04}" for n in range(plots)], "lon": lon, "lat": lat}
    )
    table.round(5).join(records.rename("species")).to_csv(path, index=False)
