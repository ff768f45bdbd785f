import h5py
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.io.biomass.footprints import read_footprints
from analysis.io.biomass.sample_tables import SamplesSource

PLAIN = "lon,lat,agbd,e0,e1\n2.3,48.8,10.5,1,2\n-60,-3,250,3,4\n"


def read(folder, text, vectors=None, **options):
    (folder / "samples.csv").write_text(text)
    return read_footprints(
        SamplesSource(path="samples.csv", folder=folder, **options), vectors or {}, folder
    )


def read_file(path, folder, **options):
    return read_footprints(SamplesSource(path=str(path), **options), {}, folder)


@pytest.mark.parametrize(
    "text",
    [PLAIN, "Plots\n\nLatitude;Longitude;AGB (Mg/ha);E1;E0\n48,8;2,3;10,5;2;1\n\n-3;-60;250;4;3\n"],
)
def test_a_table_gives_its_values_however_it_was_saved(tmp_path, text):
    footprints = read(tmp_path, text, {"mine": None})
    assert footprints.vectors["mine"].tolist() == [[1, 2], [3, 4]]
    described = footprints.describe(np.arange(2))[["lon", "lat", "observed", "region"]]
    assert described.to_numpy().tolist() == [
        [2.3, 48.8, 10.5, "Europe"],
        [-60, -3, 250, "South America"],
    ]


def test_a_place_at_sea_takes_the_nearest_continent(tmp_path):
    assert read(tmp_path, "lon,lat,agb\n3,3,1\n179.9,-40,1\n").regions == ["Africa", "Oceania"]


def test_unusable_rows_are_counted_with_their_reason(tmp_path):
    footprints = read(tmp_path, "lon,lat,agb\n1,1,0\n1,1,-9999\n1,1,NA\n,1,5\n1,1,9999\n")
    assert footprints.agb.tolist() == [0]
    reasons = dict(footprints.dropped[["row", "reason"]].to_numpy().tolist())
    assert reasons == {5: "no coordinates"} | dict.fromkeys([3, 4, 6], "no biomass value")


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("Year", "2020"),
        ("year", "2020.0"),
        ("date", "31/12/2020"),
        ("date", "20200131"),
        ("date", "43904"),
        ("time", "2020-06-01 19:20:00"),
        ("delta_time", "7e7"),
    ],
)
def test_the_year_comes_from_any_usual_column(tmp_path, column, cell):
    assert read(tmp_path, f"lon,lat,agb,{column}\n1,1,5,{cell}\n").year.tolist() == [2020]


def test_a_date_without_its_year_is_refused_but_a_missing_one_is_not(tmp_path):
    with pytest.raises(InputError, match="row 2: '1/2/20' in 'date' has no four-digit year"):
        read(tmp_path, "lon,lat,agb,date\n1,1,5,1/2/20\n")
    assert read(tmp_path, "lon,lat,agb,year\n1,1,5,NA\n1,1,5,\n").year.tolist() == [0, 0]
    assert read(tmp_path, "lon,lat,agb,time\n1,1,5,19:20\n").year.tolist() == [0]


def test_classes_are_named_and_letter_case_makes_no_new_region(tmp_path):
    footprints = read(
        tmp_path, "lon,lat,agb,region,lc\n1,1,5,North,112\n1,1,5,NORTH ,40.0\n1,1,5,,\n"
    )
    assert (footprints.regions, footprints.region.tolist()) == (["North"], [0, 0, -1])
    assert footprints.land_covers == ["Closed forest, evergreen broadleaf", "Cropland"]
    assert read(tmp_path, "lon,lat,agb,lc\n1,1,5,3\n1,1,5,40\n").land_covers == ["3", "40"]


def test_the_biomass_cannot_be_among_its_own_features(tmp_path):
    with pytest.raises(InputError, match="the biomass itself"):
        read(tmp_path, PLAIN, {"mine": "*"})


def test_an_exported_gedi_table_is_filtered_like_a_granule(tmp_path):
    rows = ["1,0,0.99", "0,0,0.99", "1,3,0.99", "1,0,0.9"]
    text = "lon,lat,agbd,l4_quality_flag,degrade_flag,sensitivity\n" + "".join(
        f"1,1,5,{row}\n" for row in rows
    )
    assert read(tmp_path, text).row.tolist() == [2, 4]
    assert read(tmp_path, text, drop_degraded=True).row.tolist() == [2]


def test_a_version_3_granule_uses_its_own_flags(tmp_path):
    with h5py.File(tmp_path / "GEDI04_A_V003.h5", "w") as file:
        file.create_group("BEAM0001")
        for beam in ("BEAM0000", "BEAM0101"):
            arrays = dict.fromkeys(
                ["lon_lowestmode", "lat_lowestmode", "delta_time", "degrade_flag"], (3.0,) * 5
            )
            arrays |= {
                "agbd": [10.0, 20, 30, 40, 50],
                "agbd_se": [1.0, 1, 1, 1, 40],
                "l4a_quality_flag_rel3": [1, 0, 1, 1, 1],
                "degrade_include_flag": [1, 1, 0, 1, 1],
                "elev_highestreturn_outlier_flag": [0, 0, 0, 1, 0],
            }
            for name, values in arrays.items():
                file[f"{beam}/{name}"] = values
    path = tmp_path / "GEDI04_A_V003.h5"
    assert read_file(path, tmp_path).agb.tolist() == [10, 50, 10, 50]
    assert read_file(
        path, tmp_path, power_beams_only=True, max_relative_error=0.5
    ).agb.tolist() == [10]


def test_a_real_granule_is_filtered_and_every_shot_accounted_for(samples, tmp_path):
    (path,) = samples.glob("GEDI04_A_2021*.h5")
    with pytest.raises(InputError, match="degrade_flag is not 0: 300"):
        read_file(path, tmp_path, drop_degraded=True)  # its orbit was degraded throughout
    with h5py.File(path) as file:
        names = "agbd", "l4_quality_flag", "sensitivity", "selected_algorithm"
        agb, quality, sensitivity, algorithm = (
            np.concatenate([file[beam][name] for beam in file if "BEAM" in beam]) for name in names
        )
    footprints = read_file(path, tmp_path)
    good = (quality == 1) & (sensitivity > 0.95) & (algorithm != 10)
    assert good.sum() == 300 and np.array_equal(footprints.agb, agb[good])
    assert len(footprints) + footprints.dropped["count"].sum() == 966
    assert set(footprints.year) == {2021} and footprints.regions == ["South America"]


def test_a_granule_without_quality_flags_is_refused(samples, tmp_path):
    with pytest.raises(InputError, match=r"GEDI04_A_2019.*no l4_quality_flag"):
        read_file(next(samples.glob("GEDI04_A_2019*.h5")), tmp_path)


def test_other_hdf5_files_are_refused_by_name(tmp_path):
    (tmp_path / "cut.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    with pytest.raises(InputError, match=r"cut\.h5: not a readable HDF5"):
        read_file(tmp_path / "cut.h5", tmp_path)
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["values"] = [1]
    with pytest.raises(InputError, match=r"other\.h5: neither a GEDI"):
        read_file(tmp_path / "other.h5", tmp_path)
