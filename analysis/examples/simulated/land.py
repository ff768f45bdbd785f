"""The island: terrain, rivers, climate and soil, and the biomes that follow from them."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from numpy.random import Generator
from rasterio.features import sieve
from scipy import ndimage, signal, sparse
from scipy.cluster.vq import kmeans2, vq
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit, softmax

from analysis.examples.simulated.noise import fractal, standardise

SHAPE = (600, 800)
TRANSFORM = Affine(0.025, 0, 72, 0, -0.025, -17)  # open water in the Indian Ocean
LAND_SHARE = 0.46


@dataclass(frozen=True)
class Land:
    """Fields on the grid of `SHAPE` and `TRANSFORM`.

    Attributes
    ----------
    height : above the sea if positive, in arbitrary units.
    habitat : (4, rows, columns) standardised moisture, warmth, soil and local canopy.
    clutter : (3, rows, columns) what a satellite sees and no species cares about.
    breadth : how gradually the biomes give way to each other.
    centres : (classes, 3) each biome's typical moisture, warmth and soil, from dry to wet.
    mapped : the class on the published map, which is generalised and a little off; −1 at sea.
    """

    height: np.ndarray
    habitat: np.ndarray
    clutter: np.ndarray
    breadth: np.ndarray
    centres: np.ndarray
    mapped: np.ndarray

    def membership(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """(n, classes) the true share of each biome."""
        climate = sample(self.habitat[:3], lon, lat)
        closeness = 2 * climate @ self.centres.T - (self.centres**2).sum(axis=1)
        return softmax(closeness / sample(self.breadth[None], lon, lat), axis=1)

    def random_places(
        self, count: int, rng: Generator, weight: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes away from the shore."""
        chance = (ndimage.binary_erosion(self.height > 0, iterations=2) * weight).ravel()
        cells = rng.choice(chance.size, count, replace=False, p=chance / chance.sum())
        rows, columns = np.divmod(cells, SHAPE[1]) + rng.uniform(0.2, 0.8, (2, count))
        return TRANSFORM @ (columns, rows)


def sample(fields: np.ndarray, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """(n, fields) values interpolated at n places."""
    columns, rows = ~TRANSFORM @ (lon, lat)
    where = [rows - 0.5, columns - 0.5]
    return np.column_stack([ndimage.map_coordinates(field, where, order=1) for field in fields])


def make_land(classes: int, rng: Generator) -> Land:
    """An island with a mountain range, wet on its east side and dry in the range's lee."""
    south, east = np.mgrid[-1 : 1 : SHAPE[0] * 1j, -1 : 1 : SHAPE[1] * 1j].astype("float32")
    height = _island(south, east, rng)
    ashore = height > 0
    spine = east - 0.25 - 0.35 * south + 0.13 * fractal(SHAPE, 500, rng, 2.6)
    ridges = np.exp(-np.abs(fractal(SHAPE, 90, rng, 1.9)))
    relief = np.tanh(4 * height.clip(0)) * (0.12 + np.exp(-((spine / 0.17) ** 2))) * (0.5 + ridges)
    elevation = relief + 0.25 * height.clip(0)
    valleys = _valleys(elevation, ashore, rng)

    # The trade wind blows from the east, and loses its water as it climbs.
    shadow = signal.lfilter([0.008], [1, -0.992], relief[:, ::-1])[:, ::-1]
    moisture = 0.9 * east - 2.2 * shadow - 0.5 * south + 0.22 * fractal(SHAPE, 300, rng, 1.7)
    moisture = standardise(moisture, ashore) + 1.3 * valleys
    warmth = -1.1 * south - 1.2 * elevation + 0.1 * fractal(SHAPE, 200, rng, 1.7)
    bedrock = np.tanh(6 * fractal(SHAPE, 700, rng, 2.2) - 3)  # its edges are sharp
    soil = bedrock + 0.25 * fractal(SHAPE, 80, rng, 1.5)
    canopy = 0.7 * fractal(SHAPE, 25, rng, 1.5) + 2 * valleys
    habitat = np.stack([standardise(field, ashore) for field in (moisture, warmth, soil, canopy)])
    habitat[2] *= 0.6

    climate = habitat[:3, ashore].T[::20].astype(float)
    centres, _ = kmeans2(climate, classes, iter=20, minit="++", rng=rng)
    centres = centres[np.argsort(centres[:, 0])]
    return Land(
        height=height,
        habitat=habitat,
        clutter=np.stack([fractal(SHAPE, size, rng, 1.5) for size in (8, 40, 200)]),
        breadth=(0.1 + 1.6 * expit(2 * fractal(SHAPE, 400, rng, 3))) * (6 / classes) ** 0.7,
        centres=centres,
        mapped=_published_map(habitat[:3], centres, ashore, rng),
    )


def _island(south: np.ndarray, east: np.ndarray, rng: Generator) -> np.ndarray:
    rim = np.maximum(np.abs(south), np.abs(east)) ** 16  # keeps the coast off the grid's edge
    height = 0.27 * fractal(SHAPE, 420, rng, 1.95) - (south + 0.2 * east) ** 2 - east**2 - rim
    return height - np.quantile(height, 1 - LAND_SHARE)


def _valleys(elevation: np.ndarray, ashore: np.ndarray, rng: Generator) -> np.ndarray:
    """Wetness from 0 to 1 along rivers, which are the cheapest paths to the sea."""
    cost = ((0.05 + elevation) * np.exp(1.2 * fractal(SHAPE, 50, rng, 1.6))).ravel()
    cells = np.flatnonzero(ndimage.binary_dilation(ashore)[1:-1]) + SHAPE[1]
    steps = {1: 1, SHAPE[1]: 1, SHAPE[1] - 1: 2**0.5, SHAPE[1] + 1: 2**0.5}
    start = np.tile(cells, len(steps))
    end = np.minimum(start + np.repeat(list(steps), len(cells)), cost.size - 1)
    length = np.repeat(list(steps.values()), len(cells)) * (cost[start] + cost[end])
    graph = sparse.csr_array((length, (start, end)), shape=(cost.size, cost.size))
    mouths = cells[~ashore.flat[cells]]
    distance, downstream, _ = dijkstra(
        graph, directed=False, indices=mouths, min_only=True, return_predecessors=True
    )
    flow = np.ones(cost.size)
    draining = np.flatnonzero(downstream >= 0)
    for cell in draining[np.argsort(-distance[draining])].tolist():
        flow[downstream[cell]] += flow[cell]
    rivers = np.log(flow / 80).clip(0).reshape(SHAPE)
    return np.tanh(0.7 * ndimage.gaussian_filter(rivers, 1.3)).astype("float32")


def _published_map(
    climate: np.ndarray, centres: np.ndarray, ashore: np.ndarray, rng: Generator
) -> np.ndarray:
    drawn = [ndimage.gaussian_filter(f, 4) + 0.12 * fractal(SHAPE, 70, rng, 2.2) for f in climate]
    nearest, _ = vq(np.stack(drawn, axis=-1).reshape(-1, 3), centres)
    mapped = sieve(nearest.reshape(SHAPE).astype("int16"), 2400 // len(centres), mask=ashore)
    return np.where(ashore, mapped, -1).astype("int16")
