"""What a report is made of. Every text is plain but `legend` and `markup`, which are HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bokeh.plotting import figure

from app.report.still import Hover

SCORES_KEY = (
    "In Mg/ha, which are tonnes a hectare. MAE is the typical error, RMSE weighs large errors "
    "more, and ME is above zero where the estimates are too high."
)
TOP_TENTH_KEY = " “Top tenth” is the ME where biomass is highest."


@dataclass(frozen=True)
class Panel:
    """One plot of a figure. A map's height follows its shape. A `wide` plot has a row to itself."""

    plot: figure
    title: str = ""
    legend: str = ""
    hover: Hover | None = None
    most_height: int = 420
    wide: bool = False


@dataclass(frozen=True)
class Figure:
    """Panels that stay on one page, `columns` to a row (by default all in one).

    `published` marks results that are neither Ecotone's nor simulated. The first figure that is a
    `cover` lends its picture to the title.
    """

    title: str
    caption: str
    panels: Sequence[Panel]
    legend: str = ""
    columns: int = 0
    published: bool = False
    cover: bool = False


@dataclass(frozen=True)
class Table:
    """The markup of a table; see `Figure` for `published`."""

    title: str
    caption: str
    markup: str
    published: bool = False


Block = Figure | Table | str
"""A text is a paragraph."""


@dataclass(frozen=True)
class Chapter:
    """One question. `plainly` answers it in the summary, and `finding` at the chapter's head."""

    title: str
    plainly: str
    finding: str
    blocks: Sequence[Block]
    headlines: Mapping[str, str] = field(default_factory=dict)
