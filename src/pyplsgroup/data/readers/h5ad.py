"""AnnData, as an object or as an .h5ad file. Of a file, only `obs`, `var` and one matrix are loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd

from ...errors import PLSError, nearest, reading, require
from ..frames import from_object
from ..read_options import ReadOptions
from ..stores import is_dask
from ..table import Table
from .annotated import Annotated
from .reader import Reader

if TYPE_CHECKING:
    import h5py
    from anndata import AnnData
    from scipy.sparse import sparray


def is_anndata(data: object) -> TypeGuard["AnnData"]:
    """Found without importing anndata."""
    return any(kind.__name__ == "AnnData" for kind in type(data).__mro__)


def _chosen(layer: str | None, layers: Iterable[str], has_x: bool, has_raw: bool, name: str) -> str:
    """Where the matrix is, as a path within the file."""
    places = {"X": "X"} if has_x else {}
    places |= {"raw": "raw/X"} if has_raw else {}
    places |= {each: f"layers/{each}" for each in layers}
    wanted = layer or "X"
    if wanted not in places:
        raise PLSError(f"{name} has no matrix {wanted!r}; see the read option `layer`. {nearest(wanted, places)}")
    return places[wanted]


def _table(matrix: object, obs: pd.DataFrame, var: pd.DataFrame, name: str, options: ReadOptions) -> Table:
    return Annotated(from_object(matrix, name).values, obs, var).table(name, options)


def from_anndata(data: "AnnData", name: str) -> Table:
    """Its `X`, which is not copied unless it is still on disk."""
    matrix = data.X
    if matrix is None or is_dask(matrix):
        raise PLSError(f"{name} has no X in memory. Set its X to the matrix to use.")
    if hasattr(matrix, "to_memory"):  # a sparse matrix of a backed file
        matrix = matrix.to_memory()
    return _table(matrix, data.obs, data.var, name, ReadOptions())


def read_h5ad(path: Path, options: ReadOptions) -> Table:
    if options.samples_in == "columns":
        raise PLSError(f"{path.name} has its samples in rows, as AnnData has. Leave out `samples_in`.")
    h5py = require("h5py", "h5ad")
    with reading(path, "AnnData file"), h5py.File(path, "r") as file:
        if "obs" not in file or "var" not in file:
            raise PLSError(f"{path.name} is an HDF5 file, but not AnnData: it lacks `obs` or `var`.")
        if not isinstance(file["obs"], h5py.Group):
            raise PLSError(f"{path.name} was written by anndata before 0.7. Read it with anndata, and write it again.")
        place = _chosen(options.layer, file.get("layers", ()), "X" in file, "raw/X" in file, path.name)
        matrix = _matrix(file[place])
        obs, var = _frame(file["obs"]), _frame(file["raw/var" if place == "raw/X" else "var"])
    return _table(matrix, obs, var, path.name, options)


def _matrix(element: "h5py.Group | h5py.Dataset") -> "np.ndarray | sparray":
    from scipy.sparse import csc_array, csr_array

    compressed = {"csr_matrix": csr_array, "csc_matrix": csc_array}.get(element.attrs.get("encoding-type"))
    if compressed is None:
        return element[()]
    matrix = compressed(tuple(element[part][()] for part in ("data", "indices", "indptr")), element.attrs["shape"])
    matrix.check_format()
    return matrix


def _frame(group: "h5py.Group") -> pd.DataFrame:
    header = group.attrs["_index"]
    index = pd.Index(_column(group[header]), name=None if header == "_index" else header)
    return pd.DataFrame({name: _column(group[name]) for name in group.attrs["column-order"]}, index)


def _column(element: "h5py.Group | h5py.Dataset") -> "np.ndarray | pd.api.extensions.ExtensionArray":
    encoding = element.attrs.get("encoding-type", "")
    if encoding == "categorical":
        return pd.Categorical.from_codes(element["codes"][()], pd.Index(_column(element["categories"])))
    if "categories" in element.attrs:  # as anndata 0.7 wrote it
        return pd.Categorical.from_codes(element[()], pd.Index(_column(element.file[element.attrs["categories"]])))
    if encoding.startswith("nullable-"):
        values = pd.array(_column(element["values"]))
        values[element["mask"][()]] = pd.NA
        return values
    return element.asstr("utf-8")[()] if element.dtype.kind in "OS" else element[()]


H5AD = Reader(
    read_h5ad,
    endings=(".h5ad",),
    words=".h5ad",
    options=("id", "layer"),
    handles_samples_in=True,
    format="h5ad",
    title="AnnData",
)
