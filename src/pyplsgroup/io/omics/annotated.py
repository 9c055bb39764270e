"""The shape that omics formats share: a matrix, a table about its samples and a table about its features.

A format's reader says where those three are, and returns `Annotated(…).table(path.name, options)`. In that `Table`:

- The features are the columns, and the matrix is not copied.
- The columns about samples follow them, and are listed in `sample_columns`. A formula can name one, as a response, a
  covariate or a predictor, but none is part of `X`, `.` or a wildcard. The read option `id` may name one too.
- The table about features is `features`. Its columns can follow the `|` of a formula, and label the results.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.frames import from_frame
from ...data.join.keys import Key
from ...data.matrix import Origin
from ...data.read_options import ReadOptions
from ...data.stores import SideBySide, Store
from ...data.table import Table, as_text, check_distinct
from ...errors import PLSError, counted, nearest


@dataclass(frozen=True, eq=False)
class Annotated:
    """Each frame is indexed by the names, and may have no columns."""

    values: Store  # samples by features
    samples: pd.DataFrame
    features: pd.DataFrame
    other_names: tuple[pd.Index, ...] = ()  # longer forms of the samples' names, which a sample sheet may have instead
    notes: tuple[str, ...] = ()  # what was dropped or changed
    paths: tuple[Path, ...] = ()  # any further files that were read

    def table(self, name: str, options: ReadOptions, turned: bool = False) -> Table:
        """`turned` says that the file has its samples in columns, which messages then follow."""
        described = (len(self.samples), len(self.features))
        if self.values.shape != described:
            raise PLSError(
                f"{name} names {counted(described[0], 'sample')} and {counted(described[1], 'feature')}, but has "
                f"values for {self.values.shape[0]:,} and {self.values.shape[1]:,}."
            )
        columns = as_text(self.features.index).rename(None)
        check_distinct(columns, "feature names", name)
        keys, about_samples = self._keys(name, options.id)
        table = Table(
            name,
            self.values,
            columns,
            ids=keys[0].labels if keys else None,
            id_name=keys[0].name if keys else None,
            keys=keys,
            id_given=options.id is not None,
            features=self.features.set_axis(columns) if self.features.shape[1] else None,
            notes=self.notes,
            paths=self.paths,
            origin=Origin(turned),
        )
        return with_sample_columns(table, about_samples)

    def _keys(self, name: str, id_column: str | bool | None) -> tuple[tuple[Key, ...], pd.DataFrame]:
        """What tells the samples apart, and the other columns about them."""
        if id_column is False:
            return (), self.samples
        header = None if self.samples.index.name is None else str(self.samples.index.name)
        if id_column in (None, header, self.features.index.name):  # the features' header stands beside the names
            forms = (self.samples.index, *self.other_names)
            return tuple(Key(header, as_text(form).rename(None), declared=True) for form in forms), self.samples
        column = str(id_column)
        if column not in self.samples.columns:
            raise PLSError(
                f"{name} has no column {column!r} about its samples. {nearest(column, self.samples.columns)}"
            )
        if len(unnamed := np.flatnonzero(self.samples[column].isna())):
            raise PLSError(f"{name}: sample {unnamed[0] + 1} has no {column!r}, so that cannot be the ID.")
        key = Key(column, as_text(self.samples[column].to_numpy()), declared=True)
        return (key,), self.samples.drop(columns=column)


def with_sample_columns(table: Table, about_samples: pd.DataFrame) -> Table:
    """The table with these after its features. One that has a feature's name gets `sample_` before its own."""
    if not about_samples.shape[1]:
        return table
    assert table.columns is not None
    headers = pd.Index([f"sample_{each}" if each in table.columns else each for each in as_text(about_samples.columns)])
    columns = table.columns.append(headers)
    check_distinct(columns, "column names", table.name)
    # With an index of IDs, no column is taken for one.
    sheet = from_frame(about_samples.set_axis(headers, axis=1).set_axis(pd.RangeIndex(len(table), name="")), table.name)
    return replace(
        table,
        values=SideBySide([table.values, sheet.values]),
        columns=columns,
        text=table.text | {table.width + j: cell for j, cell in sheet.text.items()},
        cells=lambda j: table.labels(j) if j < table.width else sheet.labels(j - table.width),
        factors=table.factors | sheet.factors,
        sample_columns=table.sample_columns | frozenset(headers),
    )
