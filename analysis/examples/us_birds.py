"""Bird Conservation Regions, county means of AlphaEarth, and Breeding Bird Survey routes."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rdata

from analysis import progress
from analysis.examples.downloads import Downloads

RENUMBERED_COUNTIES = {"46113": "46102"}


def prepare(files: Downloads, folder: Path) -> None:
    """Write the inputs that `us-birds.toml` names."""
    _counties(files).to_parquet(folder / "counties.parquet")
    regions = gpd.read_file(files["BBS_BCR_strata.shp"]).rename(columns={"ST_12": "region"})
    regions[["region", "geometry"]].to_parquet(folder / "regions.parquet")
    _routes(files).to_csv(folder / "routes.csv", index=False)


def _counties(files: Downloads) -> gpd.GeoDataFrame:
    """One row per county, with its outline and the embeddings of all eight years."""
    states = [path for name, path in files.items() if "avg-embeddings" in name]
    means = pd.concat(
        pd.read_csv(path, index_col="GEOID").astype(np.float32) for path in progress.track(states)
    )
    means.index = means.index.astype("str").str.zfill(5)
    outlines = gpd.read_file(files["geojson-counties-fips.json"])
    outlines.index = pd.Index((outlines["STATE"] + outlines["COUNTY"]).replace(RENUMBERED_COUNTIES))
    counties = outlines[["NAME", "geometry"]].join(means, how="right")
    return counties.rename_axis("GEOID")


def _routes(files: Downloads) -> pd.DataFrame:
    """One row per route, with 1 for each species seen on any of its five sections."""
    bundle = rdata.read_rda(files["data-bundle.rda"])
    lat, lon = np.asarray(bundle["data.list"]["coords"]).T
    birds = pd.read_csv(files["bird-species-table-bateman.csv"], encoding="latin1")
    names = birds.drop_duplicates("Code").set_index("Code").loc[bundle["sp.codes"], "Common.Name"]
    seen = pd.DataFrame(bundle["data.list"]["y"].any(axis=2).T.astype(int), columns=names.tolist())
    routes = [f"Route {number}" for number in range(1, len(lon) + 1)]
    return pd.DataFrame({"route": routes, "lon": lon, "lat": lat}).join(seen)
