"""Where a model's columns came from, and finding them again in new data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import PLSError, counted, listing
from .genotypes import Genotypes
from .join.ids import with_id_named, with_ids_as_column, with_own_keys
from .matrix import Matrix, Origin
from .metadata import as_labels
from .read_options import ReadOptions, ReadValue
from .spectral import places_of
from .stores import Store, Turned, is_dask, pick, side_by_side
from .table import Table

STAND_INS = "(stand-ins)"  # metadata of new rows in which some columns that no prediction reads were made up


class WithStandIns:
    """Some columns in their places, and between them 0.5, which every step on single cells accepts."""

    def __init__(self, given: Store, present: np.ndarray) -> None:
        self.given, self.present = given, present
        self.shape, self.dtype = (given.shape[0], len(present)), np.dtype(float)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        given = np.asarray(self.given[rows], float)
        out = np.full((len(given), len(self.present)), 0.5)
        out[np.isnan(given).all(axis=1)] = np.nan  # an empty row stays empty
        out[:, self.present] = given
        return out


@dataclass(frozen=True)
class Source:
    """Where some of a model's columns came from."""

    name: str
    width: int
    columns: list[str] | None = None
    read: dict[str, ReadValue] = field(default_factory=dict)  # read options, which new files inherit
    id_name: str | None = None  # the header of its sample IDs
    alleles: dict[str, str] = field(default_factory=dict)  # as in a `Matrix`

    factor: str | None = None  # the column whose levels these indicate. They are called factor=level.

    @property
    def headers(self) -> list[str] | None:
        """Those that a table may have them under."""
        return self.columns if self.factor is None else [self.factor, *self.column_names()]

    @property
    def levels(self) -> list[str]:
        return [name.removeprefix(f"{self.factor}=") for name in self.column_names()]

    def read_options(self) -> ReadOptions:
        return ReadOptions.from_given(self.read)

    def column_names(self) -> list[str]:
        """The columns' own names, or else the source's name, numbered if there are several."""
        if self.columns:
            return self.columns
        if self.width == 1:
            return [self.name]
        return [f"{self.name}{j + 1}" for j in range(self.width)]

    def recognised(self, table: Table) -> Table:
        """A new table, in which the ID of training is so again, and no column that the model needs is lost to it."""
        if table.id_name in (self.headers or ()):
            table = with_ids_as_column(table)
        return with_own_keys(with_id_named(table, self.id_name))

    def needs(self) -> np.ndarray:
        """For each column, whether new rows must have it."""
        return np.ones(self.width, bool)

    def block(self, table: Table, rows: np.ndarray | None, owner: str) -> Matrix:
        """These columns of a table, under the model's names for them."""
        table = with_indicators(table, [self], rows)
        places = self.find(table, owner)
        if self.columns is None:
            return table.block(places, rows)
        block, present = table.block(places[places >= 0], rows), places >= 0
        if not present.all():
            values: Store = WithStandIns(block.values, present)
            if block.stays_packed:  # only variants that have a weight are read, so any other can stand in
                values = pick(block.values, np.maximum(np.cumsum(present) - 1, 0))
            block = replace(
                block, values=values, metadata={**block.metadata, STAND_INS: np.ones(len(block))}, origin=Origin()
            )
        if block.columns is not None and block.columns.tolist() != self.columns:
            block = replace(block, columns=pd.Index(self.columns))
        return self._with_own_alleles(block)

    def _with_own_alleles(self, block: Matrix) -> Matrix:
        """Counting those that the model counted."""
        if not self.alleles or not block.alleles or block.alleles == self.alleles:
            return block
        names = self.column_names()
        orders = np.array([_allele_order(self.alleles.get(name), block.alleles.get(name)) for name in names])
        if len(wrong := np.flatnonzero((orders == 0) & self.needs())):
            name = names[wrong[0]]
            raise PLSError(
                f"{block.name} has other alleles than the model for {counted(len(wrong), 'variant')}: {name} is "
                f"{block.alleles[name]}, and was {self.alleles[name]}. Put both on the same strand and reference."
            )
        values, turn = block.values, orders < 0
        values = values.pick(np.arange(len(turn)), turn) if isinstance(values, Genotypes) else Turned(values, turn)
        metadata = block.metadata if orders.all() else {**block.metadata, STAND_INS: np.ones(len(block))}
        return replace(block, values=values, alleles=self.alleles, metadata=metadata)

    def find(self, table: Table, owner: str) -> np.ndarray:
        """The positions of these columns in a table, or -1 where that does no harm. `owner` names the model."""
        if self.columns is not None and table.columns is not None and not table.vector:
            places = places_of(self.columns, table.columns)
            lacking = (places < 0) & (self.needs() | (places < 0).all())
            if not lacking.any():
                return places
            absent = np.array(self.columns, object)[lacking & self.needs() if self.needs().any() else lacking]
            message = f"{table.name} lacks {counted(len(absent), 'column')} that the model needs: "
            message += f"{listing(absent, 20)}."
            if table.ids is not None and table.ids.isin(self.columns).any():
                message += " Its rows have those names: see the read option `samples_in`."
            raise PLSError(message)
        if table.width != self.width and len(table.data_columns()) == self.width:
            return table.data_columns()
        if table.width != self.width:
            raise PLSError(
                f"{table.name} has {table.width} features, but {owner} is expecting {self.width} features as input."
            )
        if table.columns is not None and _are_shuffled_numbers(table.columns):
            raise PLSError(
                f"The columns of {table.name} are numbered out of order ({listing(table.columns, 4)}), but {owner} was "
                "fitted without column names. Sort them or, to take them as they stand, pass an array."
            )
        return np.arange(self.width)


@dataclass(frozen=True)
class SparseSource(Source):
    """For a model that reads only some of the columns."""

    needed: np.ndarray = field(kw_only=True, compare=False)

    def needs(self) -> np.ndarray:
        return self.needed


def with_indicators(table: Table, sources: Sequence[Source], rows: np.ndarray | None) -> Table:
    """With further columns for each factor that it has. A gap is one in each; a new level in these rows is refused."""
    for source in sources:
        names = pd.Index([source.factor]) if table.width == 1 == len(sources) else table.columns
        if source.factor is None or names is None or source.factor not in names or source.column_names()[0] in names:
            continue
        column = names.get_loc(source.factor)
        labels = as_labels(np.asarray(table.labels(column)))
        codes = pd.Index(source.levels).get_indexer(labels)
        used = np.arange(len(table)) if rows is None else rows
        if len(new := used[(codes[used] < 0) & pd.notna(labels[used])]):
            raise PLSError(
                f"{Matrix(table.values, table.name, names, table.ids, origin=table.origin).place(new[0], column)} has "
                f"the level {labels[new[0]]!r}, which the model has not seen. It knows {listing(source.levels)}."
            )
        values = np.vstack([np.eye(source.width), np.full(source.width, np.nan)])[codes]
        columns = names.append(pd.Index(source.columns))
        table = replace(table, values=side_by_side([table.values, values]), columns=columns, vector=False)
    return table


def _allele_order(known: str | None, given: str | None) -> int:
    """1 if they are the same, -1 if they are swapped, and otherwise 0. An allele that was never seen is 0."""
    if known is None or given is None or known == given:
        return 1
    for order in (1, -1):
        pairs = list(zip(known.split("/"), given.split("/")[::order], strict=False))
        if any(a == b != "0" for a, b in pairs) and all(a == b or "0" in (a, b) for a, b in pairs):
            return order
    return 0


def _are_shuffled_numbers(names: pd.Index) -> bool:
    """Whether these are the numbers that pandas gives to unnamed columns, in another order."""
    if "0" not in names:
        return False
    numbers = pd.RangeIndex(len(names)).astype(str)
    return not names.equals(numbers) and bool(names.isin(numbers).all())


def source_of(block: Matrix, name: str, read: ReadOptions | None = None, id_name: str | None = None) -> Source:
    """What a model remembers of a block, to find its columns again."""
    columns = None if block.columns is None else block.columns.tolist()
    alleles = {each: block.alleles[each] for each in columns or () if each in block.alleles} if block.alleles else {}
    return Source(name, block.shape[1], columns, read.given() if read else {}, id_name, alleles)


def joint_names(sources: Sequence[Source]) -> pd.Index | None:
    """Column names over several sources. Those that would clash are qualified, as in `genes$TP53`."""
    if len(sources) == 1:
        return None if sources[0].columns is None else pd.Index(sources[0].columns)
    plain: list[str] = []
    owners: list[str] = []
    for source in sources:
        own = source.column_names()
        plain += own
        owners += [source.name] * len(own)
    names = list(plain)
    for j in np.flatnonzero(pd.Index(plain).duplicated(keep=False)):
        names[j] = f"{owners[j]}${plain[j]}"
    return pd.Index(names)


def join(blocks: Sequence[Matrix], sources: Sequence[Source]) -> Matrix:
    """Aligned blocks side by side."""
    if len(blocks) == 1:
        return blocks[0]
    distinct_names = dict.fromkeys(block.name for block in blocks)
    name = " + ".join(distinct_names)
    metadata = {key: column for block in blocks for key, column in block.metadata.items()}
    if all(is_dask(block.values) for block in blocks):
        lazy: list = [block.values for block in blocks]
        return Matrix(np.hstack(lazy), name, joint_names(sources), metadata=metadata)  # NumPy hands this to Dask
    named = [block for block in blocks if block.ids is not None]
    ids = named[0].sample_ids if named else None
    alleles = {variant: own for block in blocks for variant, own in block.alleles.items()}
    return Matrix(side_by_side(blocks), name, joint_names(sources), ids, metadata=metadata, alleles=alleles)


def check_matrix(table: Table) -> Table:
    """The table itself, if it has two dimensions and is not empty."""
    if table.vector:
        raise PLSError(
            f"{table.name} has one dimension, but needs samples by features. "
            "Reshape your data with reshape(1, -1) for one sample, or reshape(-1, 1) for one feature."
        )
    if not table.width:
        raise PLSError(f"{table.name} has 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is required.")
    if not len(table):
        raise PLSError(f"{table.name} has 0 samples.")
    return table


def match_sources(
    tables: Mapping[str, Table], rows: Mapping[str, np.ndarray | None], sources: Sequence[Source], owner: str
) -> Matrix:
    """The model's columns from tables by name, with each one's aligned rows."""
    return join([source.block(tables[source.name], rows[source.name], owner) for source in sources], sources)
