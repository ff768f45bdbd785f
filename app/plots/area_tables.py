"""An area's figures as HTML."""

from html import escape

import numpy as np
import pandas as pd

from analysis.decisions.shares import shares_by_class
from analysis.words import area_text
from app.assets import asset
from app.plots.markup import savable, stats_html, table_html
from app.plots.theme import GREY, LINE

MOST_CLASSES = 6
LEAST_SHARE = 0.005
WHOLE = 0.995
QUANTITIES = {
    "mean_agb": "Mean AGB (Mg/ha)",
    "agb_mg": "Total AGB (Mg)",
    "carbon_mg": "Carbon (Mg C)",
    "co2e_mg": "CO₂e (Mg)",
}


def classes_html(area: pd.Series, colours: dict[str, str]) -> str:
    """One row of `class_shares`: each class by the map and by probability."""
    figures = {"area": area_text(area["area_km2"])}
    if area["coverage_by_tiles"] > 0:
        figures["mean entropy, 0 to 1"] = f"{area['entropy']:.2f}"
    shares = shares_by_class(area)
    if shares.isna().all(axis=None):
        return stats_html(figures) + _note("It lies outside the map.")
    shown = shares[shares.max(axis=1) >= LEAST_SHARE].head(MOST_CLASSES)
    rows = [(name, colours.get(name, GREY), own) for name, own in shown.iterrows()]
    if (rest := shares.drop(shown.index).sum(min_count=1)).max() >= LEAST_SHARE:
        rows.append(("Other classes", GREY, rest))
    lines = "".join(
        f"<span>{escape(name)}</span>{''.join(_bar(share, colour) for share in own)}"
        for name, colour, own in rows
    )
    bars = (
        f'<div class="shares"><span></span><h3>By the map</h3><h3>By probability</h3>{lines}</div>'
    )
    covered = area[["coverage_by_map", "coverage_by_tiles"]]
    partly = "The map covers {} of it and tiles {}; shares are of those parts."
    return (
        f"<style>{asset('area.css')}</style>{stats_html(figures)}"
        + savable(bars, shares.reset_index(names="class"))
        + _note(partly.format(*map(_percent, covered))) * bool(covered.min() < WHOLE)
    )


def biomass_html(total: pd.Series) -> str:
    """One row of `biomass_totals`, with what its intervals and factors rest on."""
    figures = {
        "mapped": f"{_rounded(total['covered_ha'], 4)} ha",
        "of the area": _percent(total["coverage"]),
    }
    if pd.notna(outside := total["outside_applicability"]):
        figures["outside applicability"] = _percent(outside)
    table = pd.DataFrame({"Mapped part": QUANTITIES.values()})
    ends = {"On the map": "", "90% from": "_low", "to": "_high"}
    for title, end in list(ends.items())[: 1 if total["no_interval"] else None]:
        table[title] = [_significant(total[name + end], 3) for name in QUANTITIES]
    if total["no_interval"]:
        basis = f"There is no basis for an interval: {total['no_interval']}."
    else:
        basis = (
            "The interval is for the true value. It allows for errors that neighbours share, and "
            f"for the map reading {abs(total['bias']):.1f} Mg/ha too "
            f"{'high' if total['bias'] > 0 else 'low'} at held-out footprints of like biomass."
        )
        basis += " Outside the area of applicability, errors may be larger." * bool(outside >= 0.05)
    factors = (
        f"Carbon is {total['carbon_fraction']:g} × AGB and CO₂e is 44/12 × carbon, above ground "
        "only, with both factors taken as exact."
    )
    return (
        f"<style>{asset('area.css')}</style>{stats_html(figures)}"
        + table_html(table, dict.fromkeys(ends, ",.15g"))
        + _note(basis)
        + _note(factors)
    )


def overview_table(
    areas: pd.DataFrame, classes: pd.DataFrame | None, totals: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for each of `areas`: its size, its largest class on the map, and one map's mean."""
    table = pd.DataFrame({"Area": areas["name"], "km²": areas["area_km2"]})
    if classes is not None:
        mapped = classes.filter(regex="^map_").dropna().idxmax(axis=1)
        table["Mostly"] = mapped.astype("str").str[4:].reindex(table.index, fill_value="–")
    if totals is not None:
        own = totals.set_index("name").reindex(table["Area"]).set_axis(table.index)
        table["Mg/ha"], table["on % of it"] = own["mean_agb"], 100 * own["coverage"]
    return table


def _bar(share: float, colour: str) -> str:
    fill = f"linear-gradient(90deg,{colour} {np.nan_to_num(share):.1%},{LINE}80 0)"
    text = "–" if np.isnan(share) else f"{share:.1%}"
    return f'<i style="background:{fill}"></i><data>{text}</data>'


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _percent(share: float) -> str:
    return "< 1%" if 0 < share < 0.005 else f"{share:.0%}"


def _significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _rounded(value: float, digits: int) -> str:
    return f"{_significant(value, digits):,.15g}"
