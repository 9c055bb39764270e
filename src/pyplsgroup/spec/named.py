"""The data that a formula is given, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ..data.foreign import is_frame
from ..data.read_options import ReadOptions
from ..data.readers import is_path, open_table, options_for, read_tables
from ..data.readers.datasets import load_dataset
from ..data.readers.gmt import is_gmt, read_gmt
from ..data.readers.h5ad import is_anndata
from ..data.readers.maxquant import MAXQUANT
from ..data.readers.several import matching
from ..data.sparse import is_mapping
from ..data.stores import is_dask
from ..data.table import Table
from ..data.types import Data, Grouping
from ..errors import PLSError
from ..runtime.files import PathLike
from .inputs import ONLY_TABLE
from .nodes import Input
from .words import error_at

# What a name can stand for.
Named: TypeAlias = Input | Data | Grouping


class NamedData:
    """Arrays, data frames, files and groups by name. Each file is read once, when it is first needed."""

    def __init__(self, data: Mapping[str, Named] | Data | None, folder: Path | None = None) -> None:
        if data is None:
            raise PLSError(
                "A formula needs data: a mapping of names to arrays, data frames or paths, or one data frame."
            )
        self.data: dict[str, Named] = dict(data) if is_mapping(data) else {ONLY_TABLE: data}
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
        if is_mapping(source) or any(is_gmt(path) for path in self.paths(name)):
            return False
        if isinstance(source, Input | list | tuple) or is_frame(source) or is_path(source) or is_dask(source):
            return True
        return is_anndata(source) or np.ndim(cast(ArrayLike, source)) > 1

    def check_read_options(self) -> None:
        """Refuse an option that a file's format would ignore."""
        for name in self.data:
            for option in self.read_options(name).given():
                for path in self.paths(name):
                    allowed = ("encoding",) if is_gmt(path) else options_for(path, self.read_options(name))
                    if option in allowed:
                        continue
                    # Only its header shows that a workbook or the like holds MaxQuant's layers.
                    if option != "layer" or is_gmt(path) or self.table(name).format != MAXQUANT.format:
                        raise error_at(name, f"The read option `{option}` does not apply to {path.name}.")
