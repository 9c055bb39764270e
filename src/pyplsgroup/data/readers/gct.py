"""GCT 1.2 and 1.3, the expression tables of GenePattern, GSEA and the Connectivity Map."""

from itertools import islice
from pathlib import Path

import pandas as pd

from ...errors import PLSError, counted, listing
from ..read_options import ReadOptions
from ..table import Table
from .annotated import Annotated
from .cells import Row
from .fixed import FIXED_OPTIONS, cells_of, labels_frame, lines_of, needed_cells, next_line, read_body
from .reader import Reader

SIZES = {"#1.2": 2, "#1.3": 4}  # how many numbers each version has in line 2
NO_LABEL = ("na", "-666")  # among the descriptions


def read_gct(path: Path, options: ReadOptions) -> Table:
    name, rows = path.name, lines_of(path, options)
    version = next_line(rows, name, "its version")
    sizes = next_line(rows, name, "its sizes")
    n_features, n_samples, about_features, about_samples = _sizes(version, sizes, name)
    header = next_line(rows, name, "its header")
    first, width = 1 + about_features, len(header.cells)
    if width != first + n_samples:
        raise PLSError(
            f"{name}, line {sizes.line} promises {counted(n_samples, 'sample')}, but line {header.line} names "
            f"{max(0, width - first):,}. The file is cut off or damaged."
        )
    whole = (cells_of(row, width, name, needed_cells(options, width - 1)) for row in rows)
    lines = [[cell.strip() for cell in cells] for cells in islice(whole, min(about_samples, 10**9))]
    samples = labels_frame({cells[0]: cells[first:] for cells in lines}, pd.Index(header.cells[first:]))
    body = read_body(rows, header, name, options, range(first, width), range(1, first), missing=("na",))
    if len(body.names) != n_features:
        raise PLSError(
            f"{name}, line {sizes.line} promises {counted(n_features, 'feature')}, but there are "
            f"{len(body.names):,}. The file is cut off or damaged."
        )
    notes = (f"{name}: its columns about the samples are {listing(samples.columns, 20)}.",) if lines else ()
    samples, features = (frame.mask(frame.isin(NO_LABEL), None) for frame in (samples, body.about))
    return Annotated(body.numbers.T, samples, features, notes=notes).table(name, options, turned=True)


def _sizes(version: Row, sizes: Row, name: str) -> list[int]:
    """The numbers of features and of samples, of the columns about features and of the rows about samples."""
    if version.cells[0] not in SIZES:
        raise PLSError(f"{name} starts with {version.cells[0][:40]!r}, but a GCT file starts with #1.2 or #1.3.")
    count, cells = SIZES[version.cells[0]], " ".join(sizes.cells).split()
    if len(cells) != count or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        raise PLSError(f"{name}, line {sizes.line} should hold {count} whole numbers, the sizes of the table.")
    numbers = [int(cell) for cell in cells]
    return numbers if count == 4 else [*numbers, 1, 0]


GCT = Reader(
    read_gct,
    endings=(".gct",),
    words=".gct",
    options=FIXED_OPTIONS,
    gzipped=True,
    handles_samples_in=True,
    format="gct",
    title="a GCT file",
    first_line=r"#1\.[23]\s*$",
)
