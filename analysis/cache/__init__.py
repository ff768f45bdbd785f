"""Results on disk, under keys that cover input content, settings and code."""

from analysis.cache.stage import Cache, NotComputed, Stage, compute

__all__ = ["Cache", "NotComputed", "Stage", "compute"]
