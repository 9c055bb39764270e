"""From what a user passes as X and y to a study, or to new rows in a model's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.join.align import align, identify
from ..data.join.ids import as_predictors
from ..data.matrix import Matrix
from ..data.sources import Source, SparseSource, check_matrix, joint_names, match_sources, source_of, with_indicators
from ..data.sparse import is_mapping
from ..data.study import ResponseData, Study, response_of
from ..data.table import Data, Table
from ..errors import PLSError, listing
from .opening import open_table


def match(
    data: Data | Table | Matrix | Mapping[str, Data | Table], sources: Sequence[Source], owner: str, name: str = "X"
) -> Matrix:
    """The model's columns from one table, or from a mapping of the names that it was fitted with."""
    if is_mapping(data):
        return _match_mapping(data, sources, owner)
    if isinstance(data, Matrix):
        table = Table(data.name, data.values, data.columns, data.ids, alleles=data.alleles)
        block = _match_table(table, data.rows, sources, owner, name)
        return replace(block, metadata={**data.metadata, **block.metadata}, weights=data.weights)
    table = sources[0].recognised(open_table(data, name, sources[0].read_options()))
    return _match_table(table, None, sources, owner, name)


def _match_table(table: Table, rows: np.ndarray | None, sources: Sequence[Source], owner: str, name: str) -> Matrix:
    whole, table = _as_one_source(sources, name), with_indicators(table, sources, rows)
    # A lone response, or a named series for a lone feature, is taken whatever it is called.
    is_series = table.vector and table.columns is not None
    if whole.width == 1 and table.width == 1 and (name == "Y" or is_series):
        return table.block(rows=rows)
    check_matrix(table)
    return whole.block(table, rows, owner)


def _as_one_source(sources: Sequence[Source], name: str) -> Source:
    """All the sources side by side. Its columns have names only if all of theirs do."""
    if len(sources) == 1:
        return sources[0]
    width = sum(source.width for source in sources)
    names = joint_names(sources) if all(source.columns for source in sources) else None
    needed = np.concatenate([source.needs() for source in sources])
    alleles = {variant: own for source in sources for variant, own in source.alleles.items()}
    return SparseSource(name, width, None if names is None else names.tolist(), alleles=alleles, needed=needed)


def _match_mapping(data: Mapping[str, Data | Table], sources: Sequence[Source], owner: str) -> Matrix:
    tables: dict[str, Table] = {}
    for source in sources:
        if source.name not in data:
            given = listing(data) if data else "none"
            raise PLSError(f"The model needs the block {source.name!r}, and was given {given}.")
        if source.name not in tables:
            tables[source.name] = source.recognised(open_table(data[source.name], source.name, source.read_options()))
    alignment = align(list(tables.values()))
    rows = dict(zip(tables, alignment.rows, strict=True))
    return match_sources(dict(zip(tables, alignment.tables, strict=True)), rows, sources, owner)


def identified(X: Table, y: Data | Table | Matrix | None) -> tuple[Table, Table | Matrix | None]:
    """The arguments with their IDs found, before any column is set apart from X."""
    if y is None or isinstance(y, Matrix):
        return X, y
    x_table, y_table = identify([X, open_table(y, "Y")])
    return x_table, y_table


def from_arguments(
    X: Data | Table | Study | Matrix,
    y: Data | Table | Matrix | None,
    classify: bool,
    drop: bool = False,
    needed: Sequence[str] | None = None,
) -> Study:
    """A study from the (X, y) of an estimator's method. For new rows, `needed` names the model's columns."""
    if isinstance(X, Study):
        return X
    if y is None:
        raise PLSError("PLS requires y to be passed, but the target y is None.")
    if isinstance(X, Matrix) or isinstance(y, Matrix):
        assert isinstance(X, Matrix) and isinstance(y, Matrix)
        return Study(X, y, [source_of(X, "X")], [source_of(y, "Y")])
    joined = align([check_matrix(open_table(X, "X")), open_table(y, "Y")], drop=drop)
    x_table, y_table = joined.tables
    x_rows, y_rows = joined.rows
    response = response_of(y_table, y_rows, classify, needed or ())
    study = _study(x_table, x_rows, response, needed)
    notes = [*study.notes, *y_table.notes, *joined.notes]
    return replace(study, identity=joined.identity, notes=notes, paths=study.paths + y_table.paths)


def _study(table: Table, rows: np.ndarray | None, response: ResponseData, needed: Sequence[str] | None) -> Study:
    columns = table.data_columns(needed or ())
    if needed is None:
        table, columns = as_predictors(table, columns)
    x = table.block(columns, rows)
    return Study.of(x, [source_of(x, "X", id_name=table.id_name)], response, list(table.notes), table.paths)


def without_response(X: Data | Table | Matrix) -> Study:
    if isinstance(X, Matrix):
        return Study.of(X, [source_of(X, "X")], ResponseData.none(len(X)), [])
    (table,) = identify([check_matrix(open_table(X, "X"))])
    return _study(table, None, ResponseData.none(len(table)), None)
