import shutil
from pathlib import Path
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine

from analysis.errors import InputError
from analysis.fetch.clay import _geohash
from analysis.io.biomass.agb_maps import open_agb_map
from analysis.io.biomass.footprints import read_footprints
from analysis.io.biomass.sample_tables import SamplesSource
from analysis.io.biomes.class_map import read_class_map
from analysis.io.biomes.embeddings import read_embeddings
from analysis.spatial.tiles import Grid
from tests.fetch.published import CCI, CLAY, TesseraTile, clay_file, clay_vector, tiff

IBGE = "informacoes_ambientais/estudos_ambientais/biomas/vetores/Biomas_250mil.zip"


def sampled(study, name):
    settings = study.biomass
    return read_footprints(settings.samples, settings.table_vectors, Path()).vectors[name]


@pytest.mark.parametrize(
    ("lon", "lat", "geohash"),
    [(-5.6, 42.6, "ez"), (10.407, 57.649, "u4"), (-47.9, -15.8, "6v"), (151.2, -33.9, "r3")],
)
def test_geohashes_are_the_well_known_ones(lon, lat, geohash):
    assert _geohash(int((lon + 180) // 11.25), int((lat + 90) // 5.625)) == geohash


@pytest.fixture
def clay(host):
    """Partitions 6v and 7j meet at 45° W, where one cell of 6v reaches into 7j."""
    month = "year=2024/month=06"
    host.files = {
        f"{CLAY}/geohash_l2=6v/{month}/0.parquet": clay_file(-45.19, -15, 10, 20),
        f"{CLAY}/geohash_l2=6v/{month}/1.parquet": clay_file(-50, -15, 10, 10),
        f"{CLAY}/geohash_l2=6v/{month}/_SUCCESS": b"",
        f"{CLAY}/geohash_l2=6v/{month}/z/C:\\x.parquet": clay_file(
            -45.19, -16, 2, 1, write_covering_bbox=False
        ),
        f"{CLAY}/geohash_l2=7j/{month}/0.parquet": clay_file(-44.99, -15, 10, 20),
        f"{CLAY}/geohash_l2=6v/year=2025/month=06/0.parquet": clay_file(-45.19, -15, 2, 2),
        f"{CLAY}/geohash_l2=rv/{month}/0.parquet": clay_file(179.95, -15, 3, 1),
    }


def test_clay_takes_the_row_groups_and_rows_of_an_area(host, clay, fetch, study_from):
    host.faults = {"listing": [500], "7j": ["cut", None, "cut"]}
    box = gpd.GeoSeries([shapely.box(-45.025, -14.95, -44.975, -14.93)], crs=4326)
    box.to_crs(31983).to_file("area.gpkg")
    study = study_from(fetch("clay --area area.gpkg --year 2024"))
    embeddings = read_embeddings(study.biomes.embeddings, Path())
    corners = np.column_stack([embeddings.tiles.lon, embeddings.tiles.lat]) - 0.01
    assert set(map(tuple, corners.round(2))) == {
        (west, south) for west in (-45.03, -45.01, -44.99) for south in (-14.96, -14.94)
    }
    np.testing.assert_array_equal(embeddings.features, [clay_vector(*one) for one in corners])
    assert {prefix.split("geohash_l2=")[1][:12] for prefix in host.listed} == {
        "6v/year=2024",
        "7j/year=2024",
    }
    assert host.sent_bytes("1.parquet") == 2**16  # its footer
    assert host.sent_bytes("7j") < 2**16 + 0.11 * len(host.files[max(host.sent_keys())])
    assert {path.parent for path in Path().rglob("*.parquet")} == {Path("clay/2024")}


def test_clay_points_take_the_cell_that_holds_them(clay, fetch, study_from):
    places = [(-44.995, -14.99), (-45.18, -15.99), (-179.995, -14.99), (-45.5, -14.99)]
    pd.DataFrame(places, columns=["lon", "lat"]).assign(agb=1).to_csv("plots.csv")
    vectors = sampled(study_from(fetch("clay --points plots.csv --year 2024")), "clay")
    planted = [clay_vector(-45.01, -15), clay_vector(-45.19, -16), clay_vector(179.99, -15)]
    np.testing.assert_array_equal(vectors, [*planted, [np.nan] * 1024])


def test_a_listed_name_cannot_lead_out_of_the_folder(host, clay, fetch):
    host.files[f"{CLAY}/geohash_l2=6v/year=2024/month=06/../../../../x.parquet"] = b"x"
    with pytest.raises(InputError, match="leads out of its folder"):
        fetch("clay --area -46,-15,-45.1,-14 --year 2024")
    assert not list(Path().iterdir())


@pytest.fixture
def tessera(host):
    centres = {"-0.05_-0.05": 32730, "0.05_-0.05": 32731, "0.05_0.05": 32631}
    centres |= {"-50.55_-20.65": 32722, "-50.55_-20.75": 32722, "179.95_-16.85": 32760}
    tiles = {
        centre: TesseraTile(centre, epsg, seed, scales_by_band=seed == 1)
        for seed, (centre, epsg) in enumerate(centres.items())
    }
    host.files = {key: content for tile in tiles.values() for key, content in tile.files.items()}
    return tiles


@pytest.mark.parametrize(
    ("box", "centres"),
    [
        ("-0.1,-0.1,0.1,0.1", ["-0.05_-0.05", "0.05_-0.05", "0.05_0.05"]),  # the fourth is sea
        ("-50.6,-20.7,-50.5,-20.6", ["-50.55_-20.65"]),
        ("179.99,-16.86,-179.99,-16.85", ["179.95_-16.85"]),
    ],
)
def test_tessera_takes_the_tiles_of_an_area(host, tessera, fetch, study_from, box, centres):
    (layer,) = study_from(fetch(f"tessera --area {box} --year 2020")).biomass.layers["tessera"]
    assert host.sent_keys() == {key for centre in centres for key in tessera[centre].files}
    for mosaic in layer.open_mosaics():
        centre = centres.pop(centres.index(mosaic.files[0].path.stem.removeprefix("grid_")))
        np.testing.assert_array_equal(mosaic.read(), tessera[centre].values)
    assert not centres


def test_tessera_years_that_share_a_land_mask_each_get_it_whole(host, fetch):
    for year in (2019, 2020):
        host.files |= TesseraTile("0.05_0.05", 32631, seed=year, year=year).files
    fetch("tessera --area 0,0,0.1,0.1 --year 2019 --year 2020")
    mask = host.files["tessera/tessera/landmasks/v1.1/grid_0.05_0.05.tiff"]
    assert [path.read_bytes() for path in Path().rglob("*.tiff")] == [mask] * 2


def test_tessera_points_take_only_their_pixels(host, tessera, fetch, study_from):
    places = {(-50.512, -20.69): "-50.55_-20.65", (-50.58, -20.63): "-50.55_-20.65"}
    places |= {(0.033, -0.071): "0.05_-0.05", (-50.599, -20.601): "-50.55_-20.65"}  # NaN scale
    shapes = gpd.GeoSeries(shapely.points([*places, (-0.05, 0.05)]), crs=4326).to_crs(3857)
    gpd.GeoDataFrame({"agb": 1, "date": "2020-05-01"}, geometry=shapes, index=range(5)).to_file(
        "p.gpkg"
    )
    vectors = sampled(study_from(fetch("tessera --points p.gpkg")), "tessera")
    planted = [tessera[centre].at(*place) for place, centre in places.items()]
    np.testing.assert_array_equal(vectors, [*planted, [np.nan] * 128])
    assert host.sent_bytes("-0.05.npy") == 128 + 128
    assert not list(Path().rglob("*.npy"))


def test_a_sampled_table_can_be_sampled_again(host, clay, fetch):
    host.files |= TesseraTile("-44.95_-14.95", 32723, 0).files
    Path("plots.csv").write_text("id,E,N,agb\n007,504000,8345000,5\n")
    fetch("clay --points plots.csv --year 2024 --set crs=EPSG:32723 --set lon=E --set lat=N")
    fetch("tessera --points plots-clay.parquet --year 2020")
    table = pd.read_parquet("plots-clay-tessera.parquet")
    assert (table.shape, table["id"][0]) == ((1, 6 + 1024 + 128), "007")
    assert table.notna().all(axis=None)


def test_gedi_granules_are_points(host, fetch, samples):
    (granule,) = samples.glob("GEDI04_A_2021*.h5")
    shutil.copy(granule, "granule.h5")
    shots = read_footprints(SamplesSource(path="granule.h5"), {}, Path())
    lon, lat, agb = (np.array(one) for one in (shots.lon, shots.lat, shots.agb))
    centre = "{:.2f}_{:.2f}".format(*np.floor([lon[0] * 10, lat[0] * 10]) / 10 + 0.05)
    tile = TesseraTile(centre, 32601 + int(lon[0] + 180) // 6, 0, year=2021)
    host.files = tile.files
    fetch("tessera --points granule.h5 --set min_sensitivity=0.95")
    table = pd.read_parquet("granule-tessera.parquet")
    np.testing.assert_array_equal(table["agb"], agb)
    np.testing.assert_array_equal(table.filter(like="Band").iloc[0], tile.at(lon[0], lat[0]))


@pytest.mark.parametrize(
    ("box", "wanted"),
    [
        ("-60,-10,-50,0", ["N00W060"]),
        ("-55,-15,-45,-5", ["N00W060", "S10W060"]),  # the eastern two are sea
        ("175,61,-175,62", ["N70E170", "N70W180"]),
        ("0,0,1,1", ["N10E000"]),
    ],
)
def test_cci_tiles_are_named_by_their_north_west_corner(host, fetch, study_from, box, wanted):
    corners = {"N00W060": (-60, 0), "S10W060": (-60, -10), "N10W060": (-60, 10)}
    corners |= {"N70E170": (170, 70), "N70W180": (-180, 70), "N10E000": (0, 10)}
    for year in (2010, 2019, 2020):
        for number, (name, (west, north)) in enumerate(corners.items()):
            values = np.full((1, 10, 10), year - 2000 + 30 * number, np.uint16)
            key = f"{CCI}/{year}/{name}_ESACCI-BIOMASS-L4-AGB-MERGED-100m-{year}-fv6.0.tif"
            host.files[key] = tiff(values, 4326, Affine(1, 0, west, 0, -1, north))
    study = study_from(fetch(f"cci --area {box} --year 2010 --year 2020"))
    assert sorted(Path(key).name[:7] for key in host.sent_keys()) == sorted(wanted * 2)
    maps = open_agb_map(study.validation.maps["cci"])
    for name in wanted:
        grid = Grid("EPSG:4326", (1, 0, corners[name][0], 0, -1, corners[name][1]), 1, 1)
        found = {year: one.read_onto(grid).item() % 30 for year, one in maps.items()}
        assert found == {2010: 10, 2020: 20}
    with pytest.raises(InputError, match="cci has nothing there for 2012; it covers land, in 2007"):
        fetch(f"cci --area {box} --year 2012 --year 2020")


def test_ibge_is_read_as_it_arrives(host, fetch, study_from):
    names, shapes = ["Amazônia", "Mata Atlântica"], shapely.box([-60, -50], -10, [-50, -40], 0)
    gpd.GeoDataFrame({"Bioma": names}, geometry=shapes, crs=4674).to_file("lm_bioma_250.shp.zip")
    host.files[IBGE] = Path("lm_bioma_250.shp.zip").read_bytes()
    assert list(read_class_map(study_from(fetch("ibge")).biomes.map).classes["label"]) == names


def test_a_large_download_waits_for_a_yes(host, fetch, monkeypatch):
    monkeypatch.setattr("app.commands.fetch.ASK_ABOVE_BYTES", 10**5)
    host.files[IBGE] = bytes(300_000)
    for answer in ("n", ""):
        assert fetch("ibge", answer).startswith("ibge: 0.3 MB to download.\nGo on?")
    assert (host.sent, list(Path().iterdir())) == ([], [])
    fetch("ibge --to a/b", "y")
    monkeypatch.setenv("ECOTONE_IBGE_ROOT", f"{host.address}/nowhere")
    fetch(f"ibge --to c --yes --root {host.address}/")
    assert len(list(Path().rglob("ibge/*.zip"))) == 2


def test_a_full_disk_is_refused_first(host, fetch, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=200_000))
    host.files[IBGE] = bytes(300_000)
    with pytest.raises(InputError, match=r"has only 0.2 MB free"):
        fetch("ibge")
    assert host.sent == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("aef --year 2020", "give --area and --year, or --points"),
        ("cci --points p.csv --year 2020", r"give --area and --year\."),
        ("ibge --year 2019", "takes no area"),
        ("aef clay", "Name one of"),
        ("brazil --year 2020", "Name one of"),
        ("aef --area 1,2,3 --year 2020", "west,south,east,north"),
        ("aef --area 1,4,2,3 --year 2020", "west,south,east,north"),
        ("aef --area 500000,1,600000,2 --year 2020", "in WGS 84 degrees"),
        ("aef --area farm.gpkg --year 2020", "no such file"),
        ("aef --area 1,2,3,4 --year 2020 --variant 30", "no variant '30'; it has 10, 20, 40"),
        ("aef --points p.csv", "no column of years or dates"),
        ("aef --points p.csv --set csr=4326", "--set csr"),
    ],
)
def test_mistakes_are_named_before_anything_is_asked(host, fetch, arguments, cause):
    Path("p.csv").write_text("lon,lat\n1,2\n")
    with pytest.raises(InputError, match=cause):
        fetch(arguments)
    assert host.asked == []


def test_rows_left_out_of_an_area_are_counted(host, tessera, fetch):
    Path("farms.csv").write_text("lon,lat\n0.05,0.05\n,\n0.06,\n0.07,0.04\n")
    output = fetch("tessera --area farms.csv --year 2020")
    assert "Left out of farms.csv: 1 (no coordinates)." in output
