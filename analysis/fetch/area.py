"""Where data is wanted: a bounding box, the shapes of a file, or points."""

import hashlib
import re
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from analysis.errors import InputError
from analysis.io.dropped import join_dropped
from analysis.io.regions import read_regions
from analysis.io.shapes import cut_at_antimeridian
from analysis.io.tables import TableSource

HAIR_DEGREES = 1e-9
TURNS = np.array([0, -360, 360])


class Area:
    """Shapes in degrees within ±180°. If they are a table's points, `rows` are their positions."""

    def __init__(self, shapes: np.ndarray, rows: np.ndarray | None = None) -> None:
        self.shapes = shapes
        self.rows = np.arange(len(shapes)) if rows is None else rows
        self._tree = shapely.STRtree(shapes)

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(b"".join(shapely.to_wkb(self.shapes))).hexdigest()

    def near(self, west: float, south: float, east: float, north: float) -> "Area":
        """The shapes that reach into a box, which may pass ±180°."""
        boxes = shapely.box(west + TURNS, south, east + TURNS, north)
        found = np.unique(self._tree.query(boxes, "intersects")[1])
        return Area(self.shapes[found], self.rows[found])

    def pairs(self, shapes: np.ndarray) -> np.ndarray:
        """(2, n) positions of one of the area's shapes and one of `shapes` that meet."""
        return shapely.STRtree(shapes).query(self.shapes, "intersects")

    def meets(self, bounds: np.ndarray) -> np.ndarray:
        """The positions of the (n, 4) boxes that the area reaches into. They may pass ±180°."""
        turned = bounds + TURNS[:, None, None] * [1, 0, 1, 0]
        extent = shapely.total_bounds(self.shapes)
        close = (turned[..., :2] <= extent[2:]) & (turned[..., 2:] >= extent[:2])
        turn, box = np.nonzero(close.all(axis=-1))
        return np.unique(box[self.pairs(shapely.box(*turned[turn, box].T))[1]])

    def cells(self, width: float, height: float, rim: float = 0) -> list[tuple[int, int]]:
        """Column and row, from 180° W and 90° S, of a grid's cells within `rim` degrees."""
        column, row = np.indices((round(360 / width), round(180 / height))).reshape(2, -1)
        west, south = column * width - 180, row * height - 90
        found = self.meets(np.c_[west - rim, south - rim, west + width + rim, south + height + rim])
        return list(zip(column[found].tolist(), row[found].tolist(), strict=True))


def read_area(source: TableSource) -> tuple[Area, pd.DataFrame]:
    """A file of shapes or points, and its dropped rows; or a `path` of `west,south,east,north`."""
    text = source.name
    if not re.fullmatch(r"[-+\d.,\s]+", text):
        regions = read_regions(source)
        shapes = regions.places.geometry.to_numpy().copy()
        polygons = shapely.get_dimensions(shapes) == 2
        shapes[polygons] = cut_at_antimeridian(shapes[polygons])
        if shapely.is_missing(shapes).all():
            raise InputError(f"{text}: it holds no place.")
        return Area(shapes[~shapely.is_missing(shapes)]), regions.dropped
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        west = south = east = north = 0
    in_order = -90 <= south < north <= 90 and west != east and max(abs(west), abs(east)) <= 180
    if source.crs or not in_order:
        raise InputError(f"{text}: write a box as west,south,east,north in WGS 84 degrees.")
    sides = np.array([[west, east]] if west < east else [[west, 180], [-180, east]])
    left, right = sides[sides[:, 0] < sides[:, 1]].T
    # A box that ends on a tile's edge needs nothing of the next tile.
    hair = HAIR_DEGREES
    boxes = shapely.box(left + hair, south + hair, right - hair, north - hair)
    return Area(boxes), join_dropped([])
