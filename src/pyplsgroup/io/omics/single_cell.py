"""Single-cell data: 10x Genomics' Matrix Market folders, and AnnData."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd

from ...data.frames import from_object
from ...data.read_options import ReadOptions
from ...data.sparse import SparseRows
from ...data.stores import is_dask
from ...data.table import Table
from ...errors import PLSError, counted, listing, nearest, reading, require
from ..binary.chunked import from_chunked, is_chunked
from ..reader import Reader
from ..text.fixed import lines_of, warn_of_open_end
from ..text.splitting import open_text
from .annotated import Annotated

if TYPE_CHECKING:
    import h5py
    from anndata import AnnData
    from scipy.sparse import coo_array, sparray

BANNER = re.compile(r"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real|double)\s+general\s*", re.IGNORECASE)
SIZES = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,9})\s+([0-9]+)\s*")
FEATURE_COLUMNS = ("feature_id", "feature_name", "feature_type", "chromosome", "start", "end")
GENES = "Gene Expression"


class _Lines:
    """A file's lines, of which the one that was read last is kept for a message."""

    def __init__(self, file: IO[str]) -> None:
        self.numbered = enumerate(file, 1)
        self.number, self.last = 0, ""

    def __iter__(self) -> Iterator[str]:
        for number, line in self.numbered:
            self.number, self.last = number, line
            yield line

    def fault(self, name: str, expected: str) -> PLSError:
        return PLSError(f"{name}, line {self.number} should have {expected}, but has {self.last.strip()!r:.70}.")


def read_matrix(path: Path) -> "coo_array":
    from scipy.sparse import coo_array

    with reading(path, "Matrix Market file"), open_text(path, errors="replace") as file:
        lines = _Lines(file)
        if not (banner := BANNER.fullmatch(next(iter(lines), ""))):
            raise lines.fault(path.name, "`%%MatrixMarket matrix coordinate`, `integer` or `real`, and `general`")
        if not (sizes := SIZES.fullmatch(next((line for line in lines if line.strip() and line[0] != "%"), ""))):
            raise lines.fault(path.name, "the numbers of rows, columns and entries")
        entries = _entries(lines, path.name)
    rows, columns, count = map(int, sizes.groups())
    if len(entries) != count:
        raise PLSError(f"{path.name} is cut off or damaged: it announces {count:,} entries, but has {len(entries):,}.")
    warn_of_open_end(path, lines.last)
    for axis, size in (("row", rows), ("column", columns)):
        if len(outside := np.flatnonzero((entries[axis] < 1) | (entries[axis] > size))):
            raise PLSError(
                f"{path.name} is damaged: entry {outside[0] + 1:,} is in {axis} {entries[axis][outside[0]]} of {size}."
            )
    if banner[1].lower() == "integer" and len(broken := np.flatnonzero(entries["value"] != entries["value"].round())):
        raise PLSError(f"{path.name} announces integers, but entry {broken[0] + 1:,} is {entries['value'][broken[0]]}.")
    return coo_array((entries["value"].copy(), (entries["row"] - 1, entries["column"] - 1)), (rows, columns))


def _entries(lines: _Lines, name: str) -> np.ndarray:
    kinds = np.dtype([("row", np.int32), ("column", np.int32), ("value", float)])
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a matrix with no entries
            return np.loadtxt(iter(lines), kinds, comments=None, ndmin=1)
    except ValueError:
        raise lines.fault(name, "a row, a column and a value") from None


def read_tenx(path: Path, options: ReadOptions) -> Table:
    if options.samples_in == "rows":
        raise PLSError(f"{path.name} has its cells in columns, as 10x's format has. Leave out `samples_in`.")
    barcodes_path, features_path = _beside(path, "barcodes"), _beside(path, "features", "genes")
    barcodes, features = _lines(barcodes_path, options), _lines(features_path, options)
    entries = read_matrix(path)
    for listed, count, what, source in (
        (features, entries.shape[0], "row", features_path),
        (barcodes, entries.shape[1], "column", barcodes_path),
    ):
        if len(listed) != count:
            raise PLSError(
                f"{path.name} has {counted(count, what)}, but {source.name} has {counted(len(listed), 'line')}. "
                "One of them is cut off, or they are not of the same run."
            )
    values = SparseRows.of(entries.T, path.name)
    if values.matrix.nnz != entries.nnz:
        raise PLSError(f"{path.name} is damaged: it gives some entries more than once.")
    features = features.rename(columns=dict(enumerate(FEATURE_COLUMNS))).rename(columns=str).set_index("feature_id")
    kept = _of_one_type(features, options.layer, path.name)
    notes = []
    if not kept.all():
        notes.append(
            f"{path.name}: left out {counted(int((~kept).sum()), 'feature')} of the types "
            f"{listing(features['feature_type'][~kept].unique())}. The read option `layer` names the type to read."
        )
        values, features = values.pick(np.flatnonzero(kept)), features[kept]
    samples = pd.DataFrame(index=pd.Index(barcodes[0].to_numpy()))
    annotated = Annotated(values, samples, features, notes=tuple(notes), paths=(barcodes_path, features_path))
    return annotated.table(path.name, options, turned=True)


def _beside(path: Path, *stems: str) -> Path:
    """The file that goes with a matrix. It starts as the matrix's name does, as in GSM1_matrix.mtx."""
    stem = path.name.removesuffix(".gz").removesuffix(".mtx")
    prefix = stem.removesuffix("matrix") if stem.endswith("matrix") else f"{stem}_"
    names = [f"{prefix}{each}.tsv" for each in stems]
    for name in names:
        for candidate in (path.with_name(name), path.with_name(f"{name}.gz")):
            if candidate.is_file():
                return candidate
    raise PLSError(f"{path.name} needs {' or '.join(names)} beside it, with or without .gz, and there is none.")


def _lines(path: Path, options: ReadOptions) -> pd.DataFrame:
    rows = list(lines_of(path, options))
    if not rows:
        raise PLSError(f"{path.name} holds no data.")
    for row in rows:
        if not row.cells[0].strip():
            raise PLSError(f"{path.name}, line {row.line} has no name.")
        if len(row.cells) < min(rows[0].extent(), 3):
            raise PLSError(f"{path.name}, line {row.line} has fewer cells than the first. It is cut off or damaged.")
    return pd.DataFrame([[cell.strip() for cell in row.cells[: rows[0].extent()]] for row in rows])


def _of_one_type(features: pd.DataFrame, layer: str | None, name: str) -> np.ndarray:
    """Which features to read. Counts of genes, antibodies and guides are not on one scale."""
    types = features["feature_type"] if "feature_type" in features else pd.Series(GENES, features.index)
    known = list(types.unique())
    chosen = layer or (known[0] if len(known) == 1 else GENES)
    if chosen not in known:
        raise PLSError(f"{name} has no features of the type {chosen!r}; see `layer`. {nearest(chosen, known)}")
    return (types == chosen).to_numpy()


TENX = Reader(
    read_tenx,
    endings=(".mtx",),
    words=".mtx",
    options=("id", "layer", "encoding"),
    gzipped=True,
    handles_samples_in=True,
    format="10x",
    title="10x Matrix Market",
    first_line="%%MatrixMarket ",
)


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
    values = (from_chunked if is_chunked(matrix) else from_object)(matrix, name).values
    return Annotated(values, obs, var).table(name, options)


def from_anndata(data: "AnnData", name: str) -> Table:
    """Its `X`, which is not copied unless it is sparse and still on disk."""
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


def _matrix(element: "h5py.Group | h5py.Dataset") -> "h5py.Dataset | sparray":
    from scipy.sparse import csc_array, csr_array

    compressed = {"csr_matrix": csr_array, "csc_matrix": csc_array}.get(element.attrs.get("encoding-type"))
    if compressed is None:
        return element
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
