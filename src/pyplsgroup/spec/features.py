"""What the files say about their features, for the groups of a formula and the labels of its results."""

from collections.abc import Hashable, Iterable

import pandas as pd

from ..errors import PLSError
from .nodes import Side, Term
from .scope import Scope


def holders_of(scope: Scope, term: Term) -> list[str]:
    """The tables whose features this term describes. A column of any table comes before those."""
    if term.pattern or term.last or (term.table is None and term.name in scope.data):
        return []
    names = [name for name in scope.candidates(features=True) if term.table in (None, name)]
    tables = {name: scope.table(name) for name in names}
    if any(table.columns is not None and term.name in table.columns for table in tables.values()):
        return []
    return [name for name, table in tables.items() if table.features is not None and term.name in table.features]


def feature_groups(scope: Scope, term: Term, side: Side, columns: pd.Index | None) -> dict[Hashable, list[Hashable]]:
    """The groups into which a column about features puts a side's columns. The side's own tables come first."""
    holders = holders_of(scope, term)
    own = {scope.find(each).table for each in side.plain_terms if not each.pattern}
    known = pd.Index([]) if columns is None else columns
    members: dict[Hashable, list[Hashable]] = {}
    for name in [name for name in holders if name in own] or holders:
        features = scope.table(name).features
        assert features is not None
        for feature, group in features[str(term.name)].dropna().items():
            column = feature if feature in known else f"{name}${feature}"
            if column in known:
                members.setdefault(group, []).append(column)
    if not members:
        raise PLSError(f"{term} gives a group to none of the columns before the `|`.")
    return members


def feature_table(scope: Scope, names: Iterable[str]) -> pd.DataFrame | None:
    """Of these tables together. A name that two of them have is qualified, as in `genes$TP53`."""
    tables = {str(name): scope.table(name) for name in names}
    if all(table.features is None for table in tables.values()):
        return None
    joined = pd.concat(
        {
            name: pd.DataFrame(index=each.columns) if each.features is None else each.features
            for name, each in tables.items()
        }
    )
    plain = joined.index.get_level_values(1)
    qualified = [f"{name}${feature}" for name, feature in joined.index]
    return joined.set_axis(plain.where(~plain.duplicated(keep=False), qualified))
