"""The Biomass maps page."""
