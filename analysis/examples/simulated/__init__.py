"""An invented island, generated from a seed and written as ordinary input files."""

import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from analysis import progress
from analysis.errors import InputError
from analysis.examples.downloads import Downloads
from analysis.examples.simulated.biomass import write_biomass_inputs
from analysis.examples.simulated.biomes import write_class_map, write_embeddings, write_plots
from analysis.examples.simulated.land import make_land
from analysis.examples.simulated.years import other_years


@dataclass(frozen=True)
class World:
    """The seed, and the size of the biome inputs. The same values give the same files."""

    seed: int = 0
    tiles: int = 60_000
    features: int = 64
    classes: int = 6
    plots: int = 1200
    species: int = 300
    years: bool = False


def prepare(files: Downloads, folder: Path) -> None:
    """The recipe of the `simulated` example, which has no files to download."""
    write_inputs(World(years=True), folder)


def write_study(world: World, folder: Path) -> Path:
    """Fill a new or empty folder with the inputs and a study, and return the study's path."""
    if folder.exists() and not (folder.is_dir() and next(folder.iterdir(), None) is None):
        raise InputError(f"{folder}: already exists; name a new or empty folder.")
    with progress.step("Simulating the island"):
        write_inputs(world, folder)
    study = folder / "study.toml"
    text = (resources.files("ecotone_data") / "studies/simulated.toml").read_text("utf-8")
    if not world.years:
        text = re.sub(r"\[biomes\.embeddings\.years\]\n(.+\n)+\n", "", text)
    study.write_text(text, "utf-8")
    return study


def write_inputs(world: World, folder: Path) -> None:
    """Write every file that the `simulated` study names."""
    # A stream each, so that changing one size leaves the other parts as they were.
    for_land, for_tiles, for_plots, for_biomass, for_years = np.random.default_rng(
        world.seed
    ).spawn(5)
    folder.mkdir(parents=True, exist_ok=True)
    land = make_land(world.classes, for_land)
    write_class_map(land, folder / "biomes.geojson")
    write_plots(land, world.plots, world.species, for_plots, folder / "occurrences.csv")
    lands = {folder / "tiles": land}
    if world.years:
        lands |= {
            folder / f"years/{year}": one for year, one in other_years(land, for_years).items()
        }
    write_embeddings(lands, world.tiles, world.features, for_tiles)
    write_biomass_inputs(land, for_biomass, folder)
