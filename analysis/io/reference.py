"""Reference biomass: AGBref cells in any of their forms, or a table of field plots."""

from pydantic import Field

from analysis.io.source import Source


class ReferenceSource(Source):
    """`[validation] reference`. Each column is found by its usual names unless named here.

    Attributes
    ----------
    plots : the column of the number of field plots in a cell.
    epoch : the epoch to keep of a file that holds several; by default the latest.
    cell_degrees : the side of the cell centred on each row, or 0 for points. By default rows on
        one of AGBref's grids are its cells, and any others are points.
    """

    id: str | None = None
    lon: str | None = None
    lat: str | None = None
    agb: str | None = None
    sd: str | None = None
    year: str | None = None
    plots: str | None = None
    epoch: int | None = None
    cell_degrees: float | None = Field(None, ge=0, le=5)
