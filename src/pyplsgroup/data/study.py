"""The two blocks of one analysis, row for row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .matrix import Matrix
from .metadata import column_of
from .sources import Source, source_of
from .stores import Indicator, Store, is_dask
from .table import Table, as_text, comparable, one_form_each, refuse_sheet_errors, warn_of_lookalikes

SURVIVAL_TIME = "survival time"  # the metadata column that goes with an event
MOST_FRACTIONAL_CLASSES = 20  # up to this many fractions written as text, such as doses, are always classes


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

    @classmethod
    def none(cls, rows: int) -> "ResponseData":
        """A column of zeros stands in."""
        return cls(Matrix(np.zeros((rows, 1), np.uint8), "Y"), [Source("", 1)])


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
    metadata_sources: list[Source] = field(default_factory=list)  # the files that metadata came from
    outcomes: np.ndarray | None = None  # if Y is an event: the labels that 0 and 1 stand for
    starts: dict[tuple, Matrix] = field(
        default_factory=dict, init=False
    )  # X after steps that several chains start with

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

    @property
    def kinds(self) -> Labels | None:
        """The classes or, for an event, whether each row has it."""
        if self.outcomes is None:
            return self.labels
        return Labels(self.outcomes, np.nan_to_num(self.y[:][:, 0], nan=-1).astype(int))

    def strata(self) -> np.ndarray | None:
        """A number for each row, if folds are stratified. A subject takes its lowest, so an event is 0."""
        if (kinds := self.kinds) is None:
            return None
        return kinds.strata() if self.outcomes is None else 1 - kinds.codes

    def take(self, rows: np.ndarray) -> "Study":
        return replace(
            self,
            x=self.x.take(rows),
            y=self.y.take(rows),
            labels=None if self.labels is None else self.labels.take(rows),
            subjects=None if self.subjects is None else self.subjects[rows],
        )

    def with_responses_of(self, permutation_indices: np.ndarray) -> "Study":
        """Row i keeps its X, and has the response of row `permutation_indices[i]`. Each keeps its own covariates.

        A weight goes with its response, on which it often depends. X also gets the response's metadata, as `twin`s.
        """
        labels = None if self.labels is None else self.labels.take(permutation_indices)
        y = replace(self.y, metadata=self.x.metadata) if self.x.metadata else self.y
        x = self.x if self.x.weights is None else replace(self.x, weights=self.x.weights[permutation_indices])
        twins = {twin(name): column[permutation_indices] for name, column in x.metadata.items()}
        return replace(
            self, x=replace(x, metadata={**x.metadata, **twins}), y=y.take(permutation_indices), labels=labels
        )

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


def twin(name: str) -> str:
    """The name under which a row of X has a column of its permuted response. A `factor(…)` stays one."""
    own = f"{column_of(name)} of the response"
    return own if name == column_of(name) else f"factor({own})"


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


def check_enough(rows: int, classes: np.ndarray | None, name: str) -> None:
    """Refuse data that no method can fit."""
    if rows < 2:
        raise PLSError(f"PLS needs at least 2 samples, and there is only {rows} sample.")
    if classes is not None and len(classes) < 2:
        raise PLSError(
            f"{name} has only one class, {listing(classes)}. Discriminant analysis needs at least two classes."
        )


class Encoded(NamedTuple):
    """Labels as numbers."""

    classes: np.ndarray  # sorted
    codes: np.ndarray  # each row's class number, or -1 where the label is missing; lazy if the labels are


def sort_classes(labels: np.ndarray | Sequence[Hashable]) -> np.ndarray:
    """Distinct labels in the order that scikit-learn's scorers assume, in which the text "10" comes before "2"."""
    try:
        classes = np.unique(np.asarray(labels))
    except TypeError:
        raise PLSError(f"Unknown label type: the class labels mix text and numbers ({listing(labels)}).") from None
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())  # numbers held as objects get their own type
    return classes


def order_by_value(classes: np.ndarray) -> np.ndarray:
    """The positions that sort text which is all numbers by value. Other classes stay as they are."""
    if classes.dtype.kind in "OU":
        values = pd.to_numeric(classes.astype(object), errors="coerce")
        if not np.isnan(values).any():
            return np.argsort(values, kind="stable")
    return np.arange(len(classes))


def class_numbers(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which of the classes each of some distinct labels is, or -1. They are compared as `comparable` text."""
    names, wanted = as_text(classes), as_text(labels)
    numbers = {comparable(name): k for k, name in enumerate(names)}
    numbers |= {name: k for k, name in enumerate(names)}  # a stored model may have a class for each form
    return np.array([numbers.get(name, numbers.get(comparable(name), -1)) for name in wanted], np.intp)


def more_classes(classes: np.ndarray, labels: np.ndarray, name: str) -> np.ndarray:
    """The classes, with any of the labels that are new. Classes that a stored model orders by value stay so."""
    calibration_rows = labels[~pd.Index(labels).isin(classes)]
    if not len(calibration_rows):
        return classes
    merged = sort_classes(np.concatenate([classes.astype(object), calibration_rows.astype(object)]))
    is_old = pd.Index(merged).isin(classes)
    is_new = (class_numbers(classes, merged) < 0) & pd.Index(merged).isin(one_form_each(merged))
    merged = merged[is_old | is_new]
    warn_of_lookalikes(merged, name)
    return merged if np.array_equal(classes, sort_classes(classes)) else merged[order_by_value(merged)]


def encode(labels: np.ndarray, name: str) -> Encoded:
    """Number the labels, which may be a Dask array, by their sorted classes."""
    distinct = _distinct(labels)
    spellings = sort_classes(distinct[pd.notna(distinct)])
    if _is_continuous(spellings, labels.shape[0]):
        raise PLSError(
            f"Unknown label type: {name} is continuous ({listing(spellings, 4)}), but a -DA method needs classes. "
            "Use a regression method, or give the labels as text."
        )
    refuse_sheet_errors(spellings, name)
    classes = one_form_each(spellings)
    warn_of_lookalikes(classes, name)
    numbers = np.append(class_numbers(classes, spellings), -1)  # a missing label stays -1
    number = partial(_numbered, pd.Index(spellings), numbers)
    if is_dask(labels):
        return Encoded(classes, labels.map_blocks(number, meta=numbers[:0]))
    return Encoded(classes, number(np.asarray(labels).astype(distinct.dtype, copy=False)))


def _numbered(spellings: pd.Index, numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return numbers[spellings.get_indexer(labels)]


def _distinct(labels: np.ndarray) -> np.ndarray:
    """Each label once, in the machine's byte order, which pandas needs."""
    if is_dask(labels):
        labels = labels.map_blocks(pd.unique, dtype=labels.dtype).compute()
    native = labels.dtype.newbyteorder("=")
    return pd.unique(np.asarray(labels).astype(native, copy=False))


def _is_continuous(classes: np.ndarray, rows: int) -> bool:
    """Whether the labels are measurements: fractions that are stored as numbers, or too many to be classes."""
    numbers = pd.to_numeric(classes.astype(object), errors="coerce").astype(float)
    if np.isnan(numbers).any():
        return False
    whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
    if whole.all():
        return False
    return classes.dtype.kind == "f" or len(classes) > max(MOST_FRACTIONAL_CLASSES, rows / 2)


def indicator(codes: np.ndarray, count: int) -> Store:
    """The 0/1 matrix with a column for each of `count` classes. It is a Dask array if the class numbers are."""
    if is_dask(codes):
        return (codes[:, None] == np.arange(count)).astype(np.uint8)
    return Indicator(codes, count)
