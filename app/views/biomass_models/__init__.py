"""The Biomass models page."""
