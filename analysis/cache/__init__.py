"""Results on disk, under keys that cover input content, settings and code."""

from analysis.cache.stage import Cache, Stage, compute

__all__ = ["Cache", "Stage", "compute"]
