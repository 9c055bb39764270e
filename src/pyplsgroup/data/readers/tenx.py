"""10x Genomics' Matrix Market: matrix.mtx has features in rows, and files beside it name those and the barcodes."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import PLSError, counted, listing, nearest
from ..read_options import ReadOptions
from ..sparse import SparseRows
from ..table import Table
from .annotated import Annotated
from .fixed import lines_of
from .matrix_market import read_matrix
from .reader import Reader

FEATURE_COLUMNS = ("feature_id", "feature_name", "feature_type", "chromosome", "start", "end")
GENES = "Gene Expression"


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
