"""Columns of a large R data frame. `rdata` takes over a minute for what this reads in seconds."""

import bz2
import gzip
import lzma
import struct
from pathlib import Path
from typing import Any

import numpy as np

SYMBOL, PAIR, LOGICAL, INTEGER, REAL, STRINGS, LIST, NIL, REFERENCE = (
    1,
    2,
    10,
    13,
    14,
    16,
    19,
    254,
    255,
)
HAS_ATTRIBUTES = 1 << 9
_INTEGER, _STRING_HEAD = struct.Struct(">i"), struct.Struct(">ii")


def read_columns(path: Path) -> dict[str, Any]:
    """The frame's columns: arrays of numbers, or lists of latin1 text with None for NA."""
    packed = path.read_bytes()
    codec: Any = {b"\x1f": gzip, b"B": bz2, b"\xfd": lzma}[packed[:1]]
    stream = _Stream(codec.decompress(packed))
    columns, attributes = stream.value()
    return dict(zip(attributes["names"], columns, strict=True))


class _Stream:
    """R's XDR serialisation, as far as plain vectors and lists go."""

    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, 2
        self.symbols: list[str] = []
        version, _, _ = self.integer(), self.integer(), self.integer()
        if version == 3:
            length = self.integer()  # of the writer's encoding, which follows
            self.at += length

    def integer(self) -> int:
        self.at += 4
        return _INTEGER.unpack_from(self.content, self.at - 4)[0]

    def strings(self, count: int) -> list[str | None]:
        content, at = self.content, self.at
        strings: list[str | None] = []
        for _ in range(count):
            _, length = _STRING_HEAD.unpack_from(content, at)
            at += 8 + max(length, 0)
            strings.append(None if length < 0 else content[at - length : at].decode("latin1"))
        self.at = at
        return strings

    def value(self) -> tuple[Any, dict[str, Any]]:
        """The next value and its attributes."""
        flags = self.integer()
        kind = flags & 0xFF
        value: Any
        if kind == NIL:
            return {}, {}
        if kind == REFERENCE:
            return self.symbols[(flags >> 8) - 1], {}
        if kind == SYMBOL:
            self.symbols.append(str(self.strings(1)[0]))
            return self.symbols[-1], {}
        if kind == PAIR:
            tag, first, rest = (self.value()[0] for _ in range(3))
            return {tag: first} | rest, {}
        count = self.integer()
        if kind == STRINGS:
            value = self.strings(count)
        elif kind == LIST:
            value = [self.value()[0] for _ in range(count)]
        else:
            dtype = np.dtype({LOGICAL: ">i4", INTEGER: ">i4", REAL: ">f8"}[kind])
            value = np.frombuffer(self.content, dtype, count, self.at).astype(dtype.type)
            self.at += value.nbytes
        return value, self.value()[0] if flags & HAS_ATTRIBUTES else {}
