"""Finding the column that names the samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import PLSError
from .stores import pick
from .table import Table, as_text

ID_HEADERS = ("", "id", "sample", "unnamed: 0")


def with_ids(table: Table, id_column: str | None) -> Table:
    """Take the sample IDs out of the columns: the one named, or a first column that looks the part."""
    if id_column is not None and id_column != table.id_name:
        return _take_out_ids(table, table.position(id_column))
    if table.ids is None and table.width > 1 and _first_is_id(table):
        return _take_out_ids(table, 0)
    return table


def _first_is_id(table: Table) -> bool:
    """Whether the first column has an ID's header, or holds distinct words."""
    if table.columns is not None and table.columns[0].lower() in ID_HEADERS:
        return True
    if 0 not in table.text:
        return False
    labels = pd.Series(table.labels(0)).dropna()
    # A numeric column with a stray word in it is a fault to report, not an ID.
    return labels.is_unique and is_mostly_words(labels[:1000])


def is_mostly_words(labels: pd.Series) -> bool:
    """Whether more than half of the labels are not numbers."""
    return pd.to_numeric(labels, errors="coerce").isna().mean() > 0.5


def _take_out_ids(table: Table, column: int) -> Table:
    labels = table.labels(column)
    unnamed = np.flatnonzero(pd.isna(labels))
    if len(unnamed):
        raise PLSError(f"{table.name}, row {unnamed[0] + 1} has no sample ID.")
    rest = np.delete(np.arange(table.width), column)
    text = {}
    for j, cell in table.text.items():
        if j < column:
            text[j] = cell
        elif j > column:
            text[j - 1] = cell
    return replace(
        table,
        values=pick(table.values, rest),
        columns=None if table.columns is None else table.columns[rest],
        ids=as_text(labels),
        id_name=None if table.columns is None else table.columns[column],
        text=text,
        cells=lambda j: table.labels(int(rest[j])),
    )
