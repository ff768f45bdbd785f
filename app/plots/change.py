"""Maps and charts of change between years."""

from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import NumeralTickFormatter
from bokeh.plotting import figure

from analysis.biomass.scene_files import SceneLayer
from analysis.change.biomass import LARGE_CHANGE, BiomassChange
from analysis.change.biomes import BiomeChange
from app.plots.biomass_pictures import Picture
from app.plots.biome_layers import AGREEMENT, Layer
from app.plots.charts import render_chart
from app.plots.figures import round_up
from app.plots.images import pack, rgb, shade
from app.plots.pointer import HoverLine
from app.plots.theme import BIOMASS, DIVERGING, GREY, MUTED, UNCERTAINTY

CHANGE_LAYERS = {
    "moved": "How much",
    "class": "One class",
    "changed": "New class",
    "lasted": "Lasting",
}
MOST_NAMED_CLASSES = 6
TITLES = {
    "class": "Class",
    "before_km2": "Before",
    "after_km2": "After",
    "change_km2": "Change",
    "usual_km2": "Swing",
    "from_class": "From",
    "to_class": "To",
    "area_km2": "Area",
    "lasting_km2": "Lasting",
}


def year_layer(change: BiomeChange, colours: dict[str, str], year: int) -> Layer:
    """A year's tiles, each in its classes' colours mixed by their probabilities."""
    channels = rgb(list(colours.values())) + np.float32(0.5)
    pixels = pack(np.nan_to_num(change.probabilities[year]) @ channels)
    return Layer(pixels * (change.area_km2 > 0), "Each tile mixes its classes' colours.")


def change_layer(
    change: BiomeChange, colours: dict[str, str], since: int, year: int, layer: str, name: str = ""
) -> Layer:
    """One of `CHANGE_LAYERS`; `name` is that of the one class."""
    if layer == "moved":
        pixels = shade(change.moved(since, year), UNCERTAINTY, 0, 1)
        return Layer(pixels, "Probability that went to other classes", UNCERTAINTY, ("0%", "100%"))
    if layer == "class":
        pixels = shade(change.difference(since, year, change.classes.index(name)), DIVERGING, -1, 1)
        return Layer(pixels, f"Probability of {name}", DIVERGING, ("−100", "+100 points"))
    shown = change.lasted(since, year) if layer == "lasted" else change.changed(since, year)
    palette = pack(rgb(list(colours.values())))
    pixels = np.where(shown, palette[change.labels[year]], pack(rgb([AGREEMENT])))
    where = "changed once and stayed changed" if layer == "lasted" else f"was another in {since}"
    return Layer(pixels * (change.area_km2 > 0), f"The class in {year}, where it {where}.")


def year_lines(change: BiomeChange, colours: dict[str, str], tile: int) -> list[HoverLine]:
    """A tile's likeliest class in each year."""
    lines = []
    for year, probabilities in change.probabilities.items() if change.area_km2[tile] else ():
        name, share = change.classes[change.labels[year][tile]], float(probabilities[tile].max())
        lines.append(HoverLine(f"{year}  {name}", f"{share:.0%}", colours[name], share))
    return lines


def named_classes(change: BiomeChange, colours: dict[str, str]) -> dict[str, str]:
    """The colours of `area_chart`: of the classes that changed most, and grey for the others."""
    most = change.class_changes(change.years[0], change.years[-1])["class"][:MOST_NAMED_CLASSES]
    others = {"Other classes": GREY} if len(colours) > len(most) else {}
    return {name: colours[name] for name in most} | others


def area_chart(change: BiomeChange, colours: dict[str, str], height: int = 320) -> figure:
    """A line per class: its area in each year, less that in the first."""
    areas, named, first = change.areas, named_classes(change, colours), change.years[0]
    areas = pd.DataFrame(
        {
            "name": areas["class"],
            "year": areas["year"],
            "area": areas["area_km2"],
            "rise": areas["area_km2"] - areas.groupby("class")["area_km2"].transform("first"),
            "colour": areas["class"].map(named).fillna(GREY),
        }
    ).sort_values("colour", key=lambda colour: colour != GREY, kind="stable")
    areas["size"] = np.where(areas["colour"] == GREY, 4, 8)
    lines = [
        hv.Curve(rows, "year", "rise").opts(color=colour, line_width=1 if colour == GREY else 2.5)
        for (_, colour), rows in areas.groupby(["name", "colour"], sort=False)
    ]
    tips = [("Class", "@name"), ("Year", "@year"), ("Area", "@area{0,0.[00]} km²")]
    dots = hv.Points(areas, ["year", "rise"], ["name", "area", "colour", "size"])
    plot = render_chart(
        "class-areas",
        [
            hv.HLine(0).opts(color=MUTED, line_width=1),
            *lines,
            dots.opts(color="colour", size="size", line_color="white", hover_tooltips=tips),
        ],
        height=height,
        xticks=[(year, str(year)) for year in change.years],
        padding=(0.04, 0.08),
        xlabel="",
        ylabel=f"Change in area since {first} (km²)",
    )
    plot.xgrid.visible = False
    plot.yaxis.formatter = NumeralTickFormatter(format="0,0.[000]")
    return plot


def change_tables(change: BiomeChange, since: int, year: int) -> list[pd.DataFrame]:
    """The change by class, and from class to class, in km² under their titles."""
    since, year = sorted([since, year])
    transitions = change.transitions(since, year).astype({"from_class": "str", "to_class": "str"})
    noise = [] if change.can_last else ["usual_km2", "lasting_km2"]
    return [
        frame.drop(columns=noise, errors="ignore").rename(columns=TITLES)
        for frame in (change.class_changes(since, year), transitions)
    ]


def biomass_pictures(change: BiomassChange, since: int, year: int) -> tuple[Picture, Picture]:
    """A year's map, and its difference from another. All years share each of the two scales."""
    top, end = _scales(change)
    agb = shade(change.agb[year], BIOMASS, 0, top)
    rise = shade(change.difference(since, year), DIVERGING, -end, end)
    grid, layer = change.grid, partial(SceneLayer, title=change.title)
    return (
        Picture(f"Biomass in {year}", layer("agb"), grid, agb, "AGB (Mg/ha)", BIOMASS, 0, top),
        Picture(
            f"{year} minus {since}",
            layer("difference"),
            grid,
            rise,
            "Change (Mg/ha)",
            DIVERGING,
            -end,
            end,
        ),
    )


def agb_lines(change: BiomassChange, cell: tuple[int, int]) -> list[HoverLine]:
    """A cell's biomass in each year."""
    values = {str(year): agb[cell] for year, agb in change.agb.items()}
    return [HoverLine(year, f"{agb:.0f} Mg/ha") for year, agb in values.items() if np.isfinite(agb)]


def change_histogram(change: BiomassChange, since: int, year: int, height: int = 260) -> figure:
    """The area by its change in biomass, with the limits of a large change."""
    end = _scales(change)[1]
    bins = change.histogram(since, year, end)
    middles = (bins["low"] + bins["high"]) / 2
    bins = bins.assign(floor=0.0, colour=np.where(middles < 0, DIVERGING[56], DIVERGING[200]))
    tips = [("Change", "@low{+0.0} to @high{+0.0} Mg/ha"), ("Area", "@area_ha{0,0.0} ha")]
    bars = hv.Rectangles(bins, ["low", "floor", "high", "area_ha"], "colour")
    limit = {"color": MUTED, "line_width": 1, "line_dash": "dashed"}
    return render_chart(
        "biomass-change",
        [
            bars.opts(color="colour", line_color="white", hover_tooltips=tips),
            *(hv.VLine(side * LARGE_CHANGE).opts(**limit) for side in (-1, 1)),
        ],
        height=height,
        xlim=(-end, end),
        ylim=(0, 1.05 * bins["area_ha"].max()),
        xlabel=f"{year} minus {since} (Mg/ha)",
        ylabel="Area (ha)",
    )


def _scales(change: BiomassChange) -> tuple[float, float]:
    """The top of the biomass scale, and the end of the scale of change."""
    sample = np.array(
        [agb[~np.isnan(agb)][:: 1 + agb.size // 10**5] for agb in change.agb.values()]
    )
    end = max(np.percentile(np.ptp(sample, axis=0), 99), 1.5 * LARGE_CHANGE)
    return round_up(np.percentile(sample, 99)), round_up(end)
