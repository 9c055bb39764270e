"""Held-out samples that lack a block. A model of several blocks predicts them from the others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.join.keys import Key
from ..data.stores import Padded
from ..data.table import Table
from .nodes import Condition
from .scope import Scope
from .where import holds


def _with_empty_rows(table: Table, ids: pd.Index) -> Table:
    """`ids` are the table's own, and then those of the new rows."""
    added = len(ids) - len(table)
    return replace(
        table,
        values=Padded(table.values, np.r_[np.arange(len(table)), np.full(added, -1)]),
        ids=ids,
        keys=(Key(table.id_name, ids, declared=True),),
        cells=lambda column: np.append(np.asarray(table.labels(column), object), [None] * added),
        row_numbers=None,
    )


def pad_held_out(scope: Scope, names: Iterable[str], conditions: Sequence[Condition]) -> None:
    """Give each of these tables an empty row for every sample that meets the conditions and is only in the others."""
    known = {name: ids for name in names if (ids := scope.table(name).ids) is not None}
    if not known or not conditions:
        return
    held = pd.Index(np.concatenate(list(known.values()))).unique()
    for condition in conditions:
        pick = scope.find_labels(condition.column)
        if (ids := scope.table(pick.table).ids) is None:
            return
        held = held[held.isin(ids[holds(condition, scope.labels(pick))])]
    for name, ids in known.items():
        if len(lacking := held[~held.isin(ids)]):
            scope.set_table(name, _with_empty_rows(scope.table(name), ids.append(lacking)))
