"""The file-backed matrices of R's bigmemory: a text descriptor beside a column-major file of values."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from ...data.read_options import ReadOptions
from ...data.stores import Coded, Store
from ...data.table import Table, check_distinct
from ...errors import PLSError, nearest, reading
from ..reader import Reader

# The fields that a descriptor must have, and how many values each holds.
REQUIRED = {"filename": 1, "type": 1, "totalRows": 1, "totalCols": 1, "rowOffset": 2, "colOffset": 2}
_TOKEN = re.compile(
    r"""
    "(?P<string>(?:[^"\\]|\\.)*+)"        # text in quotes
    | (?P<name>[\w.]++)\s*+=              # name =
    | (?P<word>[\w.+-]++)(?P<call>\()?    # a number or constant, or a function and its bracket
    | (?P<mark>["()])                     # a lone quote or bracket
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Type:
    dtype: str
    missing: float | None = None  # the value that stands for NA, where that is not NaN


TYPES = {
    "raw": _Type("u1"),
    "char": _Type("i1", missing=-(2**7)),
    "short": _Type("i2", missing=-(2**15)),
    "integer": _Type("i4", missing=-(2**31)),
    "float": _Type("f4", missing=float(np.finfo(np.float32).tiny)),
    "double": _Type("f8"),
}


@dataclass(frozen=True)
class _Axis:
    """The rows, or the columns, of the backing file. A descriptor may be of only some of them."""

    total: int
    window: slice


def _check_fields(fields: dict[str, list[str]], path: Path) -> None:
    for name, count in REQUIRED.items():
        if len(fields.get(name, [])) != count:
            raise PLSError(f"{path} is not the descriptor of a file-backed big.matrix: it has no valid {name}.")
    if fields.get("separated") == ["TRUE"]:
        raise PLSError(f"{path} keeps a file per column (separated=TRUE). Write it with separated=FALSE.")
    kind = fields["type"][0]
    if kind not in TYPES:
        raise PLSError(f"{path} has the unknown type {kind!r}. {nearest(kind, TYPES)}")


def _axis(fields: dict[str, list[str]], total_field: str, offset_field: str, path: Path) -> _Axis:
    # R may write a whole number as 1e+05.
    total = int(float(fields[total_field][0]))
    start = int(float(fields[offset_field][0]))
    count = int(float(fields[offset_field][1]))
    if start < 0 or count < 1 or start + count > total:
        raise PLSError(f"{path} is damaged: its {offset_field} lies outside its {total_field}.")
    return _Axis(total, slice(start, start + count))


def _names(fields: dict[str, list[str]], field: str, axis: _Axis, path: Path) -> pd.Index | None:
    """The names in the window. The descriptor may list those, or the names of the whole file."""
    names = fields.get(field)
    if not names:
        return None
    if len(names) == axis.total:
        return pd.Index(names[axis.window])
    count = axis.window.stop - axis.window.start
    if len(names) != count:
        raise PLSError(f"{path} is damaged: it has {len(names)} {field} for {count}.")
    return pd.Index(names)


def read_bigmemory(path: Path, _: ReadOptions) -> Table:
    with reading(path, "bigmemory descriptor"):
        fields = descriptor_fields(path.read_text("utf-8-sig"))
        _check_fields(fields, path)
        rows = _axis(fields, "totalRows", "rowOffset", path)
        columns = _axis(fields, "totalCols", "colOffset", path)
    kind = TYPES[fields["type"][0]]
    backing = path.parent / PureWindowsPath(fields["filename"][0]).name  # either kind of slash may be in the name
    with reading(backing, "bigmemory backing file"):
        claimed = rows.total * columns.total * np.dtype(kind.dtype).itemsize
        held = backing.stat().st_size
        if held < claimed:
            raise PLSError(f"{backing} is truncated: {path.name} describes {claimed:,} bytes, and it holds {held:,}.")
        whole = np.memmap(backing, kind.dtype, "r", shape=(rows.total, columns.total), order="F")
    values = whole[rows.window, columns.window]
    store: Store = values if kind.missing is None else Coded(values, kind.missing)
    column_names = _names(fields, "colNames", columns, path)
    if column_names is not None:
        check_distinct(column_names, "column names", path.name)
    ids = _names(fields, "rowNames", rows, path)
    return Table(path.name, store, column_names, ids, paths=(backing,))


BIGMEMORY = Reader(read_bigmemory, endings=(".desc",), words="bigmemory's .desc")


def write_bigmemory(values: np.ndarray, path: Path) -> None:
    """Write a descriptor, and its .bin beside it, that `attach.big.matrix` opens."""
    rows, columns = values.shape
    values.astype(float, copy=False).T.tofile(path.with_suffix(".bin"))
    path.write_text(
        f'new("big.matrix.descriptor", description = list(sharedType = "FileBacked", filename = "{path.stem}.bin", '
        f'dirname = "./", totalRows = {rows}L, totalCols = {columns}L, rowOffset = c(0, {rows}), '
        f"colOffset = c(0, {columns}), nrow = {rows}, ncol = {columns}, rowNames = NULL, colNames = NULL, "
        'type = "double", separated = FALSE))\n'
    )


def _unescaped(match: re.Match[str]) -> str:
    """The character that an escape in an R string stands for."""
    escape = match[1]
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return _CONTROLS.get(escape, escape)


def descriptor_fields(text: str) -> dict[str, list[str]]:
    """The values after each `name =` in `new(…, description = list(…))`. Broken text raises a ValueError."""
    fields: dict[str, list[str]] = {}
    values: list[str] = []  # of the field being read
    depth = 0  # of brackets
    for token in _TOKEN.finditer(text):
        string = token["string"]
        if string is not None:
            values.append(_ESCAPE.sub(_unescaped, string))
        elif token["mark"] == '"':
            raise ValueError("a quote is not closed")
        elif token["call"] or token["mark"] == "(":
            depth += 1
        elif token["mark"] == ")":
            depth -= 1
        elif token["name"] and depth <= 2:  # a deeper name belongs to an element of a vector
            values = []
            fields[token["name"]] = values
        elif token["word"] and token["word"] != "NULL":
            values.append(token["word"].removesuffix("L"))
    if depth != 0:
        raise ValueError("it is cut short")
    return fields
