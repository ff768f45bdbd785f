"""The files that belong to another: a shapefile's parts, world files, a VRT's sources."""

from pathlib import Path
from xml.etree import ElementTree

SHAPEFILE_PARTS = {".shx", ".dbf", ".prj", ".cpg"}
SHAPEFILE_EXTRAS = {".qix", ".sbn", ".sbx", ".qpj", ".qmd", ".shp.xml"}  # never read
WORLD_FILES = {".tfw", ".jgw", ".pgw", ".wld"}
GDAL_EXTRAS = {".aux.xml", ".msk"}  # these follow the file's own suffix
SCALES = "_scales.npy"  # of a TESSERA tile
VRT_LINKS = {"SourceFilename", "SourceDataset"}


def parts_of(path: Path, parents: tuple[Path, ...] = ()) -> list[Path]:
    """Every file whose bytes can change what is read from `path`."""
    if path.is_dir():
        return sorted(part for part in path.rglob("*") if part.is_file())
    if path.suffix.lower() == ".vrt":
        try:
            links = [node.text for node in ElementTree.parse(path).iter() if node.tag in VRT_LINKS]
        except ElementTree.ParseError:
            links = []  # the reader says what is wrong with it
        members = [(path.parent / link).resolve() for link in dict.fromkeys(links) if link]
        members = [member for member in members if member.exists() and member not in parents]
        return [
            path,
            *(part for member in members for part in parts_of(member, (*parents, member))),
        ]
    endings = [*SHAPEFILE_PARTS, *WORLD_FILES, SCALES]
    endings += [ending.upper() for ending in endings]
    endings += [path.suffix + ending for ending in GDAL_EXTRAS]
    beside = (path.with_name(path.stem + ending) for ending in sorted(endings))
    return [path, *(part for part in beside if part.is_file())]


def is_side_file(path: Path) -> bool:
    """Whether a file is no input of its own. A shapefile's part is one if the .shp is there."""
    name = path.name.lower()
    if name.endswith((*WORLD_FILES, *GDAL_EXTRAS, ".ovr", SCALES)):
        return True
    shapes = (path.with_name(path.stem.removesuffix(".shp") + end) for end in (".shp", ".SHP"))
    return name.endswith((*SHAPEFILE_PARTS, *SHAPEFILE_EXTRAS)) and any(map(Path.exists, shapes))


def own_side_files(path: Path) -> list[Path]:
    """The side files that are of no use without `path`, in any letter case."""
    suffix = path.suffix.lower()
    endings = {".shp": SHAPEFILE_PARTS | SHAPEFILE_EXTRAS, ".npy": {SCALES}}.get(suffix)
    endings = endings or WORLD_FILES | {suffix + ending for ending in (*GDAL_EXTRAS, ".ovr")}
    beside = (part for part in path.parent.iterdir() if part.name.startswith(path.stem))
    return [part for part in beside if part.name.removeprefix(path.stem).lower() in endings]
