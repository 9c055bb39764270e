"""The order and the index of Dask frames.

A merge, a sort or a new index moves rows between partitions, and Dask does not promise the order in which they arrive.
Two columns of such a frame match row for row only if they come from one computation.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import PLSError, require
from .frames import from_object
from .join.ids import with_index
from .table import Table

if TYPE_CHECKING:
    import dask.dataframe as dd


def _is_shuffled(frame: "dd.DataFrame") -> bool:
    return any(
        word in type(step).__name__ for step in frame.expr.lower_completely().walk() for word in ("Shuffle", "P2P")
    )


def _held_together(frames: "list[dd.DataFrame]") -> "list[dd.DataFrame]":
    """Computed once, and kept where they lie. Optimising would give each frame a shuffle of its own."""
    dask, dd = require("dask", "dask"), require("dask.dataframe", "dask")
    held = dask.persist(*(frame.to_delayed(optimize_graph=False) for frame in frames), optimize_graph=False)
    return [
        dd.from_delayed(parts, meta=dd.utils.make_meta(frame), verify_meta=False).persist()
        for frame, parts in zip(frames, held, strict=True)
    ]


def _with_its_index(table: Table, frame: "dd.DataFrame", compared: bool) -> Table:
    """An index is gathered only to be `compared` with another table. One that repeats is no ID."""
    table = replace(table, lazy=None)
    if not compared:
        return table
    index: pd.Index = frame.index.compute()
    is_numbers = index.name is None and index.dtype.kind in "iu"
    return with_index(table, index) if is_numbers or index.is_unique else table


def in_one_order(tables: Sequence[Table]) -> list[Table]:
    """The tables, with each Dask frame's rows in an order that is the same for every column and every pass."""
    frames = {k: table.lazy for k, table in enumerate(tables) if table.lazy is not None}
    found = list(tables)
    shuffled = [k for k, frame in frames.items() if _is_shuffled(frame)]
    if shuffled:
        fault = PLSError(
            f"Dask has shuffled the rows of {tables[shuffled[0]].name}, so they cannot be matched by position. Give "
            "both tables a column of IDs, or call persist() on the Dask frame before taking the other table from it."
        )
        for k, held in zip(shuffled, _held_together([frames[k] for k in shuffled]), strict=True):
            frames[k] = held
            found[k] = replace(from_object(held, tables[k].name), vector=tables[k].vector, unordered=fault)
    compared = sum(table.columns is not None or table.ids is not None for table in tables) > 1
    for k, frame in frames.items():
        found[k] = _with_its_index(found[k], frame, compared)
    return found
