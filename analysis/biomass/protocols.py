"""Which samples each protocol trains, stops and tests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.biomass.blocks import Blocks
from analysis.biomass.rows import count, draw, draw_at_most, select
from analysis.biomass.settings import SplitSettings
from analysis.errors import InputError
from analysis.io.biomass.footprints import Footprints

LEAST_TRAINING_SAMPLES = 8


class TooFewSamples(InputError):
    """A fit has nothing to train on, or nothing spatially separate to stop on."""


@dataclass(frozen=True)
class Split:
    """All the rows that a fit may see, and two spatially separate parts of them.

    Fitting to `training` and scoring on `validation` decides a penalty, or when to stop.
    """

    pool: np.ndarray
    training: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True)
class Protocols:
    """Selects rows. A pool is all that a fit may see; `split` divides it."""

    footprints: Footprints
    blocks: Blocks
    settings: SplitSettings
    folder: Path

    def test(self, folds: Sequence[int]) -> np.ndarray:
        """The test samples of these folds."""
        return select(
            self.blocks.rows, lambda rows: self.blocks.is_tested(folds, rows), self.folder
        )

    def pool(self, folds: Sequence[int]) -> np.ndarray:
        """The samples outside these folds, whose patches cannot overlap any inside them."""
        return self._clear_of(self.blocks.rows, np.isin(self.blocks.fold, folds))

    def in_region(self, rows: np.ndarray, region: int) -> np.ndarray:
        return select(rows, lambda part: self.footprints.region[part] == region, self.folder)

    def in_year(self, rows: np.ndarray, year: int) -> np.ndarray:
        return select(rows, lambda part: self.footprints.year[part] == year, self.folder)

    def cross_region_pool(self, region: int, folds: Sequence[int]) -> np.ndarray:
        """The samples clear of every block that holds one of the region's.

        One fit serves all `folds`. If only some folds are tested, it is kept from them everywhere,
        as the within-region and general fits are.
        """
        tested = np.isin(self.blocks.fold, folds)
        taken = np.zeros_like(tested) if tested.all() else tested
        taken[count(self.in_region(self.blocks.rows, region), self.blocks.of)[0]] = True
        return self._clear_of(self.blocks.rows, taken)

    def year_pools(self, fold: int, year: int) -> tuple[np.ndarray, np.ndarray]:
        """The pools before `year` and of `year`, the larger cut to the size of the smaller."""
        pool, years = self.pool([fold]), self.footprints.year
        before = select(pool, lambda rows: (years[rows] > 0) & (years[rows] < year), self.folder)
        during = self.in_year(pool, year)
        size, seed = min(len(before), len(during)), self.settings.seed
        return (
            draw_at_most(before, size, seed, self.folder),
            draw_at_most(during, size, seed, self.folder),
        )

    def lite(self, pool: np.ndarray) -> np.ndarray:
        """`lite_fraction` of each block, with each region's land cover as close as rounding allows.

        The Wasserstein distance is the area between two cumulative distributions. Rounding the
        cumulative counts, class by class and then block by block, makes it least.
        """
        footprints, blocks = self.footprints, len(self.blocks.fold)
        classes = len(footprints.land_covers) + 1

        def stratum(rows: np.ndarray) -> np.ndarray:
            region = footprints.region[rows].astype(np.int64) + 1
            cover = region * classes + footprints.land_cover[rows] + 1
            return cover * blocks + self.blocks.of(rows)

        def quotas(strata: np.ndarray, counts: np.ndarray) -> np.ndarray:
            starts = np.unique(strata // (classes * blocks), return_index=True)[1]
            shares = []
            for region in np.split(counts, starts)[1:]:
                size = round(self.settings.lite_fraction * region.sum())
                shares.append(np.diff(np.round(region.cumsum() * size / region.sum()), prepend=0))
            return np.concatenate([[], *shares])

        return draw(pool, stratum, quotas, self.settings.seed, self.folder)

    def split(self, pool: np.ndarray) -> Split:
        """Set whole blocks of the pool aside for validation, and keep training clear of them."""
        present, sizes = count(pool, self.blocks.of)
        priority = self.blocks.validation_order[present]
        taken = np.zeros(len(self.blocks.fold), bool)
        taken[present[priority < 0]] = True
        if len(pool) and not taken.any():
            wanted = self.settings.validation_fraction * len(pool)
            for index in np.argsort(priority):
                if sizes[index] <= 2 * wanted:  # it brings the total nearer to what is wanted
                    taken[present[index]] = True
                    wanted -= sizes[index]
            taken[present[sizes.argmin()]] |= not taken.any()
        split = Split(
            pool,
            self._clear_of(pool, taken),
            select(
                pool,
                lambda rows: taken[self.blocks.of(rows)] & self.blocks.testable[rows],
                self.folder,
            ),
        )
        if len(split.training) < LEAST_TRAINING_SAMPLES or not len(split.validation):
            raise TooFewSamples(
                f"{self.footprints.name}: {len(pool):,} samples in {len(present)} spatial blocks "
                "are too few to train on and to decide when to stop."
            )
        return split

    def _clear_of(self, rows: np.ndarray, taken: np.ndarray) -> np.ndarray:
        return select(rows, lambda part: self.blocks.clear_of(taken, part), self.folder)
