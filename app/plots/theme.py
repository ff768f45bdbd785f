"""The product's colours and type, for figures and pages alike."""

from collections.abc import Sequence
from itertools import cycle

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
TOKENS = {  # as the variables of style sheets
    "ink": INK,
    "muted": MUTED,
    "line": LINE,
    "paper": PAPER,
    "accent": ACCENT,
    "warning": WARNING,
    "sans": SANS,
    "serif": SERIF,
}

# For models, maps and other series: Okabe and Ito's colours.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b6b6b")

# Six hues whose mixtures do not pass for one another, then each time the colour farthest from all
# before it, as seen with normal vision, protanopia and deuteranopia.
CLASS_COLOURS = (
    *("#14704f", "#f0dc78", "#d9822b", "#23479b", "#93d0f0", "#c76b9f"),
    *("#ffbbaa", "#665511", "#225566", "#88aa66", "#0088cc", "#883333"),
    *("#aa7777", "#9999cc", "#885599", "#33ddcc", "#aa6633", "#444477"),
    *("#ee8899", "#77bbff", "#eebb77", "#998866", "#77bbaa", "#5599aa"),
    *("#bbaa55", "#007777", "#ccbb88", "#335533", "#eeaabb", "#557744"),
    *("#77ddaa", "#bb8844", "#666688", "#885533", "#ddaadd", "#115599"),
)

# Ramps of 256 colours, from low to high.
BIOMASS = interp_palette(("#f8f4d8", "#c5dc8e", "#62ad68", "#1c7556", "#0a3a3a"), 256)
UNCERTAINTY = interp_palette(("#fdf6e3", "#f6c879", "#e07b4f", "#9c3566", "#35194f"), 256)
DENSITY = interp_palette(("#cfe3ec", "#6aaed0", "#2a6aa8", "#14285c"), 256)
DIVERGING = interp_palette(("#7f3b08", "#e0983c", "#f7f5f0", "#5a9bc7", "#0b3d78"), 256)


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """The usual colour of each class; a study's own come from `biome_layers.biome_colours`."""
    colours = list(CLASS_COLOURS)
    if len(classes) > len(colours):
        import colorcet  # which is slow to import

        colours += colorcet.b_glasbey_bw
    return dict(zip(classes, cycle(colours), strict=False))


def tints(colour: str) -> Sequence[str]:
    """A ramp from nearly white through `colour`; a light colour goes on to a deeper one."""
    channels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    power = 1 + 2.5 * (sum(channels) / 3) ** 2
    deeper = "#" + bytes(round(255 * channel**power) for channel in channels).hex()
    return [*interp_palette(("#f3f2ed", colour), 180), *interp_palette((colour, deeper), 76)]
