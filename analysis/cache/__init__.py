"""Results on disk, under keys that cover input content, settings and code."""

from analysis.cache.stage import Cache, Stage

__all__ = ["Cache", "Stage"]
