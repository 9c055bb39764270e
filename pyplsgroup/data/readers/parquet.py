"""Parquet files, read a batch at a time."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import reading
from ..block import CHUNK_CELLS
from ..frames import frame_numbers
from ..ids import with_ids
from ..read_options import ReadOptions
from ..table import Table, TextCell, as_text, check_distinct
from .reader import Reader
from .spool import Spool


def _index_column(schema: pa.Schema) -> str | None:
    """The column in which pandas stored the first level of a frame's index."""
    metadata = schema.pandas_metadata or {}
    for level in metadata.get("index_columns", []):
        if isinstance(level, str):  # a range is described, not stored
            return level
    return None


def _index_ids(index: str, labels: np.ndarray) -> pd.Index | None:
    """The index as sample IDs, unless it is just unnamed row numbers."""
    if index.startswith("__index_level_") and labels.dtype.kind in "iu":
        return None
    return as_text(labels)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    @cache
    def cells(name: str) -> np.ndarray:
        with reading(path, "Parquet file"), pq.ParquetFile(path) as file:
            return file.read([name]).column(0).to_pandas().to_numpy()

    with reading(path, "Parquet file"), pq.ParquetFile(path) as file, Spool() as spool:
        stored = pd.Index(file.schema_arrow.names)
        check_distinct(stored, "column names", path.name)
        index = _index_column(file.schema_arrow)
        left_out = [] if index is None else [index]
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
    ids = None if index is None else _index_ids(index, cells(index))
    id_name = None if ids is None else index
    table = Table(path.name, values, columns, ids, id_name, text, cells=lambda j: cells(columns[j]))
    return with_ids(table, options.id)


PARQUET = Reader(read_parquet, endings=(".parquet", ".pq"), words=".parquet", options=("id",))
