"""Readers: one module per kind of input, each handing on plain arrays and frames."""
