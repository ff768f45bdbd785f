"""AGBD files, built here to the published layout."""

import h5py
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.io.biomass.agbd import S2_BANDS, AgbdPatches
from tests.biomass.study_builders import QUICK_FCN, plan, write_layer


def write_samples(group, count, seed=0):
    random, shape = np.random.default_rng(seed), (count, 25, 25)
    bands = random.integers(1100, 4000, (*shape, 12), "u2")
    arrays = {
        "S2_bands": bands,
        "ALOS_bands": np.full((*shape, 2), 1000, "u2"),
        "DEM": np.broadcast_to(10 * np.arange(25, dtype="i2"), shape),
        "LC": np.broadcast_to(np.array([112, 80], "u1"), (*shape, 2)),
        "Sentinel_metadata/S2_boa_offset": np.arange(count, dtype="u1") % 2,
        "Sentinel_metadata/S2_date": np.full(count, 260, "i2"),
        "GEDI/agbd": bands[:, 12, 12, 3] / 10 - 100 * (np.arange(count) % 2),
        "GEDI/region_cla": np.full(count, 6, "u1"),
        "GEDI/lat_decimal": np.full(count, -0.25, "f4"),
        "GEDI/lat_offset": np.full(count, 3, "u1"),
        "GEDI/lon_decimal": np.full(count, -0.5, "f4"),
        "GEDI/lon_offset": (40 + np.arange(count) % 30).astype("u1"),
    }
    for name, values in arrays.items():
        group[name] = values
    group["S2_bands"].attrs["order"] = list(S2_BANDS)


@pytest.fixture
def full(tmp_path):
    """Two tiles in each of two years, and AEF patches that hold 10·tile + row + year − 2019."""
    for year in (2019, 2020):
        with (
            h5py.File(tmp_path / f"data_subset-{year}-v4_0-20.h5", "w") as file,
            h5py.File(tmp_path / f"Paraguay_{year}.h5", "w") as aef,
        ):
            for number, tile in enumerate(["20KQA", "21JUM"], 1):
                write_samples(file.create_group(tile), 4)
                codes = 10 * number + np.arange(4) + year - 2019
                aef[tile] = np.broadcast_to(
                    codes.astype("i1")[:, None, None, None], (4, 25, 25, 64)
                )
    return sorted(tmp_path.glob("data_*")), sorted(tmp_path.glob("Paraguay*"), reverse=True)


def test_measurements_are_decoded(full):
    with h5py.File(full[0][0], "r+") as file:
        file["20KQA/S2_bands"][:2, 12, 12, :3] = [[0, 500, 3000]] * 2
        file["20KQA/S2_bands"].attrs["order"] = [
            S2_BANDS[index] for index in (2, 1, 0, *range(3, 12))
        ]
        file["20KQA/DEM"][0, 12, 12] = -9999
    patches = AgbdPatches(full[0], {})

    def centre(layer):
        return patches.read(layer, np.arange(2), 1)[:, 0, 0]

    np.testing.assert_allclose(
        centre("sentinel2")[:, :3], [[0.3, 0.05, np.nan], [0.2, 0, np.nan]], 1e-6
    )
    np.testing.assert_allclose(centre("palsar"), -23, 1e-6)
    np.testing.assert_array_equal(centre("dem"), [[np.nan], [120]])
    assert centre("day_of_year").tolist() == [[2], [2]]  # 260 days after 17 April 2019
    assert centre("land_cover").tolist() == [[112], [112]]


def test_aef_patches_are_matched_by_tile_and_year(full):
    patches = AgbdPatches(full[0], {"aef": full[1]}).read("aef", np.array([0, 2, 3, 4, 9, 15]), 3)
    assert patches.shape == (6, 3, 3, 64)
    assert np.sqrt(patches[:, 0, 0, 0]) * 127.5 == pytest.approx([10, 12, 13, 20, 12, 24], abs=1e-4)


def test_patches_that_do_not_line_up_are_refused(full):
    with pytest.raises(InputError, match="tile 20KQA of data_subset-2019"):
        AgbdPatches(full[0], {"aef": full[1][:1]})
    with h5py.File(full[1][0], "r+") as file:
        del file["21JUM"]
        file["21JUM"] = np.zeros((3, 25, 25, 64), "i1")
    with pytest.raises(InputError, match=r"Paraguay_2020.h5: 21JUM has shape \(3,"):
        AgbdPatches(full[0], {"aef": full[1]})


def test_full_files_give_places_years_and_aef_plus(full, tmp_path):
    stages = plan(tmp_path, samples="data_*.h5", layers={"aef": "Paraguay*.h5"}, inputs=["aef+"])
    first = stages.footprints.result().describe(np.array([1, 9])).drop(columns="observed")
    cover = "Closed forest, evergreen broadleaf"
    assert first.to_numpy().tolist() == [
        [-41.5, -3.25, year, "South America", cover] for year in (2019, 2020)
    ]
    inputs = stages.stages()[1].result()
    assert inputs.centres[:, inputs.stack.channels.index("slope")] == pytest.approx(45)


def test_a_model_of_agbd_files_maps_a_scene_of_the_four_layers(tmp_path):
    with h5py.File(tmp_path / "AGBD-Lite-train.h5", "w") as file:
        write_samples(file, 90)
    levels = {"sentinel2": [0.2] * 12, "palsar": [-23] * 2, "dem": [120], "land_cover": [112]}
    for name, bands in levels.items():
        write_layer(tmp_path / f"{name}.tif", np.full((4, 4, len(bands)), bands, "f4"))
    scene = {"name": "A", "layers": {name: f"{name}.tif" for name in levels}}
    study = {"samples": "AGBD-Lite-train.h5", "heads": ["lp"]}
    (mapped,) = plan(tmp_path, scenes=[scene], **study).scenes["A"].result().maps
    assert np.isfinite(mapped.agb).all()

    dated = plan(tmp_path, agbd_extras=["day_of_year"], **study).stages()[1].result()
    assert [layer.name for layer in dated.stack.layers] == [*levels, "day_of_year"]
    with pytest.raises(InputError, match="needs canopy_height, which neither"):
        plan(tmp_path, agbd_extras=["canopy_height"], **study).stages()[1].result()


def test_lite_trains_on_its_own_split_without_copying_patches(tmp_path):
    for seed, (split, count) in enumerate({"train": 90, "val": 20, "test": 30}.items()):
        with (
            h5py.File(tmp_path / f"AGBD-Lite-{split}.h5", "w") as file,
            h5py.File(tmp_path / f"TESSERA-Lite-{split}.h5", "w") as tessera,
        ):
            write_samples(file, count, seed)
            tessera["embeddings"] = np.full((count, 25, 25, 128), 2, "i1")
            tessera["scales"] = np.broadcast_to(
                file["GEDI/agbd"][:].astype("f4")[:, None, None], (count, 25, 25)
            )
            tessera["scales"][0] = np.nan
    stages = plan(
        tmp_path,
        samples="AGBD-Lite-*.h5",
        layers={"tessera": "TESSERA-Lite-*.h5"},
        inputs=["agbd", "tessera"],
        heads=["lp", "fcn_film"],
        protocols=["given_split"],
        fcn_film=QUICK_FCN,
    )
    scores = stages.metrics().query("region == 'all'")
    assert scores["n"].tolist() == [29] * 4 and scores["rmse"].notna().all()
    assert (scores.query("head == 'lp'")["rmse"] < 0.1).all()  # both inputs hold the biomass
    assert stages.dropped()["count"].tolist() == [1, 1, 1]
    assert not list(tmp_path.rglob("patches"))
