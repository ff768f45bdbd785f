"""Names of species, classes and plots, whose spellings differ from row to row."""

import numpy as np
import pandas as pd

from analysis.io.columns import fold


def spelling_key(names: pd.Series) -> pd.Series:
    """Equal for names that differ only in case or spacing."""
    return names.str.normalize("NFC").str.casefold().str.replace(r"[\s_]+", "", regex=True)


def unify(names: pd.Series, keys: pd.Series) -> pd.Series:
    """Each name as the most frequent of those with the same key, else the first in the alphabet."""
    pairs = pd.DataFrame({"key": keys, "name": names}).value_counts().sort_index()
    usual = pairs.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("key")
    return keys.map(usual.set_index("key")["name"]).astype("str")


def is_among(names: pd.Series, others: list[str]) -> np.ndarray:
    """Whether each name is one of `others`, however it is spelt."""
    return spelling_key(names).isin(spelling_key(pd.Series(others, dtype="str"))).to_numpy()


def holds_words(folded_names: pd.Series, text: str) -> np.ndarray:
    """Which names hold every word of `text`, whatever its case, accents and punctuation."""
    found = np.full(len(folded_names), bool(fold(text)) or not text.strip())
    for word in text.split():
        found &= folded_names.str.contains(fold(word), regex=False).to_numpy()
    return found
