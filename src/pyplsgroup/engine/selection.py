"""What a model selected and explained, as tables."""

import numpy as np
import pandas as pd

from ..data.groups import Groups
from ..errors import PLSError, check_choice
from ..solver.solution import SideSolution
from .model import Model, count_for


def component_index(count: int) -> pd.Index:
    return pd.RangeIndex(1, count + 1, name="component")


def explained_variance(model: Model) -> pd.DataFrame:
    tables = {}
    for name, solution in model.solution.blocks.items():
        shares = {"x": solution.explained(solution.x), "y": solution.explained(solution.y)}
        tables[name] = pd.DataFrame(shares, component_index(solution.components))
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
