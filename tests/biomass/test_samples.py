"""Footprints cut out of rasters."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine

from analysis.errors import InputError
from analysis.io import disk_arrays, raster_points
from tests.biomass.study_builders import (
    footprints_on,
    landscape,
    plan,
    plan_landscape,
    utm_grid,
    vector_table,
    write_layer,
)
from tests.io.raster_builders import AEF_BANDS, aef_codes, decoded, write_tiff


def inputs_of(stages):
    return stages.stages()[1].result()


def test_patches_are_the_pixels_around_each_footprint(tmp_path, monkeypatch):
    monkeypatch.setattr(raster_points, "WINDOW_PIXELS", 32)
    monkeypatch.setattr(disk_arrays, "CHUNK_ROWS", 50)
    values, table = landscape(size=80, count=120)
    edges = footprints_on(utm_grid(80), np.array([0, 79, -1, 40]), np.array([0, 79, 5, 40]))
    table = pd.concat([table, edges.assign(agb=1.0)], ignore_index=True)
    values[40, 40, 1] = np.nan
    stages = plan_landscape(tmp_path, values, table, splits={"block_degrees": 0.002})
    inputs, padded = (
        inputs_of(stages),
        np.pad(values, [(2, 2), (2, 2), (0, 0)], constant_values=np.nan),
    )
    assert inputs.pixel_m == pytest.approx(10, abs=0.01)
    for sample, (row, column) in enumerate(table[["pixel_row", "pixel_column"]].to_numpy()[:122]):
        np.testing.assert_array_equal(
            inputs.patches[inputs.patch_of[sample]], padded[row : row + 5, column : column + 5]
        )
        np.testing.assert_array_equal(inputs.centres[sample], values[row, column])
    assert len(inputs.patches) == 122  # none for the footprints without data
    reason = "no noise data for its place and year"
    assert stages.dropped()[["row", "reason"]].to_numpy().tolist() == [[123, reason], [124, reason]]


def test_each_footprint_takes_its_own_year_and_utm_zone(tmp_path):
    tables = []
    for year in (2019, 2020):
        for epsg in (32633, 32721):
            write_layer(
                tmp_path / f"{year}-{epsg}.tif",
                np.full((4, 4), year + epsg, "f4"),
                utm_grid(4, epsg),
            )
            place = footprints_on(utm_grid(4, epsg), np.array([1]), np.array([2]))
            tables.append(place.assign(agb=1.0, year=year, expected=year + epsg))
    table = pd.concat([*tables, tables[0].assign(year=2021)], ignore_index=True)
    layer = [{"path": f"{year}-*.tif", "year": year} for year in (2019, 2020)]
    inputs = inputs_of(plan(tmp_path, table, layers={"mine": layer}))
    assert inputs.usable.tolist() == [True] * 4 + [False]
    assert inputs.centres[:4, 0].tolist() == table["expected"][:4].tolist()


def test_aef_plus_has_terrain_and_regions_withhold_its_coordinates(tmp_path):
    values, table = landscape(size=80, count=200)
    write_layer(tmp_path / "dem.tif", np.tile(10.0 * np.arange(80), (80, 1)))
    write_layer(tmp_path / "cover.tif", np.full((80, 80), 112.0))
    layers = {"aef": "noise.tif", "dem": "dem.tif", "land_cover": "cover.tif"}
    splits = {"block_degrees": 0.002, "test_folds": 1}
    stages = plan_landscape(
        tmp_path,
        values,
        table,
        layers=layers,
        inputs=["aef+"],
        heads=["lp"],
        protocols=["regions"],
        splits=splits,
    )
    inputs = inputs_of(stages)
    centre = dict(zip(inputs.stack.channels, inputs.centres[0], strict=True))
    assert [centre["slope"], centre["aspect sine"], centre["land cover 112"]] == pytest.approx(
        [45, -1, 1], abs=0.02
    )
    general = stages.transfers[0].arguments["general"][0].result().model.description
    assert general.stack.channels == inputs.stack.channels[:-4]
    assert stages.model("lp").result().description.scale[-4:] == (1, 1, 1, 1)


def test_a_layer_that_holds_several_years_at_once_is_refused(tmp_path):
    values, table = landscape(size=20, count=10)
    for year in (2019, 2020):
        write_layer(tmp_path / f"{year}/tile.tif", values)
    with pytest.raises(InputError, match=r"2019/tile\.tif and 2020/tile\.tif cover the same"):
        inputs_of(plan(tmp_path, table, layers={"mine": "20*/tile.tif"}))


@pytest.mark.parametrize("form", ["float32", "int16", "named table", "unnamed table"])
def test_aef_codes_are_decoded_in_any_form(tmp_path, form):
    codes = aef_codes(1, 5)
    codes[0, 4] = -128
    table = footprints_on(utm_grid(5), np.zeros(5), np.arange(5)).assign(agb=1.0)
    if "table" in form:
        names = AEF_BANDS if form == "named table" else [f"e{band}" for band in range(64)]
        stages = plan(tmp_path, table.join(pd.DataFrame(codes[0], columns=names)), inputs=["aef"])
    else:
        write_tiff(tmp_path / "merged.tif", codes.astype(form), crs=32633)
        stages = plan(tmp_path, table, layers={"aef": "merged.tif"})
    inputs = inputs_of(stages)
    assert inputs.usable.tolist() == [True] * 4 + [False]
    np.testing.assert_allclose(inputs.centres[:4], decoded(codes)[0, :4], rtol=1e-6)


def test_standardised_aef_columns_are_not_taken_for_codes(tmp_path):
    scores = 8 * decoded(aef_codes(1, 50))[0]
    table = pd.DataFrame(scores, columns=list(AEF_BANDS)).assign(lon=1.0, lat=1.0, agb=1.0)
    np.testing.assert_array_equal(inputs_of(plan(tmp_path, table)).centres, scores)


def test_slope_follows_the_latitude_in_a_mosaic_of_degrees(tmp_path):
    step = 1e-4
    for lat, degree_m in {0: 111_319.5, 60: 55_800.0}.items():  # of longitude, on WGS 84
        place = {"crs": 4326, "transform": Affine(step, 0, 10, 0, -step, lat + 2.5 * step)}
        ramp = np.tile(step * degree_m * np.arange(5), (5, 1))
        for name, values in {"aef": 0 * ramp + 1, "dem": ramp, "land_cover": 0 * ramp}.items():
            write_tiff(tmp_path / f"{name}-{lat}.tif", values, **place)
    table = pd.DataFrame({"lon": 10 + 2.5 * step, "lat": [0.0, 60.0], "agb": 1.0})
    layers = {name: f"{name}-*.tif" for name in ("aef", "dem", "land_cover")}
    inputs = inputs_of(plan(tmp_path, table, layers=layers, inputs=["aef+"]))
    assert inputs.centres[:, inputs.stack.channels.index("slope")] == pytest.approx(45, abs=0.01)


def test_inputs_are_compared_on_the_samples_that_all_have(tmp_path):
    table = vector_table().assign(
        other_0=1.0, other_1=lambda table: table["emb_0"].mask(table.index < 7)
    )
    samples = {"path": "samples.parquet", "features": {"full": "emb_*", "part": "other_*"}}
    scores = plan(tmp_path, table, samples=samples, heads=["lp"]).metrics().query("region == 'all'")
    assert scores[["features", "n"]].to_numpy().tolist() == [["full", 893], ["part", 893]]
    assert scores["rmse"].tolist() == pytest.approx([5, 23], abs=2)


def test_a_missing_layer_and_rasters_elsewhere_are_explained(tmp_path):
    values, table = landscape(size=20, count=10)
    with pytest.raises(InputError, match="needs aef and land_cover and dem under"):
        inputs_of(plan_landscape(tmp_path, values, table, inputs=["aef+"]))
    with pytest.raises(InputError, match="no noise data for its place and year"):
        plan_landscape(tmp_path, values, table.assign(lat=-table["lat"])).blocks.result()
