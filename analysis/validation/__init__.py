"""Biomass maps against independent reference cells."""
