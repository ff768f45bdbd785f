"""Test predictions that were made elsewhere."""

from analysis.io.source import Source


class PredictionsSource(Source):
    """`[[biomass.predictions]]`: a table, or an HDF5 file of equally long arrays.

    `features`, `head` and `credit` say whose model it was. Each column is found by its usual
    names unless it is given.
    """

    features: str
    head: str
    credit: str
    observed: str | None = None
    predicted: str | None = None
    region: str | None = None
    land_cover: str | None = None
