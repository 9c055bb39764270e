"""Parquet files, and folders of their parts, read a batch at a time."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from ...data.frames import frame_numbers
from ...data.join.ids import with_ids, with_index
from ...data.matrix import CHUNK_CELLS
from ...data.read_options import ReadOptions
from ...data.table import Table, TextCell, check_distinct
from ...errors import PLSError, listing, reading
from ..reader import Reader, Spool, by_number

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset


def _stored_levels(schema: pa.Schema) -> list[str]:
    """The columns in which pandas stored a frame's index. A range is described, and not stored."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def _is_unnamed(level: str) -> bool:
    return level.startswith(("__index_level_", "__null_dask_index__"))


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


def parts_in(folder: Path) -> list[Path]:
    """In order of number, so that part.10 follows part.9. Writers keep notes under names that start with _ or a dot."""
    found = [path for path in folder.rglob("*") if PARQUET.recognises(path) and path.is_file()]
    parts = [path for path in found if not any(name[0] in "_." for name in path.relative_to(folder).parts)]
    return sorted(parts, key=lambda path: by_number(str(path)))


def _parts(path: Path) -> "Dataset":
    """Folders such as site=A become columns."""
    import pyarrow.dataset as ds

    if not (files := [str(each) for each in (parts_in(path) if path.is_dir() else [path])]):
        raise PLSError(f"The folder {path} holds no Parquet files.")
    parts = ds.dataset(files, partitioning="hive", partition_base_dir=str(path)) if path.is_dir() else ds.dataset(files)
    first, *others = parts.get_fragments()
    for other in others:
        if unshared := set(first.physical_schema.names) ^ set(other.physical_schema.names):
            raise PLSError(f"{first.path} and {other.path} differ in the columns {listing(sorted(unshared))}.")
    return parts


def _batches(parts: "Dataset", rows: int) -> Iterator[pd.DataFrame]:
    """Arrow's own scanner would read far ahead."""
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    for part in parts.get_fragments():
        with pq.ParquetFile(part.path) as file:
            for batch in file.iter_batches(rows):
                yield batch.to_pandas(ignore_metadata=True).assign(**ds.get_partition_keys(part.partition_expression))


def read_parquet(path: Path, options: ReadOptions) -> Table:
    @cache
    def cells(name: str) -> np.ndarray:
        with reading(path, "Parquet file"):
            return parts.to_table([name]).column(0).to_pandas().to_numpy()

    with reading(path, "Parquet file"), Spool() as spool:
        parts = _parts(path)
        schema = parts.schema
        stored = pd.Index(schema.names)
        check_distinct(stored, "column names", path.name)
        levels = _stored_levels(schema)
        # One of several named levels stays a column too, so that `by` and `where` can name it.
        left_out = [level for level in levels if len(levels) == 1 or _is_unnamed(level)]
        columns = stored.drop(left_out)
        text: dict[int, TextCell] = {}
        height = 0
        batch_rows = max(256, CHUNK_CELLS // 4 // len(stored))
        for batch in _batches(parts, batch_rows):
            numbers = frame_numbers(batch[columns], path.name)
            spool.write(np.asarray(numbers.values[:], float).tobytes())
            found = {j: TextCell(height + cell.row, cell.text) for j, cell in numbers.text.items()}
            text = found | text  # a cell of an earlier batch wins
            height += len(batch)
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
