"""The two blocks of one analysis, row for row."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .align import align
from .block import Block
from .labels import encode, indicator
from .matching import Source, check_matrix, source_of
from .readers import open_table
from .stores import is_dask
from .table import Table, as_text


@dataclass(frozen=True, eq=False)
class Study:
    x: Block
    y: Block  # for classes, their indicator matrix
    x_sources: list[Source]
    y_sources: list[Source]
    classes: np.ndarray | None = None
    codes: Any = None  # each row's class number, or -1 if it has no label
    vector: bool = False  # whether the response had one dimension, so that predictions should too
    subjects: np.ndarray | None = None  # rows with the same value are resampled together
    imputed: bool = False  # whether there are missing cells to fill
    notes: list[str] = field(default_factory=list)
    paths: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: np.ndarray) -> "Study":
        return replace(
            self,
            x=self.x.take(rows),
            y=self.y.take(rows),
            codes=None if self.codes is None else self.codes[rows],
            subjects=None if self.subjects is None else self.subjects[rows],
        )

    def with_classes(self, classes: np.ndarray, strict: bool = True) -> "Study":
        """The same labels, numbered by other classes. A label outside them is an error, or else has no number."""
        assert self.classes is not None
        names = as_text(classes)
        places = names.get_indexer(as_text(self.classes))
        if strict and (unknown := [k for k in np.flatnonzero(places < 0) if (self.codes == k).any()]):
            raise PLSError(
                f"{self.y.name} has the classes {listing(self.classes[unknown])}, which the model has not seen."
            )
        renumber = np.append(places, -1).take  # a missing label stays -1
        codes = self.codes.map_blocks(renumber, meta=places[:0]) if is_dask(self.codes) else renumber(self.codes)
        y = Block(indicator(codes, len(classes)), self.y.name, names, self.y.sample_ids)
        return replace(self, y=y, y_sources=[source_of(y, self.y_sources[0].name)], classes=classes, codes=codes)


def default_names(side: str, width: int) -> pd.Index:
    """X1, X2, … for data that have no names."""
    return side + pd.RangeIndex(1, width + 1).astype(str)


def class_response(table: Table, columns: np.ndarray, rows: np.ndarray | None) -> dict[str, Any]:
    """The fields of Study for one column of labels, or for a 0/1 matrix with a column per class."""
    name = (
        table.name if table.columns is None or table.vector else f"{table.name}, column {table.columns[columns[0]]!r}"
    )
    if len(columns) == 1:
        labels = table.labels(int(columns[0]))
        classes, codes = encode(labels if rows is None else labels[rows], name)
    else:
        cells = np.zeros((1, 1)) if table.text else table.block(columns, rows).chunk()
        if not (np.isin(cells, (0, 1)).all() and (cells.sum(axis=1) == 1).all()):
            hint = (
                ""
                if table.columns is None
                else f" Name the column of classes, as in `{table.columns[columns[-1]]} ~ X`."
            )
            raise PLSError(
                f"A -DA method needs one column of classes, but {table.name} gives {len(columns)} columns.{hint}"
            )
        classes, codes = encode(
            (columns if table.columns is None else table.columns[columns].to_numpy())[cells.argmax(axis=1)], name
        )
    ids = table.ids if table.ids is None or rows is None else table.ids[rows]
    return {"y": Block(indicator(codes, len(classes)), name, as_text(classes), ids), "classes": classes, "codes": codes}


def from_arguments(X: Any, y: Any, classify: bool, drop: bool = False) -> Study:
    """Samples from the (X, y) of an estimator's method."""
    if isinstance(X, Study):
        return X
    if y is None:
        raise PLSError("PLS requires y to be passed, but the target y is None.")
    if isinstance(X, Block) and isinstance(y, Block):
        return Study(X, y, [source_of(X, "X")], [source_of(y, "Y")])
    x_table, y_table = check_matrix(open_table(X, "X")), open_table(y, "Y")
    joined = align([x_table, y_table], drop=drop)
    x, columns = x_table.block(rows=joined.rows[0]), np.arange(y_table.width)
    if not len(columns):
        raise PLSError(f"{y_table.name} has no columns.")
    response = (
        class_response(y_table, columns, joined.rows[1]) if classify else {"y": y_table.block(rows=joined.rows[1])}
    )
    return Study(
        x=x,
        x_sources=[source_of(x, "X")],
        y_sources=[source_of(response["y"], "Y")],
        vector=y_table.vector,
        notes=[*x_table.notes, *y_table.notes, *joined.notes],
        paths=x_table.paths + y_table.paths,
        **response,
    )


def gathered(samples: Study) -> Study:
    """The same samples with their class numbers in memory, for resampling."""
    return replace(samples, codes=np.asarray(samples.codes)) if is_dask(samples.codes) else samples
