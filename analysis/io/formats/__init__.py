"""A module for each file format. `catalogue` lists them all."""
