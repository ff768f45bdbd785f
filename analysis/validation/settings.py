"""The `[validation]` section of a study."""

from analysis.io.source import Settings


class ValidationSettings(Settings):
    """The inputs and choices."""
