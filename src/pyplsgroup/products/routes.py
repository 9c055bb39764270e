"""Building the solver's inputs by a route."""

from dataclasses import dataclass

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import Matrix
from ..errors import OptionError
from . import cuda, gathering
from .costs import Plan
from .cross import Cross
from .moments import Moments, SampleSize, Scale, Scaling, SideMoments, Wanted, is_single, weighted_rows
from .sides import GramProducts, RowProducts, SideProducts


@dataclass(frozen=True)
class Products:
    """All that the solver sees of the data, for one model or for a batch of them."""

    x: SideProducts
    y: SideProducts
    cross: Cross
    sizes: list[SampleSize]  # one for each model
    route: str
    moments: Moments | None = None  # kept by the moments route, so that more rows can be added

    @property
    def has_gram(self) -> bool:
        """False for a PLS-SVD stream, which keeps neither XᵀX nor its rows."""
        return not isinstance(self.x, GramProducts) or self.x.matrix is not None


def measure(x: Matrix, y: Matrix, wanted: Wanted, execution: Execution) -> Moments:
    if execution.device == "cuda" and x.weights is not None:
        raise OptionError("device=cuda does not take weights. Leave out one or the other.", "device")
    gather = cuda.gather if execution.device == "cuda" else gathering.gather
    return gathering.check_finite(gather(x, y, wanted, execution), x, y)


def column_moments(block: Matrix, execution: Execution) -> SideMoments:
    """The means and squares of one block."""
    return measure(block, Matrix(np.zeros((len(block), 1))), Wanted(yx=False), execution).x


def side_products(
    sums: SideMoments, size: SampleSize, scale: Scale, block: Matrix | None, execution: Execution
) -> SideProducts:
    """From the stored XᵀX if there is one, and otherwise from the rows."""
    single = block is not None and is_single(block)
    scaling = Scaling.of(sums.mean, sums.squares, size.freedom, scale, single)
    rows = None if block is None else RowProducts(block, scaling, execution)
    if rows is not None and sums.gram is None:
        return rows
    return GramProducts(sums.gram, scaling, rows)


def from_moments(
    sums: Moments,
    scales: tuple[Scale, Scale],
    execution: Execution,
    x_block: Matrix | None = None,
    y_block: Matrix | None = None,
    route: str = "moments",
) -> Products:
    """A stream has no blocks."""
    x = side_products(sums.x, sums.size, scales[0], x_block, execution)
    y = side_products(sums.y, sums.size, scales[1], y_block, execution)
    if sums.yx is not None:
        matrix = sums.yx / x.scaling.divisor
        matrix /= y.scaling.divisor[:, None]
        cross = Cross(matrix[None])
    else:
        assert x_block is not None and y_block is not None
        x_rows = weighted_rows(x_block, x.scaling)
        y_rows = weighted_rows(y_block, y.scaling)
        cross = Cross(x_rows[None], y_rows[None])
    return Products(x, y, cross, [sums.size], route, sums if route == "moments" else None)


def build(x: Matrix, y: Matrix, scales: tuple[Scale, Scale], plan: Plan, execution: Execution) -> Products:
    return from_moments(measure(x, y, plan.wanted, execution), scales, execution, x, y, plan.route)
