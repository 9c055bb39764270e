"""New rows for a model of several blocks. A block that a row lacks is a run of missing cells."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from ...data.join.align import align, identify
from ...data.join.keys import Key
from ...data.matrix import Matrix
from ...data.metadata import with_metadata
from ...data.sources import SparseSource, check_matrix, with_indicators
from ...data.sparse import is_mapping
from ...data.stores import Padded, Store, pick, side_by_side
from ...data.table import Data, Table, check_distinct
from ...errors import PLSError, listing, warn
from ...io.arguments import match
from ...io.opening import open_table
from ...model.layout import Layout, NamedBlock
from ...model.method import Method
from ...model.model import NewData, new_rows, opened_tables


def joined(parts: Mapping[str, Store], layout: Layout, rows: int) -> Store:
    """Every block side by side, in the order of the model's columns."""
    stores: list[Store] = []
    for name, block in layout.named_blocks.items():
        stores.append(parts[name] if name in parts else np.broadcast_to(np.nan, (rows, len(block.columns))))
    order = np.argsort(np.concatenate([block.columns for block in layout.named_blocks.values()]))
    return pick(side_by_side(stores), order)


def _lacks(table: Table, names: pd.Index | list[str] | None) -> bool:
    """Whether a table that serves several blocks has no column of this one."""
    return names is not None and table.columns is not None and not table.columns.isin(names).any()


def _from_table(data: Data | Table, layout: Layout, method: Method) -> Matrix:
    first, names = layout.x.sources[0], layout.x.given_names
    (table,) = identify([first.recognised(open_table(data, "X", first.read_options()))])
    table = with_indicators(with_metadata(check_matrix(table), method.design.for_new_rows), layout.x.sources, None)
    blocks = layout.named_blocks.values()
    present = [block for block in blocks if names is None or not _lacks(table, names[block.columns])]
    if names is None or len(present) in (0, len(blocks)):
        return match(table, layout.x.sources, method.name)
    parts = {}
    for block in present:
        needed = np.concatenate([source.needs() for source in block.layout.x.sources])
        wanted = SparseSource(block.name, len(block.columns), names[block.columns].tolist(), needed=needed)
        parts[block.name] = wanted.block(table, None, method.name)
    metadata = {key: column for part in parts.values() for key, column in part.metadata.items()}
    return Matrix(joined(parts, layout, len(table)), table.name, names, parts[block.name].sample_ids, metadata=metadata)


def _tables_for(block: NamedBlock, tables: Mapping[str, Table], layout: Layout) -> dict[str, Table] | None:
    """The tables, with the block's under the names of its sources. None if it is absent."""
    sources = block.layout.x.sources
    is_shared = [source.name for source in layout.x.sources].count(block.name) > 1  # a table of several blocks
    if len(sources) == 1 and block.name in tables and not is_shared:
        return {**tables, sources[0].name: tables[block.name]}
    if all(source.name not in tables or _lacks(tables[source.name], source.headers) for source in sources):
        return None
    return dict(tables)


def _refuse_near_names(data: Mapping[str, object], layout: Layout, present: Mapping[str, Matrix]) -> None:
    """A misspelt block must not pass for an absent one."""
    known = {
        *layout.named_blocks,
        *(source.name for source in (*layout.x.sources, *layout.metadata_sources, *layout.y.sources)),
    }
    absent = {name.lower(): name for name in layout.named_blocks if name not in present}
    for given in data:
        if given not in known and (near := get_close_matches(str(given).lower(), absent, 1, 0.75)):
            raise PLSError(f"The model has no block {given!r}. Did you mean {absent[near[0]]!r}?")
    if not present:
        raise PLSError(
            f"The model needs at least one of the blocks {listing(layout.named_blocks)}, not {listing(data)}."
        )


def _places_by_id(ids: Mapping[str, pd.Index]) -> tuple[pd.Index, dict[str, np.ndarray]]:
    """Every sample of any block, and its row in each."""
    for name, own in ids.items():
        check_distinct(own, "sample IDs", name)
    labels = np.concatenate(list(ids.values()))
    plain = {name: Key(None, own).comparable for name, own in ids.items()}
    if len(pd.unique(np.concatenate(list(plain.values())))) < len(pd.unique(labels)):  # as with 007 and 7
        ids = plain
    for name, own in ids.items():
        if len(ids) > 1 and not any(own.isin(other).any() for key, other in ids.items() if key != name):
            warn(f"The block {name!r} has no sample ID in common with another, so each row is predicted from it alone.")
    every = pd.Index(np.concatenate(list(ids.values())))
    first = ~every.duplicated()
    samples = pd.Index(labels[first], name=next(iter(ids.values())).name)
    return samples, {name: own.get_indexer(every[first]) for name, own in ids.items()}


def _from_mapping(data: Mapping[str, Data | Table], layout: Layout, methods: Mapping[str, Method]) -> Matrix:
    metadata = [name for method in methods.values() for name in method.design.for_new_rows]
    tables = opened_tables(data, layout, metadata)
    present, leading = {}, []
    for name, block in layout.named_blocks.items():
        source = block.layout.x.sources[0]
        if name in data and name not in tables:
            tables[name] = open_table(data[name], name, source.read_options())
        if (own := _tables_for(block, tables, layout)) is not None:
            present[name] = new_rows(own, block.layout, methods[name])
            leading.append(source.recognised(own[source.name]))
    _refuse_near_names(data, layout, present)
    named = {name: block.sample_ids for name, block in present.items() if block.sample_ids is not None}
    if len(named) == len(present):
        ids, places = _places_by_id(named)
    else:
        rows = align(leading).rows
        count = len(leading[0]) if rows[0] is None else len(rows[0])
        places = {name: np.arange(count) if own is None else own for name, own in zip(present, rows, strict=True)}
        ids = next((own[places[name]] for name, own in named.items()), None)
    return _together(present, places, ids, layout)


def _together(
    present: Mapping[str, Matrix], places: Mapping[str, np.ndarray], ids: pd.Index | None, layout: Layout
) -> Matrix:
    parts: dict[str, Store] = {}
    metadata: dict[str, np.ndarray] = {}
    for name, block in present.items():
        own = places[name]
        parts[name] = block.take(own) if (own >= 0).all() else Padded(block, own)
        for key, column in block.metadata.items():
            gaps = np.full(len(own), None if column.dtype == object else np.nan)
            metadata[key] = np.where(own >= 0, column[own], metadata.get(key, gaps))
    return Matrix(joined(parts, layout, len(own)), " + ".join(present), layout.x.given_names, ids, metadata=metadata)


def block_rows(data: NewData, layout: Layout, method: Method) -> Matrix:
    if isinstance(data, Matrix):
        return data if data.columns is layout.x.given_names is not None else new_rows(data, layout, method)
    if is_mapping(data):
        if list(data) == ["X"] == [source.name for source in layout.x.sources] and "X" not in layout.named_blocks:
            return _from_table(data["X"], layout, method)
        return _from_mapping(data, layout, {name: method.for_block(name) for name in layout.named_blocks})
    return _from_table(data, layout, method)


def rows_with(block: Matrix) -> np.ndarray:
    """Whether each row has any value in the block."""
    first = replace(block, values=pick(block.values, np.arange(1)))
    has = np.concatenate([~np.isnan(first[span][:, 0]) for span in block.spans()])
    doubtful = block.take(np.flatnonzero(~has))
    if len(doubtful):
        has[~has] = np.concatenate([~np.isnan(doubtful[span]).all(axis=1) for span in doubtful.spans()])
    return has
