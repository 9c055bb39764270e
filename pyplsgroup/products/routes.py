"""Building the solver's inputs by a route."""

from dataclasses import dataclass

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution
from . import cuda, moments
from .blocks import BlockProducts, GramProducts, RowProducts, Scale, standardised
from .cross import Cross
from .moments import BlockMoments, Moments, Wanted
from .plan import Plan


@dataclass(frozen=True)
class Products:
    """All that the solver sees of the data."""

    x: BlockProducts
    y: BlockProducts
    cross: Cross
    route: str
    moments: Moments | None = None  # kept by the moments route, so that more rows can be added

    @property
    def has_gram(self) -> bool:
        """False for a PLS-SVD stream, which keeps neither XᵀX nor its rows."""
        return not isinstance(self.x, GramProducts) or self.x.matrix is not None


def measure(x: Block, y: Block, wanted: Wanted, execution: Execution) -> Moments:
    gather = cuda.gather if execution.device == "cuda" else moments.gather
    return moments.check_finite(gather(x, y, wanted, execution), x, y)


def from_moments(
    sums: Moments, scale: Scale, execution: Execution, blocks: tuple[Block, Block] | None = None, route: str = "moments"
) -> Products:
    def side(margin: BlockMoments, block: Block | None) -> BlockProducts:
        rows = None if block is None else RowProducts(block, margin, scale, execution)
        return rows if rows and margin.gram is None else GramProducts(sums.n, margin, scale, rows)

    x_block, y_block = blocks or (None, None)
    x, y = side(sums.x, x_block), side(sums.y, y_block)
    if sums.yx is not None:
        cross = Cross(sums.yx / x.scale)
        np.divide(cross.a, y.scale[:, None], out=cross.a)
    else:
        assert blocks is not None
        cross = Cross(standardised(blocks[0], x.mean, x.scale), standardised(blocks[1], y.mean, y.scale))
    return Products(x, y, cross, route, sums if route == "moments" else None)


def build(x: Block, y: Block, scale: Scale, plan: Plan, execution: Execution) -> Products:
    return from_moments(measure(x, y, plan.wanted, execution), scale, execution, (x, y), plan.route)
