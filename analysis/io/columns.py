"""Column names as people write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from analysis.errors import InputError

UsualNames = Sequence[str]
"""A column's names, best first; names that are equally good share one string: "lon|longitude"."""

_UNIT = re.compile(r"[(\[].*[)\]]\s*$")


@lru_cache(maxsize=65_536)
def fold(name: str) -> str:
    """A name without case, accents, spaces or punctuation: " Espécie_campo" is "especiecampo"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key under which "band 2" comes before "band 10"."""
    return [(int(digits or -1), fold(rest)) for digits, rest in re.findall(r"(\d+)|(\D+)", name)]


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message: quoted, and cut short if there are many."""
    quoted = [repr(name[:60]) for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most:,} more" * (len(quoted) > most)


def find_column(
    file: str, columns: Sequence[str], key: str, usual: UsualNames, chosen: str | None = None
) -> str | None:
    """The column that the user chose with the setting `key`, else one of the `usual` names.

    A unit in brackets is ignored: "AGB (Mg/ha)" is "agb". Two equally good columns are an error.
    """
    if chosen is not None and chosen in columns:
        return chosen
    for names in usual if chosen is None else [chosen]:
        wanted = {fold(name) for name in names.split("|")}
        found = [name for name in columns if {fold(name), fold(_UNIT.sub("", name))} & wanted]
        if len(found) > 1:
            raise InputError(
                f"{file}: the columns {listed(found)} could each be meant; set `{key}` to one."
            )
        if found:
            return found[0]
    if chosen is not None:
        raise InputError(
            f"{file}: `{key}` names the column {chosen!r}, but the columns are {listed(columns)}."
        )
    return None


def require_column(
    file: str, columns: Sequence[str], key: str, usual: UsualNames, chosen: str | None = None
) -> str:
    """As `find_column`, but finding none is an error."""
    column = find_column(file, columns, key, usual, chosen)
    if column is None:
        raise InputError(
            f"{file}: no column is named {usual[0].split('|')[0]!r} or the like; "
            f"set `{key}` to one of {listed(columns)}."
        )
    return column
