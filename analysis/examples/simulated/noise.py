"""Random fields that look natural, and an encoder that turns them into embeddings."""

import numpy as np
from numpy.random import Generator
from scipy import fft


def fractal(shape: tuple[int, int], size: float, rng: Generator, slope: float = 2.0) -> np.ndarray:
    """Noise of unit variance whose largest features span `size` cells; a steep slope is smooth."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype("float32")
    spectrum = fft.rfft2(rng.standard_normal(shape, "float32"))
    field = fft.irfft2(spectrum * (1 + (frequency * size) ** 2) ** (-slope / 2), shape)
    return standardise(field)


def standardise(values: np.ndarray, where: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Give `values[where]` zero mean and unit variance."""
    return (values - values[where].mean()) / values[where].std()


class Encoder:
    """A stand-in for a foundation model: a fixed random network with one hidden layer.

    Its directions shrink by a power law, so that features are correlated and ill-conditioned.
    """

    HIDDEN = 96

    def __init__(self, inputs: int, features: int, rng: Generator) -> None:
        self.first = rng.standard_normal((inputs, self.HIDDEN), "float32") / inputs**0.5
        self.bias = rng.standard_normal(self.HIDDEN, "float32") / 2
        strength = 1 / np.arange(1, self.HIDDEN + 1, dtype="float32")[:, None] ** 0.75
        self.second = rng.standard_normal((self.HIDDEN, features), "float32") * strength

    def __call__(self, latent: np.ndarray, rng: Generator) -> np.ndarray:
        """(n, inputs) values of about unit size to (n, features) float32 vectors of length 1."""
        vectors = np.tanh(latent.astype("float32") @ self.first + self.bias) @ self.second
        vectors += 0.1 * (rng.random(vectors.shape, "float32") - 0.5)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
