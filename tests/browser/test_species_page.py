import re

import numpy as np
import pytest
from playwright.sync_api import expect

from analysis.biomes.findings import species_finding
from analysis.biomes.similar import find_similar
from analysis.pipeline import open_study

DRAWN = """([name, glyph, axis]) => {
    const renderer = model(name).renderers.find(one => one.glyph?.type === glyph)
    return Array.from(renderer.data_source.data[renderer.glyph[axis].field])
}"""
MARKED_AS_RECORDED = """plots => {
    const {plot, group} = model("species-map-plots").data
    return plot.filter((_, i) => group[i]).join() === plots.join()
}"""


def click_plot(tab, name, plots, plot):
    tab.page.mouse.click(*tab.map_position(name, *plots.table.loc[plot, ["lon", "lat"]]))


def loneliest(plots, among):
    """The plot farthest from any other, so that a click can hit no neighbour."""
    places = plots.table["lon"].to_numpy() + 1j * plots.table["lat"].to_numpy()
    return among[np.sort(abs(places[among, None] - places), axis=1)[:, 1].argmax()]


def test_from_the_finding_to_a_species_and_its_plots(visit):
    tab = visit("simulated", "species")
    page, stages = tab.page, open_study("simulated").biomes
    plots, scores = stages.matched_plots.result(), stages.species_scores.result()
    assert tab.finding() == species_finding(scores)
    blurred = scores.summary.set_index("representation")["mean"]["blurred_map"]
    expect(page.get_by_role("row", name="Blurred map control")).to_contain_text(f"{blurred:.3f}")

    # ΔAUC draws each fold and each quartile's mean.
    for part in ("total", "continuity", "reassignment"):
        name, cells = f"delta-auc-{part}", scores.decomposition.dropna()
        tab.figure(name)
        assert page.evaluate(DRAWN, [name, "Scatter", "y"]) == pytest.approx(cells[part].tolist())
        assert (
            np.round(page.evaluate(DRAWN, [name, "Scatter", "x"])).tolist()
            == cells["distance_bin"].tolist()
        )
        means = cells.groupby("distance_bin")[part].mean().tolist()
        assert page.evaluate(DRAWN, [name, "Segment", "y0"]) == pytest.approx(means)

    # A plot on the fold map opens the drawer.
    plot = loneliest(plots, np.flatnonzero(plots.presence.any(axis=1)))
    record, likeliest = (
        plots.table.loc[plot],
        np.argmax(scores.held_out(plots, plot) * plots.presence[plot]),
    )
    click_plot(tab, "fold-map", plots, plot)
    for text in (
        f"Plot {record['plot_id']}",
        record["map_label"],
        f"{plots.probabilities[plot].max():.1%}",
        f"{scores.fold[plot]} of 10",
    ):
        expect(tab.drawer.get_by_text(text).first).to_be_visible()
    expect(tab.drawer.get_by_role("row", name=plots.species[likeliest])).to_contain_text(
        f"{scores.held_out(plots, plot)[likeliest]:.1%}"
    )
    tab.drawer.get_by_role("button", name="Close").click()

    # A search, a sort and a click open that species, and no other.
    genus = plots.species[-1].split()[0]
    found = scores.species_table[scores.species_table["species"].str.contains(genus)]
    page.get_by_label("Search species").fill(genus.upper())
    expect(page.get_by_text(f"{len(found)} of {len(plots.species)} species.")).to_be_visible()
    page.get_by_role("columnheader", name="Species", exact=True).click()
    species = found["species"].idxmin()
    first = page.locator(".tabulator-row:visible").first
    expect(first).to_contain_text(plots.species[species])
    tab.until("model('species-map-image').data.image.length")
    page.evaluate("window.before = model('species-map-image').data.image[0]")
    first.click()
    expect(page.get_by_role("heading", name=plots.species[species])).to_be_visible()
    tab.until("model('species-map-image').data.image[0].some((pixel, i) => pixel != before[i])")
    recorded = np.flatnonzero(plots.presence[:, species])
    tab.until(MARKED_AS_RECORDED, recorded.tolist())

    # Its plots open from the map and from the table.
    plot = loneliest(plots, recorded)
    click_plot(tab, "species-map", plots, plot)
    expect(tab.drawer.get_by_text(f"Plot {plots.table['plot_id'][plot]}")).to_be_visible()
    tab.drawer.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Plots", exact=True).click()
    page.get_by_role("gridcell", name=plots.table["plot_id"][recorded[0]]).click()
    expect(tab.drawer.get_by_text(f"Plot {plots.table['plot_id'][recorded[0]]}")).to_be_visible()


def test_from_a_link_to_a_search_and_similar_places(visit):
    stages = open_study("simulated").biomes
    plots, errors = stages.matched_plots.result(), stages.plot_errors.result()
    ids, (worst, second) = plots.table["plot_id"], np.argsort(-errors)[:2]
    tab = visit("simulated", "species", species=plots.species[3], plot=ids[second])
    page, drawer = tab.page, tab.drawer
    expect(page.get_by_role("heading", name=plots.species[3])).to_be_visible()
    expect(drawer.get_by_text("number 2 of 1,200")).to_be_visible()
    drawer.get_by_role("button", name="Larger").click()
    expect(drawer.get_by_text(f"Plot {ids[worst]}")).to_be_visible()
    expect(drawer.get_by_role("button", name="Larger")).to_be_disabled()

    page.get_by_role("button", name="Find a plot").click()
    lon, lat = plots.table.loc[40, ["lon", "lat"]]
    drawer.get_by_label("Id, species or coordinates").fill(f"{-lat:.3f} S {lon:.3f} E")
    expect(drawer.get_by_text("The plots nearest to")).to_be_visible()
    tab.click_row(drawer.locator(".tabulator-row").first, drawer.get_by_text(f"Plot {ids[40]}"))

    drawer.get_by_role("button", name="Similar places").click()
    similar = find_similar(
        stages.embeddings.result().features, stages.biome_map.result(), plots, 40
    )
    tab.image("similar-map")
    expect(drawer.get_by_role("row", name=re.compile(r"^1\. "))).to_contain_text(
        f"{similar.places['similarity'][0]:.3f}"
    )
    expect(page).to_have_url(re.compile("plot_view=similar"))
    closest = similar.plots["plot_id"].iloc[0]
    drawer.get_by_role("gridcell", name=closest).click()
    expect(drawer.get_by_text(f"Plot {closest}")).to_be_visible()
    expect(page).to_have_url(re.compile(f"plot={closest}"))
