import shutil
import zipfile

import geopandas as gpd
import numpy as np
import pytest
import shapely

from analysis.decisions.areas import uploaded_areas, with_total
from analysis.errors import InputError
from tests.decisions.builders import geodesic_km2

SHAPES = [shapely.box(-50, -10, -49.99, -9.99), shapely.box(-49, -10, -48.98, -9.99)]
FARMS = gpd.GeoDataFrame(
    {"kind": ["farm", "farm"], "Fazenda": ["São João", "<b>Sul</b>"]}, geometry=SHAPES, crs=4326
)
PLACEMARK = """<Folder><name>{0}</name><Placemark><name>{0}</name><Polygon><outerBoundaryIs>
<LinearRing><coordinates>{1}</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>
<Placemark><Point><coordinates>1,1,0</coordinates></Point></Placemark></Folder>"""


def upload(folder, pattern):
    return uploaded_areas({path.name: path.read_bytes() for path in folder.glob(pattern)})


@pytest.mark.parametrize("name", ["farms.geojson", "farms.gpkg", "farms.shp", "farms.zip"])
def test_every_format_and_crs_gives_the_same_named_areas(tmp_path, name):
    (tmp_path / "parts").mkdir()
    FARMS.to_crs(31982).to_file(tmp_path / "parts" / name.replace(".zip", ".shp"))
    shutil.make_archive(tmp_path / "farms", "zip", tmp_path / "parts")
    areas, dropped = upload(tmp_path, name if name.endswith("zip") else "parts/*")
    assert (areas["name"].tolist(), len(dropped)) == (FARMS["Fazenda"].tolist(), 0)
    expected = [*map(geodesic_km2, SHAPES)]
    np.testing.assert_allclose(with_total(areas)["area_km2"], [*expected, sum(expected)], 1e-5)


@pytest.mark.parametrize("name", ["doc.kml", "farms.kmz"])
def test_google_earths_folders_heights_and_pins(tmp_path, name):
    rings = (" ".join(f"{x},{y},0" for x, y in shape.exterior.coords) for shape in SHAPES)
    folders = "".join(map(PLACEMARK.format, ["Norte", "Sul"], rings))
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    (tmp_path / "doc.kml").write_text(text)
    with zipfile.ZipFile(tmp_path / "farms.kmz", "w") as archive:
        archive.writestr("doc.kml", text)
    areas, dropped = upload(tmp_path, name)
    assert areas["name"].tolist() == ["Norte", "Sul"]
    assert shapely.equals(areas.geometry.to_numpy(), SHAPES).all()
    assert dropped["reason"].tolist() == ["no polygon"] * 2


def test_like_names_are_told_apart():
    text = FARMS.rename(columns={"kind": "NAME"}).to_json().encode()
    assert uploaded_areas({"../a.geojson": text})[0]["name"].tolist() == ["farm", "farm (2)"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.docx": b"x"}, "notes.docx.*upload GeoJSON"),
        ({"cut.geojson": FARMS.to_json().encode()[:90]}, "cut.geojson.*not GeoJSON"),
        ({"pins.geojson": gpd.GeoSeries.from_xy([1], [1]).to_json().encode()}, "no polygon"),
    ],
)
def test_what_cannot_be_measured_is_named(files, cause):
    with pytest.raises(InputError, match=cause):
        uploaded_areas(files)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.fgb", "a.kml", "a.geojson"])
def test_a_file_that_names_another_is_refused_loose_or_packed(tmp_path, name):
    FARMS.to_file(tmp_path / "other.geojson")
    link = f"<OGRVRTDataSource><OGRVRTLayer name='other'><SrcDataSource>{tmp_path}/other.geojson"
    link += "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, link)
    for files in ({name: link.encode()}, {"a.zip": (tmp_path / "a.zip").read_bytes()}):
        with pytest.raises(InputError, match="was not taken: its content is not"):
            uploaded_areas(files)
