"""Reading a file as a data frame."""

import numpy as np
import pandas as pd

from ..data.readers import is_path
from ..data.sparse import SparseRows
from ..data.spelling import refuse_short_lines
from ..data.stores import pick
from ..data.table import Table
from ..errors import PLSError
from ..runtime.files import PathLike
from .inputs import read_options
from .named import NamedData
from .nodes import Input


def read(path: PathLike | list[PathLike], **options: str | int | bool) -> pd.DataFrame:
    """Read any file that a formula can, as a data frame with its samples in rows.

    Parameters
    ----------
    path : path or list of paths
        Several files are stacked.
    **options
        Any read option, such as ``samples_in="columns"``, ``sheet``, ``format`` or ``layer``.

    Returns
    -------
    DataFrame
        Indexed by the sample IDs, if there are any. What the file says about its samples follows the features. A
        sparse matrix gives sparse columns. ``attrs["notes"]`` lists what was recognised and dropped.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("gene,s1,s2\\nTP53,1.5,2.5\\nMYC,0.5,4.5\\n")
    >>> pls.read("genes.csv", samples_in="columns")
        TP53  MYC
    s1   1.5  0.5
    s2   2.5  4.5
    """
    paths = path if isinstance(path, list | tuple) else [path]
    if not paths or not all(map(is_path, paths)):
        raise PLSError(f"Expected a path or a list of paths, not {path!r:.60}.")
    given = read_options((name, value) for name, value in options.items() if value is not None)
    data = NamedData({"path": Input(tuple(map(str, paths)), read=given)})
    table = data.table("path")
    data.check_read_options()
    return _as_frame(table)


def _as_frame(table: Table) -> pd.DataFrame:
    """A copy of the table. Columns of text, and codes such as 01, stay as they were typed."""
    names = pd.RangeIndex(table.width) if table.columns is None else table.columns
    merged = {name for name in table.respelt() if name in names and _merges_labels(table, names.get_loc(name))}
    is_typed = names.isin(table.padded | table.factors | merged)
    is_typed[list(table.text)] = True
    is_apart = is_typed | names.isin(table.sample_columns)  # with them, a sparse matrix would be made dense
    frame = _numbers(table, np.flatnonzero(~is_apart))
    apart: dict[int, np.ndarray | pd.Series | pd.Categorical] = {
        j: table.labels(j) if is_typed[j] else _numbers(table, np.array([j]))[j]
        for j in np.flatnonzero(is_apart).tolist()
    }
    for j in table.text:
        refuse_short_lines(pd.unique(apart[j]), table.name)
    for j in np.flatnonzero(names.isin(table.factors)).tolist():
        apart[j] = pd.Categorical(apart[j])
    if apart:
        frame = pd.concat([frame, pd.DataFrame(apart)], axis=1).sort_index(axis=1)
    frame.columns = names
    if table.ids is not None:
        frame.index = table.ids.rename(table.id_name or None)
    frame.attrs = {"notes": list(table.notes)}
    return frame


def _merges_labels(table: Table, column: int) -> bool:
    """Whether a column has one number typed in two ways, as subjects 1.1 and 1.10 are."""
    fractions = _numbers(table, np.array([column]))[column].loc[lambda numbers: numbers % 1 > 0]
    return fractions.nunique() < len(set(table.labels(column)[fractions.index]))


def _numbers(table: Table, columns: np.ndarray) -> pd.DataFrame:
    """Some columns, named by their positions."""
    values = pick(table.values, columns)
    if not isinstance(values, SparseRows):
        return pd.DataFrame(values[:], columns=columns, copy=True)
    by_column = values.sparse(slice(None)).tocsc()
    arrays = {j: pd.arrays.SparseArray.from_spmatrix(by_column[:, [k]]) for k, j in enumerate(columns)}
    return pd.DataFrame(arrays)
