"""Whether an uploaded file is what its name says, and holds nothing but its own data.

GDAL and HDF5 go by content and follow links, so a file of any name could otherwise make the
server open another file or address.
"""

import json
import re
import sqlite3
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.parsers import expat

import h5py
import rasterio
from rasterio.errors import RasterioError

from analysis.errors import InputError
from analysis.io.formats.catalogue import (
    GEOJSON,
    GEOPACKAGE,
    HDF5,
    KML,
    TIFF,
    ZIP,
    format_of,
    is_zipped_layer,
)
from analysis.io.formats.delimited import DAMAGED_ARCHIVE
from analysis.io.formats.hdf5 import open_hdf5
from analysis.io.side_files import SHAPEFILE_PARTS

INERT_SIDE_FILES = {*SHAPEFILE_PARTS, ".tfw"}
SPATIAL_INDEX = re.compile(r'CREATE VIRTUAL TABLE ("[^"]+"|\w+) USING rtree\([\w, ]+\)', re.I)


def vet(path: Path) -> None:
    """Refuse a file that may not be uploaded, giving the cause without its name."""
    suffix, kind = path.suffix.lower(), format_of(path)
    if kind.inert or suffix in INERT_SIDE_FILES:
        return
    if suffix in (".toml", ".vrt"):
        raise InputError("it names other files; upload those, or open a study by its path")
    if kind is GEOJSON:
        refers = _geojson_refers(path)
    elif not kind.signatures:
        raise InputError("not a kind of file that can be uploaded")
    else:
        with path.open("rb") as stream:
            start = stream.read(16)
        if not start.startswith(kind.signatures):
            raise InputError(f"its content is not that of a {suffix} file")
        try:
            refers = _refers(path, start)
        except (InputError, RasterioError, sqlite3.Error, RuntimeError, KeyError) as error:
            raise InputError("it is damaged or incomplete") from error
    if refers:
        raise InputError("it refers to other files or addresses")


def vet_layers(path: Path, most_bytes: int) -> None:
    """As `vet`, of a GIS file, KML too, or of those in an archive that unpacks to `most_bytes`."""
    if format_of(path) is KML:
        return _vet_kml(path)
    if format_of(path) is not ZIP:
        return vet(path)
    try:
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise InputError(f"it unpacks to over {most_bytes // 10**6} MB")
            for member in archive.infolist():
                if is_zipped_layer(member.filename):
                    vet_layers(Path(archive.extract(member, folder)), most_bytes)
    except (*DAMAGED_ARCHIVE, OSError) as error:
        raise InputError("it could not be unpacked") from error


def _vet_kml(path: Path) -> None:
    """GDAL chooses a driver by the first kilobyte, and then reads the document's one root."""
    found: dict[str, str] = {}
    parser = expat.ParserCreate()  # it lets undeclared prefixes pass, as Google Earth does
    parser.StartElementHandler = lambda tag, attributes: found.setdefault("root", tag)
    content = path.read_bytes()
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError) as error:
        raise InputError("its content is not KML") from error
    if found["root"].rpartition(":")[2] != "kml" or b"<kml" not in content[:1000]:
        raise InputError("its content is not KML")


def _refers(path: Path, start: bytes) -> bool:
    if start.startswith(TIFF.signatures):
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"),  # its neighbours are unvetted
            rasterio.open(path, driver="GTiff") as tiff,
        ):
            return bool(tiff.tags(ns="OVERVIEWS"))
    if start.startswith(HDF5.signatures):
        with open_hdf5(path) as file:
            return bool(file.visititems_links(lambda name, link: _leaves(file, name, link) or None))
    if start.startswith(GEOPACKAGE.signatures):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            query = "SELECT sql FROM sqlite_master WHERE sql LIKE '%virtual%using%'"
            return not all(SPATIAL_INDEX.fullmatch(sql) for (sql,) in database.execute(query))
    return False


def _leaves(file: h5py.File, name: str, link: object) -> bool:
    if not isinstance(link, h5py.HardLink):
        return not isinstance(link, h5py.SoftLink)
    return isinstance(item := file[name], h5py.Dataset) and bool(item.external or item.is_virtual)


def _geojson_refers(path: Path) -> bool:
    """Its reference system may be a link, on the whole file or on any one shape."""
    links: list[bool] = []

    def note_links(pairs: list[tuple[str, Any]]) -> Any:
        kinds = {str(value).lower() for key, value in pairs if key.lower() == "type"}
        links.extend(value for key, value in pairs if key.lower() == "crs" and value is True)
        # GDAL takes any type that starts so. Keeping no more of an object saves the memory.
        return any(kind.startswith(("link", "url")) for kind in kinds)

    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            json.load(stream, object_pairs_hook=note_links, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError("its content is not GeoJSON") from error
    return bool(links)
