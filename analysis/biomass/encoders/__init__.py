"""Frozen image encoders under a UPerNet decoder. Running them needs the `encoders` extra."""
