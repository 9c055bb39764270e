"""The file-backed matrices of R's bigmemory: a text descriptor beside a column-major file of values."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from ...errors import PLSError, nearest, reading
from ..stores import Coded
from ..table import Table, check_distinct
from .options import ReadOptions

# R's name for a type: how it is stored, and the value that stands for NA.
TYPES: dict[str, tuple[str, Any]] = {
    "raw": ("u1", None),
    "char": ("i1", -(2**7)),
    "short": ("i2", -(2**15)),
    "integer": ("i4", -(2**31)),
    "float": ("f4", np.finfo(np.float32).tiny),
    "double": ("f8", None),
}
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

_tokens = re.compile(r'"((?:[^"\\]|\\.)*+)"|([\w.]++)\s*+(=)|([\w.+-]++)(\()?|(["()])', re.S).finditer


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else ESCAPES.get(match[1], match[1])


def _fields(text: str) -> dict[str, list[str]]:
    """The values after each `name =` of the descriptor's list. The text is scanned, never evaluated."""
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    depth = 0
    for match in _tokens(text):
        string, name, _, word, call, mark = match.groups()
        if mark == '"':
            raise ValueError("a quote is not closed")
        depth += bool(call) + (mark == "(") - (mark == ")")
        if name and depth <= 2:
            values = fields[name] = []
        elif string is not None:
            values.append(re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", _unescaped, string))
        elif word and not call and word != "NULL":
            values.append(word.removesuffix("L"))
    if depth:
        raise ValueError("it is cut short")
    return fields


def read_bigmemory(path: Path, _: ReadOptions) -> Table:
    with reading(path, "bigmemory descriptor"):
        fields = _fields(path.read_text("utf-8-sig"))
        for name in ("filename", "type", "totalRows", "totalCols", "rowOffset", "colOffset"):
            if len(fields.get(name, ())) != 1 + name.endswith("Offset"):
                raise PLSError(f"{path} is not the descriptor of a file-backed big.matrix: it has no valid {name}.")
        if fields.get("separated") == ["TRUE"]:
            raise PLSError(f"{path} keeps a file per column (separated=TRUE). Write it with separated=FALSE.")
        if (kind := fields["type"][0]) not in TYPES:
            raise PLSError(f"{path} has the unknown type {kind!r}. {nearest(kind, TYPES)}")
        shape, window = [], []
        for total, offset in (("totalRows", "rowOffset"), ("totalCols", "colOffset")):
            size, start, count = (int(float(value)) for value in fields[total] + fields[offset])
            if not 0 <= start < start + count <= size:
                raise PLSError(f"{path} is damaged: its {offset} lies outside its {total}.")
            shape.append(size)
            window.append(slice(start, start + count))
    (dtype, code), backing = TYPES[kind], path.parent / PureWindowsPath(fields["filename"][0]).name
    with reading(backing, "bigmemory backing file"):
        claimed, held = shape[0] * shape[1] * np.dtype(dtype).itemsize, backing.stat().st_size
        if held < claimed:
            raise PLSError(f"{backing} is truncated: {path.name} describes {claimed:,} bytes, and it holds {held:,}.")
        values = np.memmap(backing, dtype, "r", shape=tuple(shape), order="F")[tuple(window)]

    def names(field: str, axis: int) -> pd.Index | None:
        found = fields.get(field)
        if found and len(found) not in (shape[axis], values.shape[axis]):
            raise PLSError(f"{path} is damaged: it has {len(found)} {field} for {values.shape[axis]}.")
        return pd.Index(found[window[axis]] if len(found) == shape[axis] else found) if found else None

    if (columns := names("colNames", 1)) is not None:
        check_distinct(columns, "column names", path.name)
    return Table(
        path.name, values if code is None else Coded(values, code), columns, names("rowNames", 0), paths=(backing,)
    )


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
