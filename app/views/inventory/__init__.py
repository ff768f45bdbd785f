"""One inventory plot in the drawer, from the Biomes and Species pages."""
