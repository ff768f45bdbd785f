"""Bytes as text, in the encodings that people save."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode_text(content: bytes, encoding: str | None = None) -> str | None:
    """The text, or None if these bytes are not text."""
    allowed = [encoding] if encoding else ENCODINGS
    # A table is no prose: the first encoding that fits wins, however odd the text looks.
    match = from_bytes(content, steps=1, chunk_size=1, threshold=9, cp_isolation=allowed).best()
    return None if match is None else str(match).removeprefix("\ufeff")
