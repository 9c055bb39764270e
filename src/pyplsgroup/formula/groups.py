"""What follows the `|` of a formula, as an estimator's groups."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from ..data.groups import labels_from_cuts
from ..data.matrix import Matrix
from ..data.metadata import as_labels
from ..data.spectral import axis_of
from ..data.study import default_names
from ..data.table import Grouping, Table, as_text
from ..errors import PLSError, counted, listing
from ..io.omics.plink import is_ranges, variants_in_ranges
from .nodes import Cuts, Formula, Side, Term
from .scope import ID, Pick, Scope
from .words import about_samples, error_at, pointing_at

FEW_MATCHES = 0.1  # of the members, or of the columns if they are fewer
MAX_SEARCHED = 20  # columns of a table in which the features' names are looked for


def reserve_names(scope: Scope, formula: Formula) -> None:
    """Set the tables of groups apart, so that they are not taken for samples. So is a `design`."""
    if isinstance(design := formula.options.get("design"), str):
        scope.about_features.add(design)
    for term in (*formula.x.groupings, *formula.y.groupings):
        if not isinstance(term, Term) or holders_of(scope, term):
            continue
        name = term.name if term.table is None else term.table
        if name not in scope.data:
            name = scope.find(term, features=True).table
        if any(_is_only_in(scope, each, name) for each in (*formula.y.plain_terms, *formula.x.plain_terms)):
            raise _about_samples(term)
        scope.about_features.add(name)
        if (match := scope.read_options(name).match) is not None:
            holder, terms = _named(scope, match), formula.x.plain_terms
            if not holders_of(scope, holder):
                table = scope.find(holder, features=True).table
                scope.about_features |= set() if any(each.name == table for each in terms) else {table}
    for name in scope.data:
        if scope.read_options(name).match is not None and name not in scope.about_features:
            raise error_at(name, f"The read option `match` is for the groups that follow a `|`, and {name} does not.")


def _is_only_in(scope: Scope, term: Term, table: str) -> bool:
    try:
        return scope.find(term, features=True).table == table
    except PLSError:  # the term's own fault is reported when it is bound
        return False


def _about_samples(term: Term) -> PLSError:
    message = f"After `|` come groups of columns, but {term} describes the samples. {about_samples(str(term))}"
    return error_at(term.name, message)


def _is_per_sample(ids: pd.Index | None, length: int, block: Matrix) -> bool:
    """Whether labels with these IDs belong to the block's rows, and not to its columns."""
    if ids is not None and block.columns is not None and as_text(ids).isin(block.columns).any():
        return False
    if ids is not None and block.sample_ids is not None and block.sample_ids.isin(as_text(ids)).all():
        return length != block.shape[1]
    return length == len(block) != block.shape[1]


def _headers(scope: Scope, side: Side, block: Matrix) -> pd.Index | None:
    """A frame headed range(900, 1700, 2) counts as having no names, but its numbers serve for bands."""
    source = scope.data.get(side.place)
    if block.columns is None and len(side.terms) == 1 and isinstance(source, pd.DataFrame) and source.columns[0] != 0:
        return source.columns
    return block.columns


def groups_for(scope: Scope, grouping: Term | Cuts, side: Side, block: Matrix) -> Grouping:
    """The groups of the block that a side of the formula gave."""
    if isinstance(grouping, Cuts):
        with pointing_at(grouping.kind):
            return _from_cuts(grouping, _headers(scope, side, block), block.shape[1])
    with pointing_at(grouping.name):
        groups = _matched(scope, grouping, side, block)
    ids = groups.index if isinstance(groups, pd.Series) else None
    if isinstance(groups, pd.Series | np.ndarray) and _is_per_sample(ids, len(groups), block):
        raise _about_samples(grouping)
    return groups


def named_singly(scope: Scope, side: Side, picks: Sequence[Pick], block: Matrix) -> list[str]:
    """The block's columns that the side names one by one, and not through a table, a range or a wildcard."""
    if block.columns is None:
        return []
    terms = [term for term in side.plain_terms if not (term.minus or term.pattern or term.last)]
    named = {(pick.table, pick.columns[0]) for pick in map(scope.find, terms) if len(pick.columns) == 1}
    places = [(pick.table, column) for pick in picks for column in pick.columns.tolist()]
    return [block.columns[j] for j, place in enumerate(places) if place in named]


def _from_cuts(cuts: Cuts, names: pd.Index | None, width: int) -> np.ndarray:
    if cuts.kind == "bands":
        return band_labels(cuts.values, names)
    if cuts.kind == "blocks":
        return np.arange(width) // int(cuts.values[0]) + 1
    return labels_from_cuts(cuts.values, width)


def _named(scope: Scope, name: str) -> Term:
    table, dollar, header = name.partition("$")
    return Term(header, table) if dollar and table in scope.data else Term(name)


def _labels_by_feature(table: Table, column: int, names: pd.Index) -> pd.Series | None:
    """From a table whose IDs, or one of whose first columns, are the features' names."""
    positions = [j for j in range(min(table.width, MAX_SEARCHED)) if j != column]
    keys = [as_text(list(table.labels(j))) for j in positions] + ([] if table.ids is None else [as_text(table.ids)])
    best = max(reversed(keys), key=lambda key: key.isin(names).sum(), default=None)
    cells = np.asarray(table.ids if column == ID else table.labels(column))
    return pd.Series(as_labels(cells), best) if best is not None and best.isin(names).any() else None


def _by_feature(
    scope: Scope, name: str, names: pd.Index, tables: Sequence[str], of_samples: Collection[str]
) -> pd.Series | None:
    """A column about the features of these tables, by their `names`. A feature may have several lines."""
    term, features = _named(scope, name), feature_table(scope, dict.fromkeys(tables))
    plain = names.map(lambda each: each.split("$", 1)[-1])  # a name that two tables share has its table's in front
    if features is not None and term.name in features and term.table in (None, *tables):
        labels = features[term.name]
    else:
        with pointing_at(name):
            pick = scope.find(term, features=True)
        if pick.table in of_samples or len(pick.columns) != 1:
            return None
        labels = _labels_by_feature(scope.table(pick.table), int(pick.columns[0]), names.append(plain))
        if labels is None and pick.table in scope.about_features:
            raise error_at(name, f"{pick.table} names none of the features, which are {listing(names, 3)}.")
        if labels is None:
            return None
    labels = labels[labels.notna() & (labels != "")]
    keys = pd.Series(names.where(names.isin(labels.index), plain), names, name="key")
    return keys.to_frame().join(labels.rename("label"), on="key")["label"].dropna()


def feature_column(
    scope: Scope, name: str, names: pd.Index | None, width: int, tables: Sequence[str], of_samples: Collection[str]
) -> np.ndarray | None:
    """A label for each column of a block, or None if the column that is named is about the samples."""
    names = default_names("X", width) if names is None else names
    labels = _by_feature(scope, name, names, tables, of_samples)
    return None if labels is None else as_labels(labels[~labels.index.duplicated()].reindex(names).to_numpy(object))


def _symbols(labels: pd.Series) -> pd.Series:
    """A line for each, where a cell has several, as in "DDR1 /// MIR4640" or "HBA1;HBA2"."""
    return pd.Series(as_labels(labels.to_numpy()), labels.index).str.split(r"\s*(?:///|[;,|])\s*", regex=True).explode()


def _matched(scope: Scope, term: Term, side: Side, block: Matrix) -> Grouping:
    """With the read option `match`, each member stands for all the features that have it in that column."""
    holder = term.table or term.name
    match = scope.read_options(holder).match if holder in scope.data else None
    names = default_names("X", block.shape[1]) if block.columns is None else block.columns
    tables = [name for name in scope.data if name not in scope.about_features and scope.has_columns(name)]
    if match is None:
        members = scope.mapping(holder) if holder in scope.data else None
        if isinstance(members, Mapping) and all(isinstance(own, list) for own in members.values()):
            _refuse_few_matches(scope, holder, as_text(list(chain(*members.values()))).unique(), names, tables)
        return _from_term(scope, term, side, block)
    if (labels := _by_feature(scope, match, names, tables, ())) is None:
        raise PLSError(f"{match} is not a column about the features, which are {listing(names, 3)}.")
    symbols = _symbols(labels)
    features = pd.Series(symbols.index).groupby(symbols.to_numpy()).agg(list).to_dict()
    groups: object = _from_term(scope, term, side, replace(block, columns=pd.Index(list(features))))
    if not isinstance(groups, dict) or not all(isinstance(own, list) for own in groups.values()):
        raise PLSError("The read option `match` is for a file that lists each group's members.")
    return {
        group: [each for member in own for each in features.get(str(member), [member])] for group, own in groups.items()
    }


def _refuse_few_matches(scope: Scope, holder: str, members: pd.Index, names: pd.Index, tables: Sequence[str]) -> None:
    """Where hardly any member is a column, but many are found in a column about the features."""
    if (found := int(members.isin(names).sum())) > FEW_MATCHES * min(len(members), len(names)):
        return
    features = feature_table(scope, tables)
    columns = (
        {} if features is None else {name: own.dropna() for name, own in features[features.index.isin(names)].items()}
    )
    for name in scope.candidates(features=True):
        table = scope.table(name)
        for j in [*table.text, *[ID] * (table.ids is not None)][:MAX_SEARCHED] if table.columns is not None else ():
            if (labels := _labels_by_feature(table, j, names)) is not None:
                columns[f"{name}${table.id_name if j == ID else np.asarray(table.columns)[j]}"] = labels[
                    labels.index.isin(names)
                ].dropna()
    counts = {name: int(members.isin(_symbols(own)).sum()) for name, own in columns.items() if len(own)}
    if counts and counts[best := max(counts, key=counts.__getitem__)] > 2 * found:
        raise PLSError(
            f"The columns ({listing(names, 2)}) name {found:,} of the {counted(len(members), 'member')} of {holder}, "
            f"and {best} names {counts[best]:,}. Give {holder} the read option `match: {best}`."
        )


def _from_term(scope: Scope, term: Term, side: Side, block: Matrix) -> Grouping:
    if term.table is None and term.name in scope.data:
        source = scope.data[term.name]
        if isinstance(source, pd.Series):
            return source
        if len(paths := scope.paths(term.name)) == 1 and is_ranges(paths[0]):
            variants = feature_table(scope, dict.fromkeys(scope.find(each).table for each in side.plain_terms))
            if variants is None or not {"chromosome", "position"} <= set(variants.columns):
                raise PLSError(f"{paths[0].name} holds ranges, so the columns need places, as a .bim gives them.")
            return variants_in_ranges(paths[0], scope.read_options(term.name).encoding, variants)
        mapping = scope.mapping(term.name)
        if mapping is not None:
            return mapping
    if holders_of(scope, term):
        return feature_groups(scope, term, side, block.columns)
    pick = scope.find(term, features=True)
    if pick.columns[0] == ID:
        raise PLSError(f"{term} names the features, not their groups.")
    group_column = None if pick.whole else int(pick.columns[0])
    table = scope.table(pick.table)
    try:
        return _from_table(table, group_column, block.columns, block.shape[1])
    except PLSError as error:
        if not _is_per_sample(table.ids, len(table), block):
            raise
        raise PLSError(f"{error} Does {term} describe the samples? {about_samples(str(term))}") from None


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


def _range_name(numbers: pd.Series) -> str:
    low, high = (np.format_float_positional(end, trim="-") for end in (numbers.min(), numbers.max()))
    return low if low == high else f"{low} to {high}"


def band_labels(values: Sequence[float], headers: pd.Index | None) -> np.ndarray:
    """Each column's band. One value is a width, whose multiples are the cuts. A number on a cut starts a band."""
    numbers = pd.Series(axis_of(headers, "bands()", "To group by position, use blocks() or cuts()."))
    if len(values) == 1:
        bands = np.floor(np.round(numbers.to_numpy() / values[0], 9))  # rounded, so that 0.3 / 0.1 is 3
    else:
        bands = np.searchsorted(np.sort(values), numbers, side="right")
    if np.ptp(bands) == 0:
        raise PLSError(f"These bands put every column in one group: the headers run from {_range_name(numbers)}.")
    return numbers.groupby(bands).agg(_range_name).loc[bands].to_numpy(object)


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
