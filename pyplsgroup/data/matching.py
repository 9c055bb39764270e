"""Finding a model's columns in new data, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, counted, listing
from .align import align
from .block import Block
from .readers import open_table
from .readers.options import ReadOptions
from .stores import is_dask, side_by_side
from .table import Table


@dataclass(frozen=True)
class Source:
    """Where some of a model's columns came from."""

    name: str
    width: int
    columns: list[str] | None = None
    read: dict[str, Any] = field(default_factory=dict)  # read options, which new files inherit

    def find(self, table: Table, owner: str) -> np.ndarray:
        """The positions of these columns in a table."""
        if self.columns is not None and table.columns is not None and not table.vector:
            places = table.columns.get_indexer(self.columns)
            if (places >= 0).all():
                return places
            absent = np.array(self.columns, object)[places < 0]
            turned = table.ids is not None and table.ids.isin(self.columns).any()
            raise PLSError(
                f"{table.name} lacks {counted(len(absent), 'column')} that the model needs: {listing(absent, 20)}."
                + " Its rows have those names: see the read option `samples_in`." * bool(turned)
            )
        if table.width != self.width:
            raise PLSError(
                f"{table.name} has {table.width} features, but {owner} is expecting {self.width} features as input."
            )
        return np.arange(self.width)


def source_of(block: Block, name: str, read: ReadOptions | None = None) -> Source:
    columns = None if block.columns is None else block.columns.tolist()
    return Source(name, block.shape[1], columns, read.given() if read else {})


def joint_names(sources: Sequence[Source]) -> pd.Index | None:
    """Column names over several sources. Those that would clash are qualified, as in `genes$TP53`."""
    if len(sources) == 1:
        return None if sources[0].columns is None else pd.Index(sources[0].columns)
    pairs = [
        (source.name, column)
        for source in sources
        for column in source.columns or [source.name + f"{j + 1}" * (source.width > 1) for j in range(source.width)]
    ]
    clashes = pd.Index([column for _, column in pairs]).duplicated(keep=False)
    return pd.Index(
        [f"{name}${column}" if clash else column for (name, column), clash in zip(pairs, clashes, strict=True)]
    )


def join(blocks: Sequence[Block], sources: Sequence[Source]) -> Block:
    """Aligned blocks side by side."""
    if len(blocks) == 1:
        return blocks[0]
    ids = next((block.sample_ids for block in blocks if block.ids is not None), None)
    name = " + ".join(dict.fromkeys(block.name for block in blocks))
    if all(is_dask(block.values) for block in blocks):
        return Block(np.hstack([block.values for block in blocks]), name, joint_names(sources))
    return Block(side_by_side(blocks), name, joint_names(sources), ids)


def check_matrix(table: Table) -> Table:
    if table.vector:
        raise PLSError(
            f"{table.name} has one dimension, but needs samples by features. "
            "Reshape your data with reshape(1, -1) for one sample, or reshape(-1, 1) for one feature."
        )
    if not table.width:
        raise PLSError(f"{table.name} has 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is required.")
    if not len(table):
        raise PLSError(f"{table.name} has 0 samples.")
    return table


def match(data: Any, sources: Sequence[Source], owner: str, name: str = "X") -> Block:
    """The model's columns from one table, or from a mapping of the names that it was fitted with."""
    if not isinstance(data, Mapping):
        names = joint_names(sources) if all(source.columns for source in sources) else None
        whole = Source(name, sum(source.width for source in sources), None if names is None else names.tolist())
        if isinstance(data, Block):
            table, rows = Table(data.name, data.values, data.columns, data.ids), data.rows
        else:
            table, rows = open_table(data, name, ReadOptions(**sources[0].read)), None
        if whole.width == table.width == 1 and (name == "Y" or (table.vector and table.columns is not None)):
            return table.block(rows=rows)
        return table.block(whole.find(check_matrix(table), owner), rows)
    opened: dict[str, Table] = {}
    for source in sources:
        if source.name not in data:
            raise PLSError(f"The model needs the block {source.name!r}, and was given {listing(data) or 'none'}.")
        if source.name not in opened:
            opened[source.name] = open_table(data[source.name], source.name, ReadOptions(**source.read))
    return match_sources(opened, dict(zip(opened, align(list(opened.values())).rows, strict=True)), sources, owner)


def match_sources(tables: dict[str, Table], rows: dict[str, Any], sources: Sequence[Source], owner: str) -> Block:
    """From tables by name, with each one's aligned rows."""
    return join(
        [tables[each.name].block(each.find(tables[each.name], owner), rows[each.name]) for each in sources], sources
    )
