"""`design`: how strongly each pair of blocks is linked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.block import first_cell
from ..errors import OptionError, PLSError, listing
from ..parameters import Number

BlockDesign: TypeAlias = float | ArrayLike | pd.DataFrame | Mapping[str, Mapping[str, float]]


def link_table(design: object) -> pd.DataFrame:
    try:
        table = pd.DataFrame(design).astype(float)
    except (TypeError, ValueError):
        raise PLSError("design must be one number from 0 to 1, or a table of them with a row for each block.") from None
    return table.rename(index=str, columns=str)


@dataclass(frozen=True)
class Links(Number):
    """One number for every pair, or a table."""

    most: float = 1

    def check(self, name: str, value: object) -> None:
        if np.iterable(value) and not isinstance(value, str):
            link_table(value)
        else:
            super().check(name, value)


def _in_order(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A table with no names has the blocks in their order. Like mixOmics's, any table may also have Y."""
    if table.shape[0] != table.shape[1]:
        raise OptionError(f"design must be square, and is {table.shape[0]} × {table.shape[1]}.", "design")
    numbers = [str(k) for k in range(len(table))]
    if list(table.columns) == numbers and len(table) - len(names) in (0, 1) and not set(names) <= set(numbers):
        table = table.set_axis([*names, "Y"][: len(table)], axis="columns")
    if list(table.index) == numbers and set(table.columns) != set(numbers):
        table = table.set_axis(table.columns)
    for labels in (table.index, table.columns):
        if absent := [name for name in names if name not in labels]:
            raise OptionError(f"design needs a row and a column for each block, and lacks {listing(absent)}.", "design")
        if unknown := [name for name in labels if name not in (*names, "Y")] or list(labels[labels.duplicated()]):
            raise OptionError(f"design has {listing(unknown)} besides the blocks {listing(names)}.", "design")
    if "Y" in table and "Y" not in names and not (table.loc[list(names), "Y"] == 1).all():
        raise OptionError("In design, the link of every block to Y must be 1.", "design")
    return table.loc[list(names), list(names)]


def links_of(design: BlockDesign, names: Sequence[str]) -> np.ndarray:
    """The matrix for these blocks. A block has no link to itself, so the diagonal is not used."""
    if not np.iterable(design):
        return (1 - np.eye(len(names))) * np.asarray(design, float)
    links = np.where(np.eye(len(names), dtype=bool), 0.0, _in_order(link_table(design), names).to_numpy())
    if cell := first_cell(~((links >= 0) & (links <= 1))):
        j, k = cell
        raise OptionError(f"design links {names[j]!r} to {names[k]!r} by {links[j, k]:g}, not by 0 to 1.", "design")
    if cell := first_cell(np.abs(links - links.T) > 1e-12):
        j, k = cell
        raise OptionError(
            f"design is not symmetric: it links {names[j]!r} to {names[k]!r} by {links[j, k]:g}, "
            f"and {names[k]!r} to {names[j]!r} by {links[k, j]:g}.",
            "design",
        )
    return links
