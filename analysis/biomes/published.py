"""Published species scores, to show beside a study's own. They are never mixed with them."""

from importlib.resources import files

import pandas as pd

SOURCE = "Table 1 of “Continuous biome representations from Earth observation embeddings”"
DATA = "4,672 plant species in 10,015 plots of Brazil's forest inventory, with Clay embeddings"


def published_auc() -> pd.DataFrame:
    """`representation, dimensions, mean, sd`, as in `SpeciesScores.summary`."""
    with (files("ecotone_data") / "published_biomes.csv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream)
