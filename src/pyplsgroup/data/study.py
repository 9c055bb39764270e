"""The two blocks of one analysis, row for row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .block import Matrix
from .join.align import align, identify
from .join.ids import as_predictors
from .labels import class_numbers, encode, indicator, order_by_value
from .matching import Source, check_matrix, source_of
from .readers import open_table
from .spelling import warn_of_lookalikes
from .stores import is_dask
from .table import Table, as_text
from .types import Data


@dataclass(frozen=True, eq=False)
class Fold:
    test: np.ndarray
    repeat: int = 0
    given_train: np.ndarray | None = None  # by default, every other row. A resample may repeat rows.
    permutation_indices: np.ndarray | None = None  # in a permutation, the row whose response each row has

    @classmethod
    def refit(cls, rows: np.ndarray | None = None, permutation_indices: np.ndarray | None = None) -> "Fold":
        """A fit that tests nothing, to these rows or else to all."""
        return cls(np.zeros(0, int), given_train=rows, permutation_indices=permutation_indices)

    def train(self, n: int) -> np.ndarray:
        return np.delete(np.arange(n), self.test) if self.given_train is None else self.given_train


@dataclass(frozen=True, eq=False)
class Labels:
    """A response that is classes."""

    classes: np.ndarray
    codes: np.ndarray  # each row's class number, or -1 if it has no label; lazy if the labels were

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.classes, self.codes[rows])

    def strata(self) -> np.ndarray:
        """The codes with the classes in order of value, so that labels give the same folds as text and as numbers."""
        ranks = np.argsort(order_by_value(self.classes))
        return np.append(ranks, -1)[self.codes]

    def block(self, name: str, ids: pd.Index | None = None) -> Matrix:
        """The indicator matrix."""
        return Matrix(indicator(self.codes, len(self.classes)), name, as_text(self.classes), ids)


@dataclass(frozen=True, eq=False)
class ResponseData:
    """Y, on its way into a study."""

    block: Matrix
    sources: list[Source]
    labels: Labels | None = None
    vector: bool = False


@dataclass(frozen=True, eq=False)
class Study:
    x: Matrix
    y: Matrix  # for classes, their indicator matrix
    x_sources: list[Source]
    y_sources: list[Source]
    labels: Labels | None = None
    vector: bool = False  # whether the response had one dimension, so that predictions should too
    subjects: np.ndarray | None = None  # rows with the same value are resampled together
    subject_name: str = "subject"  # the column that they came from
    subject_notes: tuple[str, ...] = ()  # why rows stay together, if no `by` asked for that
    study_column: str | None = None  # names each row's study, within which it is resampled
    leaves_studies_out: bool = False  # whether they are the folds, unless a number of folds is given
    has_gaps: bool = False  # whether there are missing cells to fill
    notes: list[str] = field(default_factory=list)
    identity: str = ""  # what the sample ID was, in words
    paths: tuple[Path, ...] = ()
    features: pd.DataFrame | None = None  # what X's files say about its columns, by their names
    metadata_sources: list[Source] = field(
        default_factory=list
    )  # the files that facts came from, with how they were read

    @classmethod
    def of(
        cls, x: Matrix, x_sources: list[Source], response: ResponseData, notes: list[str], paths: tuple[Path, ...] = ()
    ) -> "Study":
        y = response
        return cls(x, y.block, x_sources, y.sources, y.labels, y.vector, notes=notes, paths=paths)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def classes(self) -> np.ndarray | None:
        return None if self.labels is None else self.labels.classes

    def take(self, rows: np.ndarray) -> "Study":
        return replace(
            self,
            x=self.x.take(rows),
            y=self.y.take(rows),
            labels=None if self.labels is None else self.labels.take(rows),
            subjects=None if self.subjects is None else self.subjects[rows],
        )

    def with_responses_of(self, permutation_indices: np.ndarray) -> "Study":
        """Row i keeps its X, and has the response of row `donors[i]`. Each keeps its own covariates.

        A weight goes with its response, on which it often depends.
        """
        labels = None if self.labels is None else self.labels.take(permutation_indices)
        y = replace(self.y, metadata=self.x.metadata) if self.x.metadata else self.y
        x = self.x if self.x.weights is None else replace(self.x, weights=self.x.weights[permutation_indices])
        return replace(self, x=x, y=y.take(permutation_indices), labels=labels)

    def with_classes(self, classes: np.ndarray, strict: bool = True) -> "Study":
        """The same labels, numbered by other classes. A label outside them is an error, or else has no number."""
        assert self.labels is not None
        own, codes = self.labels.classes, self.labels.codes
        places = class_numbers(classes, own)
        if strict:
            unknown = [k for k in np.flatnonzero(places < 0) if (codes == k).any()]
            if unknown:
                raise PLSError(f"{self.y.name} has the classes {listing(own[unknown])}, which the model has not seen.")
        elif (places < 0).any():
            warn_of_lookalikes([*classes, *own[places < 0]], f"With the model's classes, {self.y.name}")
        renumber = np.append(places, -1).take  # a missing label stays -1
        labels = Labels(classes, codes.map_blocks(renumber, meta=places[:0]) if is_dask(codes) else renumber(codes))
        y = labels.block(self.y.name, self.y.sample_ids)
        return replace(self, y=y, y_sources=[source_of(y, self.y_sources[0].name)], labels=labels)

    def gathered(self) -> "Study":
        """The same study with its class numbers in memory, for resampling."""
        if self.labels is None or not is_dask(self.labels.codes):
            return self
        return replace(self, labels=Labels(self.labels.classes, np.asarray(self.labels.codes)))


def default_names(side: str, width: int) -> pd.Index:
    """X1, X2, … for data that have no names."""
    return side + pd.RangeIndex(1, width + 1).astype(str)


def _labels_of_indicators(table: Table, columns: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    """For a 0/1 matrix with a column per class, the name of each row's column."""
    if not table.text:
        cells = table.block(columns, rows).chunk()
        if np.isin(cells, (0, 1)).all() and (cells.sum(axis=1) == 1).all():
            names = columns if table.columns is None else table.columns[columns].to_numpy()
            return names[cells.argmax(axis=1)]
    message = f"A -DA method needs one column of classes, but {table.name} gives {len(columns)} columns."
    if table.columns is not None:
        message += f" Name the column of classes, as in `{table.columns[columns[-1]]} ~ X`."
    raise PLSError(message)


def class_response(table: Table, columns: np.ndarray, rows: np.ndarray | None, source: str) -> ResponseData:
    """From one column of labels, or a 0/1 matrix with a column per class. `source` is the table's name in formulas."""
    name = table.name
    if table.columns is not None and not table.vector:
        name += f", column {table.columns[columns[0]]!r}"
    if len(columns) == 1:
        cells = table.labels(int(columns[0]))
        cells = cells if rows is None else cells[rows]
    else:
        cells = _labels_of_indicators(table, columns, rows)
    labels = Labels(*encode(cells, name))
    ids = table.ids if table.ids is None or rows is None else table.ids[rows]
    block = labels.block(name, ids)
    return ResponseData(block, [source_of(block, source)], labels, table.vector)


def response_of(table: Table, rows: np.ndarray | None, classify: bool, needed: Sequence[str] = ()) -> ResponseData:
    """From the whole of a table, but for its IDs."""
    if not table.width:
        raise PLSError(f"{table.name} has no columns.")
    if classify:
        return class_response(table, table.data_columns(needed), rows, "Y")
    block = table.block(table.data_columns(needed), rows)
    return ResponseData(block, [source_of(block, "Y")], vector=table.vector)


def identified(X: Table, y: Data | Table | Matrix | None) -> tuple[Table, Table | Matrix | None]:
    """The arguments with their IDs found, before any column is set apart from X."""
    if y is None or isinstance(y, Matrix):
        return X, y
    x_table, y_table = identify([X, open_table(y, "Y")])
    return x_table, y_table


def from_arguments(
    X: Data | Table | Study | Matrix,
    y: Data | Table | Matrix | None,
    classify: bool,
    drop: bool = False,
    needed: Sequence[str] | None = None,
) -> Study:
    """A study from the (X, y) of an estimator's method. For new rows, `needed` names the model's columns."""
    if isinstance(X, Study):
        return X
    if y is None:
        raise PLSError("PLS requires y to be passed, but the target y is None.")
    if isinstance(X, Matrix) or isinstance(y, Matrix):
        assert isinstance(X, Matrix) and isinstance(y, Matrix)
        return Study(X, y, [source_of(X, "X")], [source_of(y, "Y")])
    joined = align([check_matrix(open_table(X, "X")), open_table(y, "Y")], drop=drop)
    x_table, y_table = joined.tables
    x_rows, y_rows = joined.rows
    x_columns = x_table.data_columns(needed or ())
    if needed is None:
        x_table, x_columns = as_predictors(x_table, x_columns)
    x = x_table.block(x_columns, x_rows)
    response = response_of(y_table, y_rows, classify, needed or ())
    notes = [*x_table.notes, *y_table.notes, *joined.notes]
    study = Study.of(x, [source_of(x, "X", id_name=x_table.id_name)], response, notes, x_table.paths + y_table.paths)
    return replace(study, identity=joined.identity)


def check_enough(rows: int, classes: np.ndarray | None, name: str) -> None:
    """Refuse data that no method can fit."""
    if rows < 2:
        raise PLSError(f"PLS needs at least 2 samples, and there is only {rows} sample.")
    if classes is not None and len(classes) < 2:
        raise PLSError(
            f"{name} has only one class, {listing(classes)}. Discriminant analysis needs at least two classes."
        )
