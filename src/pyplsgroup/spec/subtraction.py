"""Noticing a subtraction that leaves nothing out."""

from collections.abc import Sequence

import numpy as np

from ..errors import warn
from .nodes import Term
from .scope import ID, Pick, Scope


def _is_among(pick: Pick, others: Sequence[Pick]) -> np.ndarray:
    """For each of the pick's columns, whether one of the others has it."""
    theirs = [other.columns for other in others if other.table == pick.table]
    return np.isin(pick.columns, np.concatenate(theirs) if theirs else [])


def _table_with(name: str, picks: Sequence[Pick], scope: Scope) -> str | None:
    """The first of the picks' tables from which a column of this name is picked."""
    for pick in picks:
        names = scope.table(pick.table).columns
        if names is not None and name in names[pick.columns]:
            return pick.table
    return None


def warn_if_idle(scope: Scope, term: Term, pick: Pick, before: Sequence[Pick], taken: Sequence[Pick]) -> None:
    """`pick` is what the subtracted term means. The IDs, and columns `taken` for another role, are out anyway."""
    if _is_among(pick, before).any():
        return
    start = f"Subtracting {term} leaves nothing out"
    if (table := _table_with(term.name, before, scope)) is not None:
        if term.table is None and term.name not in scope.data:  # only an ID may be in two tables under a bare name
            return
        warn(f"{start}: it was found in {pick.table}. For the column of {table}, subtract {Term(term.name, table)}.")
    elif ID not in pick.columns and not _is_among(pick, taken).all():
        advice = "" if term.pattern or term.last else f" To take its effect off the data, write adjust={term}."
        warn(f"{start}: it is not among the columns before it.{advice}")
