"""Which columns of X make up each named block."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import PLSError, counted, listing
from .facts import holder_of, split_off, with_metadata
from .join.align import align, identify
from .join.ids import as_predictors
from .matching import Source, check_matrix, join, source_of
from .readers import open_table
from .study import Study, response_of
from .table import Table, as_text
from .types import Data

# A label for each column; or each block's number of columns, in order; or the names of the tables that are blocks.
BlockLabels: TypeAlias = ArrayLike | Mapping[str, int] | None


def _labels(blocks: BlockLabels, sources: Sequence[Source], names: pd.Index) -> np.ndarray:
    tables = [source.name for source in sources]
    if blocks is None or (isinstance(blocks, list | tuple) and list(blocks) == tables):
        return np.repeat(np.array(tables, object), [source.width for source in sources])
    if isinstance(blocks, Mapping):
        if not all(isinstance(width, int | np.integer) and width > 0 for width in blocks.values()):
            raise PLSError("As a mapping, `blocks` gives each block's number of columns, in their order.")
        return np.repeat(np.array(list(blocks), object), list(blocks.values()))
    if isinstance(blocks, pd.Series) and blocks.index.dtype.kind not in "iu" and blocks.index.is_unique:
        return blocks.reindex(names).to_numpy(object)
    return np.asarray(blocks, object).reshape(-1)


def partition(blocks: BlockLabels, sources: Sequence[Source], names: pd.Index) -> dict[str, np.ndarray]:
    """Each block's columns among those with these sources and names. The blocks are in order of appearance."""
    labels = _labels(blocks, sources, names)
    if len(labels) != len(names):
        raise PLSError(f"`blocks` covers {counted(len(labels), 'column')}, and X has {len(names):,}.")
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise PLSError(f"`blocks` gives no block for {listing(names[codes < 0])}.")
    return {name: np.flatnonzero(codes == k) for k, name in enumerate(as_text(distinct))}


def sources_at(sources: Sequence[Source], columns: np.ndarray) -> list[Source]:
    """Those of some columns, which are in increasing order."""
    found, start = [], 0
    for source in sources:
        own = columns[(columns >= start) & (columns < start + source.width)] - start
        if len(own) == source.width:
            found.append(source)
        elif len(own):
            names = None if source.columns is None else [source.columns[j] for j in own]
            found.append(replace(source, width=len(own), columns=names))
        start += source.width
    return found


def tables_of_blocks(
    data: Mapping[str, Data], y: Data, blocks: BlockLabels, metadata: Sequence[str]
) -> dict[str, Table]:
    """The entries that are blocks. The first has the facts, which may be columns of any entry, and no block keeps."""
    opened = [open_table(value, str(name)) for name, value in data.items()]
    tables = dict(zip(map(str, data), identify([*opened, open_table(y, "Y")]), strict=False))
    if blocks is not None and not (isinstance(blocks, list | tuple) and set(blocks) <= set(tables)):
        raise PLSError(f"With a mapping of blocks, `blocks` is None, or lists some of {listing(tables)}.")
    if not tables:
        raise PLSError("X is a mapping with no blocks.")
    names = list(tables) if blocks is None else list(blocks)
    holders = {fact: holder_of(fact, tables[names[0]], tables)[0] for fact in metadata}
    found: dict[str, Table] = {}
    for name in names:
        own = [fact for fact, holder in holders.items() if holder is tables[name]]
        table = tables[name] if found else with_metadata(tables[name], metadata, tables)
        table = split_off(table, own)
        if len(table.data_columns()) or not own:
            found[name] = check_matrix(table)
    return found


def from_tables(tables: Mapping[str, Table], y: Data, classify: bool, drop: bool) -> Study:
    """A study whose X is the tables side by side."""
    joined = align([*tables.values(), open_table(y, "Y")], drop=drop)
    blocks, sources = [], []
    notes: list[str] = []
    for name, whole, rows in zip(tables, joined.tables, joined.rows, strict=False):
        table, columns = as_predictors(whole, whole.data_columns())
        notes += table.notes
        blocks.append(table.block(columns, rows))
        sources.append(source_of(blocks[-1], name, id_name=table.id_name))
    response = response_of(joined.tables[-1], joined.rows[-1], classify)
    notes += [*joined.tables[-1].notes, *joined.notes]
    paths = tuple(path for table in joined.tables for path in table.paths)
    return replace(Study.of(join(blocks, sources), sources, response, notes, paths), identity=joined.identity)
