"""Attention PLS, from prepared rows to a solution."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...data.chunks import Execution, map_rows
from ...data.matrix import Matrix
from ...errors import OptionError, PLSError
from ...model.model import Model, NewData
from ...model.options import AttentionOptions
from ...products import routes
from ...products.moments import SampleSize, Scale, Wanted
from ...products.sides import SideProducts
from ...runtime.memory import reserve
from ...solver.modes import GRADIENT
from ...solver.settings import Settings
from ...solver.solution import SideSolution, Solution
from ..gradient import Joint, check_diagonal
from .network import AttentionSolution
from .training import HIDDEN_WIDTH, Architecture, train


@dataclass(frozen=True, eq=False)
class _Input:
    """A block as the network sees it. It learns best near unit size, so the scale includes one overall spread."""

    block: Matrix
    mean: np.ndarray
    scale: np.ndarray
    norms: np.ndarray

    @classmethod
    def of(cls, block: Matrix, products: SideProducts, size: SampleSize) -> "_Input":
        scaling = products.scaling
        spread = np.sqrt(np.mean(scaling.norms**2) / size.freedom) or 1.0
        return cls(block, scaling.mean, scaling.scale * spread, scaling.norms / spread)

    def rows(self, rows: np.ndarray) -> np.ndarray:
        return ((self.block.take(rows).chunk() - self.mean) / self.scale).astype(np.float32)


def _principal_directions(y: SideProducts, count: int) -> np.ndarray:
    """As columns: `count` of them, or as many as the rank of Y."""
    variances, directions = y.spectrum
    rank = int(np.sum(variances > 1e-12 * variances.max()))
    return directions[np.argsort(-variances)[: max(1, min(count, rank))]].T


def solve_attention(
    x_block: Matrix, y_block: Matrix, shape: Architecture, scale: Scale, seed: int, execution: Execution
) -> Solution:
    (n, p), count = x_block.shape, shape.components
    context = min(shape.context, n)
    needed = 8 * context * (4 * p + 4096 + 4 * context * shape.decoder) + 48 * p * (HIDDEN_WIDTH + 400)
    reserve(needed, f"Attention PLS with a context of {context:,} rows", "Lower `context`.")
    sums = routes.measure(x_block, y_block, Wanted(yy=True, yx=False), execution)
    y_products = routes.side_products(sums.y, sums.size, scale, y_block, execution)
    x = _Input.of(x_block, routes.side_products(sums.x, sums.size, scale, x_block, execution), sums.size)
    y = _Input.of(y_block, y_products, sums.size)
    basis = _principal_directions(y_products.by_rows() or y_products, count)
    check_diagonal(shape.diagonal, basis.shape[1], count)

    ids = x_block.sample_ids
    order = np.arange(n) if ids is None else np.asarray(ids.argsort(kind="stable"))
    trained, context_rows = train(lambda rows: (x.rows(rows), y.rows(rows)), order, basis, shape, seed)

    no_weights = np.zeros((p, count))
    y_weights = np.pad(trained["Q"], ((0, 0), (0, count - basis.shape[1])))
    y_loadings = trained["Q"] @ trained["D"].T * (y.norms > 0)[:, None]
    solution = AttentionSolution(
        GRADIENT,
        sums.size,
        "mini-batches",
        SideSolution(x.mean, x.scale, x.norms, no_weights, no_weights, no_weights),
        SideSolution(y.mean, y.scale, y.norms, y_weights, y_weights, y_loadings),
        gram=None,
        strengths=np.zeros(count),
        iterations=np.full(count, len(trained["loss_curve"])),
        context=np.zeros((1, p)),
        score_mean=np.zeros(count),
    ).with_further_arrays(trained)
    if solution.holds_rows:
        ids = x_block.take(context_rows).sample_names()
        solution = replace(solution, context=x.rows(context_rows).astype(float), context_ids=ids.tolist())
    return _described(solution, x_block, y_block, execution)


def _described(solution: AttentionSolution, x: Matrix, y: Matrix, execution: Execution) -> Solution:
    """Centre the training scores and relate them to the columns, for class distances and plots."""
    scores = Matrix(map_rows(solution.scores, x, execution, "Scores"))
    with_x = routes.measure(x, scores, Wanted(yy=True), execution)
    with_y = routes.measure(y, scores, Wanted(), execution)
    assert with_x.yx is not None and with_y.yx is not None
    x_products = with_x.yx.T / solution.x.scale[:, None]
    y_products = with_y.yx.T / solution.y.scale[:, None]
    squares = with_x.y.squares
    return replace(
        solution,
        x=replace(solution.x, products=x_products, loadings=x_products / np.where(squares > 0, squares, 1)),
        y=replace(solution.y, products=y_products),
        gram=with_x.y.gram,
        strengths=np.einsum("ij,ij->j", y_products, solution.y.weights) / solution.size.freedom,
        score_mean=with_x.y.mean,
    )


@dataclass(frozen=True, eq=False)
class Attention(Joint):
    options: AttentionOptions

    name = "AttentionPLS"
    family = title = "attnPLS"
    options_type = AttentionOptions
    solution_type = AttentionSolution
    linear = False
    from_products = False

    def check(self) -> None:
        super().check()
        if self.options.decoder and self.options.attention == "none":
            raise OptionError("decoder is cross-attention, so it does not apply with attention=none.", "decoder")

    def solve_rows(self, x: Matrix, y: Matrix, settings: Settings) -> Solution:
        if x.weights is not None:
            raise OptionError("Attention PLS does not take weights.", "weights")
        options = self.options
        shape = Architecture(
            components=settings.components,
            attention=options.attention,
            decoder=options.decoder,
            context=options.context,
            epochs=options.epochs,
            alpha=options.x_recon,
            beta=options.y_recon,
            diagonal=options.diagonal,
        )
        return solve_attention(x, y, shape, self.recipe.scale, options.random_state or 0, self.execution)


def attends(model: Model) -> bool:
    return model.solution.holds_rows


def attention_weights(model: Model, data: NewData) -> pd.DataFrame:
    """New rows by stored training samples."""
    solution = model.solution
    if not isinstance(solution, AttentionSolution):
        raise PLSError(f"Only attention PLS has attention weights, and this is {model.method.label}.")
    if not attends(model):
        raise PLSError("The model was fitted with attention=none.")
    block = model.x_block(data)
    weights = np.asarray(map_rows(solution.attention, block, model.method.execution))
    return pd.DataFrame(weights, block.sample_names(), pd.Index(solution.context_names, name="training sample"))
