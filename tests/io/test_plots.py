import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from analysis.errors import InputError
from analysis.io.biomes import plots as plots_module
from analysis.io.biomes.plots import PlotsSource, read_plots


@pytest.fixture
def plots_of(tmp_path):
    def write_and_read(*contents, **options):
        for number, content in enumerate(contents):
            (tmp_path / f"{number}.csv").write_text(content, encoding="utf-8")
        return read_plots(PlotsSource(path="*.csv", folder=tmp_path, **options))

    return write_and_read


def lists(plots):
    names = np.array(plots.species)
    ids = plots.table["plot_id"]
    return {plot: names[row].tolist() for plot, row in zip(ids, plots.presence, strict=True)}


def reasons(plots):
    return dict(zip(plots.dropped["row"], plots.dropped["reason"], strict=True))


def stems(*names, header="species"):
    return f"plot;lon;lat;{header}\n" + "".join(f"A;1;2;{name}\n" for name in names)


@settings(max_examples=8)
@given(arrays(bool, (4, 3)).filter(lambda presence: presence.any()))
def test_a_list_and_a_matrix_give_the_same_plots(tmp_path_factory, presence):
    folder, names = tmp_path_factory.mktemp("forms"), ["Inga alba", "Inga vera", "Ocotea alba"]
    places = pd.DataFrame({"plot": ["007", "7", "NA", "b"], "lon": [1, 2, 3, 4], "lat": 5})
    expected = {
        plot: [name for name, seen in zip(names, row, strict=True) if seen]
        for plot, row in zip(places["plot"], presence, strict=True)
    }
    places.join(pd.DataFrame(presence * 1, columns=names)).to_csv(folder / "wide.csv")
    places.assign(species=expected.values()).explode("species").to_csv(folder / "long.csv")
    for name in ("wide.csv", "long.csv"):
        plots = read_plots(PlotsSource(path=name, folder=folder))
        assert lists(plots) == expected
        assert plots.dropped.empty


def test_spellings_are_one_species(plots_of):
    plots = plots_of(stems("INGA  VERA", "Inga vera", "Inga_vera", "Inga vera ", "Inga alba"))
    assert plots.species == ["Inga alba", "Inga vera"]


@pytest.mark.parametrize(
    ("reason", "names"),
    [
        ("dead stem", ["Morta", "árvore morta", "DEAD", "morto em pé"]),
        (
            "not identified to species",
            ["ni", "Indet. 3", "Inga sp.", "Inga sp2", "Não identificada"],
        ),
        ("uncertain identification", ["Inga cf. vera", "Inga aff. vera", "Inga vera?"]),
        ("hybrid", ["Inga x vera", "Quercus ×rosacea"]),
        ("no species name", ["", "NA", "-"]),
        ("its species is left out", ["liana"]),
    ],
)
def test_names_that_are_no_species(plots_of, reason, names):
    real = ["Mortoniodendron guatemalense", "Nidularium procerum", "Spondias mombin"]
    plots = plots_of(stems(*names, *real), leave_out=["Liana"] * ("liana" in names))
    assert plots.species == real
    assert reasons(plots) == dict.fromkeys(range(2, 2 + len(names)), reason)


def test_scientific_names_are_cut_to_the_binomial(plots_of):
    names = ["Inga vera Willd.", "Inga vera subsp. affinis", "Carabus (Archicarabus) nemoralis"]
    plots = plots_of(stems(*names, "Inga", "Inga Mill.", header="scientificName"))
    assert plots.species == ["Carabus nemoralis", "Inga vera"]
    assert list(reasons(plots)) == [5, 6]


def test_status_and_counts(plots_of):
    plots = plots_of(stems("a;alive;2", "b;Dead;1", "c;alive;0", header="species;status;count"))
    assert (plots.species, reasons(plots)) == (["a"], {3: "dead stem"})


def test_a_gbif_download(plots_of):
    header = "gbifID species scientificName taxonRank occurrenceStatus eventID locality"
    rows = [
        [*header.split(), "decimalLatitude", "decimalLongitude"],
        ["1", "Inga vera", "Inga vera Willd.", "SPECIES", "PRESENT", "1", '"Rio', "-15", "-47"],
        ["2", "Inga alba", "Inga alba var. x", "VARIETY", "PRESENT", "", 'Sul"', "-15", "-47"],
        ["3", "", "Inga Mill.", "GENUS", "PRESENT", "1", "", "-16", "-48"],
        ["4", "Inga vera", "Inga vera Willd.", "SPECIES", "ABSENT", "1", "", "-17", "-49"],
        ["5", "Inga vera", "Inga vera Willd.", "SPECIES", "PRESENT", "", "", "", ""],
    ]
    plots = plots_of("\n".join(map("\t".join, rows)))
    assert lists(plots) == {
        "-47.00000, -15.00000": ["Inga alba", "Inga vera"],
        "-49.00000, -17.00000": [],
    }
    assert reasons(plots) == {4: "not identified to species", 6: "no coordinates"}


def test_every_row_of_several_files_is_used_or_counted(plots_of):
    plots = plots_of(
        "plot,lon,lat,species\nA,1,2,a\na,,,b\nB,,,c\n,3,4,d\nC,5,6,morta\n",
        "Parcela;Latitude;Longitude;Espécie\nA;2,0001;1;e\nD;8,5;7;A\n",
    )
    assert lists(plots) == {"A": ["A", "b", "e"], "C": [], "D": ["A"]}
    assert plots.table[["lon", "lat"]].values.tolist() == [[1, 2], [5, 6], [7, 8.5]]
    assert plots.origin.values.tolist() == [
        ["0.csv", 2, 0],
        ["0.csv", 3, 0],
        ["1.csv", 2, 0],
        ["1.csv", 3, 2],
    ]
    assert reasons(plots) == {4: "no coordinates", 5: "no plot id", 6: "dead stem"}


def test_one_id_at_two_places(plots_of):
    content = "farm,plot,lon,lat,species\nN,1,10,0,a\nS,1,11,0,b\n"
    with pytest.raises(InputError, match=r"0.csv, row 3: the plot '1' .* 111.3 km away"):
        plots_of(content)
    assert lists(plots_of(content, plot=["farm", "plot"])) == {"N / 1": ["a"], "S / 1": ["b"]}
    assert len(plots_of(content, plot=[]).table) == 2


def test_record_numbers_are_not_plots(plots_of):
    assert len(plots_of("id,lon,lat,species\n1,5,6,a\n2,5,6,b\n").table) == 1


@pytest.mark.parametrize(
    "cells", [("1,0", "0,1"), ("x,", ",X"), ("TRUE,FALSE", "no,yes"), ("12,NA", "0,0.5")]
)
def test_a_matrix_among_other_columns(plots_of, cells):
    plots = plots_of(
        "id,lon,lat,state,seen,frost,year,rain,slope,Indet.,sp1,sp2\n"
        f"1,1,2,AC,2020-03-14,-2,2020,1800,0,1,{cells[0]}\n2,3,4,SP,2021-01-01,0,2021,900,1,0,{cells[1]}\n"
    )
    assert lists(plots) == {"1": ["sp1"], "2": ["sp2"]}


def test_a_doubtful_column_of_a_matrix_must_be_named(plots_of):
    content = "lon,lat,a,b,c,fires\n1,2,1,0,1,3\n3,4,0,1,1,0\n"
    with pytest.raises(InputError, match="'fires' hold more"):
        plots_of(content)
    assert plots_of(content, leave_out=["fires"]).species == ["a", "b", "c"]
    assert plots_of(content, species=["*"]).species == ["a", "b", "c", "fires"]
    assert plots_of(content, species=["a", "B"]).species == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (
            "lon,lat,a,b,c\n1,2,1,0,1\n3,4,0,1,1?\n5,6,1,1,0\n",
            {},
            r"row 3: .*'1\?' is not a number",
        ),
        ("plot,lon,lat,tree,a,b\n" + "A,1,2,Inga,1,0\n" * 3, {}, "set `species` to one of"),
        (stems("morta"), {}, "dead stem"),
        (stems("a"), {"where": {"plot": "B"}}, "plot is not B"),
    ],
)
def test_files_without_usable_species(plots_of, content, options, cause):
    with pytest.raises(InputError, match=cause):
        plots_of(content, **options)


def test_a_matrix_past_the_limit(plots_of, monkeypatch):
    monkeypatch.setattr(plots_module, "MOST_MATRIX_CELLS", 1)
    with pytest.raises(InputError, match="1 plots by 2 species is more than the limit"):
        plots_of(stems("a", "b"))


def test_brazils_inventory_as_published(samples):
    plots = read_plots(PlotsSource(path="dadosabertos_snif_*.csv", folder=samples))
    assert len(plots.table) == 191
    assert len(plots.origin) + len(plots.dropped) == 30_337
    assert (plots.dropped["reason"] == "dead stem").sum() == 1_141 + 117
    assert "morototo" in lists(plots)["AC_108"]
    assert not {"ni", "morta", "morto"} & set(plots.species)


def test_a_genus_in_its_own_column_joins_its_epithet(plots_of):
    rows = ["Inga;alba", "Quercus;alba", "Inga;Inga alba", "Inga;sp.", "Inga;"]
    plots = plots_of(stems(*rows, header="genus;species"))
    assert plots.species == ["Inga alba", "Quercus alba"]
    assert reasons(plots) == {5: "not identified to species", 6: "no species name"}


@pytest.mark.parametrize("status", ["standing dead", "Dead standing", "Morta em pé", "D"])
def test_a_status_of_several_words_marks_a_dead_stem(plots_of, status):
    plots = plots_of(stems("Inga alba;alive", f"Inga vera;{status}", header="species;status"))
    assert (plots.species, reasons(plots)) == (["Inga alba"], {3: "dead stem"})


def test_families_and_lettered_morphospecies_are_no_species(plots_of):
    vague = ["Myrtaceae indet.", "Inga indeterminada", "Lauraceae 1", "Inga sp A", "Myrtaceae"]
    plots = plots_of(stems("Carex unidentata", *vague))
    assert plots.species == ["Carex unidentata"]
    assert set(reasons(plots).values()) == {"not identified to species"}


def test_a_species_is_left_out_whatever_its_author(plots_of):
    text = stems("Inga vera Willd.", "Inga alba (Sw.) Willd.", header="scientificName")
    assert plots_of(text, leave_out=["Inga vera"]).species == ["Inga alba"]


def test_cover_classes_are_presences(plots_of):
    rows = ["Inga alba;r", "Inga vera;2a", "Inga edulis;0"]
    assert plots_of(stems(*rows, header="species;abundance")).species == ["Inga alba", "Inga vera"]


@pytest.mark.parametrize(
    "files",
    [
        [stems("Inga alba L.", "Inga vera", header="scientificName"), stems("Ocotea alba")],
        ["lon,lat,Inga alba,Inga vera,Ocotea alba,Ocotea vera\n1,2,1,1,0,0\n2,2,0,1,1,0\n"],
    ],
)
def test_a_name_to_leave_out_that_matches_nothing_is_named(plots_of, files):
    plots = plots_of(*files, leave_out=["inga_alba", "Ocotea alba", "Inga verra"])
    assert plots.species == ["Inga vera"]
    unknown = plots.dropped[plots.dropped["reason"].str.contains("match nothing")]
    assert unknown["count"].tolist() == [1]
    assert unknown["reason"].item().endswith("('Inga verra', perhaps for 'Inga vera')")
