"""The columns that a model knows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.groups import GroupRules, Groups, resolve_groups
from ..data.matrix import Matrix
from ..data.sources import Source, SparseSource, joint_names
from ..data.study import Study, default_names
from ..data.table import Grouping
from ..errors import counted, listing
from ..preprocessing.recipe import Chain, Preparation
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import SideSolution, Solution


@dataclass(frozen=True, eq=False)
class Columns:
    """Those of one block."""

    side: str  # X or Y
    sources: list[Source]
    groups: Groups | None = None

    @property
    def width(self) -> int:
        return sum(source.width for source in self.sources)

    @cached_property
    def given_names(self) -> pd.Index | None:
        """The names that the data had, if they had any."""
        return joint_names(self.sources)

    @property
    def names(self) -> pd.Index:
        return default_names(self.side, self.width) if self.given_names is None else self.given_names

    @property
    def factors(self) -> dict[str, np.ndarray]:
        """The columns of each."""
        parts = np.split(np.arange(self.width), np.cumsum([source.width for source in self.sources])[:-1])
        return {source.factor: own for source, own in zip(self.sources, parts, strict=True) if source.factor}

    def needing(self, needed: np.ndarray) -> "Columns":
        parts = np.split(needed, np.cumsum([source.width for source in self.sources])[:-1])
        sources = zip(self.sources, parts, strict=True)
        return replace(self, sources=[SparseSource(**vars(source), needed=own) for source, own in sources])

    def grouped(self, groups: Grouping | None, subgroups: Grouping | None, rules: GroupRules) -> "Columns":
        if groups is None and subgroups is None and not (self.factors and rules.are_needed):
            return Columns(self.side, self.sources)
        named = self.given_names is not None
        return replace(
            self, groups=resolve_groups(groups, subgroups, self.names, named, self.side, rules, self.factors)
        )


@dataclass(frozen=True, eq=False)
class Layout:
    x: Columns
    y: Columns
    classes: np.ndarray | None
    vector: bool  # whether predictions have one dimension
    metadata_sources: list[Source] = field(default_factory=list)  # the tables that held covariates, subjects or studies
    named_blocks: dict[str, "NamedBlock"] = field(default_factory=dict)  # if the user has divided X
    outcomes: np.ndarray | None = None  # as in a `Study`

    @classmethod
    def of(cls, study: Study) -> "Layout":
        """Still without groups."""
        x, y = Columns("X", study.x_sources), Columns("Y", study.y_sources)
        return cls(x, y, study.classes, study.vector, study.metadata_sources, outcomes=study.outcomes)

    @property
    def blocks(self) -> dict[str, "NamedBlock"]:
        """An X that is not divided is one block."""
        return self.named_blocks or {"X": NamedBlock("X", np.arange(self.x.width), self)}

    def stacked(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """One table from that of each block. If they were named, a first column says which."""
        if not self.named_blocks:
            return tables["X"]
        joined = pd.concat([table.assign(block=name) for name, table in tables.items()])
        return joined[["block", *joined.columns.drop("block")]]

    def prefix(self, block: str) -> str:
        """Of a block's own columns in a table, as in `mrna_q`."""
        return f"{block}_" if self.named_blocks else ""

    def needing(self, needed: np.ndarray) -> "Layout":
        """For new rows, which may lack the other columns of X."""
        blocks = {
            name: replace(own, layout=own.layout.needing(needed[own.columns]))
            for name, own in self.named_blocks.items()
        }
        return replace(self, x=self.x.needing(needed), named_blocks=blocks)


@dataclass(frozen=True, eq=False)
class NamedBlock:
    """One of several blocks of X."""

    name: str
    columns: np.ndarray  # among those of X
    layout: Layout  # of this block alone against Y

    def of(self, x: Matrix) -> Matrix:
        """Its part of some rows of X."""
        return x if len(self.columns) == x.shape[1] else x.part(self.columns, self.name, self.layout.x.given_names)


def _narrowed(shrinkage: Shrinkage, chain: Chain) -> Shrinkage:
    """A group that has lost every column keeps one, which is all zeros, so that the groups keep their numbers."""
    groups = shrinkage.groups
    if groups is None:
        return shrinkage
    stays = ~chain.filtered_out(groups.width)[groups.members]
    if stays.all():
        return shrinkage
    starts = groups.pointer[:-1]
    stays[starts[~np.logical_or.reduceat(stays, starts)]] = True
    before = np.append(0, np.cumsum(stays))
    pointer, sub_pointer = before[groups.pointer], np.unique(before[groups.sub_pointer])
    narrow = replace(groups, members=groups.members[stays], pointer=pointer, sub_pointer=sub_pointer)
    return replace(shrinkage, groups=narrow)


def after_filters(settings: Settings, preparation: Preparation) -> Settings:
    return replace(settings, x=_narrowed(settings.x, preparation.x), y=_narrowed(settings.y, preparation.y))


def singleton_warnings(side: str, shrinkage: Shrinkage, selections: np.ndarray) -> list[str]:
    """`selections` says how often each group was selected in each component, over one fit or several."""
    groups = shrinkage.groups
    if groups is None:
        return []
    contested = shrinkage.values("keep")[: selections.shape[1]] < len(groups)
    places = selections[:, contested]  # in the components that leave some group out
    singletons = np.array(groups.singletons, int)
    taken = places[singletons]
    if not taken.any():
        return []
    names = [groups.names[k] for k in singletons[taken.any(axis=1)]]
    return [
        f"Columns of {side} that are in no group took {taken.sum():,} of the {counted(int(places.sum()), 'place')} "
        f"that keep{side} gave ({listing(names, 3)}): each competes as a group of its own. "
        "Use ungrouped=drop to select among the groups only, or give such a column a group."
    ]


def _warnings(side: str, shrinkage: Shrinkage, part: SideSolution) -> list[str]:
    return [] if part.group_norms is None else singleton_warnings(side, shrinkage, part.group_norms != 0)


def with_singleton_warnings(solution: Solution, settings: Settings) -> Solution:
    found = [*_warnings("X", settings.x, solution.x), *_warnings("Y", settings.y, solution.y)]
    return replace(solution, warnings=[*solution.warnings, *found]) if found else solution
