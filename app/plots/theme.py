"""The product's colours and type, for figures and pages alike."""

from collections.abc import Sequence
from itertools import cycle

import colorcet
from bokeh.palettes import interp_palette

INK = "#1f2a26"
MUTED = "#616d67"
LINE = "#e3e1d9"
PAPER = "#f7f6f1"
ACCENT = "#17634a"
WARNING = "#a04a08"
GREY = "#b4b8b3"
LAND = "#ecebe5"
SEA = "#fbfcfc"
FADED_ALPHA = 30  # of 255, for what a selection leaves out
SANS = "Roboto, Helvetica, Arial, sans-serif"
SERIF = "'Source Serif', Georgia, serif"

# For models, maps and other series: Okabe and Ito's colours, so that none reads as a class.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b6b6b")

# Paul Tol's nine muted colours, then each time the colour farthest from all before it, as seen
# with normal vision, protanopia and deuteranopia.
CLASS_COLOURS = (
    *("#117733", "#ddcc77", "#cc6677", "#332288", "#88ccee", "#aa4499", "#44aa99", "#999933"),
    *("#882255", "#8899ff", "#00eebb", "#553300", "#dd9977", "#335533", "#2288bb", "#0066bb"),
    *("#ffbb55", "#886611", "#443366", "#ff88cc", "#bbdd99", "#99bbff", "#779955", "#996688"),
    *("#885555", "#445577", "#99bb99", "#5599aa", "#555500", "#cc88dd", "#772222", "#887755"),
    *("#664499", "#ee9955", "#22eeee", "#9977dd"),
)

# Ramps of 256 colours, from low to high.
BIOMASS = interp_palette(["#f8f4d8", "#c5dc8e", "#62ad68", "#1c7556", "#0a3a3a"], 256)
UNCERTAINTY = interp_palette(["#fdf6e3", "#f6c879", "#e07b4f", "#9c3566", "#35194f"], 256)
DENSITY = interp_palette(["#cfe3ec", "#6aaed0", "#2a6aa8", "#14285c"], 256)
DIVERGING = interp_palette(["#7f3b08", "#e0983c", "#f7f5f0", "#5a9bc7", "#0b3d78"], 256)


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """One colour per class. Pass a biome map's `classes`, so that every page agrees."""
    return dict(zip(classes, cycle([*CLASS_COLOURS, *colorcet.b_glasbey_bw]), strict=False))


def tints(colour: str) -> Sequence[str]:
    """A ramp from nearly white to `colour`."""
    return interp_palette(["#fbfaf6", colour], 256)
