import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from analysis.errors import InputError
from analysis.validation.filters import filter_cells
from analysis.validation.settings import FilterSettings

TWO_MAPS = 'maps.a = { column = "a", label = "Ours" }\nmaps.b = { column = "b" }\n'


def cells(count, **columns):
    agb = np.linspace(0, 300, count)
    base = {"lon": 0.05 + 0.1 * np.arange(count), "lat": 60.05, "agb": agb, "a": agb + 1, "b": agb}
    return base | {
        name: value(agb) if callable(value) else value for name, value in columns.items()
    }


def test_no_cell_is_filtered_by_default(validate):
    stages = validate(cells(3, agb=[0, 900, 5], year=[1990, 2020, None], n=[1, 9, 9]), TWO_MAPS)
    assert stages.tables()["validation_metrics"]["n"].tolist() == [3, 3]


def test_each_dropped_row_is_counted_once_and_maps_share_their_cells(validate):
    table = cells(
        9,
        year=[2010, None, 2030, 2018, 2018, 2018, 2018, 2018, 2018],
        n=[1, 9, 9, 4, 5, 5, 5, 5, 5],
        japan=[1, 0, 0, 0, 1, 0, 0, 0, 0],
        agb=[1, 1, 1, 1, 1, 501, 9, 500, 100],
        a=[1, 1, 1, 1, 1, 1, 999, 503, 97],
        b=[1, 1, 1, 1, 1, 1, None, 500, 100],
    )
    filters = "min_year = 2017, max_year = 2022, min_plots = 5, max_agb = 500"
    stages = validate(table, TWO_MAPS + f'filters = {{ {filters}, exclude.japan = "in Japan" }}')
    assert stages.dropped().sort_values("row")["reason"].tolist() == [
        "measured before 2017",
        "no year",
        "measured after 2022",
        "fewer than 5 plots",
        "in Japan",
        "above 500 Mg/ha",
        "no value in b",
    ]
    metrics = stages.tables()["validation_metrics"]
    assert metrics[["subset", "map", "n", "rmse", "me"]].values.tolist() == [
        ["all", "a", 2, 3, 0],
        ["all", "b", 2, 0, 0],
    ]


def test_a_filter_without_its_column_is_an_error(validate):
    with pytest.raises(InputError, match="`min_plots` needs a column of plots"):
        validate(cells(3), TWO_MAPS + "filters.min_plots = 5").tables()


def test_cells_that_hold_training_samples_are_left_out(validate):
    reference = validate(cells(4), TWO_MAPS).reference.result()
    samples = pd.DataFrame({"lon": [0.199, 0.35], "lat": [60.099, 60.101]})
    assert filter_cells(reference, FilterSettings(), [samples]).dropped["row"].tolist() == [3]


@pytest.mark.parametrize("region", [shapely.box(-1, 49, 1, 50.05), shapely.Point(0.05, 50.05)])
def test_the_papers_plane_shrinks_northward_distances(validate, tmp_path, region):
    gpd.GeoSeries([region], crs=4326).to_file(tmp_path / "regions.gpkg")
    stages = validate(
        cells(1),
        TWO_MAPS + 'training_regions = "regions.gpkg"\nsubsets.near.within_km = 1000\n'
        'subsets.paper = { within_km = 1000, distance = "cea" }',
    )
    plane = gpd.GeoSeries([region, shapely.Point(0.05, 60.05)], crs=4326).to_crs(
        "+proj=cea +datum=WGS84"
    )
    distances = stages.distances.result().iloc[0]
    assert distances["cea"] == pytest.approx(plane[0].distance(plane[1]) / 1000)
    assert distances["true"] == pytest.approx(1113.2, abs=0.1)  # the meridian's arc
    assert stages.tables()["validation_metrics"]["n"].tolist() == [1, 1, 0, 0, 1, 1]


def wobble(agb):
    return agb + 10 * np.resize([1, -2, 2, -1], len(agb))


@pytest.mark.parametrize(
    ("table", "maps", "sentence"),
    [
        (
            cells(40),
            TWO_MAPS,
            "On 40 reference cells, b is more accurate than Ours: RMSE 0.0 against 1.0",
        ),
        (cells(40, b=wobble), TWO_MAPS, "Ours is more accurate than b"),
        (cells(40, a=wobble, b=lambda agb: agb + 15.5), TWO_MAPS, "are tied"),
        (cells(3), TWO_MAPS, "too few to rank"),
        (cells(40, c=wobble), TWO_MAPS + 'maps.c.column = "c"', "than Ours, the next best"),
        (
            cells(1, lat=1.234),
            'maps.a.column = "a"',
            "On 1 reference plot, a has an RMSE of 1.0 Mg/ha and reads 1.0 Mg/ha high",
        ),
    ],
)
def test_the_finding_follows_the_result(validate, table, maps, sentence):
    assert sentence in validate(table, maps).findings()[0]


def test_saturation_is_measured_in_the_densest_cells(validate):
    stages = validate(cells(101, a=lambda agb: agb.clip(max=200)), 'maps.a.column = "a"')
    assert stages.assess().saturation().endswith("(from 270 Mg/ha), a reads 85 Mg/ha low.")


def test_cells_are_exported_and_a_second_run_computes_nothing(validate, tmp_path):
    validate(cells(3), TWO_MAPS).write_maps(tmp_path)
    saved = gpd.read_parquet(tmp_path / "validation_cells.parquet")
    assert saved["agb_a"].tolist() == [1, 151, 301]
    assert saved.total_bounds == pytest.approx([0, 60, 0.3, 60.1])
    assert all(stage.is_cached() for stage in validate(cells(3), TWO_MAPS).stages())


def test_a_models_map_needs_a_model(validate):
    with pytest.raises(InputError, match=r"needs a \[biomass\] section"):
        validate(cells(3), 'maps.ours.head = "mlp"')


def test_maps_without_a_common_cell_are_not_compared(validate):
    stages = validate(cells(2, a=[1, None], b=[None, 1]), TWO_MAPS)
    assert "share no reference cell" in stages.findings()[0]
    assert stages.tables()["validation_metrics"]["n"].tolist() == [0, 0]
    assert stages.comparison.result().shared_rows(["b"]).tolist() == [1]


def test_a_training_region_without_a_place_is_counted(validate, tmp_path):
    (tmp_path / "regions.csv").write_text("name,lon,lat\nhere,1.5,60.5\nnowhere,,\n")
    stages = validate(cells(3), TWO_MAPS + 'training_regions = "regions.csv"')
    assert stages.dropped().values.tolist() == [["regions.csv", 3, "no coordinates", 1]]
