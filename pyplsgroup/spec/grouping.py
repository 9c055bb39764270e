"""What follows the `|` of a formula, as an estimator's groups."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.groups import labels_from_cuts
from ..data.table import Table, as_text
from ..data.types import Grouping
from ..errors import PLSError, listing
from .nodes import Cuts, Term
from .scope import ID, Scope
from .words import pointing_at

MAX_SEARCHED = 20  # columns of a table in which the features' names are looked for


def reserve_names(scope: Scope, groupings: Iterable[Term | Cuts | None]) -> None:
    """Set the tables of groups apart, so that they are not taken for samples."""
    for term in groupings:
        if not isinstance(term, Term):
            continue
        name = term.name if term.table is None else term.table
        if name not in scope.data:
            name = scope.find(term, features=True).table
        scope.about_features.add(name)


def groups_for(scope: Scope, grouping: Term | Cuts | None, names: pd.Index | None, width: int) -> Grouping | None:
    """The groups of a block of `width` columns, which are called `names` if they have any."""
    if grouping is None:
        return None
    if isinstance(grouping, Cuts):
        with pointing_at(grouping.kind):
            return _from_cuts(grouping, width)
    with pointing_at(grouping.name):
        return _from_term(scope, grouping, names, width)


def _from_cuts(cuts: Cuts, width: int) -> np.ndarray:
    if cuts.kind == "blocks":
        return np.arange(width) // cuts.values[0] + 1
    return labels_from_cuts(cuts.values, width)


def _from_term(scope: Scope, term: Term, names: pd.Index | None, width: int) -> Grouping:
    if term.table is None and term.name in scope.data:
        source = scope.data[term.name]
        if isinstance(source, pd.Series):
            return source
        mapping = scope.mapping(term.name)
        if mapping is not None:
            return mapping
    pick = scope.find(term, features=True)
    if pick.columns[0] == ID:
        raise PLSError(f"{term} names the features, not their groups.")
    group_column = None if pick.whole else int(pick.columns[0])
    return _from_table(scope.table(pick.table), group_column, names, width)


@dataclass(frozen=True, eq=False)
class _Column:
    """One column of a table of groups. In a file that has no header, the heading is really the first cell."""

    heading: str | None
    cells: np.ndarray

    def count_among(self, names: pd.Index) -> int:
        """How many of the heading and the cells are among these names."""
        count = int(as_text(list(self.cells)).isin(names).sum())
        if self.heading in names:
            count += 1
        return count


def _column(table: Table, position: int) -> _Column:
    heading = None if table.columns is None else table.columns[position]
    return _Column(heading, np.asarray(table.labels(position), object))


def _from_table(table: Table, group_column: int | None, names: pd.Index | None, width: int) -> Grouping:
    """Features are in whichever column holds the data's names. Without one, it is a label per column."""
    if table.vector and table.ids is None:
        return np.asarray(table.labels(0))
    others = []  # the columns that may hold the features
    if table.ids is not None:
        others.append(_Column(table.id_name, table.ids.to_numpy(object)))
    if group_column is None and len(others) + table.width > 2:
        return _from_one_row(table)
    for position in range(min(table.width, MAX_SEARCHED)):
        if position != group_column:
            others.append(_column(table, position))

    if group_column is None and len(others) == 1:
        return _from_one_column(table, others[0], names, width)
    if group_column is not None and not others:
        return _from_one_column(table, _column(table, group_column), names, width)

    known = pd.Index([]) if names is None else names
    counts = [column.count_among(known) for column in others]
    features = others.pop(int(np.argmax(counts)))
    labels = others[0] if group_column is None else _column(table, group_column)
    if max(counts) > 0:
        return _members(table, features, labels, known)
    if names is None and len(labels.cells) == width:
        return labels.cells
    held = "no column names" if names is None else listing(names, 3)
    raise PLSError(
        f"{table.name} names none of the data's columns. It has {listing(features.cells, 3)}; the data have {held}."
    )


def _from_one_row(table: Table) -> np.ndarray:
    """A wide table, with no column named for the groups, can only be a row of labels."""
    if len(table) != 1 or table.ids is not None:
        example = "column" if table.columns is None else table.columns[-1]
        raise PLSError(f"{table.name} has more than two columns. Name the one with the groups, as in table${example}.")
    return np.array([table.labels(position)[0] for position in range(table.width)])


def _from_one_column(table: Table, labels: _Column, names: pd.Index | None, width: int) -> np.ndarray:
    """A label for each of the data's columns, in their order."""
    if not table.paths:
        return labels.cells
    if names is not None and as_text(list(labels.cells)).isin(names).all():
        raise PLSError(f"{table.name} lists features, but has no second column with their groups.")
    if labels.heading is not None and len(labels.cells) == width - 1:  # the file has no header
        return np.r_[[labels.heading], labels.cells]
    return labels.cells


def _members(table: Table, features: _Column, labels: _Column, known: pd.Index) -> dict[Hashable, list[Hashable]]:
    """Each group's features."""
    rows = list(zip(features.cells, labels.cells, strict=True))
    if table.paths and features.heading in known and features.heading not in features.cells:
        rows.insert(0, (features.heading, labels.heading))  # a header that names a feature is really the first row
    members: dict[Hashable, list[Hashable]] = {}
    for feature, group in rows:
        if pd.notna(feature) and pd.notna(group):
            members.setdefault(group, []).append(feature)
    return members
