"""Where a formula's tables come from: a spec's files with their read options, or the data given by name."""

import codecs
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ..data.read_options import ReadOptions, ReadValue
from ..data.sparse import is_mapping
from ..data.stores import is_dask, is_frame
from ..data.table import Data, Grouping, Table
from ..errors import PLSError, nearest
from ..io.datasets import DATASETS, load_dataset
from ..io.omics.genepattern import is_gmt, read_gmt
from ..io.omics.maxquant import MAXQUANT
from ..io.omics.plink import is_ranges
from ..io.omics.single_cell import is_anndata
from ..io.opening import FORMATS, is_path, matching, open_table, options_for, read_tables
from ..runtime.files import PathLike
from .nodes import Call, Input, Keyword, Value
from .values import Reader, at_least, boolean, flatten, number, one_of, read_fields, text
from .words import Word, error_at, first_span

ONLY_TABLE = "data"  # the name of a table that was given without one
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_MARKS = {"comma": ",", "point": "."}
# What a name can stand for.
Named: TypeAlias = Input | Data | Grouping


def _separator(value: object) -> str:
    given = text(value)
    separator = SEPARATORS.get(given, given)
    if len(separator) != 1 or separator == '"':
        raise error_at(value, f"sep must be one character, or one of {', '.join(SEPARATORS)}.")
    return str(separator)


def _decimal(value: object) -> str:
    given = text(value)
    mark = DECIMAL_MARKS.get(given, given)
    if mark not in (".", ","):
        raise error_at(value, 'decimal must be "." or ",".')
    return str(mark)


def _encoding(value: object) -> str:
    try:
        return codecs.lookup(text(value)).name
    except (LookupError, ValueError):
        raise error_at(value, f"{value!r:.60} is not a known encoding. Try cp1252 or utf-16.") from None


def _id_column(value: object) -> str | bool:
    """A header, or false. A column may well be called `no` or `F`, so only the whole word counts."""
    if value is False or text(value).lower() == "false":
        return False
    return text(value)


def _paths(value: object) -> tuple[str, ...]:
    return tuple(text(item) for item in flatten(value))


READ_FIELDS: dict[str, Callable[[object], ReadValue]] = {
    "id": _id_column,
    "samples_in": one_of(["rows", "columns"]),
    "sheet": text,
    "skip": at_least(0),
    "header": boolean,
    "sep": _separator,
    "decimal": _decimal,
    "fill": boolean,
    "encoding": _encoding,
    "format": one_of(FORMATS),
    "layer": text,
    "na": number,
    "match": text,
}
INPUT_FIELDS: dict[str, Reader] = {"path": _paths, "dataset": one_of(DATASETS), **READ_FIELDS}


def read_options(pairs: Iterable[tuple[str, object]]) -> ReadOptions:
    """Checked read options. They are saved with a model, so they hold plain strings rather than words."""
    values = read_fields(pairs, READ_FIELDS, "a read option").values
    plain = {name: str(value) if isinstance(value, Word) else value for name, value in values.items()}
    return ReadOptions.from_given(plain)


def _as_read_call(source: Value) -> Call:
    """Every spelling of a source, as a call of read()."""
    if not isinstance(source, Call) or source.name == "c":
        return Call("read", (source,))
    if source.name == "dataset" and len(source.positional) == 1:
        return Call("read", (), (Keyword(Word("dataset"), source.positional[0]), *source.keywords))
    if source.name != "read" or source.comparisons:
        advice = nearest(source.name, ["read", "dataset"])
        raise error_at(source, f"Data come from read(path, …) or dataset(name). {advice}")
    return source


def read_input(source: Value) -> Input:
    """A path, a list of paths, read(…) or dataset(…)."""
    call = _as_read_call(source)
    pairs: list[tuple[str, object]] = list(call.keywords)
    if call.positional:
        pairs.insert(0, ("path", list(call.positional)))
    fields = read_fields(pairs, INPUT_FIELDS, "a read option")
    values = fields.values
    paths = cast(tuple[str, ...], values.pop("path", ()))
    dataset = cast(str | None, values.pop("dataset", None))
    if paths and dataset is None:
        return Input(paths, read=read_options(values.items()))
    if dataset is not None and not paths and not values:
        return Input(dataset=dataset)
    where = first_span(call, *fields.places.values())
    raise error_at(where, "A block is either a `path`, with any read options, or a bundled `dataset`.")


def _as_input(source: Named) -> Named:
    """{"path": …, "na": -127} means in Python what it does in a spec."""
    if not (is_mapping(source) and is_path(source.get("path")) and source.keys() <= INPUT_FIELDS.keys()):
        return source
    return Input((str(source["path"]),), read=read_options((str(key), source[key]) for key in source if key != "path"))


def _lists_groups(path: Path) -> bool:
    return is_gmt(path) or is_ranges(path)


class NamedData:
    """Arrays, data frames, files and groups by name. Each file is read once, when it is first needed."""

    def __init__(self, data: Mapping[str, Named] | Data | None, folder: Path | None = None) -> None:
        if data is None:
            raise PLSError(
                "A formula needs data: a mapping of names to arrays, data frames or paths, or one data frame."
            )
        given = data if is_mapping(data) else {ONLY_TABLE: data}
        self.data: dict[str, Named] = {name: _as_input(source) for name, source in given.items()}
        self.folder = Path() if folder is None else folder  # where relative paths start
        self._tables: dict[str, Table] = {}

    def read_options(self, name: str) -> ReadOptions:
        source = self.data[name]
        return source.read if isinstance(source, Input) else ReadOptions()

    def paths(self, name: str) -> list[Path]:
        """The files behind a name, if it is a spec's input or a path."""
        source = self.data[name]
        if isinstance(source, Input):
            return [file for path in source.paths for file in self._located(path)]
        if is_path(source):
            return self._located(source)
        return []

    def _located(self, path: PathLike) -> list[Path]:
        return matching(Path(path).expanduser() if str(path).startswith("~/") else Path(path), self.folder)

    def mapping(self, name: str) -> Grouping | None:
        """What a name holds, if that is a GMT file or a Python mapping."""
        paths = self.paths(name)
        if len(paths) == 1 and is_gmt(paths[0]):
            return read_gmt(paths[0], self.read_options(name).encoding)
        source = self.data[name]
        return source if is_mapping(source) else None

    def table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = self._open(name)
        return self._tables[name]

    def set_table(self, name: str, table: Table) -> None:
        """From now on, this is what the name holds. The user's data are not touched."""
        self._tables[name] = table

    def _open(self, name: str) -> Table:
        source = self.data[name]
        if not isinstance(source, Input):
            return open_table(source, str(name))
        if source.dataset:
            return load_dataset(source.dataset)
        return read_tables(self.paths(name), source.read)

    def follow_layers(self, names: Sequence[str]) -> None:
        """Where another of these tables has the full names of one layer's samples, read that layer."""
        for name in names:
            source, layers = self.data[name], self.table(name).layers
            if not layers or not isinstance(source, Input):
                continue
            others = [key.labels for each in names if each != name for key in self.table(each).keys]
            named = [layer for layer, full in layers.items() if any(full.isin(labels).any() for labels in others)]
            if len(named) == 1 and named[0] != next(iter(layers)):
                self.data[name] = replace(source, read=replace(source.read, layer=named[0]))
                self._tables[name] = self._open(name)

    def has_columns(self, name: str) -> bool:
        """Whether a name holds a table, rather than a vector or a mapping. No file is read to tell."""
        source = self.data[name]
        if is_mapping(source) or any(map(_lists_groups, self.paths(name))):
            return False
        if isinstance(source, Input | list | tuple) or is_frame(source) or is_path(source) or is_dask(source):
            return True
        return is_anndata(source) or np.ndim(cast(ArrayLike, source)) > 1

    def check_read_options(self) -> None:
        """Refuse an option that a file's format would ignore."""
        for name in self.data:
            for option in self.read_options(name).given():
                for path in self.paths(name):
                    allowed = ("encoding",) if _lists_groups(path) else options_for(path, self.read_options(name))
                    if option in allowed or option == "match":  # which is checked with the groups
                        continue
                    # Only its header shows that a workbook or the like holds MaxQuant's layers.
                    if option != "layer" or _lists_groups(path) or self.table(name).format != MAXQUANT.format:
                        raise error_at(name, f"The read option `{option}` does not apply to {path.name}.")
