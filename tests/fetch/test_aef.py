from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio

from analysis.errors import InputError
from analysis.io.biomass.footprints import read_footprints
from analysis.io.biomes.embeddings import read_embeddings
from tests.fetch.published import AEF, AefFile, aef_bucket

AREA = "--area -50.002,-10.002,-49.999,-9.999"


@pytest.fixture(scope="module")
def files():
    places = {
        "inland": (-50, -10, "22S", 2020),
        "earlier": (-50, -10, "22S", 2019),
        "west of 180": (180, 65, "60N", 2020),
        "east of 180": (180, 65, "1N", 2020),
    }
    return {name: AefFile(*place, seed) for seed, (name, place) in enumerate(places.items())}


@pytest.fixture(autouse=True)
def bucket(host, files):
    host.files = aef_bucket(files.values())


def tiles_of(study):
    embeddings = read_embeddings(study.biomes.embeddings, Path())
    return embeddings.tiles.lon, embeddings.tiles.lat, embeddings.features


def test_an_area_takes_only_its_blocks(host, files, fetch, study_from):
    host.faults[".tiff"] = [503, "cut", None, None, "cut"]
    output = fetch(f"aef {AREA} --year 2020")
    study, inland = study_from(output), files["inland"]
    lon, lat, features = tiles_of(study)
    np.testing.assert_array_equal(features, inland.at(lon, lat))
    # 33 pixels a side, and 16 around them.
    assert 65**2 <= len(lon) <= 68**2
    assert lon.min() < -50.002 and lon.max() > -49.999 and lat.min() < -10.002 < -9.999 < lat.max()
    assert "produced by Google and Google DeepMind" in study.credits[0]

    assert host.sent_keys() == {inland.key, f"{AEF}/aef_index.parquet"}
    blocks = host.sent_bytes(".tiff") - 2**17
    assert blocks == pytest.approx(9 * 32 * 32 * 64, rel=0.1)
    assert output.startswith(f"aef: {blocks / 1e6:.1f} MB to download.")
    assert fetch(f"aef {AREA} --year 2020").startswith("aef: nothing to download.")
    assert host.sent_bytes(".tiff") == blocks + 2 * 2**17


def test_each_side_of_the_antimeridian_comes_from_its_own_zone(files, fetch, study_from):
    lon, lat, features = tiles_of(
        study_from(fetch("aef --area 179.999,65,-179.999,65.0001 --year 2020"))
    )
    pixel_degrees = 0.00025
    for name, side in {"west of 180": lon > 0, "east of 180": lon < 0}.items():
        clear = side & (np.abs(lon) < 180 - pixel_degrees)
        assert clear.sum() > 500
        np.testing.assert_array_equal(features[clear], files[name].at(lon[clear], lat[clear]))


def test_coarser_pixels_come_from_the_overviews(host, files, fetch, study_from):
    study = study_from(fetch("aef --area -51,-11,-49,-9 --year 2019 --year 2020 --variant 20"))
    assert host.sent_bytes(".tiff") < 0.4 * 2 * len(files["inland"].content)
    for layer, name in zip(study.biomass.layers["aef"], ["earlier", "inland"], strict=True):
        with rasterio.MemoryFile(files[name].content) as file, file.open(overview_level=0) as level:
            codes = level.read().transpose(1, 2, 0)[::-1]
        raster = layer.open()
        assert (raster.product, raster.grid.transform[0]) == ("AEF", 20)
        np.testing.assert_allclose(
            raster.read()[:90], (codes * np.abs(codes / 127.5**2))[:90], 1e-6
        )


def test_points_take_their_own_year_and_zone(host, files, fetch, study_from):
    inland = files["inland"]
    corner = rasterio.warp.transform(inland.epsg, 4326, [inland.west + 5], [inland.south + 5])
    rows = [
        (-50.0003, -10.0004, 2020, "inland"),
        (179.9995, 65.0, 2020, "west of 180"),
        (-179.9995, 65.0, 2020, "east of 180"),
        (-50.0003, -10.0004, 2019, "earlier"),
        (-50.0004, -10.0005, 2020, "inland"),
        (corner[0][0], corner[1][0], 2020, None),
        (-50.0, -10.0, 2005, None),
        (-20.0, -10.0, 2020, None),
        (None, None, 2020, None),
    ]
    table = pd.DataFrame(rows, columns=["Longitude", "Latitude", "year", "plot"])
    table.assign(AGB=1.5).to_csv("plots.csv", sep=";", decimal=",", index=False)
    output = fetch("aef --points plots.csv")
    assert "5 of 8 points have a vector.\nLeft out of plots.csv: 1 (no coordinates)." in output
    assert host.sent_bytes(".tiff") < 4 * 2**17 + 5.5 * 32 * 32 * 64

    settings = study_from(output).biomass
    footprints = read_footprints(settings.samples, settings.table_vectors, Path())
    planted = [files[name].at(lon, lat) for lon, lat, _, name in rows[:5]]
    np.testing.assert_array_equal(footprints.vectors["aef"], planted + [[np.nan] * 64] * 3)
    assert footprints.agb.tolist() == [1.5] * 8
    assert footprints.year.tolist() == table["year"].tolist()[:8]
    with pytest.raises(InputError, match=r"plots-aef.parquet exists already"):
        fetch("aef --points plots.csv")


def test_an_interrupted_area_resumes(host, files, fetch, study_from):
    host.faults[".tiff"] = [*[None] * 4, 403]
    with pytest.raises(InputError, match="answered 403"):
        fetch(f"aef {AREA} --year 2019")
    lon, lat, features = tiles_of(study_from(fetch(f"aef {AREA} --year 2019")))
    np.testing.assert_array_equal(features, files["earlier"].at(lon, lat))
    assert len(lon) >= 65**2


@pytest.mark.parametrize("kept_bytes", [0, 2**17])
def test_a_damaged_file_is_named_and_leaves_nothing(host, files, fetch, kept_bytes):
    key, content = files["earlier"].key, files["earlier"].content
    host.files[key] = content[:kept_bytes].ljust(len(content), b"?")
    with pytest.raises(InputError, match=r"x1-0000000000-0000008192.tiff is damaged"):
        fetch(f"aef {AREA} --year 2019")
    assert not list(Path().rglob("*.tif"))


def test_a_failure_while_gdal_reads_keeps_its_cause(host, fetch, monkeypatch):
    monkeypatch.setattr("analysis.fetch.aef.HEADER_BYTES", 64)
    host.faults[".tiff"] = [None, 403]
    with pytest.raises(InputError, match="answered 403"):
        fetch(f"aef {AREA} --year 2020")


def test_an_index_cannot_lead_elsewhere(host, files, fetch, monkeypatch):
    monkeypatch.setitem(files["inland"].entry, "path", "s3://b/annual/../../../x.tiff")
    host.files = aef_bucket(files.values())
    with pytest.raises(InputError, match="leads out of its folder"):
        fetch(f"aef {AREA} --year 2020")
    assert set(host.asked) == {f"{AEF}/aef_index.parquet"}
