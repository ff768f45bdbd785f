"""Bytes as text, in the encodings that people save."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode_text(content: bytes, encoding: str | None = None) -> str | None:
    """The text, or None if these bytes are not text."""
    matches = from_bytes(content, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=9)
    # Bytes that are valid UTF-8 are never anything else, however odd the text looks.
    match = min(matches, key=lambda one: one.encoding != "utf_8", default=None)
    return None if match is None else str(match).removeprefix("\ufeff")
