"""Opening whatever holds a block: a file, several files, a bundled dataset or an object."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import PLSError, reading
from ..frames import from_object
from ..table import Table, stack, transposed
from .bigmemory import read_bigmemory
from .delimited import read_delimited
from .idx import read_idx
from .npy import read_npy
from .options import ReadOptions
from .parquet import read_parquet
from .sheets import read_sheet

TEXT_OPTIONS = ("id", "skip", "header", "decimal")

# The end of a file's name: its reader, and the read options that apply besides `samples_in`.
READERS: dict[str, tuple[Callable[[Path, ReadOptions], Table], tuple[str, ...]]] = {
    r"\.(csv|tsv|tab|txt|dat)(\.gz)?": (read_delimited, (*TEXT_OPTIONS, "sep", "encoding")),
    r"\.(xlsx|xlsm|xls|ods)": (read_sheet, (*TEXT_OPTIONS, "sheet")),
    r"\.(parquet|pq)": (read_parquet, ("id",)),
    r"\.npy": (read_npy, ()),
    r"\.desc": (read_bigmemory, ()),
    r"(idx\d?|ubyte)(\.gz)?": (read_idx, ()),
}


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_path_list(data: Any) -> bool:
    """A list of files, as opposed to a list of class labels."""
    if not isinstance(data, list | tuple) or not data or not is_path(data[0]):
        return False
    return all(isinstance(item, os.PathLike) for item in data) or (
        all(is_path(item) and _reader(item) for item in data) and any(map(os.path.exists, data))
    )


def _reader(path: Any) -> tuple[Callable[[Path, ReadOptions], Table], tuple[str, ...]] | None:
    return next((reader for end, reader in READERS.items() if re.search(end + "$", str(path), re.I)), None)


def options_for(path: Any) -> tuple[str, ...]:
    """The read options that mean something for this file."""
    reader = _reader(path)
    return ("samples_in", *(reader[1] if reader else ()))


def read_table(path: str | os.PathLike[str], options: ReadOptions) -> Table:
    path = Path(os.path.expanduser(path))
    with reading(path, "file"):
        path.stat()
    if not (reader := _reader(path)):
        raise PLSError(
            f"Cannot tell the format of {path} from its name. Data are read from .csv, .tsv and .txt (also with .gz), "
            ".xlsx, .parquet, .npy, bigmemory's .desc and IDX (…-ubyte) files."
        )
    table = reader[0](path, options)
    return replace(table, paths=(path, *table.paths)) if "header" in reader[1] else _oriented(table, options, path)


def _oriented(table: Table, options: ReadOptions, *paths: Path) -> Table:
    if options.samples_in == "columns":
        table.block()  # refuses text
        table = transposed(table)
    return replace(table, paths=(*paths, *table.paths))


def open_table(data: Any, name: str, options: ReadOptions | None = None) -> Table:
    """Read options apply to files only."""
    options = options or ReadOptions()
    if isinstance(data, Table):
        return data
    if is_path(data):
        return read_table(data, options)
    if is_path_list(data):
        return stack([read_table(path, options) for path in data])
    return from_object(data, name)
