"""Geometry on the Earth: tiles, folds, distances and zonal means."""
