"""Example studies, the download registry, published figures and outlines."""
