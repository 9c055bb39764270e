"""NumPy's .npy files, as memory maps.

A converted table is an ordinary .npy followed by a marker and an Arrow stream, which NumPy ignores.
The stream has the sample IDs and text columns; its metadata have the column names and the format version.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import PLSError, reading
from ...runtime.files import replacing
from ...runtime.parallel import progress
from ..frames import from_array
from ..stores import SideBySide
from ..table import Table, as_text, check_distinct
from .options import ReadOptions

MARKER = b"\x93PLSNAME"
FORMAT = 1


def _with_names(values: np.ndarray, names: pa.Table, name: str) -> Table:
    about = json.loads(names.schema.metadata[b"pyplsgroup"])
    if about["format"] > FORMAT:
        raise PLSError(f"{name} was converted by a later pyplsgroup (format {about['format']}). Upgrade to read it.")
    worded, width = about["text"], len(about["text"])
    columns = None if about["columns"] is None else as_text(worded + about["columns"])
    if (names.num_columns and names.num_rows != len(values)) or (
        columns is not None and len(columns) != width + values.shape[1]
    ):
        raise PLSError(f"{name} is damaged: its names do not match its values.")
    typed = {int(key): names[key].to_numpy() for key in names.column_names if key != "id"}
    first = {j: int(np.argmax(pd.notna(typed[j]))) for j in range(width)}
    return Table(
        name,
        SideBySide([np.broadcast_to(np.nan, (len(values), width)), values]) if width else values,
        columns,
        as_text(names["id"].to_pandas()) if "id" in names.column_names else None,
        about["id"],
        {j: (row, typed[j][row]) for j, row in first.items()},
        lambda j: typed[j] if j in typed else _whole(values[:, j - width]),
    )


def _whole(numbers: np.ndarray) -> np.ndarray:
    """Numbers as the text that a table would have held."""
    cells = as_text(numbers).to_numpy(object, copy=True)
    cells[np.isnan(numbers)] = None
    return cells


def read_npy(path: Path, _: ReadOptions) -> Table:
    with reading(path, ".npy file"), path.open("rb") as file:
        try:
            values = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            if "mmap length" in str(error):
                raise PLSError(f"{path} is truncated: its header describes more data than it holds.") from None
            raise
        file.seek(values.offset + values.nbytes)
        marker = file.read(len(MARKER))
        if marker and MARKER.startswith(marker):
            names = pa.ipc.open_stream(file.read()).read_all()
            names.validate(full=True)
            return _with_names(values, names, path.name)
    return from_array(values, path.name)


def write_npy(table: Table, path: Path) -> tuple[int, int]:
    """Stream a table's numbers into a .npy, with its names. Returns the shape of the array."""
    if table.ids is not None:
        check_distinct(table.ids, "sample IDs", table.name)
    labels = {j: table.labels(j) for j in sorted(table.text)}
    worded = [
        j
        for j, cells in labels.items()
        if pd.to_numeric(pd.Series(cells).dropna(), errors="coerce").isna().mean() > 0.5
    ]
    numeric = np.delete(np.arange(table.width), worded)
    block = table.block(numeric)  # a stray word among numbers is refused here
    if not len(numeric) or (worded and table.columns is None):
        table.block()
    padded = np.flatnonzero([] if block.columns is None else block.columns.isin(table.padded))
    typed = {str(k): labels[j] for k, j in enumerate(worded)}
    typed |= {str(len(worded) + k): table.labels(int(numeric[k])) for k in padded}
    about = {
        "format": FORMAT,
        "id": table.id_name,
        "columns": None if block.columns is None else block.columns.tolist(),
        "text": [] if table.columns is None else table.columns[worded].tolist(),
    }
    arrays = {key: pa.array(cells, from_pandas=True) for key, cells in typed.items()}
    if table.ids is not None:
        arrays["id"] = pa.array(table.ids)
    names = pa.table(arrays, metadata={"pyplsgroup": json.dumps(about)})
    dtype = np.dtype(float) if not isinstance(block.values, np.ndarray) else block.chunk(slice(0, 1)).dtype
    with replacing(path, table.paths) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": block.shape})
        with progress(f"Writing {path.name}", len(block.spans())) as tick:
            for span in block.spans():
                file.write(block.chunk(span).astype(dtype, copy=False).data)
                tick()
        file.write(MARKER)
        with pa.ipc.new_stream(file, names.schema) as stream:
            stream.write_table(names)
    return block.shape
