"""ESA CCI Biomass v6.0: GeoTIFFs of 10°, named by their north-west corner."""

from analysis.fetch.publisher import Publisher, Request
from analysis.fetch.remote import Absent, in_parallel, look_up
from analysis.fetch.transfer import Job

FOLDER = "neodc/esacci/biomass/data/agb/maps/v6.0/geotiff"


def plan(request: Request) -> list[Job]:
    def job(name: str) -> Job | None:
        try:
            remote = look_up(f"{request.root}/{FOLDER}/{name}")
        except Absent:  # all ocean
            return None
        return Job(request.folder / "cci" / name, [remote.whole()])

    names = [
        f"{year}/{_tile(column * 10 - 180, row * 10 - 80)}"
        f"_ESACCI-BIOMASS-L4-AGB-MERGED-100m-{year}-fv6.0.tif"
        for year, area in request.areas.items()
        for column, row in area.cells(10, 10)
    ]
    return [found for found in in_parallel(job, names) if found]


def _tile(west: int, north: int) -> str:
    return f"{'NS'[north < 0]}{abs(north):02}{'EW'[west < 0]}{abs(west):03}"


CCI = Publisher(
    "cci",
    "https://dap.ceda.ac.uk",
    plan,
    lambda request: '[validation]\nmaps.cci = { path = "cci/*/*.tif", label = "ESA CCI" }',
    "ESA CCI Biomass v6.0: Santoro and Cartus 2025, doi:10.5285/95913ffb6467447ca72c4e9d8cf30501.",
    years="2007, 2010 and 2015 to 2022",
)
