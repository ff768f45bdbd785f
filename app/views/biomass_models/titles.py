"""Models' titles in sentences and menus."""

from collections.abc import Iterable


def unnamed(sentence: str, title: str) -> str:
    """For a slide of one model, whose title would tell an audience nothing."""
    return sentence.replace(title, "the model")


def menu_width(titles: Iterable[str]) -> int:
    """In pixels, for a menu of these models."""
    return min(max(210, 60 + 7 * max(map(len, titles), default=0)), 380)
