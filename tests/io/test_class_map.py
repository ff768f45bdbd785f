import zipfile

import geopandas as gpd
import numpy as np
import pytest
import shapely
from shapely import Polygon, box

from analysis.errors import InputError
from analysis.io.biomes import class_map
from analysis.io.biomes.class_map import ClassMapSource, read_class_map
from tests.io.raster_builders import write_tiff

BIOMES = gpd.GeoDataFrame(
    {"CD_Bioma": [4, 1, 1], "Bioma": ["Mata Atlântica", "Amazônia", "AMAZÔNIA "]},
    geometry=[box(-50, -20, -49, -19), box(-49, -20, -48, -19), box(-48, -20, -47, -19)],
    crs=4674,
).iloc[[0, 1, 1, 2]]


def read(path, **options):
    return read_class_map(ClassMapSource(path=path.name, folder=path.parent, **options))


@pytest.fixture
def map_of(tmp_path):
    def write_and_read(labels, shapes, crs=4326, **options):
        layer = gpd.GeoDataFrame({"class": labels}, geometry=shapes, crs=crs)
        layer.to_parquet(tmp_path / "map.parquet")
        return read(tmp_path / "map.parquet", **options)

    return write_and_read


def areas_km2(result):
    assert result.classes.is_valid.all()
    assert np.abs(result.classes.total_bounds).max() <= 180
    flat = result.classes.geometry.to_numpy()
    areas = gpd.GeoSeries(shapely.segmentize(flat, 0.05), crs=4326).to_crs(6933).area / 1e6
    return dict(zip(result.classes["label"], areas, strict=True))


def write_zipped(path):
    BIOMES.to_file(path.with_name("map.shp"))
    with zipfile.ZipFile(path, "w") as archive:
        for part in path.parent.glob("map.*"):
            archive.write(part, f"Biomas 250mil/{part.name}")


def write_undeclared(path):
    BIOMES.to_file(path, encoding=path.stem)
    path.with_suffix(".cpg").unlink()


def write_kml(path):
    # Older GDAL takes the first column for the name, whatever it is called.
    BIOMES[["Bioma", "geometry"]].rename(columns={"Bioma": "Name"}).to_file(path, driver="KML")


def write_kmz(path):
    write_kml(path.with_name("doc.kml"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(path.with_name("doc.kml"), "doc.kml")


WRITERS = {
    "utf-8.shp": write_undeclared,
    "cp1252.shp": write_undeclared,
    "map.shp": BIOMES.to_file,
    "latin.shp": lambda path: BIOMES.to_file(path, encoding="cp1252"),
    "biomas.zip": write_zipped,
    "map.gpkg": lambda path: BIOMES.to_crs(31982).to_file(path),
    "map.geojson": BIOMES.to_file,
    "map.fgb": BIOMES.to_file,
    "map.kml": write_kml,
    "map.kmz": write_kmz,
    "map.parquet": lambda path: BIOMES.to_crs(3857).to_parquet(path),
    "map.csv": lambda path: BIOMES.to_wkt().to_csv(path),
    "one attribute.csv": lambda path: (
        BIOMES.to_wkt().iloc[:, 1:].set_axis(["Domínio", "WKT"], axis=1).to_csv(path, index=False)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_and_projections(tmp_path, name):
    WRITERS[name](tmp_path / name)
    classes = read(tmp_path / name).classes
    assert classes["label"].tolist() == ["Amazônia", "Mata Atlântica"]
    assert classes.crs == 4326
    expected = [[-49, -20, -47, -19], [-50, -20, -49, -19]]
    assert classes.bounds.to_numpy() == pytest.approx(np.array(expected), abs=2e-3)


def test_invalid_polygons_are_mended_and_the_rest_is_counted(map_of):
    bow_tie = Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    shapes = [bow_tie, box(2, 0, 3, 1), None, shapely.Point(1, 1), *[box(3, 0, 4, 1)] * 3]
    labels = ["10", "9", "9", "9", None, "water", "Sistema Costeiro"]
    result = map_of(labels, shapes, leave_out=["Water"])
    assert result.classes["label"].tolist() == ["9", "10"]
    assert shapely.area(result.classes.geometry.to_numpy()).tolist() == [1, 2]
    assert sorted(result.dropped[["row", "reason"]].values.tolist()) == [
        [3, "no polygon"],
        [4, "no polygon"],
        [5, "no class"],
        [6, "its class is left out"],
        [7, "its class is left out"],
    ]


@pytest.mark.parametrize("east", [-179, 181])
def test_degrees_across_the_antimeridian(map_of, east):
    fiji = Polygon([(179, -17), (east, -17), (east, -16), (179, -16)])
    areas = areas_km2(map_of(["fiji", "same"], [fiji, box(10, -17, 12, -16)]))
    assert areas["fiji"] == pytest.approx(areas["same"])


def test_a_band_around_the_world_stays_whole(map_of):
    result = map_of(["a", "b"], [box(-180, 0, 180, 1), box(-100, 1, 100, 2)])
    assert shapely.area(result.classes.geometry.to_numpy()).tolist() == [360, 200]


def test_projected_shapes_on_the_antimeridian_and_the_pole(map_of):
    # An equal-area projection of the Arctic, in which 180° runs up from the pole.
    shapes = [box(-5e5, -5e5, 5e5, 5e5), box(-5e5, 1e6, 5e5, 2e6), box(1e6, -5e5, 2e6, 5e5)]
    areas = areas_km2(map_of(["pole", "across", "plain"], shapes, crs=6931))
    assert list(areas.values()) == pytest.approx([1e6] * 3, rel=1e-3)


def test_a_hole_across_the_antimeridian_around_the_south_pole(map_of):
    hole = box(-1e5, -5e5, 1e5, -3e5)
    shapes = [box(-1e6, -1e6, 1e6, 1e6) - hole, hole]
    areas = areas_km2(map_of(["ice", "rock"], shapes, crs=6932))
    assert areas == pytest.approx({"ice": 4e6 - 4e4, "rock": 4e4}, rel=1e-3)


def test_a_categorical_raster(tmp_path):
    codes = np.array([[1, 1, 2, 255], [3, 2, 1, 9]], dtype=np.uint8)
    path = write_tiff(tmp_path / "map.tif", codes, pixel=1000, nodata=255)
    result = read(path, names={"1": "Forest", "3": "Forest"}, leave_out=[9])
    assert areas_km2(result) == pytest.approx({"2": 2, "Forest": 4}, rel=2e-3)
    assert result.dropped["count"].tolist() == [1]


@pytest.mark.parametrize(
    ("values", "limits", "cause"),
    [
        ([[0.5, 1.0]], {}, "measurements, not codes"),
        ([[[1, 2], [2, 1]]], {}, "one band, not 2"),
        ([[1, 1]], {}, "but this has 1"),
        ([[np.nan, np.nan]], {}, "but this has 0"),
        ([[1, 2]], {"MOST_CELLS": 1}, "over 1 cells"),
        ([[1, 2]], {"MOST_PATCHES": 1}, "over 1 patches"),
    ],
)
def test_rasters_that_are_no_class_map(tmp_path, monkeypatch, values, limits, cause):
    for name, limit in limits.items():
        monkeypatch.setattr(class_map, name, limit)
    with pytest.raises(InputError, match=f"map.tif: .*{cause}"):
        read(write_tiff(tmp_path / "map.tif", np.array(values, dtype=np.float32)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"leave_out": ["Amazônia"]}, "but this has 1"),
        ({"leave_out": ["Pampas"]}, "`leave_out` names 'Pampas'"),
        ({"label": "name"}, "`label` names the column 'name'"),
        ({"where": {"Bioma": "Pampa"}}, "but this has 0"),
    ],
)
def test_settings_that_do_not_fit(tmp_path, options, cause):
    BIOMES.to_parquet(tmp_path / "map.parquet")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "map.parquet", **options)


@pytest.mark.parametrize(
    ("part", "cause"),
    [("prj", "no coordinate reference"), ("dbf", "no attributes"), ("shx", "part")],
)
def test_a_shapefile_that_lacks_a_part(tmp_path, part, cause):
    BIOMES.to_file(path := tmp_path / "map.shp")
    path.with_suffix(f".{part}").unlink()
    with pytest.raises(InputError, match=f"map.shp: .*{cause}"):
        read(path)
    if part == "prj":
        assert len(read(path, crs="EPSG:4674").classes) == 2


def test_the_label_is_guessed_only_if_nothing_else_could_be(tmp_path):
    layer = BIOMES.rename(columns={"Bioma": "ST_12"}).assign(area=1.5)
    layer.to_parquet(path := tmp_path / "map.parquet")
    with pytest.raises(InputError, match="set `label` to one of 'CD_Bioma', 'ST_12'"):
        read(path)
    layer.drop(columns="CD_Bioma").to_parquet(path)
    assert read(path).classes["label"].tolist() == ["Amazônia", "Mata Atlântica"]


def test_points_are_no_map(map_of):
    with pytest.raises(InputError, match="needs polygons"):
        map_of(["a", "b"], shapely.points([1, 2], [3, 4]))
