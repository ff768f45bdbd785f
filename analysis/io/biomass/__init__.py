"""The inputs of `[biomass]` and `[validation]`: samples, maps and reference biomass."""
