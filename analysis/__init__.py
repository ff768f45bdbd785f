"""Continuous biome maps and biomass maps from satellite embeddings."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `ecotone --help` and a cached study never wait for PyTorch.
_HOMES = {
    "InputError": "analysis.errors",
    "SoftmaxProbe": "analysis.biomes.probe",
    "SpeciesModels": "analysis.biomes.species_models",
    "open_study": "analysis.pipeline",
    "species_auc": "analysis.biomes.auc",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analysis' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
