"""Keeping sample IDs out of the columns of a formula."""

from dataclasses import replace

import numpy as np

from ..data.join.ids import LIKE_AN_ID, warn_of_id_predictors
from .nodes import Side
from .scope import Pick, Scope
from .words import error_at


def _ranges_about_samples(scope: Scope, side: Side, name: str) -> list[str]:
    """A range that starts among a table's columns about samples names each of them."""
    table = scope.table(name)
    if table.columns is None:
        return []
    ranges = [term for term in side.plain_terms if term.last and not term.minus and term.name in table.sample_columns]
    picks = [scope.find(term) for term in ranges]
    return [header for pick in picks if pick.table == name for header in table.columns[pick.columns]]


def without_ids(scope: Scope, side: Side, picks: list[Pick], predictors: bool = False) -> list[Pick]:
    """A column that the side names by itself is data, unless its header says that it is an ID."""
    terms = [term for term in side.plain_terms if not (term.minus or term.pattern or term.last)]
    kept = []
    for pick in picks:
        table = scope.table(pick.table)
        named = [str(term.name) for term in terms if term.table in (None, pick.table)]
        named += _ranges_about_samples(scope, side, pick.table)
        for term in terms:
            if term.name in table.id_columns and term.table in (None, pick.table) and LIKE_AN_ID.fullmatch(term.name):
                raise error_at(
                    term.name, f"{term} holds the sample IDs. If it is data, set the read option `id: false`."
                )
        columns = pick.columns[np.isin(pick.columns, table.data_columns(named))]
        if predictors and table.columns is not None:
            warn_of_id_predictors(table, columns[~table.columns[columns].isin(named)])
        if len(columns):
            kept.append(replace(pick, columns=columns))
    if not kept:
        raise error_at(side.place, "This side of the formula has only sample IDs.")
    return kept
