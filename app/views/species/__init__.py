"""The Species page."""
