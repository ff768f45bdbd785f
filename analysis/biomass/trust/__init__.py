"""How far to trust a biomass map: prediction intervals and the area of applicability."""
