"""The tools that draw on a map."""
