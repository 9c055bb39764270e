"""Arrays on disk: NumPy's .npy files and the IDX files of MNIST.

A converted table is an ordinary .npy followed by a marker and an Arrow stream, which NumPy ignores.
The stream has the sample IDs and text columns; its metadata have the column names and the format version.
Its columns are called "id", or by their position in the table, where the text columns come before the numbers.
"""

import gzip
import json
import math
import struct
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...data.frames import from_array
from ...data.join.ids import is_mostly_words, with_ids
from ...data.matrix import Matrix
from ...data.read_options import ReadOptions
from ...data.stores import SideBySide, Store
from ...data.table import Table, TextCell, as_text, check_distinct
from ...errors import PLSError, reading
from ...runtime.files import output
from ...runtime.parallel import progress
from ..reader import Reader, Spool

MARKER = b"\x93PLSNAME"
FORMAT = 1
TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
PIECE_BYTES = 2**22


def _with_names(values: np.ndarray, names: pa.Table, name: str) -> Table:
    """A converted table, from its array and the Arrow table that follows it."""
    about = json.loads(names.schema.metadata[b"pyplsgroup"])
    if about["format"] > FORMAT:
        raise PLSError(f"{name} was converted by a later pyplsgroup (format {about['format']}). Upgrade to read it.")
    text_width = len(about["text"])
    columns = None if about["columns"] is None else as_text(about["text"] + about["columns"])
    wrong_rows = names.num_columns > 0 and names.num_rows != len(values)
    wrong_columns = columns is not None and len(columns) != text_width + values.shape[1]
    if wrong_rows or wrong_columns:
        raise PLSError(f"{name} is damaged: its names do not match its values.")

    typed = {int(key): names[key].to_numpy() for key in names.column_names if key != "id"}
    text = {}
    for j in range(text_width):
        row = int(np.argmax(pd.notna(typed[j])))
        text[j] = TextCell(row, typed[j][row])

    def cells(j: int) -> np.ndarray:
        if j in typed:
            return typed[j]
        return _as_typed(values[:, j - text_width])

    store: Store = values
    if text_width:
        store = SideBySide([np.broadcast_to(np.nan, (len(values), text_width)), values])
    ids = as_text(names["id"].to_pandas()) if "id" in names.column_names else None
    described = frozenset(about.get("sample_columns", ()))
    return Table(name, store, columns, ids, id_name=about["id"], text=text, cells=cells, sample_columns=described)


def _as_typed(numbers: np.ndarray) -> np.ndarray:
    """Numbers as the text that a table would have held."""
    cells = as_text(numbers).to_numpy(object, copy=True)
    cells[np.isnan(numbers)] = None
    return cells


def read_npy(path: Path, options: ReadOptions) -> Table:
    with reading(path, ".npy file"), path.open("rb") as file:
        try:
            values = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            if "mmap length" in str(error):
                raise PLSError(f"{path} is truncated: its header describes more data than it holds.") from None
            raise
        file.seek(values.offset + values.nbytes)
        marker = file.read(len(MARKER))
        if marker and MARKER.startswith(marker):  # a file cut off inside the marker is damaged too
            names = pa.ipc.open_stream(file.read()).read_all()
            names.validate(full=True)
            table = _with_names(values, names, path.name)
            return table if options.id is None else with_ids(table, options.id)
    return from_array(values, path.name)


NPY = Reader(read_npy, endings=(".npy",), words=".npy", options=("id",))


def write_npy(table: Table, path: Path) -> tuple[int, int]:
    """Stream a table's numbers into a .npy, with its names. Returns the shape of the array."""
    if table.ids is not None:
        check_distinct(table.ids, "sample IDs", table.name)
    labels = {j: table.labels(j) for j in sorted(table.text)}
    words = {j: cells for j, cells in labels.items() if is_mostly_words(pd.Series(cells).dropna())}
    numeric = np.delete(np.arange(table.width), list(words))
    block = table.block(numeric)  # a stray word among numbers is refused here
    if not len(numeric) or table.columns is None:
        table.refuse_text()  # columns of text are kept only beside numbers, and under a name
    names = _names(table, words, numeric)
    dtype = _stored_type(block)
    with output(path, table.paths) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": block.shape})
        with progress(f"Writing {path.name}", len(block.spans())) as tick:
            for span in block.spans():
                file.write(block.chunk(span).astype(dtype, copy=False).data)
                tick()
        file.write(MARKER)
        with pa.ipc.new_stream(file, names.schema) as stream:
            stream.write_table(names)
    return block.shape


def _stored_type(block: Matrix) -> np.dtype:
    """An array keeps the type of its chunks. Those of any other store may vary, so it is written as float64."""
    if isinstance(block.values, np.ndarray):
        return block.chunk(slice(0, 1)).dtype
    return np.dtype(float)


def _names(table: Table, words: dict[int, np.ndarray], numeric: np.ndarray) -> pa.Table:
    """What the array cannot hold: the names, the columns of words, and the numeric columns written like codes."""
    arrays = {}
    for k, cells in enumerate(words.values()):
        arrays[str(k)] = pa.array(cells, from_pandas=True)
    numeric_names = None
    text_names = []
    if table.columns is not None:
        numeric_names = table.columns[numeric].tolist()
        text_names = table.columns[list(words)].tolist()
        for k in np.flatnonzero(table.columns[numeric].isin(table.padded)).tolist():
            arrays[str(len(words) + k)] = pa.array(table.labels(int(numeric[k])), from_pandas=True)
    if table.ids is not None:
        arrays["id"] = pa.array(table.ids)
    about = {"format": FORMAT, "id": table.id_name, "columns": numeric_names, "text": text_names}
    if table.sample_columns:
        about["sample_columns"] = sorted(table.sample_columns)
    return pa.table(arrays, metadata={"pyplsgroup": json.dumps(about)})


@dataclass(frozen=True)
class _Header:
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def data_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _read_header(file: BufferedIOBase, path: Path) -> _Header:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or magic[3] == 0:
        raise PLSError(f"{path} is not an IDX file: it starts with {magic!r}.")
    dtype = np.dtype(TYPES[magic[2]])
    dimensions = magic[3]
    sizes = file.read(4 * dimensions)
    if len(sizes) < 4 * dimensions:
        raise PLSError(f"{path} is truncated: it ends inside its header.")
    return _Header(dtype, struct.unpack(f">{dimensions}I", sizes))


def _check_size(path: Path, claimed: int, held: int) -> None:
    if held < claimed:
        fault = "is truncated"
    elif held > claimed:
        fault = "has extra bytes"
    elif held == 0:
        fault = "is empty"
    else:
        return
    raise PLSError(f"{path} {fault}: its header describes {claimed:,} bytes of data, and it holds {held:,}.")


def _mapped(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        header = _read_header(file, path)
        offset = file.tell()
    _check_size(path, header.data_bytes, path.stat().st_size - offset)
    return np.memmap(path, header.dtype, "r", offset, header.shape)


def _unzipped(path: Path) -> np.ndarray:
    with gzip.open(path) as file, Spool() as spool:
        header = _read_header(file, path)
        while spool.size <= header.data_bytes:  # no more is unpacked than it takes to see extra bytes
            piece = file.read(PIECE_BYTES)
            if not piece:
                break
            spool.write(piece)
        _check_size(path, header.data_bytes, spool.size)
        return spool.array(header.dtype, header.shape)


def read_idx(path: Path, _: ReadOptions) -> Table:
    with reading(path, "IDX file"):
        array = _unzipped(path) if path.suffix.lower() == ".gz" else _mapped(path)
        return from_array(array, path.name)


IDX = Reader(
    read_idx,
    endings=("ubyte", "idx", *(f"idx{dimensions}" for dimensions in range(10))),
    words="IDX (…-ubyte)",
    gzipped=True,
)
