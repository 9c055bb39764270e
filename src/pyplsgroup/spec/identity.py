"""Keeping sample IDs and running numbers out of the columns of a formula."""

from dataclasses import replace

import numpy as np

from ..data.join.ids import as_predictors
from ..data.join.keys import LIKE_AN_ID
from .nodes import Side
from .scope import Pick, Scope
from .words import error_at


def without_ids(scope: Scope, side: Side, picks: list[Pick], predictors: bool = False) -> list[Pick]:
    """A column that the side names by itself is data, unless it is the ID and its header says so."""
    kept = []
    for pick in picks:
        table = scope.table(pick.table)
        terms = [
            term for term in side.plain_terms if not (term.minus or term.pattern) and term.table in (None, pick.table)
        ]
        named = [term.name for term in terms if not term.last]
        for name in named:
            if name in table.id_columns and LIKE_AN_ID.fullmatch(name):
                raise error_at(name, f"{name} holds the sample IDs. If it is data, set the read option `id: false`.")
        if table.columns is not None:
            ranges = [scope.find(term) for term in terms if term.last and term.name in table.sample_columns]
            named += [header for each in ranges if each.table == pick.table for header in table.columns[each.columns]]
        columns = pick.columns[np.isin(pick.columns, table.data_columns(named))]
        if predictors and table.columns is not None:
            is_named = table.columns[columns].isin(named)
            table, usable = as_predictors(table, columns[~is_named], in_formula=True)
            scope.set_table(pick.table, table)
            columns = columns[is_named | np.isin(columns, usable)]
        if len(columns):
            kept.append(replace(pick, columns=columns))
    if not kept:
        raise error_at(side.place, "This side of the formula has only sample IDs.")
    return kept
