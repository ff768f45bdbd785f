"""Downloading published inputs: one module per publisher, over one transfer module."""
