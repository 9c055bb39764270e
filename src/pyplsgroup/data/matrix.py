"""A named matrix of samples by features, read a chunk of rows at a time and never written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ..errors import PLSError, counted
from .genotypes import Fit, Genotypes, PackedRows
from .stores import Store, is_dask, pick

CHUNK_CELLS = 3_200_000  # 25 MB as float64: about 4,096 rows of 784 columns
FILLS, ADJUSTS = (True, False), (False, True)
STAGED_CELLS, STAGED_ROWS = 200_000, 64  # stages take this many cells at a time, but at least this many rows


def spans(rows: int, size: int) -> list[slice]:
    """Near-equal runs of at most `size` rows."""
    count = max(1, -(-rows // size))
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]


class Cell(NamedTuple):
    row: int
    column: int


def first_cell(marked: np.ndarray) -> Cell | None:
    """The first True of a matrix, row by row."""
    if not marked.any():
        return None
    return Cell(*divmod(int(marked.argmax()), marked.shape[1]))


class CellError(PLSError):
    """A fault in a chunk. The block that the chunk came from puts the row and column where `{place}` stands."""

    def __init__(self, template: str, row: int, column: int | None = None) -> None:
        super().__init__(template)
        self.template = template
        self.row = row
        self.column = column


@dataclass(frozen=True, eq=False)
class Stage:
    """What is done to each chunk as it is read. `change` gets a float copy, which it may overwrite.

    `per_row` has an entry for each row of the block. If it is given, `change` also gets the chunk's part of it.
    """

    change: Callable[..., np.ndarray]
    per_row: np.ndarray | None = None
    columns: np.ndarray | None = None  # if it changes them: the stored column that each of its own stands for
    keeps_zeros: bool = False  # it only drops or restores columns, or treats every cell alike and leaves 0 as 0
    fill: np.ndarray | None = None  # if all that it does is to put these in the gaps
    fit: Fit | None = None  # if all that it does is to take this off, with `per_row` as the scores

    def take(self, rows: np.ndarray) -> "Stage":
        return self if self.per_row is None else replace(self, per_row=self.per_row[rows])

    def __call__(self, chunk: np.ndarray, start: int) -> np.ndarray:
        if self.per_row is None:
            return self.change(chunk)
        return self.change(chunk, self.per_row[start : start + len(chunk)])


@dataclass(frozen=True)
class Origin:
    """The lines are looked up only when a message needs one, since that reads the file again."""

    turned: bool = False  # whether the file has its samples in columns
    line_of_row: Callable[[int], int | None] | None = None  # from the number of a row of data, counted from 0
    line_of_name: Callable[[str], int | None] | None = None  # from the name of a row of data

    def __reduce__(self) -> tuple[type["Origin"], tuple[bool]]:
        """Another process may not have the file."""
        return Origin, (self.turned,)

    def of_sample(self, row: int, sample: str | None) -> str:
        if self.turned:
            return f"data column {row + 1}" if sample is None else f"column {sample!r}"
        line = None if self.line_of_row is None else self.line_of_row(row)
        place = f"row {row + 1}" if line is None else f"line {line}, data row {row + 1}"
        return place if sample is None else f"{place} (sample {sample!r})"

    def of_feature(self, column: int, feature: str | None) -> str:
        if not self.turned:
            return f"column {column + 1 if feature is None else repr(feature)}"
        if feature is None:
            return f"data row {column + 1}"
        line = None if self.line_of_name is None else self.line_of_name(feature)
        return f"row {feature!r}" if line is None else f"line {line}, row {feature!r}"


@dataclass(frozen=True, eq=False)
class Matrix:
    values: Store
    name: str = "X"
    columns: pd.Index | None = None
    ids: pd.Index | None = None  # one per stored row
    rows: np.ndarray | None = None  # the stored rows in use, in order
    stages: tuple[Stage, ...] = ()
    metadata: Mapping[str, np.ndarray] = field(default_factory=dict)  # these two have an entry per row in use
    weights: np.ndarray | None = None  # all above 0
    first_row: int = 0  # where a partition starts in the whole
    origin: Origin = field(default_factory=Origin)
    alleles: Mapping[str, str] = field(default_factory=dict)  # by a variant's name: A/G if it counts A and not G

    @property
    def shape(self) -> tuple[int, int]:
        width = self.values.shape[1]
        for stage in self.stages:
            width = width if stage.columns is None else len(stage.columns)
        return (self.values.shape[0] if self.rows is None else len(self.rows)), width

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """Stored values, before any stage."""
        return np.asarray(self.values[rows if self.rows is None else self.rows[rows]])

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(float) if self.stages else self.values.dtype

    @property
    def in_place(self) -> bool:
        """Whether chunks are views of the stored values, which cost nothing to make."""
        plain = self.rows is None and not self.stages
        return plain and isinstance(self.values, np.ndarray) and self.values.flags.c_contiguous

    @property
    def sample_ids(self) -> pd.Index | None:
        return self.ids if self.ids is None or self.rows is None else self.ids[self.rows]

    def stored_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.rows is None else self.rows

    def stored_columns(self) -> np.ndarray:
        """Those that the stages pass on."""
        changes = [stage.columns for stage in self.stages if stage.columns is not None]
        return changes[-1] if changes else np.arange(self.values.shape[1])

    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def sample_names(self) -> pd.Index:
        """IDs, or else row numbers in the source, counted from 1."""
        ids = self.sample_ids
        return pd.Index(self.stored_rows() + 1 if ids is None else ids, name="sample")

    def take(self, rows: np.ndarray) -> "Matrix":
        stages = tuple(stage.take(rows) for stage in self.stages)
        metadata = {name: column[rows] for name, column in self.metadata.items()}
        weights = None if self.weights is None else self.weights[rows]
        if is_dask(self.values):
            ids = None if self.ids is None else self.ids[rows]
            return replace(self, values=self.values[rows], ids=ids, stages=stages, metadata=metadata, weights=weights)
        stored = rows if self.rows is None else self.rows[rows]
        return replace(self, rows=stored, stages=stages, metadata=metadata, weights=weights)

    def part(self, columns: np.ndarray, name: str, names: pd.Index | None) -> "Matrix":
        """Some of the stored columns, as a block of their own. Nothing is copied."""
        return replace(self, values=pick(self.values, columns), name=name, columns=names)

    def then(self, stage: Stage) -> "Matrix":
        """The same block, with one more thing done to each chunk."""
        return replace(self, stages=(*self.stages, stage))

    @property
    def stays_packed(self) -> bool:
        """Whether it is genotypes whose stages at most fill them, and then adjust them."""
        kinds = [(stage.fill is not None, stage.fit is not None) for stage in self.stages]
        return isinstance(self.values, Genotypes) and kinds in ([], [FILLS], [ADJUSTS], [FILLS, ADJUSTS])

    def packed(self, threads: int | None) -> PackedRows:
        """For a block that stays packed."""
        assert isinstance(self.values, Genotypes)
        (rows, width), last = self.shape, self.stages[-1] if self.stages else None
        fill = self.stages[0].fill if self.stages else None
        fit, scores = Fit(np.zeros(width), np.zeros((0, width)), np.ones(width)), np.zeros((rows, 0))
        if last is not None and last.fit is not None:
            fit, scores = last.fit, np.asarray(last.per_row)
        fill = np.full(width, np.nan) if fill is None else fill
        return PackedRows(self.values, self.stored_rows(), fill, fit, scores, threads)

    def chunk(self, span: slice = slice(None)) -> np.ndarray:
        """Rows as kernels want them: C-ordered, read-only, and in the stored type where possible."""
        chunk = self[span]
        if self.stages:
            stored, chunk = chunk, np.empty((len(chunk), self.shape[1]))
            for run in spans(len(stored), max(STAGED_ROWS, STAGED_CELLS // stored.shape[1])):
                self._stage(stored[run], (span.start or 0) + run.start, chunk[run])
        dtype = np.dtype(np.uint8) if chunk.dtype == bool else chunk.dtype.newbyteorder("=")
        if dtype.kind == "f" and dtype.itemsize not in (4, 8):
            dtype = np.dtype(float)
        chunk = np.require(chunk, dtype, ["C", "A"]).view()
        chunk.flags.writeable = False
        return chunk

    def _stage(self, stored: np.ndarray, start: int, out: np.ndarray) -> None:
        """Write these rows as the stages leave them. If `out` has their shape, the stages work in it."""
        rows, columns = len(stored), np.arange(stored.shape[1])
        chunk = out if out.shape == stored.shape else np.empty(stored.shape)
        with np.errstate(all="ignore"):  # what is not finite is found, and placed, later
            np.multiply(stored, 1.0, out=chunk, dtype=float)  # a copy, in which R's signalling NA is quiet
            for stage in self.stages:
                try:
                    chunk = np.ascontiguousarray(stage(chunk, self.first_row + start), float)
                except CellError as error:
                    place = self.place(start + error.row, None if error.column is None else columns[error.column])
                    raise PLSError(error.template.replace("{place}", place)) from None
                columns = columns if stage.columns is None else stage.columns
                if chunk.shape != (rows, len(columns)):  # kernels trust shapes
                    raise PLSError(f"A step changed the shape of {self.name} to {chunk.shape}.")
        if chunk is not out:
            out[:] = chunk

    def _column_name(self, column: int) -> str:
        return self.origin.of_feature(column, None if self.columns is None else str(self.columns[column]))

    def column_place(self, column: int) -> str:
        return f"{self.name}, {self._column_name(column)}"

    def place(self, row: int, column: int | None = None) -> str:
        stored = row if self.rows is None else self.rows[row]
        sample = self.origin.of_sample(self.first_row + stored, None if self.ids is None else str(self.ids[stored]))
        if column is None:
            return f"{self.name}, {sample}"
        feature = self._column_name(column)
        return f"{self.name}, {feature}, {sample}" if self.origin.turned else f"{self.name}, {sample}, {feature}"

    def _culprits(self, span: slice) -> np.ndarray:
        """The chunk, in the stored columns. Where a step has spread a bad cell along its row, only that cell is bad."""
        if not self.stages:
            return self.chunk(span)
        stored = self[span].astype(float)
        chunk = np.zeros(stored.shape)
        chunk[:, self.stored_columns()] = self.chunk(span)
        bad = ~np.isfinite(chunk)
        at_fault = bad & ~np.isfinite(stored)
        return np.where(bad & at_fault.any(axis=1, keepdims=True), stored, chunk)

    def spans(self) -> list[slice]:
        return spans(len(self), max(1, CHUNK_CELLS // self.shape[1]))

    def refuse_non_finite(self) -> NoReturn:
        """Explain why sums over this block were not finite."""
        missing, first = 0, ""
        largest, largest_cell = 0.0, Cell(0, 0)
        if self.stays_packed and (by_row := self.packed(None).gaps_per_row()).any():
            row = int(np.argmax(by_row > 0))
            missing, first = int(by_row.sum()), self.place(row, int(np.isnan(self[row : row + 1]).argmax()))
        for span in [] if missing else self.spans():
            chunk = self._culprits(span)
            if infinite := first_cell(np.isinf(chunk)):
                raise PLSError(f"{self.place(span.start + infinite.row, infinite.column)} is infinite (inf).")
            gaps = np.isnan(chunk)
            if not missing and (gap := first_cell(gaps)):
                first = self.place(span.start + gap.row, gap.column)
            missing += int(gaps.sum())
            row, column = divmod(int(np.abs(chunk).argmax()), chunk.shape[1])
            if abs(float(chunk[row, column])) >= abs(largest):
                largest, largest_cell = float(chunk[row, column]), Cell(span.start + row, column)
        if not missing:
            raise PLSError(
                f"The values of {self.name} are too large to square: {self.place(*largest_cell)} is {largest:g}. "
                "Change their units."
            )
        raise PLSError(
            f"{self.name} has {counted(missing, 'missing value')} (empty, NA or NaN), the first at {first}. "
            "Fit with missing=drop to leave such rows out, or missing=mean to fill them in."
        )
