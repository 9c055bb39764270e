"""What a model selected and explained, as tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..data.groups import Groups
from ..errors import PLSError, check_choice
from ..solver.solution import BlockSolution
from .blockmodel import BlockModel, count_for
from .model import Model


def component_index(count: int) -> pd.Index:
    return pd.RangeIndex(1, count + 1, name="component")


def with_block(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each block's table under the last, with a first column that names the block."""
    joined = pd.concat([table.assign(block=name) for name, table in tables.items()])
    return joined[["block", *joined.columns.drop("block")]]


def explained_variance(model: Model) -> pd.DataFrame:
    if isinstance(model, BlockModel):
        return with_block({name: explained_variance(block) for name, block in model.blocks.items()})
    solution = model.solution
    shares = {"x": solution.explained(solution.x), "y": solution.explained(solution.y)}
    return pd.DataFrame(shares, component_index(model.components))


def group_norms(part: BlockSolution, groups: Groups) -> np.ndarray:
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
    part, columns = model.part(side), model.columns(side)
    if isinstance(model, BlockModel) and columns is model.layout.x:
        grouped = {name: block for name, block in model.blocks.items() if block.layout.x.groups is not None}
        if blocks := grouped if by == "group" else model.blocks:
            table = with_block({name: selected(block, side, by) for name, block in blocks.items()})
            last = "weight" if by == "feature" else "norm"
            return table[[*table.columns.drop(last), last]].reset_index(drop=True)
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
    if isinstance(model, BlockModel):
        asked = model.checked_count(n_components)
        own = {name: vip(block, count_for(block, asked)) for name, block in model.blocks.items()}
        return pd.concat(own, names=["block"])
    count = model.checked_count(n_components) or model.components
    counted = ~model.preparation.x.filtered_out(model.layout.x.width)
    if (groups := model.layout.x.groups) is not None:
        counted &= np.bincount(groups.members, minlength=groups.width) > 0
    values = model.solution.vip(counted)[:, count - 1] if count else 0.0
    return pd.Series(values, model.layout.x.names.rename("feature"), name="vip")
