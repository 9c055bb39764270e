"""The methods for several blocks of X. Each block is also an ordinary method of its own, with its own options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...data.join.align import align, identify
from ...data.join.ids import as_predictors
from ...data.matrix import Matrix
from ...data.metadata import holder_of, split_off, with_metadata
from ...data.sources import Source, check_matrix, join, source_of
from ...data.sparse import is_mapping
from ...data.study import Study, response_of
from ...data.table import Data, Table, as_text
from ...errors import OptionError, PLSError, counted, listing, nearest
from ...io.opening import open_table
from ...model.layout import Columns, Layout, NamedBlock
from ...model.method import Method
from ...model.options import PER_BLOCK, BlockDiscriminantOptions, BlockLabels, BlockOptions, links_of
from ...parameters import Option, options_of
from ...preprocessing.design import Design, with_sample_weight
from ...preprocessing.recipe import Recipe
from ...responses.base import Response
from ...responses.classes import Classes
from ...solver.modes import BLOCKS
from ...solver.penalties import Lasso, Penalty
from ...solver.shrinkage import Shrinkage
from ..pls import Discriminant, Penalised, Regression
from .solution import MultiblockSolution
from .solver import MultiblockSettings

NESTING = ("x_penalty", "x_transform")  # those whose own parameters can be tuned


@contextmanager
def naming_block(name: str | None) -> Iterator[None]:
    """Say which block an error is about."""
    try:
        yield
    except PLSError as error:
        if name is None:
            raise
        message = f"In the block {name!r}: {error}"
        raise (OptionError(message, error.option) if isinstance(error, OptionError) else PLSError(message)) from None


@dataclass(frozen=True, eq=False)
class Multiblock(Method):
    options: BlockOptions

    family = "block.PLS"
    mode = BLOCKS
    solution_type = MultiblockSolution
    from_products = False
    nested = votes = True
    pooled_candidates = 40  # more fill a batch by themselves
    block_type: ClassVar[type[Penalised]]

    def _by_block(self) -> dict[str, Mapping[str, object]]:
        """The options that are given block by block."""
        return {name: value for name in PER_BLOCK if isinstance(value := getattr(self.options, name), Mapping)}

    def _named(self) -> list[str]:
        return list(dict.fromkeys(block for values in self._by_block().values() for block in values))

    def for_block(self, block: str | None) -> Penalised:
        """A block that an option's mapping leaves out has that option's default. None stands for such a block."""
        own = {each.name for each in fields(self.block_type.options_type)}
        params = {name: value for name, value in self.params().items() if name in own}
        for name, values in self._by_block().items():
            del params[name]
            if block is not None and block in values:
                params[name] = values[block]
        return self.block_type.of(params)

    def _with_columns(self, block: str, columns: np.ndarray, width: int) -> Penalised:
        """With the block's part of any label per column of X. Under a group penalty, no groups mean the lasso."""
        method = self.for_block(block)
        for name in ("x_groups", "x_subgroups"):
            labels = getattr(self.options, name)
            if labels is not None and not isinstance(labels, Mapping):
                if np.shape(labels) != (width,) or isinstance(labels, pd.Series):
                    raise PLSError(f"With blocks, {name} is a list with a label per column, or a mapping by block.")
                own = np.asarray(labels, object)[columns]
                method = method.with_params({name: None if pd.isna(own).all() else own})
        penalty = method.options.x_penalty
        if method.options.x_groups is None and self.options.x_groups is not None:
            method = method.with_params({"group_size": None, "ungrouped": None})
            if isinstance(penalty, Penalty) and penalty.needs_groups:
                method = method.with_params({"x_penalty": Lasso(penalty.keep)})
        return method

    def of_blocks(self, layout: Layout) -> dict[str, Penalised]:
        """The method of each block of a grouped layout."""
        return {
            name: self._with_columns(name, block.columns, layout.x.width) for name, block in layout.named_blocks.items()
        }

    @property
    def penalties(self) -> dict[str, Penalty]:
        """On X, that of the first block to have groups selected, or else of the first to have any."""
        found = [self.for_block(block).penalties for block in (*self._named(), None)]
        of_x = sorted((each["X"] for each in found if "X" in each), key=lambda penalty: not penalty.needs_groups)
        return ({"X": of_x[0]} if of_x else {}) | {side: each for side, each in found[-1].items() if side == "Y"}

    @property
    def label(self) -> str:
        return f"block.{super().label}"

    @property
    def missing(self) -> str:
        """If any block fills its gaps, the way of the first. A block that does not still refuses its own."""
        policies = [self.for_block(block).missing for block in (*self._named(), None)]
        return next((policy for policy in policies if policy != "error"), "error")

    @property
    def design(self) -> Design:
        found = [self.for_block(block).design for block in (*self._named(), None)]
        return replace(found[-1], covariates=tuple(dict.fromkeys(name for each in found for name in each.covariates)))

    @cached_property
    def recipe(self) -> Recipe:
        """For Y. Each block has its own for X."""
        return replace(self.for_block(None).with_params({"missing": self.missing}).recipe, x=())

    def described(self) -> dict[str, Option]:
        """A block's own parameter has a name such as `x_penalty__mrna__keep`."""
        common = self.for_block(None).described()
        described = options_of(self.options_type) | {name: each for name, each in common.items() if "__" in name}
        for holder, values in self._by_block().items():
            for block in values if holder in NESTING else ():
                for name, option in self.for_block(block).described().items():
                    if name.startswith(f"{holder}__"):
                        own = name.replace("__", f"__{block}__", 1)
                        described[own] = replace(option, name=f"{option.name}.{block}")
        return described

    def block_of(self, name: str) -> tuple[str | None, str]:
        holder = name.partition("__")[0]
        for block in sorted(self._by_block().get(holder, ()), key=len, reverse=True):
            if name.startswith(f"{holder}__{block}__"):
                return block, name.replace(f"__{block}__", "__", 1)
        return None, name

    def param(self, name: str) -> object:
        block, own = self.block_of(name)
        return super().param(name) if block is None else self.for_block(block).param(own)

    def with_params(self, params: Mapping[str, object]) -> Self:
        method = self
        for name, value in params.items():
            block, own = method.block_of(name)
            if block is not None:
                name = own.partition("__")[0]
                changed = method.for_block(block).with_params({own: value}).param(name)
                value = {**getattr(method.options, name), block: changed}
            method = super(Multiblock, method).with_params({name: value})
        return method

    def check(self) -> None:
        options, by_block = self.options, self._by_block()
        for block in (None, *self._named()):
            with naming_block(block):
                self.for_block(block).check()
        for name in ("design", "vote"):
            options_of(self.options_type)[name].check(name, getattr(options, name))
        if options.vote == "majority" and not self.classifies:
            raise OptionError("vote=majority counts classes. For numbers, use weighted or average.", "vote")
        if "drop" in by_block.get("missing", {}).values():
            raise OptionError("missing=drop leaves a sample out of every block, so give it once for all.", "missing")
        if "adjust" in by_block and not self.classifies:
            raise OptionError("A numeric Y is adjusted too, so every block needs the same `adjust`.", "adjust")
        if "scale" in by_block and options.study is not None:
            raise OptionError("With `study`, every block needs the same `scale`.", "scale")

    def study_of(
        self,
        X: Data | Study | Matrix | Mapping[str, Data],
        y: Data | Matrix | None,
        sample_weight: ArrayLike | None = None,
    ) -> Study:
        if not is_mapping(X):
            return super().study_of(X, y, sample_weight)
        if y is None or isinstance(y, Matrix):
            raise PLSError("PLS requires y to be passed, but the target y is None.")
        self.check()
        tables = tables_of_blocks(X, y, self.options.blocks, self.design.for_training)
        first = next(iter(tables))
        tables[first] = with_sample_weight(tables[first], sample_weight)
        return super().study_of(from_tables(tables, y, self.response.reads_labels, self.drops_unmatched), None)

    def partitioned(self, layout: Layout) -> Layout:
        blocks = {}
        for name, own in partition(self.options.blocks, layout.x.sources, layout.x.names).items():
            alone = replace(layout, x=Columns("X", sources_at(layout.x.sources, own)), named_blocks={})
            blocks[name] = NamedBlock(name, own, alone)
        return replace(layout, named_blocks=blocks)

    def grouped(self, layout: Layout) -> Layout:
        blocks = self.partitioned(layout).named_blocks
        described = options_of(self.options_type)
        for name, values in self._by_block().items():
            for block in values:
                if block not in blocks:
                    option = described[name].name if name in described else "keepX"
                    message = f"{name} has a value for {block!r}, which is not a block. {nearest(str(block), blocks)}"
                    raise OptionError(message, option)
        for name, each in blocks.items():
            with naming_block(name):
                method = self._with_columns(name, each.columns, layout.x.width)
                blocks[name] = replace(each, layout=method.grouped(each.layout))
        return replace(layout, y=next(iter(blocks.values())).layout.y, named_blocks=blocks)

    def settings(self, layout: Layout) -> MultiblockSettings:
        each = {}
        for block, method in self.of_blocks(layout).items():
            with naming_block(block):
                each[block] = method.settings(layout.named_blocks[block].layout)
        by_block, parameters = "x_penalty" in self._by_block(), []
        for block, own in each.items():
            parameters += [f"{block}__{name}" if by_block else name for name in own.x.parameters]
        sparsity, first = np.hstack([own.x.sparsity for own in each.values()]), next(iter(each.values()))
        return MultiblockSettings(
            BLOCKS,
            first.components,
            Shrinkage(sparsity, self.penalties.get("X"), parameters=tuple(parameters)),
            first.y,
            first.tol,
            first.max_iter,
            first.rules,
            blocks={block: own.x for block, own in each.items()},
            links=links_of(self.options.design, list(each)),
        )


class BlockRegression(Multiblock):
    name = "BlockPLSR"
    options_type = BlockOptions
    block_type = Regression


@dataclass(frozen=True, eq=False)
class BlockDiscriminant(Multiblock):
    options: BlockDiscriminantOptions

    name = "BlockPLSDA"
    options_type = BlockDiscriminantOptions
    block_type = Discriminant

    @property
    def response(self) -> Response:
        return Classes(self.options.distance)


def _labels(blocks: BlockLabels, sources: Sequence[Source], names: pd.Index) -> np.ndarray:
    tables = [source.name for source in sources]
    if blocks is None or (isinstance(blocks, list | tuple) and list(blocks) == tables):
        return np.repeat(np.array(tables, object), [source.width for source in sources])
    if isinstance(blocks, Mapping):
        if not all(isinstance(width, int | np.integer) and width > 0 for width in blocks.values()):
            raise PLSError("As a mapping, `blocks` gives each block's number of columns, in their order.")
        return np.repeat(np.array(list(blocks), object), list(blocks.values()))
    if isinstance(blocks, pd.Series) and blocks.index.dtype.kind not in "iu" and blocks.index.is_unique:
        return blocks.reindex(names).to_numpy(object)
    return np.asarray(blocks, object).reshape(-1)


def partition(blocks: BlockLabels, sources: Sequence[Source], names: pd.Index) -> dict[str, np.ndarray]:
    """Each block's columns among those with these sources and names. The blocks are in order of appearance."""
    labels = _labels(blocks, sources, names)
    if len(labels) != len(names):
        raise PLSError(f"`blocks` covers {counted(len(labels), 'column')}, and X has {len(names):,}.")
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise PLSError(f"`blocks` gives no block for {listing(names[codes < 0])}.")
    return {name: np.flatnonzero(codes == k) for k, name in enumerate(as_text(distinct))}


def sources_at(sources: Sequence[Source], columns: np.ndarray) -> list[Source]:
    """Those of some columns, which are in increasing order."""
    found, start = [], 0
    for source in sources:
        own = columns[(columns >= start) & (columns < start + source.width)] - start
        if len(own) == source.width:
            found.append(source)
        elif len(own):
            names = None if source.columns is None else [source.columns[j] for j in own]
            found.append(replace(source, width=len(own), columns=names))
        start += source.width
    return found


def tables_of_blocks(
    data: Mapping[str, Data], y: Data, blocks: BlockLabels, metadata: Sequence[str]
) -> dict[str, Table]:
    """The entries that are blocks. The first has the metadata, which any entry may hold, and no block keeps."""
    opened = [open_table(value, str(name)) for name, value in data.items()]
    tables = dict(zip(map(str, data), identify([*opened, open_table(y, "Y")]), strict=False))
    if blocks is not None and not (isinstance(blocks, list | tuple) and set(blocks) <= set(tables)):
        raise PLSError(f"With a mapping of blocks, `blocks` is None, or lists some of {listing(tables)}.")
    if not tables:
        raise PLSError("X is a mapping with no blocks.")
    names = list(tables) if blocks is None else list(blocks)
    holders = {column: holder_of(column, tables[names[0]], tables)[0] for column in metadata}
    found: dict[str, Table] = {}
    for name in names:
        own = [column for column, holder in holders.items() if holder is tables[name]]
        table = tables[name] if found else with_metadata(tables[name], metadata, tables)
        table = split_off(table, own)
        if len(table.data_columns()) or not own:
            found[name] = check_matrix(table)
    return found


def from_tables(tables: Mapping[str, Table], y: Data, classify: bool, drop: bool) -> Study:
    """A study whose X is the tables side by side."""
    joined = align([*tables.values(), open_table(y, "Y")], drop=drop)
    blocks, sources = [], []
    notes: list[str] = []
    for name, whole, rows in zip(tables, joined.tables, joined.rows, strict=False):
        table, columns = as_predictors(whole, whole.data_columns())
        notes += table.notes
        blocks.append(table.block(columns, rows))
        sources.append(source_of(blocks[-1], name, id_name=table.id_name))
    response = response_of(joined.tables[-1], joined.rows[-1], classify)
    notes += [*joined.tables[-1].notes, *joined.notes]
    paths = tuple(path for table in joined.tables for path in table.paths)
    return replace(Study.of(join(blocks, sources), sources, response, notes, paths), identity=joined.identity)
