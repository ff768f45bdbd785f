import gzip
import zipfile

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import Transformer

from analysis.errors import InputError
from analysis.io.coordinates import locate
from analysis.io.dropped import count_dropped, dropped_rows, join_dropped
from analysis.io.formats import parquet
from analysis.io.numbers import parse_numbers
from analysis.io.table_files import read_tables
from analysis.io.tables import TableSource

CLEAN = "plot,lon,lat,name,agb\n007,-47.5,-15.25,Ipê,1234.5\nNA,-48.125,-16,Açaí-do-pará,7\n"
BRAZILIAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(
    {
        "plot": ["007", "NA"],
        "lon": [-47.5, -48.125],
        "lat": [-15.25, -16],
        "name": ["Ipê", "Açaí-do-pará"],
        "agb": [1234.5, 7],
    }
)


def read(path, **options):
    (table,) = read_tables(TableSource(path=path.name, folder=path.parent, **options))
    return table


@pytest.fixture
def table_of(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "plots.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, **options)

    return write_and_read


@pytest.fixture
def located(table_of):
    def places(rows, header="lon;lat", **options):
        return locate(table_of(f"{header}\n{rows}"), TableSource(path="any", **options))

    return places


def assert_clean(table):
    table, lon, lat = locate(table, TableSource(path="any"))
    assert (lon.tolist(), lat.tolist()) == (FRAME["lon"].tolist(), FRAME["lat"].tolist())
    assert table.numbers(table.require("agb", ["agb"])).tolist() == [1234.5, 7]
    for name in ("plot", "name"):
        assert table.text(table.require(name, [name])).tolist() == FRAME[name].tolist()


FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Brazilian Excel": BRAZILIAN.replace("\n", "\r\n").encode("cp1252"),
    "thousands points": BRAZILIAN.replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(";")) for line in BRAZILIAN.splitlines()
    ),
    "title": "Inventário, 2024;;;;\n;;;;\nAutor;Serviço Florestal\n" + BRAZILIAN,
    "separator line": "sep=;\n" + BRAZILIAN,
    "padded capitals": CLEAN.replace("plot,lon,lat,name,agb", "PLOT , Lon ,LAT,Name ,AGB (Mg/ha)"),
    "row names": "".join(map("{},{}\n".format, ["", 1, 2], CLEAN.splitlines())),
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,,,\n\n",
    "old Mac": CLEAN.replace("\n", "\r"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "decomposed accents": CLEAN.replace("ê", "e\u0302"),
    "totals": CLEAN + "Total,-95.625,-31.25,,1241.5\n",
    "header again": CLEAN + CLEAN.splitlines()[0],
}


@pytest.mark.parametrize("form", FORMS)
def test_text_as_people_save_it(table_of, form):
    assert_clean(table_of(FORMS[form]))


def as_layer(frame):
    points = gpd.points_from_xy(frame["lon"], frame["lat"], crs=4326)
    return gpd.GeoDataFrame(frame.drop(columns=["lon", "lat"]), geometry=points)


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("occurrence.txt", frame.to_csv(sep="\t", index=False))
        archive.writestr("rights.txt", "CC0")


WRITERS = {
    "a.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "a.parquet": lambda frame, path: frame.astype({"name": "category"}).to_parquet(path),
    "text.parquet": lambda frame, path: frame.astype("str").to_parquet(path),
    "a.gpq": lambda frame, path: as_layer(frame).to_parquet(path),
    "a.gpkg": lambda frame, path: as_layer(frame).to_file(path),
    "a.shp": lambda frame, path: as_layer(frame).to_file(path),
    "wkt.csv": lambda frame, path: as_layer(frame).to_wkt().to_csv(path),
    "a.rds": lambda frame, path: rdata.write_rds(path, frame.astype({"plot": "O", "name": "O"})),
    "a.csv.gz": lambda frame, path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "a.zip": write_zip,
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats(tmp_path, name):
    WRITERS[name](FRAME, tmp_path / name)
    assert_clean(read(tmp_path / name))


@pytest.mark.parametrize("name", sorted(set(WRITERS) - {"wkt.csv"}))
def test_a_file_cut_short_is_named(tmp_path, name):
    WRITERS[name](FRAME, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match=f"^{name}: "):
        read(path)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(table_of):
    table = table_of('Title\n\nlon,lat,note\n1,2,"two\nlines"\n\n3,,x\n5,6\n')
    table, lon, _ = locate(table, TableSource(path="any"))
    assert table.origin.values.tolist() == [["plots.csv", 4], ["plots.csv", 7]]
    assert table.dropped.values.tolist() == [["plots.csv", 6, "no coordinates", 1]]
    assert lon.tolist() == [1, 5]


def test_a_large_parquet_file_comes_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_VALUES", 8)
    ids = pd.array([None, *range(2**60, 2**60 + 9)], dtype="Int64")
    (tmp_path / "set/year=2024").mkdir(parents=True)
    pd.DataFrame({"id": ids, "x": 1.0}).to_parquet(tmp_path / "set/year=2024/a.parquet")
    parts = list(read_tables(TableSource(path="set", folder=tmp_path)))
    text = pd.concat(part.text("id") for part in parts)
    assert [part.name for part in parts] == ["set/year=2024/a.parquet"] * 3
    assert text.to_dict() == {1: ""} | {row: str(2**60 + row - 2) for row in range(2, 11)}


def test_workbooks_with_several_sheets_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("2023")
    for row in [["plot", "lon", "lat"], [7, 1.5, 2], [None, "1,5", 2]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(path := tmp_path / "a.xlsx")
    assert read(path).text("plot").tolist() == ["7", "7"]
    assert read(path).numbers("lon").tolist() == [1.5, 1.5]

    book.copy_worksheet(sheet).title = "2024"
    book.save(path)
    with pytest.raises(InputError, match="set `sheet` to one of '2023', '2024'"):
        read(path)
    assert len(read(path, sheet="2024")) == 2


def test_where_counts_what_it_leaves_out(table_of):
    table = table_of("year,uf,x\n2018.0,AC,1\n2019,AC,2\n2018,sp,3\n2018,RJ,4", where=WHERE)
    assert table.numbers("x").tolist() == [1, 3]
    assert table.dropped["reason"].tolist() == ["year is not 2018", "uf is not AC or SP"]


WHERE = {"Year": 2018, "uf": ["AC", "SP"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("lon,lat\n", "no rows below the header"),
        ("1,2\n3,4\n", "no header row"),
        (b"\x89PNG\r\n\x1a\n\x00\x81\x8d", "not a text table"),
        ("lon,lat,name\n1,2,a\n1,5,2,5,b\n", "row 3: there are more values"),
        ("lon,lat,name\n" + "1,2,a\n" * 99 + "1,5,2,5,b,c\n", "separator is astray.*line 101"),
        ('lon,lat,name\n1,2,"a\n3,4,b\n5,6,c"\n', "row 2: a quotation mark is not closed"),
        ('lon,lat,name\n1,2,"a\n3,4,b\n', "quotation mark"),
    ],
)
def test_broken_text_is_named(table_of, content, cause):
    with pytest.raises(InputError, match=f"^plots.csv.*{cause}"):
        table_of(content)


def test_columns_by_their_usual_names(table_of):
    table = table_of("Espécie_campo;lon;longitude;x;agb;agb\na;1;2;3;4;5")
    assert table.find("species", ["species", "especie campo"]) == "Espécie_campo"
    assert table.find("year", ["year"]) is None
    assert table.require("lon", ["lon|longitude"], "LONGITUDE") == "longitude"
    with pytest.raises(InputError, match="'lon', 'longitude' could each be meant; set `lon`"):
        table.find("lon", ["lon|longitude", "x"])
    with pytest.raises(InputError, match=r"'agb', 'agb \(2\)' could each be meant"):
        table.find("agb", ["agb"])
    with pytest.raises(InputError, match="`agb` names the column 'mass'"):
        table.find("agb", ["agb"], "mass")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n1.234;x\n2.5;x", {}, [1.234, 2.5]),
        ("a;b\n1.234;x\n2,5;x", {}, [1234, 2.5]),
        ("a;b\n1.234;0,5\n7;1", {}, [1234, 7]),
        ("a;b\n1,234;0,5\n7;1", {}, [1.234, 7]),
        ("a,b\n1.234,x\n7,x", {}, [1.234, 7]),
        ("a;b\n1.234;x\n7;x", {"decimal": ","}, [1234, 7]),
        ("a,b\nNA,x\n#DIV/0!,x\ninf,x\n,x", {}, [np.nan] * 4),
    ],
)
def test_a_mark_is_read_like_those_around_it(table_of, content, options, expected):
    assert_array_equal(table_of(content, **options).numbers("a"), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n7;x\n1.234;x", "'1.234' can be read in two ways; set `decimal`"),
        ('a,b\n7,x\n"1,234",x', "'1,234' can be read in two ways"),
        ("a,b\n7,x\n12 cm,x", "'12 cm' is not a number"),
    ],
)
def test_a_doubtful_number_is_never_guessed(table_of, content, cause):
    with pytest.raises(InputError, match=f"plots.csv, row 3: in column 'a', {cause}"):
        table_of(content).numbers("a")


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_numbers_survive_every_locale(cents, marks):
    written = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert parse_numbers(pd.Series(written), None).tolist() == [value / 100 for value in cents]


def test_angles_and_longitudes_past_180(located):
    _, lon, lat = located("47°30'36\"O;15°15'S\n10,5° E;-0º30′\n190;1.234")
    assert_allclose([lon, lat], [[-47.51, 10.5, -170], [-15.25, -0.5, 1.234]])


def test_fill_values_are_no_places(located):
    table, lon, _ = located("1;2\n-9999;-9999\n0;0\nNA;3\n0;5")
    assert lon.tolist() == [1, 0]
    assert table.dropped["row"].tolist() == [3, 4, 5]


def test_projected_coordinates_with_their_crs(located):
    x, y = Transformer.from_crs(4326, 31983, always_xy=True).transform(-47.5, -15.25)
    _, lon, lat = located(f"{x};{y}", header="Easting;Northing", crs="EPSG:31983")
    assert_allclose([lon, lat], [[-47.5], [-15.25]])


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("40;-80\n41;-100", {}, "row 3: .*swapped"),
        ("231000;8312000", {}, "row 2: .*projected, set `crs`"),
        ("-47.5;-15\n-48.5;-16\n-4751;-15", {}, "row 4: .*decimal mark"),
        ("-47.5;-15", {"crs": 31983}, "in degrees, but the `crs` is not"),
        ("-47.5;-15", {"crs": "Brazil"}, "`crs` is unknown"),
        ("47°75'W;15°S", {}, "row 2: .*is not an angle"),
    ],
)
def test_impossible_coordinates_get_a_cause(located, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        located(rows, **options)


def test_many_files_with_one_reason_are_summed():
    files = [f"part-{number}.csv" for number in range(7)]
    ledger = join_dropped([dropped_rows(files, [2] * 7, "outside"), dropped_rows("a", [3], "dead")])
    assert count_dropped(ledger).to_numpy().tolist() == [
        ["7 files", "outside", 7],
        ["a", "dead", 1],
    ]


def test_a_short_text_that_is_valid_utf_8_is_read_as_that(tmp_path):
    (tmp_path / "short.csv").write_text("place,lat\nRondônia,−10.5\n", encoding="utf-8")
    (table,) = read_tables(TableSource(path=("short.csv",), folder=tmp_path))
    assert (table.text("place").tolist(), table.numbers("lat").tolist()) == (["Rondônia"], [-10.5])
