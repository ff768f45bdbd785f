"""How often an area's 90% interval holds the true mean: `python -m benchmarks.area_intervals`.

Each trial invents a map 7.7 km wide with 30 m pixels, its errors, and held-out footprints. The
error model is estimated from those footprints alone, as in the product.
"""

from itertools import product

import numpy as np
import pandas as pd
from pyproj import CRS
from scipy import fft, stats

from analysis.decisions.map_errors import fit_errors
from analysis.decisions.pixels import patches_of
from analysis.spatial.grids import pixel_centres, window_grid
from analysis.spatial.tiles import Grid

SIDE, PIXEL_KM = 256, 0.03
GRID = Grid(CRS(32722).to_wkt(), (30, 0, 500_000, 0, -30, 9_000_000), SIDE, SIDE)
SIDES = {"9 ha": 10, "144 ha": 40, "2,300 ha": 160}
# The correlation of errors by distance in km. The last two are not of the fitted family's form.
CORRELATIONS = {
    "exponential, 0.1 km": lambda km: np.exp(-km / 0.1),
    "exponential, 0.5 km": lambda km: np.exp(-km / 0.5),
    "exponential, 2 km": lambda km: np.exp(-km / 2),
    "0.1 km and 2 km": lambda km: 0.75 * np.exp(-km / 0.1) + 0.25 * np.exp(-km / 2),
    "Gaussian, 0.5 km": lambda km: np.exp(-((km / 0.5) ** 2)),
}
CORRELATED_SHARE = 0.5  # the rest of the errors' variance is skewed noise, pixel by pixel
AREAS_A_TRIAL = 4


def on_tracks(random: np.random.Generator) -> np.ndarray:
    """Rows and columns of 480 footprints, 60 m apart on 12 stretches of track, like GEDI's."""
    rows = random.integers(SIDE - 80, size=(12, 1)) + 2 * np.arange(40)
    columns = random.integers(SIDE - 20, size=(12, 1)) + np.arange(40) // 2
    return np.array([rows.ravel(), columns.ravel()])


def scattered(random: np.random.Generator) -> np.ndarray:
    """300 plots at random, about 200 m from their nearest neighbour."""
    return random.integers(SIDE, size=(2, 300))


def simulate(correlation, design, trials: int, seed: int = 0) -> pd.DataFrame:
    """Whether each interval held the truth: `area, ours, naive` and our `margin` in Mg/ha."""
    random = np.random.default_rng(seed)
    lon, lat = pixel_centres(GRID, "EPSG:4326")
    lags = PIXEL_KM * np.abs(fft.fftfreq(2 * SIDE, 1 / (2 * SIDE)))
    distance_km = np.hypot(lags[:, None], lags)
    spectra = [
        np.sqrt(fft.rfft2(one).real.clip(min=0))
        for one in (np.exp(-distance_km / 0.7), correlation(distance_km))
    ]
    records = []
    for _ in range(trials):
        noise = fft.rfft2(random.standard_normal((2, *distance_km.shape), np.float32))
        forest, field = fft.irfft2(noise * spectra)[:, :SIDE, :SIDE]
        mapped = 300 * stats.norm.cdf(forest)
        skewed = (4 - random.gamma(4, size=mapped.shape)) / 2
        errors = CORRELATED_SHARE**0.5 * field + (1 - CORRELATED_SHARE) ** 0.5 * skewed
        truth = mapped - random.normal(0, 10) - 0.1 * (mapped - 150) - (15 + 0.2 * mapped) * errors
        at = tuple(design(random))
        observed = truth[at] + random.normal(0, 10, len(at[0]))
        held_out = {"lon": lon[at], "lat": lat[at], "observed": observed, "predicted": mapped[at]}
        model = fit_errors(pd.DataFrame(held_out))
        residuals = mapped[at] - observed

        for (area, side), _ in product(SIDES.items(), range(AREAS_A_TRIAL)):
            top, left = random.integers(SIDE - side, size=2)
            inside = np.s_[top : top + side, left : left + side]
            mean, grid = mapped[inside].mean(), window_grid(GRID, (top, left, side, side))
            area_km2 = np.full((side, side), PIXEL_KM**2)
            margin = model.margin(patches_of(grid, area_km2, model.size.at(mapped[inside])), mean)
            error = mean - truth[inside].mean()
            # The naive interval removes the mean bias too, but takes all errors as independent.
            naive = 1.645 * residuals.std() * np.sqrt(1 / side**2 + 1 / len(residuals))
            held = (
                abs(error - model.bias_at(mean)) <= margin,
                abs(error - residuals.mean()) <= naive,
            )
            records.append((area, *held, margin))
    return pd.DataFrame(records, columns=["area", "ours", "naive", "margin"])


def main(trials: int = 150) -> None:
    """Print coverage as ours (naive), in a Markdown table."""
    print("| Footprints | Correlation |", " | ".join(SIDES), "|\n" + "|---" * 5 + "|")
    cases = product([on_tracks, scattered], CORRELATIONS.items())
    for seed, (design, (name, correlation)) in enumerate(cases, 100):
        held = simulate(correlation, design, trials, seed).groupby("area", sort=False).mean()
        cells = [f"{ours:.0%} ({naive:.0%})" for ours, naive in held[["ours", "naive"]].to_numpy()]
        print("|", " | ".join([design.__name__.replace("_", " "), name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
