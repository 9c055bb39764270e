"""A named matrix of samples by features, read a chunk of rows at a time and never written."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..errors import PLSError, counted
from .stores import is_dask

CHUNK_CELLS = 3_200_000  # 25 MB as float64: about 4,096 rows of 784 columns
TRANSFORMS = (None, "log", "log1p", "snv")


def spans(rows: int, size: int) -> list[slice]:
    """Near-equal runs of at most `size` rows."""
    count = max(1, -(-rows // size))
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]


@dataclass(frozen=True, eq=False)
class Block:
    values: Any  # a store
    name: str = "X"
    columns: pd.Index | None = None
    ids: pd.Index | None = None  # one per stored row
    rows: np.ndarray | None = None  # the stored rows in use, in order
    transform: str | None = None
    fill: np.ndarray | None = None  # per column, what replaces a missing cell after the transform
    first_row: int = 0  # where a partition starts in the whole

    @property
    def shape(self) -> tuple[int, int]:
        return (self.values.shape[0] if self.rows is None else len(self.rows)), self.values.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """Stored values, before any transform."""
        return np.asarray(self.values[rows if self.rows is None else self.rows[rows]])

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(float) if self.transform else self.values.dtype

    @property
    def in_place(self) -> bool:
        """Whether chunks are views of the stored values, which cost nothing to make."""
        plain = self.rows is None and self.transform is None and self.fill is None
        return plain and isinstance(self.values, np.ndarray) and self.values.flags.c_contiguous

    @property
    def sample_ids(self) -> pd.Index | None:
        return self.ids if self.ids is None or self.rows is None else self.ids[self.rows]

    def stored_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.rows is None else self.rows

    def sample_names(self) -> pd.Index:
        """IDs, or else row numbers in the source, counted from 1."""
        ids = self.sample_ids
        return pd.Index(self.stored_rows() + 1 if ids is None else ids, name="sample")

    def take(self, rows: np.ndarray) -> "Block":
        if is_dask(self.values):
            return replace(self, values=self.values[rows], ids=None if self.ids is None else self.ids[rows])
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def chunk(self, span: slice = slice(None)) -> np.ndarray:
        """Rows as kernels want them: C-ordered, read-only, and in the stored type where possible."""
        chunk = self[span]
        if self.transform:
            chunk = self._transformed(chunk.astype(float), span.start or 0)
        if self.fill is not None and chunk.dtype.kind == "f":
            chunk = np.where(np.isnan(chunk), self.fill, chunk)
        dtype = np.dtype(np.uint8) if chunk.dtype == bool else chunk.dtype.newbyteorder("=")
        if dtype.kind == "f" and dtype.itemsize not in (4, 8):
            dtype = np.dtype(float)
        chunk = np.require(chunk, dtype, ["C", "A"]).view()
        chunk.flags.writeable = False
        return chunk

    def _transformed(self, chunk: np.ndarray, start: int) -> np.ndarray:
        chunk[np.isnan(chunk)] = np.nan  # R's NA is a signalling NaN, which fmin and fmax do not skip
        if self.transform == "snv":
            if np.isinf(chunk).any():
                return chunk  # reported as it stands
            seen = ~np.isnan(chunk)
            for row in np.flatnonzero(~(np.fmax.reduce(chunk, 1) > np.fmin.reduce(chunk, 1)))[:1]:
                raise PLSError(f"snv needs spread within each row, and {self.place(start + row)} has none.")
            mean = chunk.mean(1, where=seen, keepdims=True)
            return (chunk - mean) / chunk.std(1, ddof=1, where=seen, keepdims=True)
        floor, function = (0, np.log) if self.transform == "log" else (-1, np.log1p)
        for row, column in np.argwhere(chunk <= floor)[:1]:
            raise PLSError(
                f"{self.transform} needs values above {floor}, but {self.place(start + row, column)} is "
                f"{chunk[row, column]:g}." + " log1p allows zeros." * bool(floor == 0 == chunk[row, column])
            )
        return function(chunk, out=chunk)

    def place(self, row: int, column: int | None = None) -> str:
        stored = row if self.rows is None else self.rows[row]
        text = f"{self.name}, row {self.first_row + stored + 1}"
        if self.ids is not None:
            text += f" (sample {str(self.ids[stored])!r})"
        if column is not None:
            text += f", column {column + 1 if self.columns is None else repr(str(self.columns[column]))}"
        return text

    def spans(self) -> list[slice]:
        return spans(len(self), max(1, CHUNK_CELLS // self.shape[1]))

    def refuse_non_finite(self) -> NoReturn:
        """Explain why sums over this block were not finite."""
        first, missing, largest = "", 0, (0.0, "")
        for span in self.spans():
            chunk = self.chunk(span)
            for row, column in np.argwhere(np.isinf(chunk))[:1]:
                raise PLSError(f"{self.place(span.start + row, column)} is infinite (inf).")
            gaps = np.isnan(chunk)
            missing += int(gaps.sum())
            if missing and not first:
                row, column = np.argwhere(gaps)[0]
                first = self.place(span.start + row, column)
            row, column = divmod(int(np.abs(chunk).argmax()), chunk.shape[1])
            value = float(chunk[row, column])
            largest = max(largest, (abs(value), f"{self.place(span.start + row, column)} is {value:g}"))
        if not missing:
            raise PLSError(f"The values of {self.name} are too large to square: {largest[1]}. Change their units.")
        raise PLSError(
            f"{self.name} has {counted(missing, 'missing value')} (empty, NA or NaN), the first at {first}. "
            "Fit with missing=drop to leave such rows out, or missing=mean to fill them in."
        )
