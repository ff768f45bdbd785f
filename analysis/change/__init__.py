"""One probe or one biomass model, applied to several years."""
