"""Opening whatever holds a block: a file, several files, a bundled dataset or an object."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from ...errors import PLSError, reading
from ...runtime.files import PathLike
from ..frames import from_object
from ..join.ids import with_ids
from ..read_options import BY_NAME, ReadOptions
from ..table import Table
from ..types import Data
from .bigmemory import BIGMEMORY
from .cls import CLS
from .delimited import DELIMITED
from .feature_columns import with_columns_as_samples
from .featurecounts import FEATURECOUNTS
from .gct import GCT
from .geo import GEO
from .h5ad import H5AD, from_anndata, is_anndata
from .htseq import HTSEQ, STAR, has_counters
from .idx import IDX
from .maxquant import MAXQUANT, recognised, warn_of_decoys
from .npy import NPY
from .parquet import PARQUET
from .plink import PLINK
from .qiime import QIIME
from .reader import Reader
from .rfiles import R_FILES
from .several import as_one, matching
from .sheets import SHEETS
from .splitting import open_text
from .tenx import TENX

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
    GEO,
    FEATURECOUNTS,
    HTSEQ,
    STAR,
    MAXQUANT,
    QIIME,
]
FORMATS = {reader.format: reader for reader in READERS if reader.format}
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
    if named not in (None, DELIMITED) or not path.is_file():
        return named
    with reading(path, "table"), open_text(path, options.encoding, errors="replace") as file:
        line = file.readline(FIRST_LINE)
    return next((reader for reader in READERS if reader.starts(line)), named)


def options_for(path: PathLike, options: ReadOptions) -> tuple[str, ...]:
    """The read options that mean something for this file."""
    reader = _chosen_reader(Path(path), options)
    return ("samples_in", "format", *(reader.options if reader else ()))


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
    """Files as one table, one under another."""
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
    if not reader.handles_samples_in:
        table = recognised(table, options)
        if turned and not table.origin.turned:
            table = with_columns_as_samples(table)
    if turned and options.id is False:
        table = with_ids(table, False)
    if reader.title is not None:
        table = replace(table, notes=(f"{path.name} was read as {reader.title}.", *table.notes))
    return replace(
        table, format=table.format if table.format == MAXQUANT.format else reader.format, paths=(path, *table.paths)
    )


def open_table(data: Data | Table, name: str, options: ReadOptions | None = None) -> Table:
    """A table from a file, a list of files to stack, or an object. Read options apply to files only."""
    if options is None:
        options = ReadOptions()
    if isinstance(data, Table):
        return data
    if is_path(data):
        return read_tables(matching(Path(data)), options)
    if is_path_list(data):
        return read_tables([Path(path) for path in data], options)
    if is_anndata(data):
        return from_anndata(data, name)
    return recognised(from_object(data, name), ReadOptions())
