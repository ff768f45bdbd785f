"""Published biomass results, to show beside a study's own. They are never mixed with them."""

from importlib.resources import files

import pandas as pd


def published_biomass() -> pd.DataFrame:
    """`features, head, dataset, protocol, region, rmse, samples_per_s, hardware, source, note`.

    `features` is an input's name or a frozen encoder's. RMSE is in Mg/ha, on AGBD's test samples,
    so it cannot be compared directly with an RMSE on other samples.
    """
    with (files("ecotone_data") / "published_biomass.csv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream).fillna({"hardware": "", "note": ""})
