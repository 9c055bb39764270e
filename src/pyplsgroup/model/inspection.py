"""What a model selected and explained, as tables: its weights, VIP and signature."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.groups import Groups
from ..data.matrix import Matrix
from ..data.study import Labels
from ..errors import PLSError, check_choice
from ..products import routes
from ..products.moments import Wanted
from ..solver.solution import SideSolution
from .diagnostics import parts_of
from .model import Model, count_for

COLUMNS = ("feature", "label", "block", "group", "component", "weight", "highest_class", "vip")


def component_index(count: int) -> pd.Index:
    return pd.RangeIndex(1, count + 1, name="component")


def explained_variance(model: Model) -> pd.DataFrame:
    tables = {}
    for name, solution in model.solution.blocks.items():
        shares = {"x": solution.explained(solution.x), "y": solution.explained(solution.y)}
        tables[name] = pd.DataFrame(shares, component_index(solution.components), [*model.method.sides.lower()])
    return model.layout.stacked(tables)


def group_norms(part: SideSolution, groups: Groups) -> np.ndarray:
    """Groups × components. Where groups overlap, a penalised group counts only its own copies of the weights."""
    return groups.norms(part.weights) if part.group_norms is None else part.group_norms


def selection_unit(model: Model, side: str) -> str:
    """What the penalty on a block selects: "feature" or "group"."""
    return "feature" if model.part(side).group_norms is None else "group"


def non_zero(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a matrix's non-zero entries: by column, and then largest first."""
    rows, columns = np.nonzero(values)
    order = np.lexsort((-np.abs(values[rows, columns]).round(12), columns))
    return rows[order], columns[order]


def selected(model: Model, side: str = "x", by: str = "feature") -> pd.DataFrame:
    model.require_linear()
    check_choice("by", by, ("feature", "group"))
    if model.columns(side) is model.layout.y:
        return _selected(model, side, by)
    usable = {name: own for name, own in model.blocks.items() if by == "feature" or own.layout.x.groups is not None}
    table = model.layout.stacked({name: _selected(own, side, by) for name, own in (usable or model.blocks).items()})
    last = "weight" if by == "feature" else "norm"
    return table[[*table.columns.drop(last), last]].reset_index(drop=True)


def _selected(model: Model, side: str, by: str) -> pd.DataFrame:
    part, columns = model.part(side), model.columns(side)
    groups = columns.groups
    if by == "feature":
        features, components = non_zero(part.weights)
        table = pd.DataFrame({"component": components + 1, "feature": columns.names.to_numpy()[features]})
        if groups is not None:
            table["group"] = groups.of_columns()[features]
        return table.assign(weight=part.weights[features, components])
    if groups is None:
        raise PLSError(f"The model has no groups of {columns.side}.")
    norms = group_norms(part, groups)
    chosen, components = non_zero(norms)
    counts = np.add.reduceat(part.weights[groups.members] != 0, groups.pointer[:-1], dtype=int)
    return pd.DataFrame(
        {
            "component": components + 1,
            "group": np.array(groups.names, object)[chosen],
            "size": np.diff(groups.pointer)[chosen],
            "selected": counts[chosen, components],
            "norm": norms[chosen, components],
        }
    )


def vip(model: Model, n_components: int | None = None) -> pd.Series:
    model.require_linear()
    asked = model.checked_count(n_components)
    tables = {name: _vip(own, count_for(own, asked) or own.components) for name, own in model.blocks.items()}
    table = model.layout.stacked(tables)
    return table.set_index(table.columns.drop("vip").tolist())["vip"]


def _vip(model: Model, count: int) -> pd.DataFrame:
    counted = ~model.preparation.x.filtered_out(model.layout.x.width)
    if (groups := model.layout.x.groups) is not None:
        counted &= np.bincount(groups.members, minlength=groups.width) > 0
    values = model.solution.vip(counted)[:, count - 1] if count else 0.0
    return pd.DataFrame({"feature": model.layout.x.names, "vip": values})


def highest_classes(model: Model, rows: Matrix, labels: Labels) -> np.ndarray:
    """For each column of X after its steps, the number of the class with the highest mean. -1 if they are all alike."""
    highest, codes = np.full(model.layout.x.width, -1), np.asarray(labels.codes)
    for part in parts_of(model, rows):
        if part.prepared is None:
            continue
        own = codes[part.present]
        sizes = np.bincount(own + 1, part.prepared.weights, len(labels.classes) + 1)[1:]
        indicators = replace(Labels(labels.classes, own).block("Y"), weights=part.prepared.weights)
        sums = routes.measure(part.prepared, indicators, Wanted(), model.method.execution)
        seen = np.flatnonzero(sizes)
        means = np.asarray(sums.yx)[seen] / sizes[seen, None]  # less the mean of all
        highest[part.columns] = np.where(sums.x.squares > 0, seen[means.argmax(axis=0)], -1)
    return highest


def _selected_groups(model: Model, side: str, columns: np.ndarray, components: np.ndarray) -> list[list[str]]:
    """For each weight, the groups through which it was selected, strongest first; with no group penalty, all."""
    groups = model.columns(side).groups
    if groups is None:
        return [[]] * len(columns)
    norms, is_penalised = group_norms(model.part(side), groups), selection_unit(model, side) == "group"
    owners = pd.Series(groups.owners).groupby(groups.members).agg(list).to_dict()
    found = []
    for column, h in zip(columns.tolist(), components.tolist(), strict=True):
        chosen = [k for k in owners.get(column, ()) if norms[k, h] > 0 or not is_penalised]
        found.append([groups.names[k] for k in sorted(chosen, key=lambda k: -norms[k, h])])
    return found


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of one side of a linear model. The arrays have an entry for each."""

    model: Model
    labels: np.ndarray  # what to call them
    side: str = "X"
    classes: np.ndarray | None = None  # those that `highest` counts
    highest: np.ndarray | None = None  # as from `highest_classes`
    block: str | None = None  # the model's name, if it is one block of several

    @classmethod
    def of(cls, model: Model, side: str = "X", labels: np.ndarray | None = None) -> "Features":
        names = model.columns(side).names.to_numpy(object)
        if side == "X":  # without a block's name, which a clash puts in front
            names = names.copy()
            for block in model.layout.blocks.values():
                names[block.columns] = block.layout.x.names
        return cls(model, names if labels is None else np.where(pd.isna(labels), names, labels), side)

    def with_classes(self, rows: Matrix, labels: Labels | None) -> "Features":
        if labels is None:
            return self
        return replace(self, classes=labels.classes, highest=highest_classes(self.model, rows, labels))

    @cached_property
    def blocks(self) -> dict[str, "Features"]:
        """Empty unless they are of several blocks."""
        if self.side == "Y":
            return {}
        found = {}
        for name, block in self.model.layout.named_blocks.items():
            highest = None if self.highest is None else self.highest[block.columns]
            found[name] = Features(
                self.model.blocks[name], self.labels[block.columns], "X", self.classes, highest, name
            )
        return found

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each column, with its `place` among them. What does not apply is empty."""
        if self.blocks:
            return pd.concat([own.table for own in self.blocks.values()], ignore_index=True)
        self.model.require_linear()
        names = self.model.columns(self.side).names
        table = pd.DataFrame({"place": np.arange(len(names)), "feature": names, "label": self.labels})
        table["block"], table["highest_class"] = self.block, None
        if self.classes is not None and self.highest is not None:
            table["highest_class"] = np.append(self.classes.astype(object), [None])[self.highest]
        table["vip"] = vip(self.model).to_numpy() if self.side == "X" and "Y" in self.model.method.sides else np.nan
        return table

    @cached_property
    def signature(self) -> pd.DataFrame:
        """A row for each weight that is not 0: by block, by component, and then largest first.

        `main_group` is the first of those in `group`.
        """
        if self.blocks:
            return pd.concat([own.signature for own in self.blocks.values()], ignore_index=True)
        weights = self.model.part(self.side).weights
        columns, components = non_zero(weights)
        table = self.table.iloc[columns].reset_index(drop=True)
        table["component"], table["weight"] = components + 1, weights[columns, components]
        table["group"] = table["main_group"] = None
        if self.model.columns(self.side).groups is not None:
            groups = _selected_groups(self.model, self.side, columns, components)
            table["group"] = ["; ".join(own) or None for own in groups]
            table["main_group"] = [next(iter(own), None) for own in groups]
        return table[["place", *COLUMNS, "main_group"]]

    def leading(self, count: int) -> pd.DataFrame:
        """At most so many distinct features of the signature, taken in turn from each block and component."""
        table = self.signature
        ranks = table.groupby(["block", "component"], dropna=False).cumcount().to_numpy()
        return table.iloc[np.argsort(ranks, kind="stable")].drop_duplicates(["block", "place"])[:count]
