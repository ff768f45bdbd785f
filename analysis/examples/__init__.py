"""The example studies."""
