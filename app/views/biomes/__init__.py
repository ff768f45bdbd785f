"""The Biomes page."""
