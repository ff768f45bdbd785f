import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rasterio
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.io.biomes import feature_file, raster_tiles
from analysis.io.biomes.embeddings import EmbeddingsSource, read_embeddings
from analysis.io.formats import parquet
from tests.io.raster_builders import AEF_BANDS, aef_codes, decoded, write_aef, write_tiff

VECTORS = np.random.default_rng(0).normal(size=(6, 12)).astype(np.float32)
LON, LAT = -50 + np.arange(6) / 10, np.full(6, -10.0)
SQUARES = shapely.box(LON - 0.05, LAT - 0.05, LON + 0.05, LAT + 0.05)
POINTS = pd.DataFrame({"lon": LON, "lat": LAT})
SQUARE_KM2 = 121.27


@pytest.fixture
def read(tmp_path):
    def as_a_stage(path, **options):
        source = EmbeddingsSource(path=str(path), folder=tmp_path, **options)
        return Cache(tmp_path / "cache").stage("Reading", read_embeddings, source=source).result()

    return as_a_stage


def columns(pattern="emb_{}", vectors=VECTORS):
    return pd.DataFrame(vectors).rename(columns=pattern.format)


def write_clay(path, rows=slice(None), vectors=VECTORS, name="embedding", shapes=SQUARES, crs=4326):
    path.parent.mkdir(parents=True, exist_ok=True)
    layer = gpd.GeoDataFrame({name: list(vectors[rows])}, geometry=shapes[rows], crs=4326)
    layer.to_crs(crs).to_parquet(path, write_covering_bbox=True)


def write_earth_index(path):
    vectors = pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 12)
    points = shapely.to_wkb(shapely.points(LON, LAT))
    pq.write_table(pa.table({"embedding": vectors, "geometry": points}), path)


def write_major_tom(path):
    others = {"centre_lon": LON, "centre_lat": LAT, "pixel_bbox": [[0, 0, 224, 224]] * 6}
    layer = gpd.GeoDataFrame(others | {"embedding": list(VECTORS)}, geometry=SQUARES, crs=4326)
    layer.to_parquet(path)


def write_earth_engine(path):
    shapes = [json.dumps({"geodesic": False} | shape.__geo_interface__) for shape in SQUARES]
    columns("A{:02}").assign(**{".geo": shapes}).to_csv(path, index_label="system:index")


WRITERS = {
    "clay.parquet": write_clay,
    "clay-v0.gpq": lambda path: write_clay(path, name="embeddings", crs=32722),
    "unusual.parquet": lambda path: write_clay(path, name="z", vectors=VECTORS.astype(float)),
    "major-tom.parquet": write_major_tom,
    "earth-index.parquet": write_earth_index,
    "earth-engine.csv": write_earth_engine,
    "shuffled.csv": lambda path: POINTS.join(columns()).sort_index(axis=1).to_csv(path),
    "numbered.xlsx": lambda path: POINTS.join(pd.DataFrame(VECTORS)).to_excel(path),
    "commas.csv": lambda path: POINTS.join(columns()).to_csv(path, sep=";", decimal=","),
    "lists.csv": lambda path: POINTS.assign(embedding=VECTORS.tolist()).to_csv(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_layouts_of_tables(tmp_path, read, name):
    WRITERS[name](tmp_path / name)
    result = read(name)
    assert_array_equal(result.features, VECTORS)
    assert_allclose([result.tiles.lon, result.tiles.lat], [LON, LAT])
    assert_allclose(result.tiles.area_km2, SQUARE_KM2, rtol=0.015)
    assert result.dropped.empty


def test_partitions_that_repeat_their_edges(tmp_path, read, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_VALUES", 50)
    monkeypatch.setattr(feature_file, "CHUNK_VALUES", 30)
    write_clay(tmp_path / "clay/geohash_l2=6v/a.parquet", slice(0, 4))
    write_clay(tmp_path / "clay/geohash_l2=6w/a.parquet", slice(0, 0))
    write_clay(tmp_path / "clay/geohash_l2=6y/a.parquet", slice(3, 6))
    result = read("clay")
    assert_array_equal(result.features, VECTORS)
    assert_allclose(result.tiles.lon, LON)
    assert result.origin["row"].tolist() == [1, 2, 3, 4, 2, 3]
    assert result.dropped.values.tolist() == [
        ["clay/geohash_l2=6y/a.parquet", 1, "repeats an earlier row", 1]
    ]


def test_two_dates_are_not_mixed_unasked(tmp_path, read):
    write_clay(tmp_path / "2024.parquet")
    write_clay(tmp_path / "2025.parquet", slice(0, 2), VECTORS + 1)
    with pytest.raises(
        InputError, match=r"2025.parquet, row 1: row 1 of 2024.parquet has the same"
    ):
        read("*.parquet")
    means = read("*.parquet", average_repeats=True).features
    assert_allclose(
        means - VECTORS, np.repeat([[0.5], [0.5], [0], [0], [0], [0]], 12, 1), atol=1e-6
    )


def test_one_year_of_several(tmp_path, read):
    POINTS.join([columns("A{:02}_2017", -VECTORS), columns("A{:02}_2018")]).to_csv(
        tmp_path / "a.csv"
    )
    with pytest.raises(InputError, match="could each be the embedding; set `features`"):
        read("a.csv")
    assert_array_equal(read("a.csv", features="A*_2018").features, VECTORS)


def test_alphaearth_codes_in_a_table_are_decoded(tmp_path, read):
    codes = aef_codes(6, 1)[:, 0]
    codes[5] = -128
    POINTS.join(pd.DataFrame(codes, columns=AEF_BANDS)).to_csv(tmp_path / "a.csv")
    assert_allclose(read("a.csv").features, decoded(codes[:5]))


def test_incomplete_rows_are_counted(tmp_path, read):
    vectors = list(VECTORS.copy())
    vectors[0], vectors[1][3], vectors[2][:] = None, np.nan, -9999
    frame = POINTS.assign(embedding=vectors, lat=[-10, -10, -10, None, -10, -10])
    frame.to_parquet(tmp_path / "a.parquet")
    result = read("a.parquet")
    assert_array_equal(result.features, VECTORS[4:])
    assert_allclose(result.tiles.lon, LON[4:])
    assert result.dropped["row"].tolist() == [4, 1, 2, 3]


@pytest.mark.parametrize("spacing", [1, 0.03])
def test_tiles_across_the_antimeridian(tmp_path, read, spacing):
    moved = shapely.transform(
        shapely.segmentize(SQUARES, spacing), lambda xy: xy + np.array([229.78, 0])
    )
    wrapped = shapely.transform(moved, lambda xy: (xy + 180) % 360 - 180)
    write_clay(tmp_path / "a.parquet", shapes=wrapped)
    tiles = read("a.parquet").tiles
    assert_allclose(tiles.lon, [179.78, 179.88, 179.98, -179.92, -179.82, -179.72])
    assert_allclose(tiles.area_km2, SQUARE_KM2, rtol=1e-3)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([columns(), columns().iloc[:, :8]], "1.parquet: its embeddings have 8 values"),
        ([columns(), columns("B{}")], "1.parquet: it has the feature 'B0' where"),
        ([pd.DataFrame({"embedding": [[1.0, 2.0]] * 5 + [[1.0]]})], "row 6: its vector has 1"),
        ([columns().assign(emb_2=np.nan)], "feature 3 of 12 has no value anywhere"),
        ([columns() * np.nan], "no tile has both a place and a complete embedding"),
        ([columns() * 0 + 1], "every feature is constant"),
        ([pd.DataFrame({"ndvi": LON})], "no embedding was recognised"),
    ],
)
def test_tables_that_cannot_be_used(tmp_path, read, frames, cause):
    for number, frame in enumerate(frames):
        POINTS.join(frame).to_parquet(tmp_path / f"{number}.parquet")
    with pytest.raises(InputError, match=cause):
        read("*.parquet")


def assert_sampled(result, path, decode=lambda values: values):
    """Each tile's vector is what rasterio finds at the tile's centre."""
    some = slice(None, None, len(result.tiles) // 50)
    with rasterio.open(path) as dataset:
        project = Transformer.from_crs(4326, dataset.crs.to_wkt(), always_xy=True).transform
        centres = zip(*project(result.tiles.lon[some], result.tiles.lat[some]), strict=True)
        assert_allclose(result.features[some], decode(np.array(list(dataset.sample(centres)))))


def test_a_bottom_up_alphaearth_file_in_blocks(tmp_path, read, monkeypatch):
    monkeypatch.setattr(raster_tiles, "CHUNK_VALUES", 64 * 16)
    codes = aef_codes(9, 11)
    codes[2, 3] = -128
    result = read(path := write_aef(tmp_path / "a.tiff", codes, bottom_up=True))
    assert_allclose(result.features, decoded(codes).reshape(-1, 64)[result.tiles.cells])
    assert (len(result.tiles), result.dropped["count"].sum()) == (98, 1)
    assert_sampled(result, path, decoded)


def test_coarsening_averages_decoded_vectors(tmp_path, read):
    codes = aef_codes(5, 4)
    codes[0, 0] = -128
    result = read(write_aef(tmp_path / "a.tif", codes), coarsen=2)
    values = decoded(codes)
    means = [np.nanmean(values[r : r + 2, c : c + 2], (0, 1)) for r in (0, 2, 4) for c in (0, 2)]
    assert_allclose(result.features, means / np.linalg.norm(means, axis=1)[:, None], atol=1e-6)
    assert_allclose(result.tiles.area_km2, 0.02**2, rtol=1e-3)


def test_files_in_two_zones(tmp_path, read):
    write_tiff(tmp_path / "a.tif", VECTORS[None, :3])
    write_tiff(tmp_path / "b.tif", VECTORS[None, 3:], crs=32633)
    result = read("*.tif")
    assert_array_equal(result.features, VECTORS)
    assert_allclose(result.tiles.lon, [9, 9, 9, 15, 15, 15], atol=1e-3)


def test_files_of_one_place_are_stacked_only_on_request(tmp_path, read):
    write_tiff(tmp_path / "a.tif", VECTORS[None, :, :6])
    write_tiff(tmp_path / "b.tif", VECTORS[None, :, 6:])
    with pytest.raises(InputError, match=r"a\.tif and .*b\.tif cover the same ground.*`stack"):
        read("*.tif")
    assert_array_equal(read("*.tif", stack=True).features, VECTORS)


def test_a_tessera_tile_with_water(tmp_path, read):
    codes, scales = aef_codes(1, 3), np.array([[0.5, np.nan, 2]], np.float32)
    np.save(tmp_path / "grid_9.05_45.15.npy", codes)
    np.save(tmp_path / "grid_9.05_45.15_scales.npy", scales)
    write_tiff(tmp_path / "grid_9.05_45.15.tiff", np.ones((1, 3), np.uint8))
    assert_array_equal(read("*.npy").features, [codes[0, 0] * 0.5, codes[0, 2] * 2.0])


def test_a_year_of_a_zarr_store(tmp_path, read):
    years = np.stack([-VECTORS.T, VECTORS.T]).reshape(2, 12, 2, 3)
    axes = {"time": [2023, 2024], "lat": [1.5, 0.5], "lon": [10.5, 11.5, 12.5]}
    store = xr.Dataset({"embeddings": (("time", "band", "lat", "lon"), years)}, axes)
    store.to_zarr(tmp_path / "mosaic", consolidated=False)
    result = read("mosaic", year=2024)
    assert_array_equal(result.features, VECTORS)
    assert_allclose(result.tiles.lat, [1.5] * 3 + [0.5] * 3)


def test_a_raster_past_the_limit_is_refused_unread(tmp_path, read, monkeypatch):
    monkeypatch.setattr(raster_tiles, "MOST_TILES", 5)
    write_tiff(tmp_path / "a.tif", VECTORS[None])
    with pytest.raises(InputError, match=r"6 cells are more than the limit .* set `coarsen"):
        read("a.tif")
    assert len(read("a.tif", coarsen=2).tiles) == 3


def test_real_clay_tiles(samples, read):
    result = read(path := samples / "03WVN_20220610_20220610_v001.gpq")
    layer = gpd.read_parquet(path)
    assert_array_equal(result.features, np.stack(layer["embeddings"]))
    assert_allclose(result.tiles.area_km2, layer.to_crs(6933).area / 1e6, rtol=1e-6)


def test_real_rasters(samples, read):
    result = read(path := samples / "aef_2024_wisconsin_int8.tif")
    assert_allclose(np.linalg.norm(result.features, axis=1), 1, atol=0.02)
    assert_sampled(result, path, decoded)
    assert_sampled(read(path := samples / "s2_l2a_12band_chip.tif"), path)


@pytest.mark.parametrize(("name", "values"), [("B8A", 1200), ("ndvi", 0.41)])
def test_a_measurement_beside_a_short_series_is_never_left_out_silently(
    read, tmp_path, name, values
):
    POINTS.join(columns("B{}")).assign(year=2020, **{name: values}).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match=f"'{name}' could be features too"):
        read("a.csv")
    assert read("a.csv", features=["B[0-9]", "B1?", name]).features.shape == (6, 13)
