"""Continuous biomes from a categorical map, tested on species plots."""
