"""Which species each row of a table records."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.columns import fold, listed
from analysis.io.features import matching_columns
from analysis.io.names import is_among
from analysis.io.numbers import MISSING
from analysis.io.tables import Table

SCIENTIFIC = "scientific name|nome cientifico|nombre cientifico|binomial"
PLAIN = "species|species name|especie|taxon|taxon name"
SPECIES = [PLAIN, SCIENTIFIC, "especie campo|common name|nome popular|species code|sp|spp"]
AMOUNT = ["occurrence status", "presence", "present", "presenca"]
AMOUNT += ["count", "individual count", "abundance"]
SPECIES_RANKS = "|species|subspecies|variety|form|forma|especie|subespecie|variedade|variedad"
ABSENT, NO_NAME = "absent", "no species name"

# These match names in lower case without accents.
DEAD = r"((arvore|arbol|palmeira|standing) )?(mort[oa]s?|muert[oa]s?|dead|snag)( .*)?"
UNIDENTIFIED = (
    r"(.* )?(indet(erminad[oa]|erminate)?s?|unidentified|unid|undet(ermined)?|unknown"
    r"|desconhecid[oa]|desconocid[oa]|morph?o ?(sp|esp)\w*|(nao|no|not|sem) identifi\w+)([ .\d].*)?"
    r"|(indet\w*|unident\w*|undet\w*|n\.? ?i|nid?|\w+aceae)([ .\d].*)?"
    r"|(.* )?spp?([ .]?\d+\w*|\..*)?|\w+ spp? \w"
)
UNCERTAIN = r"(.* )?(cf|aff)[. ].*|.*\?"
HYBRID = r".* x .*|(.* )?×.*"

MARKS = dict.fromkeys(["x", "+", "p", "present", "yes", "y", "sim", "s", "true"], "1")
MARKS |= dict.fromkeys(["r", "2m", "2a", "2b"], "1")  # Braun-Blanquet's cover classes
MARKS |= dict.fromkeys(["absent", "no", "n", "nao", "não", "false"], "0")
# Columns of a matrix that describe the plot.
DESCRIPTIONS = re.compile(
    r"id|fid|objectid|index|year|ano|month|mes|day|date|data|elev(ation)?|alt(itude)?|slope|aspect"
    r"|area|total|sum|richness|riqueza|fold|visit|rep(licate)?|notes?|obs|comments?|remarks?"
)


def read_records(
    table: Table, column: str, leave_out: list[str]
) -> tuple[pd.Series, pd.Series, list[str]]:
    """The names in the rows that record a species, every other row's reason, and all spellings."""
    codes, spellings = pd.factorize(_with_genus(table, column))
    names = pd.Series(spellings, dtype="str")
    rank_column = table.find("species", ["taxon rank"])
    reasons, left_out = _judge_names(names), is_among(names, leave_out)
    scientific = f"{SCIENTIFIC}|{PLAIN}" if rank_column else SCIENTIFIC
    if fold(column) in map(fold, scientific.split("|")):
        # Authors and subspecies follow the binomial; a subgenus may stand inside it.
        binomials = names.str.replace("_", " ").str.extract(r"^(\S+)(?: \(\w+\))?( [\w-]+)(?: |$)")
        names = (binomials[0] + binomials[1]).astype("str")
        reasons = reasons.mask(names.isna() & (reasons == ""), "not identified to species")
    reasons = reasons.mask(left_out | is_among(names, leave_out), "its species is left out")
    seen = [*spellings, *names.dropna()]
    names, reasons = (part.take(codes).set_axis(table.frame.index) for part in (names, reasons))

    if rank_column:
        coarse = ~_folded(table, rank_column).isin(SPECIES_RANKS.split("|"))
        reasons = reasons.mask(coarse & reasons.isin(["", NO_NAME]), "not identified to species")
    if amount := table.find("species", AMOUNT):
        reasons = reasons.mask(_amounts(table, amount) == 0, ABSENT)
    reasons = reasons.mask(_is_dead(table), "dead stem")
    return names[reasons == ""], reasons, seen


def read_matrix(
    table: Table, chosen: Sequence[str], others: list[str]
) -> tuple[pd.Series, list[str]]:
    """The name of each species present, by row number, and the columns judged to be no species.

    An empty cell is an absence.
    """
    names = pd.Series(table.columns, dtype="str")
    candidates = names[~is_among(names, others)].tolist()
    if chosen:
        wanted = {name for one in chosen for name in matching_columns(table, "species", one)}
        amounts = {name: _amounts(table, name) for name in candidates if name in wanted}
    else:
        amounts = _species_amounts(table, candidates)
    rows = [table.frame.index[values > 0].to_numpy() for values in amounts.values()]
    # A column that the file has twice was given a number.
    species = [re.sub(r" \(\d+\)$", "", name) for name in amounts]
    recorded = pd.Series(species, dtype="str").repeat([len(part) for part in rows])
    unused = [] if chosen else [name for name in candidates if name not in amounts]
    return recorded.set_axis(np.concatenate(rows) if rows else []), unused


def _species_amounts(table: Table, candidates: list[str]) -> dict[str, np.ndarray]:
    """Tell the columns of species from those that describe the plots."""
    names = pd.Series(candidates, dtype="str")
    codes = names.str.fullmatch(r"(?i)spp?[ ._]?\d+")  # as headings, these number the species
    amounts = {
        name: values
        for name in names[codes | (_judge_names(names) == "")]
        if not DESCRIPTIONS.fullmatch(fold(name.partition("(")[0]))
        and len(values := _amounts(table, name, strict=False))
    }
    binary = {
        name for name, values in amounts.items() if {*np.nan_to_num(np.unique(values))} <= {0, 1}
    }
    # A measurement is rarely zero, whereas every species is missing somewhere.
    amounts = {
        name: values
        for name, values in amounts.items()
        if name in binary or (not (values > 0).all() and not (values < 0).any())
    }
    if len(amounts) < 2:
        table.require("species", SPECIES)
    counted = [name for name in amounts if name not in binary]
    if counted and len(binary) > 2 * len(counted):
        raise InputError(
            f"{table.name}: most species columns hold 0 and 1, but {listed(counted)} hold more; "
            'list them in `leave_out`, or set `species = ["*"]` if all are species.'
        )
    return amounts


def _with_genus(table: Table, column: str) -> pd.Series:
    """The names; a bare epithet gets the genus from its own column."""
    names = table.text(column)
    genus_column = table.find("species", ["genus", "genero"])
    if (
        not genus_column
        or genus_column == column
        or fold(column) not in map(fold, PLAIN.split("|"))
    ):
        return names
    genera = table.text(genus_column)
    words = names[~names.str.contains("[ _]") & (names.str.lower() != genera.str.lower())]
    distinct = words.drop_duplicates()
    is_epithet = words.isin(distinct[(_judge_names(distinct) == "").to_numpy()])
    return names.mask(
        is_epithet.reindex(names.index, fill_value=False), (genera + " " + names).str.strip()
    )


def _plain(names: pd.Series) -> pd.Series:
    plain = names.str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)
    return plain.str.lower().str.replace("_", " ")


def _judge_names(names: pd.Series) -> pd.Series:
    """Why each name is no species; "" if it is one."""
    plain = _plain(names)
    rules = {
        NO_NAME: MISSING,
        "dead stem": DEAD,
        "not identified to species": UNIDENTIFIED,
        "uncertain identification": UNCERTAIN,
        "hybrid": HYBRID,
    }
    matches = [plain.str.fullmatch(rule) for rule in rules.values()]
    return pd.Series(np.select(matches, list(rules), ""), dtype="str")


def _folded(table: Table, column: str) -> pd.Series:
    cells = table.text(column)
    return cells.map({cell: fold(cell) for cell in cells.unique()})


def _is_dead(table: Table) -> np.ndarray:
    # Brazil's national inventory gives standing dead trees the health class 4.
    if {"ua", "nfuste", "sa"} <= set(map(fold, table.columns)):
        return table.numbers(table.require("species", ["sa"])) == 4
    status = table.find("species", ["status", "tree status", "condition"])
    if status is None:
        return np.zeros(len(table), dtype=bool)
    codes, cells = pd.factorize(table.text(status))
    return _plain(pd.Series(cells, dtype="str")).str.fullmatch(f"{DEAD}|d").to_numpy()[codes]


def _amounts(table: Table, column: str, strict: bool = True) -> np.ndarray:
    """A column of counts, or of marks such as "x" and "yes".

    Unless `strict`, one that is mostly words gives an empty array. A slip among numbers is always
    an error, so that it cannot lose a species.
    """
    codes, cells = pd.factorize(table.frame[column].astype("str").fillna(""))
    words = [MARKS.get(cell.strip().casefold(), cell.strip()) for cell in cells]
    if all(word.isdecimal() or not word for word in words):
        return np.array([float(word or "nan") for word in words])[codes]
    wordy = np.array([not re.fullmatch(rf"{MISSING}|-?[\d.,]+(e.\d+)?", word) for word in words])
    if not strict and 2 * wordy[codes].sum() > np.array([*map(bool, words)])[codes].sum():
        return np.empty(0)
    first_rows = table.frame.index[np.unique(codes, return_index=True)[1]]
    distinct = pd.DataFrame({column: pd.array(words, "str")}, first_rows)
    return replace(table, frame=distinct).numbers(column, thousands=False)[codes]
