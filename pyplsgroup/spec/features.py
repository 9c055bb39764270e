"""What the files say about their features, for the groups of a formula and the labels of its results."""

from collections.abc import Hashable, Iterable

import pandas as pd

from ..errors import PLSError
from .nodes import Term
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


def feature_groups(scope: Scope, term: Term, columns: pd.Index | None) -> dict[Hashable, list[Hashable]]:
    """The groups into which a column about features puts these."""
    members: dict[Hashable, list[Hashable]] = {}
    for name in holders_of(scope, term):
        features = scope.table(name).features
        assert features is not None
        labels = features[str(term.name)].dropna()
        for feature, group in labels[labels.index.isin([] if columns is None else columns)].items():
            members.setdefault(group, []).append(feature)
    if not members:
        raise PLSError(f"{term} gives a group to none of the columns before the `|`.")
    return members


def feature_table(scope: Scope, names: Iterable[str]) -> pd.DataFrame | None:
    """Of these tables together. A feature's name that two of them have stands for neither."""
    tables = [scope.table(name) for name in dict.fromkeys(names)]
    if all(table.features is None for table in tables):
        return None
    joined = pd.concat(
        pd.DataFrame(index=table.columns) if table.features is None else table.features for table in tables
    )
    return joined[~joined.index.duplicated(keep=False)]
