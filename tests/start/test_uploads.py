import asyncio
import gzip
import io
import json
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import geopandas as gpd
import h5py
import numpy as np
import pytest
import rasterio
from tornado.httpclient import AsyncHTTPClient
from tornado.httpserver import HTTPServer
from tornado.testing import bind_unused_port
from tornado.web import Application

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.io.cog import write_cog
from analysis.spatial.tiles import Grid
from analysis.start import uploads
from analysis.start.check import Checker
from analysis.start.draft import draft_study
from analysis.start.review import review
from analysis.start.studies import store_study
from analysis.start.survey import survey
from app.inbox import ROUTE, Inbox, UploadHandler
from app.state import Library

pytestmark = pytest.mark.usefixtures("home")


def upload(files):
    delivery = uploads.Delivery()
    try:
        for name, content in files.items():
            with delivery.create(name) as file:
                delivery.write(file, content)
        return delivery.admit()
    finally:
        delivery.discard()


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_uploads_become_a_study_that_a_new_server_offers(folder, home):
    gpd.read_file(folder / "map.geojson").to_file(folder / "map.shp")
    files = held(folder)
    parts = {name: files[name] for name in files if name[:4] == "map." and "json" not in name}
    for _ in range(2):
        assert not upload(
            {
                "map.zip": zipped(parts | {"__MACOSX/._map.shp": b""}),
                "tiles.csv.gz": gzip.compress(files["tiles.csv"]),
                "plots.csv": files["plots.csv"],
            }
        )
        inputs = survey(uploads.uploads_folder())
        assert review(inputs, "", 3, Checker(), Cache()).can_run
        store_study(draft_study(inputs, "São ../João"), "São ../João")
    assert not held(home / "uploads")
    (newer := home / "studies" / "newer").mkdir()
    (newer / "study.toml").write_text("format = 2")

    library = Library()
    assert {"sao-joao", "sao-joao-2"} < set(library.entries)
    assert len(library.entries["sao-joao"].pipeline().biomes.class_map.result().classes) == 3
    assert "needs a newer Ecotone" in library.unreadable[0]


def test_a_second_file_of_one_name_replaces_nothing_and_takes_the_role(folder, home):
    first = (folder / "plots.csv").read_bytes()
    second = first[: first.rindex(b"\n", 0, 3000)]
    for content in (first, first, second):
        upload({"plots.csv": content})
    assert held(home) == {"uploads/plots.csv": first, "uploads/upload-2/plots.csv": second}
    assert '# plots = "upload-2/plots.csv"' in draft_study(survey(home / "uploads"), "").text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../up.csv": b""}, "not allowed as the name"),
        ({"a.zip": zipped({"..\\..\\up.csv": b""})}, "not allowed as the name"),
        ({"a.zip": zipped({"a.csv": b"1"})[:-9]}, "could not be unpacked"),
        ({"a.csv": bytes(100_001)}, "100.0 kB at most"),
        ({"a.zip": zipped({"a.csv": bytes(60_000), "b.csv": bytes(60_000)})}, "100.0 kB at most"),
        ({"a.csv.gz": gzip.compress(bytes(200_000))}, "100.0 kB at most"),
        ({"a.xlsx": zipped({"sheet.xml": bytes(60_000)})}, "50.0 kB at most once unpacked"),
        ({"a.rds": gzip.compress(bytes(60_000))}, "50.0 kB at most once unpacked"),
        ({"a.zip": zipped({f"{number}.csv": b"" for number in range(20)})}, "10 files at most"),
    ],
)
def test_a_failed_upload_leaves_nothing_and_loses_nothing(tmp_path, monkeypatch, files, cause):
    upload({"kept.csv": b"kept"})
    monkeypatch.setattr(uploads, "MOST_BYTES", 100_000)
    monkeypatch.setattr(uploads, "MOST_BYTES_IN_MEMORY", 50_000)
    monkeypatch.setattr(uploads, "MOST_FILES", 10)
    with pytest.raises(InputError, match=cause):
        upload({"kept.csv": b"other"} | files)
    assert held(tmp_path) == {"home/uploads/kept.csv": b"kept"}


def test_names_reach_nothing_outside_the_uploads(tmp_path):
    names = [
        f"{tmp_path}/a.csv",
        "~/b.csv",
        "C:\\c.csv",
        "*.csv",
        "a.zip!e.csv",
        "<VRTDataset>.csv",
    ]
    upload(dict.fromkeys(names, b""))
    assert len(kept := held(tmp_path)) == len(names)
    assert all(name.startswith("home/uploads/") and not {*name} & {*"~:*!<"} for name in kept)


def linking_files(folder):
    """Files of each kind that lead to `secret.csv`, `secret.h5` or `secret.tif` beside them."""
    grid = Grid("EPSG:4326", (1, 0, 0, 0, -1, 4), 4, 4)
    write_cog(secret := folder / "secret.tif", grid, np.ones((4, 4)), ["agb"])
    rasterio.shutil.copy(secret, folder / "made.vrt", driver="VRT")
    rasterio.shutil.copy(secret, folder / "overview.tif", driver="GTiff")
    with rasterio.open(folder / "overview.tif", "r+") as tiff:
        tiff.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(secret))
    with h5py.File(folder / "link.h5", "w") as file:
        file["BEAM0000/agbd"] = h5py.ExternalLink(str(folder / "secret.h5"), "/agbd")
    with h5py.File(folder / "storage.nc", "w") as file:
        file.create_dataset("agb", (4,), "u1", external=[(str(secret), 0, 4)])
    with h5py.File(folder / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout((4,), "f4")
        layout[:] = h5py.VirtualSource(str(folder / "secret.h5"), "agbd", (4,))
        file.create_virtual_dataset("agbd", layout)
    gpd.read_file(folder / "map.geojson").to_file(folder / "virtual.gpkg")
    with closing(sqlite3.connect(folder / "virtual.gpkg")) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        sql = f"CREATE VIRTUAL TABLE t USING VirtualOGR('{folder}/secret.csv')"
        database.execute("INSERT INTO sqlite_master VALUES ('table', 't', 't', 0, ?)", [sql])
    link = {"CRS": {"type": "Link", "properties": {"href": str(secret)}}}
    made = held(folder)
    layer = f"<OGRVRTDataSource><OGRVRTLayer name='map'><SrcDataSource>{folder}/map.geojson"
    layer += "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    names = ["made.vrt", "overview.tif", "link.h5", "storage.nc", "virtual.h5", "virtual.gpkg"]
    return (
        {name: made[name] for name in names}
        | dict.fromkeys(["a.tif", "a.nc", "a.img", "a.tif.ovr", "a.tif.aux.xml"], made["made.vrt"])
        | dict.fromkeys(
            ["a.geojson", "a.json", "a.shp", "a.gpkg", "a.fgb", "a.kml"], layer.encode()
        )
        | {"link.geojson": json.dumps(json.loads(made["map.geojson"]) | link).encode()}
        | {"study.toml": b'[biomes]\nmap = "/secret.tif"'}
    )


def test_files_that_name_others_are_refused_loose_or_packed(folder, home):
    files = linking_files(folder)
    packed = {f"{name}.gz": gzip.compress(content) for name, content in files.items()}
    for delivery in (files, {"all.zip": zipped(files)}, packed):
        assert len(upload(delivery)) == len(files)
    assert len(upload({"outer.zip": zipped({"inner.zip": zipped(files)})})) == 1
    assert not held(home)

    gpd.read_file(folder / "map.geojson").to_file(folder / "plain.gpkg")
    assert not upload({name: held(folder)[name] for name in ("plain.gpkg", "secret.tif")})


def test_what_passes_as_text_is_never_opened_as_anything_else(folder, home):
    files = linking_files(folder)
    script = {
        "type": "gdal_streamed_alg",
        "command_line": f"gdal vector pipeline read {folder}/map.geojson",
    }
    upload({"vrt.csv": files["made.vrt"], "a.gdalg.json": json.dumps(script).encode()})
    inputs = survey(home / "uploads")
    assert [one.role for one in inputs] == ["", ""]
    for one in inputs:
        one.role = "agb_map"
        with pytest.raises(InputError, match="cannot have that role"):
            one.source()
        one.role, one.options = "map", {"path": str(folder / "map.geojson")}
        with pytest.raises(InputError, match="`path` cannot be set"):
            one.source()


def test_the_server_counts_the_bytes_and_knows_only_open_pages(home, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 100_000)
    inbox = Inbox()

    async def unmeasured(write):  # sent in chunks, with no length stated
        await write(bytes(100_001))

    async def statuses():
        socket, port = bind_unused_port()
        server = HTTPServer(Application([(ROUTE, UploadHandler)]))
        server.add_socket(socket)
        requests = [
            ("upload/guessed", {"body": b"1"}),
            (inbox.address, {"body_producer": unmeasured}),
            (inbox.address, {"body": b"whole"}),
        ]
        fetch, options = AsyncHTTPClient().fetch, {"method": "PUT", "raise_error": False}
        codes = [
            (await fetch(f"http://127.0.0.1:{port}/{address}?name=a.csv", **options, **body)).code
            for address, body in requests
        ]
        server.stop()
        return codes

    with ThreadPoolExecutor() as apart:  # Playwright may hold this thread's event loop
        assert apart.submit(asyncio.run, statuses()).result() == [403, 400, 200]
    assert "at most" in inbox.fault
    inbox.take().admit()
    assert held(home) == {"uploads/a.csv": b"whole"}


def test_a_removed_upload_takes_its_own_side_files_and_no_others():
    folder = uploads.uploads_folder()
    tiles = [folder / f"{year}" / "grid_1_2.npy" for year in (2019, 2020)]
    sides = ["a.TFW", "a.tif.aux.xml", "2019/grid_1_2_scales.npy", "2020/grid_1_2_scales.npy"]
    for path in [*tiles, *(folder / name for name in ["a.tif", "a.shp", "a.prj", *sides])]:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    grid = Grid("EPSG:32723", (10, 0, 0, 0, -10, 0), 2, 2)
    write_cog(mask := folder / "grid_1_2.tiff", grid, np.ones((2, 2, 1), np.float32), ["land"])
    uploads.remove_upload([folder / "a.tif", tiles[0]])
    assert mask.exists()
    uploads.remove_upload(tiles[1:])
    assert sorted(path.name for path in folder.rglob("*.*")) == ["a.prj", "a.shp"]
