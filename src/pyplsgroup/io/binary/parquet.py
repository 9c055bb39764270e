"""Parquet files, read a batch at a time."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...data.frames import frame_numbers
from ...data.join.ids import with_ids, with_index
from ...data.matrix import CHUNK_CELLS
from ...data.read_options import ReadOptions
from ...data.table import Table, TextCell, check_distinct
from ...errors import reading
from ..reader import Reader, Spool


def _stored_levels(schema: pa.Schema) -> list[str]:
    """The columns in which pandas stored a frame's index. A range is described, and not stored."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def _is_unnamed(level: str) -> bool:
    return level.startswith("__index_level_")


def _index(schema: pa.Schema, cells: Callable[[str], np.ndarray], height: int) -> pd.Index | None:
    """The index of the frame that pandas wrote, if it wrote one."""
    stored = _stored_levels(schema)
    levels = [pd.Index(cells(level), name=None if _is_unnamed(level) else level) for level in stored]
    if levels:
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    for described in (schema.pandas_metadata or {}).get("index_columns", []):
        index = pd.RangeIndex(described["start"], described["stop"], described["step"], name=described["name"])
        if len(index) == height:  # the description outlives a later choice of rows
            return index
    return None


def _categorical(schema: pa.Schema) -> frozenset[str]:
    """Arrow gives categories that are numbers back as plain numbers, so pandas' own record is asked too."""
    described = (schema.pandas_metadata or {}).get("columns", [])
    by_pandas = {column["field_name"] for column in described if column["pandas_type"] == "categorical"}
    return frozenset(field.name for field in schema if pa.types.is_dictionary(field.type) or field.name in by_pandas)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    @cache
    def cells(name: str) -> np.ndarray:
        with reading(path, "Parquet file"), pq.ParquetFile(path) as file:
            return file.read([name]).column(0).to_pandas().to_numpy()

    with reading(path, "Parquet file"), pq.ParquetFile(path) as file, Spool() as spool:
        schema = file.schema_arrow
        stored = pd.Index(schema.names)
        check_distinct(stored, "column names", path.name)
        levels = _stored_levels(schema)
        # One of several named levels stays a column too, so that `by` and `where` can name it.
        left_out = [level for level in levels if len(levels) == 1 or _is_unnamed(level)]
        columns = stored.drop(left_out)
        text: dict[int, TextCell] = {}
        height = 0
        batch_rows = max(256, CHUNK_CELLS // 4 // len(stored))
        for batch in file.iter_batches(batch_rows):
            frame = batch.to_pandas(ignore_metadata=True).drop(columns=left_out)
            numbers = frame_numbers(frame, path.name)
            spool.write(np.asarray(numbers.values[:], float).tobytes())
            found = {j: TextCell(height + cell.row, cell.text) for j, cell in numbers.text.items()}
            text = found | text  # a cell of an earlier batch wins
            height += batch.num_rows
        values = spool.array(float, (height, len(columns)))
        index = _index(schema, cells, height)
    table = Table(
        path.name,
        values,
        columns,
        text=text,
        cells=lambda j: cells(columns[j]),
        factors=_categorical(schema),
        respelt=lambda: [field.name for field in schema if field.type in (pa.string(), pa.large_string())],
        id_columns=frozenset(levels) - set(left_out),
    )
    return with_ids(table if index is None else with_index(table, index), options.id)


PARQUET = Reader(read_parquet, endings=(".parquet", ".pq"), words=".parquet", options=("id",))
