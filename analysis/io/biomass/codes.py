"""The names of the numbered regions and land-cover classes in GEDI and AGBD files."""

import pandas as pd
from numpy.typing import ArrayLike

GEDI_REGIONS = {
    0: "Water",
    1: "Europe",
    2: "North Asia",
    3: "Australasia",
    4: "Africa",
    5: "South Asia",
    6: "South America",
    7: "North America",
}
# MODIS plant functional types: GEDI's `pft_class`.
PLANT_TYPES = {
    0: "Water",
    1: "Evergreen needleleaf trees",
    2: "Evergreen broadleaf trees",
    3: "Deciduous needleleaf trees",
    4: "Deciduous broadleaf trees",
    5: "Shrubs",
    6: "Grass",
    7: "Cereal crops",
    8: "Broadleaf crops",
    9: "Built-up",
    10: "Snow and ice",
    11: "Barren",
}
_LEAVES = ["evergreen needleleaf", "evergreen broadleaf", "deciduous needleleaf"]
_LEAVES += ["deciduous broadleaf", "mixed", "other"]
# Copernicus Global Land Cover, with the two classes that ESA WorldCover adds.
LAND_COVERS = {
    10: "Tree cover",
    20: "Shrubs",
    30: "Herbaceous",
    40: "Cropland",
    50: "Built-up",
    60: "Bare or sparse",
    70: "Snow and ice",
    80: "Inland water",
    90: "Herbaceous wetland",
    95: "Mangroves",
    100: "Moss and lichen",
    **{code: f"Closed forest, {leaves}" for code, leaves in enumerate(_LEAVES, 111)},
    **{code: f"Open forest, {leaves}" for code, leaves in enumerate(_LEAVES, 121)},
    200: "Sea",
}


def named(values: ArrayLike, names: dict[int, str]) -> pd.Series:
    """Codes as their names. Other values stay as they are, in text; "" and 255 are missing."""
    known = {str(code): name for code, name in names.items()} | {"": None, "255": None}
    positions, distinct = pd.factorize(pd.Series(values))
    words = [str(value).removesuffix(".0") for value in distinct]
    titles = pd.Series([*(known.get(word, word) for word in words), None], dtype="str")
    return titles.take(positions).reset_index(drop=True)
