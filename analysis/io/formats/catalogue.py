"""Every file format that Ecotone reads.

Studies, `ecotone init` and uploads all go by `FORMATS`, so a new format is one entry there.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.io.formats.delimited import read_delimited
from analysis.io.formats.gdal import GdalFile
from analysis.io.formats.gis import read_gis
from analysis.io.formats.parquet import read_parquet
from analysis.io.formats.r_data import read_r_data
from analysis.io.formats.raster_file import RasterFile
from analysis.io.formats.table_file import TableFile
from analysis.io.formats.tessera import TesseraTile
from analysis.io.formats.workbooks import read_workbook
from analysis.io.formats.zarr_store import ZarrStore
from analysis.io.tables import Table


@dataclass(frozen=True)
class Format:
    """A kind of file. One that is neither `inert` nor has `signatures` is refused as an upload.

    Attributes
    ----------
    read_table, open_raster : its reader, if it holds a table or a raster.
    inert : whether its reader can open nothing but the file itself, as GDAL and HDF5 can.
    signatures : how such a file starts, if that leaves GDAL no other driver to choose.
    read_whole : whether all of it, unpacked, must fit in memory.
    """

    suffixes: tuple[str, ...]
    read_table: Callable[[TableFile], Iterator[Table]] | None = None
    open_raster: type[RasterFile] | None = None
    inert: bool = False
    signatures: tuple[bytes, ...] = ()
    read_whole: bool = False


FORMATS = [
    Format((".csv", ".tsv", ".txt", ".tab", ".dat"), read_delimited, inert=True),
    Format((".gz",), read_delimited),
    ZIP := Format((".zip", ".kmz"), read_delimited),  # unless it holds GIS layers
    Format((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook, inert=True, read_whole=True),
    PARQUET := Format((".parquet", ".geoparquet", ".gpq", ".pq"), read_parquet, inert=True),
    Format((".rds", ".rda", ".rdata"), read_r_data, inert=True, read_whole=True),
    Format((".shp",), read_gis, signatures=(b"\0\0\x27\x0a",)),
    GEOPACKAGE := Format((".gpkg",), read_gis, signatures=(b"SQLite format 3\0",)),
    Format((".fgb",), read_gis, signatures=(b"fgb\x03fgb\0", b"fgb\x03fgb\x01")),
    GEOJSON := Format((".geojson", ".json"), read_gis, read_whole=True),  # vetted by parsing it
    KML := Format((".kml",), read_gis),
    # Their layouts have readers of their own: GEDI's granules, AGBD's patches and predictions.
    HDF5 := Format((".h5", ".hdf5", ".he5"), signatures=(b"\x89HDF\r\n\x1a\n",)),
    TIFF := Format(
        (".tif", ".tiff"), open_raster=GdalFile, signatures=(b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
    ),
    Format(
        (".nc",), open_raster=GdalFile, signatures=(*HDF5.signatures, b"CDF\x01\0", b"CDF\x02\0")
    ),
    Format((".vrt", ".jp2", ".img"), open_raster=GdalFile),
    ZARR := Format((".zarr",), open_raster=ZarrStore),
    TESSERA_TILE := Format((".npy",), open_raster=TesseraTile, signatures=(b"\x93NUMPY",)),
]
UNKNOWN = Format(())
GIS_SUFFIXES = {suffix for one in FORMATS if one.read_table is read_gis for suffix in one.suffixes}
_BY_SUFFIX = {suffix: one for one in FORMATS for suffix in one.suffixes}


def format_of(path: Path) -> Format:
    """The format that a file's suffix names, in any letter case, or `UNKNOWN`."""
    return _BY_SUFFIX.get(path.suffix.lower(), UNKNOWN)


def is_raster(path: Path) -> bool:
    """Whether a file, or a Zarr folder of any name, is read as a raster and not as a table."""
    is_zarr = any((path / name).exists() for name in ("zarr.json", ".zgroup"))
    return is_zarr or format_of(path).open_raster is not None


def is_zipped_layer(member: str) -> bool:
    """Whether an archive's member is a GIS file. There, .json is more likely a description."""
    return Path(member).suffix.lower() in GIS_SUFFIXES - {".json"} and "__MACOSX" not in member


def is_hdf5(path: Path) -> bool:
    """Whether a file is named as HDF5."""
    return format_of(path) is HDF5
