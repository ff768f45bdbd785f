from pathlib import Path

import pytest
import shapely

from analysis.io.areas import read_polygons
from analysis.io.formats.catalogue import FORMATS, UNKNOWN, format_of
from analysis.io.formats.gis import read_gis
from analysis.io.tables import TableSource

SHAPES = [shapely.box(0, 1, 2, 3), shapely.box(-50.5, -20, -49, -19)]


def test_a_suffix_names_one_format_in_any_letter_case():
    for one in FORMATS:
        assert all(format_of(Path(f"a.b{suffix.upper()}")) is one for suffix in one.suffixes)
    assert format_of(Path("a.docx")) is UNKNOWN


def test_nothing_that_gdal_opens_passes_for_inert():
    assert not any(one.inert for one in FORMATS if one.open_raster or one.read_table is read_gis)


@pytest.mark.parametrize(
    "layout",
    [
        'WKT\n"{}"\n"{}"\n',
        "geometry\r\n{}\r\n{}\r\n",
        'WKT,\n"{}"\n"{}"\n',  # as ogr2ogr writes a layer without attributes
        ',geometry\n0,"{}"\n1,"{}"\n',
        'Reserves\n\nwkt\n"{}"\n\n"{}"\n',
    ],
)
def test_a_column_of_shapes_is_a_table_on_its_own(tmp_path, layout):
    (tmp_path / "areas.csv").write_bytes(layout.format(*SHAPES).encode())
    areas, dropped = read_polygons(TableSource(path="areas.csv", folder=tmp_path))
    assert shapely.equals(areas.geometry.to_numpy(), SHAPES).all()
    assert areas["name"].str.fullmatch(r"Area \d").all()
    assert dropped.empty
