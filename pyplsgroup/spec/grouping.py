"""What follows the `|` of a formula, as an estimator's groups."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.groups import labels_from_cuts
from ..data.table import Table, as_text
from ..errors import PLSError, listing
from .nodes import Cuts, Term
from .scope import Scope
from .words import pointing_at


def reserve_names(scope: Scope, groupings: list[Term | Cuts | None]) -> None:
    """Set the tables of groups apart, so that they are not taken for samples."""
    for term in groupings:
        if isinstance(term, Term):
            named = term.table or term.name
            scope.about_features.add(named if named in scope.data else scope.find(term, features=True).table)


def _text_columns(table: Table, positions: list[int]) -> list[tuple[Any, np.ndarray]]:
    """(heading, cells) for some columns."""
    return [
        (None if table.columns is None else table.columns[j], np.asarray(table.labels(j), object)) for j in positions
    ]


def _from_table(table: Table, column: int | None, names: pd.Index | None, width: int) -> Any:
    """Features are in whichever column holds the data's names. Without one, it is a label per column."""
    if table.vector and table.ids is None:
        return np.asarray(table.labels(0))
    keys = [] if table.ids is None else [(table.id_name, table.ids.to_numpy(object))]
    if column is None and len(keys) + table.width > 2:
        if len(table) == 1 and table.ids is None:
            return np.array([table.labels(j)[0] for j in range(table.width)])
        example = "column" if table.columns is None else table.columns[-1]
        raise PLSError(f"{table.name} has more than two columns. Name the one with the groups, as in table${example}.")
    keys += _text_columns(table, [j for j in range(min(table.width, 20)) if j != column])
    chosen = [] if column is None else _text_columns(table, [column])
    if len(keys) + len(chosen) == 1:
        heading, labels = (keys + chosen)[0]
        if table.paths and names is not None and as_text(list(labels)).isin(names).all():
            raise PLSError(f"{table.name} lists features, but has no second column with their groups.")
        return np.r_[[heading], labels] if len(labels) == width - 1 and table.paths and heading is not None else labels
    known = pd.Index([]) if names is None else names
    hits = [int(as_text(list(cells)).isin(known).sum()) + (heading in known) for heading, cells in keys]
    best = int(np.argmax(hits))
    (heading, features), (title, labels) = keys[best], chosen[0] if chosen else keys[1 - best]
    if not hits[best]:
        if names is None and len(labels) == width:
            return labels
        held = "no column names" if names is None else listing(names, 3)
        raise PLSError(
            f"{table.name} names none of the data's columns. It has {listing(features, 3)}; the data have {held}."
        )
    pairs = [
        *([(heading, title)] if table.paths and heading in known and heading not in features else []),
        *zip(features, labels, strict=True),
    ]
    groups: dict[Any, list[Any]] = {}  # a header that names a feature was really the first row
    for feature, group in pairs:
        if not (pd.isna(feature) or pd.isna(group)):
            groups.setdefault(group, []).append(feature)
    return groups


def groups_for(scope: Scope, grouping: Term | Cuts | None, names: pd.Index | None, width: int) -> Any:
    if grouping is None:
        return None
    with pointing_at(grouping.kind if isinstance(grouping, Cuts) else grouping.name):
        if isinstance(grouping, Cuts):
            return (
                np.arange(width) // grouping.values[0] + 1
                if grouping.kind == "blocks"
                else labels_from_cuts(grouping.values, width)
            )
        if grouping.table is None and grouping.name in scope.data:
            source = scope.data[grouping.name]
            if (mapping := source if isinstance(source, pd.Series) else scope.mapping(grouping.name)) is not None:
                return mapping
        pick = scope.find(grouping, features=True)
        if pick.columns[0] < 0:
            raise PLSError(f"{grouping} names the features, not their groups.")
        return _from_table(scope.table(pick.table), None if pick.whole else int(pick.columns[0]), names, width)
