"""Parquet files, read a batch at a time."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ...errors import reading
from ..block import CHUNK_CELLS
from ..frames import frame_numbers
from ..table import Table, as_text, check_distinct, with_ids
from .options import ReadOptions
from .spool import Spool


def read_parquet(path: Path, options: ReadOptions) -> Table:
    @cache
    def cells(name: str) -> np.ndarray:
        with reading(path, "Parquet file"), pq.ParquetFile(path) as file:
            return file.read([name]).column(0).to_pandas().to_numpy()

    with reading(path, "Parquet file"), pq.ParquetFile(path) as file, Spool() as spool:
        stored = pd.Index(file.schema_arrow.names)
        check_distinct(stored, "column names", path.name)
        index = [
            name for name in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)
        ]
        columns = stored.drop(index[:1])
        text: dict[int, tuple[int, str]] = {}
        height = 0
        for batch in file.iter_batches(max(256, CHUNK_CELLS // 4 // len(stored))):
            numbers, found = frame_numbers(batch.to_pandas(ignore_metadata=True).drop(columns=index[:1]), path.name)
            spool.write(np.asarray(numbers[:], float).tobytes())
            text = {j: (height + row, cell) for j, (row, cell) in found.items()} | text
            height += batch.num_rows
        values = spool.array(float, (height, len(columns)))
    unnamed = bool(index) and index[0].startswith("__index_level_")
    ids = as_text(cells(index[0])) if index and not (unnamed and cells(index[0]).dtype.kind in "iu") else None
    table = Table(path.name, values, columns, ids, None if ids is None else index[0], text, lambda j: cells(columns[j]))
    return with_ids(table, options.id)
