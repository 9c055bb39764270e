"""Opening whatever holds a block: a file, several files, a bundled dataset or an object."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TypeGuard

import numpy as np
import pandas as pd

from ..data.frames import from_object
from ..data.join.ids import possible_ids, with_ids, with_own_keys
from ..data.matrix import Matrix, first_cell
from ..data.read_options import BY_NAME, ReadOptions
from ..data.stores import Coded, SideBySide, holds_sparse
from ..data.table import Data, Table, stack
from ..errors import PLSError, reading
from ..runtime.files import PathLike
from .binary.arrays import IDX, NPY
from .binary.chunked import HDF5, ZARR, from_chunked, is_chunked
from .binary.parquet import PARQUET, parts_in
from .omics.counts import FEATURECOUNTS, HTSEQ, QIIME, STAR, has_counters
from .omics.genepattern import CLS, GCT
from .omics.geo import GEO
from .omics.maxquant import MAXQUANT, recognised, warn_of_decoys
from .omics.plink import BED, PLINK
from .omics.single_cell import H5AD, TENX, from_anndata, is_anndata
from .r.bigmemory import BIGMEMORY
from .r.tables import R_FILES
from .reader import Reader, by_number
from .text.delimited import DELIMITED
from .text.feature_columns import with_columns_as_samples
from .text.sheets import SHEETS
from .text.splitting import open_text

# The first that recognises a file's name reads it.
READERS = [
    DELIMITED,
    SHEETS,
    PARQUET,
    NPY,
    BIGMEMORY,
    IDX,
    R_FILES,
    H5AD,
    TENX,
    GCT,
    CLS,
    PLINK,
    BED,
    HDF5,
    ZARR,
    GEO,
    FEATURECOUNTS,
    HTSEQ,
    STAR,
    MAXQUANT,
    QIIME,
]
FORMATS = {reader.format: reader for reader in READERS if reader.format}
NO_CALL = -127
FIRST_LINE = 100_000  # characters that are looked at


def is_path(data: object) -> TypeGuard[PathLike]:
    return isinstance(data, str | os.PathLike)


def is_path_list(data: object) -> TypeGuard[Sequence[PathLike]]:
    """Whether this is a list of files, as opposed to a list of class labels."""
    if not isinstance(data, list | tuple) or not data:
        return False
    if all(isinstance(item, os.PathLike) for item in data):
        return True
    if not all(is_path(item) and reader_for(item) is not None for item in data):
        return False
    return any(os.path.exists(item) for item in data)


def reader_for(path: PathLike) -> Reader | None:
    """The format that a file's name stands for."""
    for reader in READERS:
        if reader.recognises(path):
            return reader
    return None


def _chosen_reader(path: Path, options: ReadOptions) -> Reader | None:
    """By `format`, or else by the file's name, or by its first line where the name says only that it is text."""
    if options.format == BY_NAME:
        return reader_for(path)
    if options.format not in (None, MAXQUANT.format):  # whose table may be in a file of any format
        return FORMATS[options.format]
    named = reader_for(path) or (DELIMITED if options.format else None)
    if named is None and path.is_dir():
        is_zarr = any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))
        return ZARR if is_zarr else PARQUET if parts_in(path) else None
    if named not in (None, DELIMITED) or not path.is_file():
        return named
    with reading(path, "table"), open_text(path, options.encoding, errors="replace") as file:
        line = file.readline(FIRST_LINE)
    return next((reader for reader in READERS if reader.starts(line)), named)


def options_for(path: PathLike, options: ReadOptions) -> tuple[str, ...]:
    """The read options that mean something for this file."""
    reader = _chosen_reader(Path(path), options)
    return ("samples_in", "format", "na", *(reader.options if reader else ()))


def read_table(path: PathLike, options: ReadOptions) -> Table:
    """A file as a table with its samples in rows."""
    path = Path(os.path.expanduser(path))
    with reading(path, "file"):
        path.stat()
    reader = _chosen_reader(path, options)
    if reader is None:
        formats = [each.words for each in READERS if each.endings]
        raise PLSError(
            f"Cannot tell the format of {path} from its name. "
            f"Data are read from {', '.join(formats[:-1])} and {formats[-1]} files. See also the read option `format`."
        )
    table = _read_as(reader, path, options)
    if reader is DELIMITED and options.format is None and has_counters(table):
        return _read_as(HTSEQ, path, options)
    if reader in (DELIMITED, SHEETS) and options.format is None:
        warn_of_decoys(table)
    return table


def read_tables(paths: Sequence[Path], options: ReadOptions) -> Table:
    """Files as one table: one under another, unless their format joins them in its own way."""
    reader = _chosen_reader(paths[0], options) if len(paths) > 1 else None
    if reader is not None and reader.read_together is not None:
        ordered = sorted(paths, key=lambda path: by_number(str(path)))
        return _as_asked(reader.read_together(ordered, options), reader, ordered[0], options)
    tables = [read_table(path, options) for path in paths]
    if any(table.format == HTSEQ.format for table in tables):
        for table in tables:
            if table.format == DELIMITED.format:
                raise PLSError(
                    f"{table.name} lacks the counters with which the other files of HTSeq end. Is it cut off?"
                )
    return as_one(tables)


def _read_as(reader: Reader, path: Path, options: ReadOptions) -> Table:
    turned = options.samples_in == "columns"
    table = reader.read(path, replace(options, id=None) if turned and options.id is False else options)
    return _as_asked(table, reader, path, options)


def _with_missing_code(table: Table, code: float | None) -> Table:
    if code is None:
        return _without_undeclared_code(table)
    if holds_sparse(table.values) or table.alleles:
        raise PLSError(f"The read option `na` does not apply to {table.name}, which has no code for missing values.")

    def cells(column: int) -> np.ndarray:
        labels = np.asarray(table.labels(column))
        is_missing = pd.to_numeric(labels.astype(object), errors="coerce") == code
        return np.where(is_missing, np.array(None), labels) if is_missing.any() else labels

    return replace(table, values=Coded(table.values, code), cells=cells)


def _without_undeclared_code(table: Table) -> Table:
    """Genotypes in int8 have -127 for a missing call. The search ends at the first chunk with any other value."""
    values = table.values.parts[0] if isinstance(table.values, SideBySide) else table.values
    if values.dtype != np.int8 or holds_sparse(values) or not values.shape[1]:
        return table
    block, place = Matrix(values, table.name, table.columns, table.ids), None
    for span in block.spans():
        chunk = block[span]
        if not (chunk.min(initial=0) >= 0 and chunk.max(initial=0) <= 2):
            if (((chunk < 0) | (chunk > 2)) & (chunk != NO_CALL)).any():
                return table
            cell = first_cell(chunk == NO_CALL)
            place = place or (cell and block.place(span.start + cell.row, cell.column))
    if place:
        raise PLSError(
            f"{place} is {NO_CALL}, among values that are otherwise 0 to 2, so it is a missing call. Say so with the "
            f"read option `na: {NO_CALL}` or, in an array of your own, make such cells NaN."
        )
    return table


def _as_asked(table: Table, reader: Reader, path: Path, options: ReadOptions) -> Table:
    turned = options.samples_in == "columns"
    if not reader.handles_samples_in:
        table = recognised(table, options)
        if turned and not table.origin.turned:
            table = with_columns_as_samples(table)
    if turned and options.id is False:
        table = with_ids(table, False)
    table = _with_missing_code(table, options.na)
    if reader.title is not None:
        table = replace(table, notes=(f"{path.name} was read as {reader.title}.", *table.notes))
    return replace(
        table, format=table.format if table.format == MAXQUANT.format else reader.format, paths=(path, *table.paths)
    )


def open_table(data: Data | Table, name: str, options: ReadOptions | None = None) -> Table:
    """A table from a file, a list of files to stack, or an object. Of the read options, objects heed `na` alone."""
    if options is None:
        options = ReadOptions()
    if isinstance(data, Table):
        return data
    if is_path(data):
        return read_tables(matching(Path(data)), options)
    if is_path_list(data):
        return read_tables([Path(path) for path in data], options)
    if is_anndata(data):
        return _with_missing_code(from_anndata(data, name), options.na)
    table = (from_chunked if is_chunked(data) else from_object)(data, name)
    return _with_missing_code(recognised(table, ReadOptions()), options.na)


def matching(path: Path, folder: Path = Path()) -> list[Path]:
    """The files that a path means, which starts from `folder`. With * or ? in it, they come in order of name."""
    whole = folder / path
    if not {"*", "?"} & set(str(path)) or os.path.exists(whole):
        return [whole]
    found = sorted(glob.glob(os.path.expanduser(path), root_dir=folder))
    if not found:
        raise PLSError(f"No file matches {whole}.")
    return [folder / each for each in found]


def _with_order_checked(whole: Table, files: list[str]) -> Table:
    """Where part10 comes before part2, only IDs can tell which row is which sample."""
    pairs = [(a, b) for a, b in pairwise(files) if by_number(a) > by_number(b)]
    if not pairs or files != sorted(files) or whole.by_position:
        return whole
    earlier, later = (Path(file).name for file in pairs[0])
    fault = PLSError(
        f"{earlier} comes before {later} by name but after it by number, and the files have no sample IDs to settle "
        "the order. List them in order of number, or pad the numbers with zeros, or name the read option `id`."
    )
    if all(key.is_row_numbers for key in with_own_keys(whole).keys) and not possible_ids(whole):
        raise fault
    return replace(whole, unordered=fault)


def as_one(tables: Sequence[Table]) -> Table:
    """The tables one under another. What is noted of every one alike is noted once."""
    if len(tables) == 1:
        return tables[0]
    whole = _with_order_checked(stack(tables), [str(table.paths[0]) for table in tables if table.paths])
    endings = [{note.removeprefix(table.name) for note in table.notes} for table in tables]
    common = set.intersection(*endings)
    first = tables[0]
    of_all = [
        f"Each of {len(tables):,} files, from {first.name} on{',' * ending.startswith(' ')}{ending}"
        for ending in (note.removeprefix(first.name) for note in first.notes)
        if ending in common
    ]
    own = [note for table in tables for note in table.notes if note.removeprefix(table.name) not in common]
    return replace(whole, notes=(*of_all, *own))
