"""Attention PLS."""

import json
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..data.block import Block
from ..data.chunks import map_rows
from ..errors import PLSError, check_choice, check_count
from ..products import routes
from ..products.blocks import RowProducts
from ..products.moments import Wanted
from ..products.routes import Products
from ..runtime.memory import reserve
from ..solver.settings import Settings
from ..solver.solution import BlockSolution, Solution
from ..trained.gradient import check_diagonal
from ..trained.network import AttentionSolution
from ..trained.training import HIDDEN_WIDTH, Architecture, train
from .fitted import Fitted
from .joint import JointPLS
from .task import Task


class NotLinearError(PLSError, AttributeError):
    """Asked of a model that has no weight per feature."""


@dataclass(eq=False, repr=False, kw_only=True)
class AttentionPLS(JointPLS):
    """A gradient PLS head on features from self-attention and a feed-forward network. Fitting needs JAX.

    Each row attends to `context` stored training rows. `attention` is "softmax", "linear" or "none";
    `decoder` adds cross-attention from the first prediction. With `discriminant`, y holds classes.
    """

    attention: str = "softmax"
    decoder: bool = False
    context: int = 256
    epochs: int = 200
    random_state: int | None = 0

    _model_type = AttentionSolution
    _linear = False

    def _settings(self, fitted: Fitted) -> Settings:
        check_choice("attention", self.attention, ("softmax", "linear", "none"))
        check_choice("decoder", self.decoder, (True, False))
        check_count("context", self.context)
        check_count("epochs", self.epochs)
        check_count("seed", self.random_state or 0, 0, 2**63)
        if self.decoder and self.attention == "none":
            raise PLSError("decoder is cross-attention, so it does not apply with attention=none.")
        return super()._settings(fitted)

    def _solve(self, task: Task, products: Products | None = None) -> Solution:
        (x_block, y_block), execution, count = task.blocks(), task.execution, task.settings.components
        (n, p), context = x_block.shape, min(self.context, len(x_block))
        size = 8 * context * (4 * p + 4096 + 4 * context * self.decoder) + 48 * p * (HIDDEN_WIDTH + 400)
        reserve(size, f"Attention PLS with a context of {context:,} rows", "Lower `context`.")
        sums = routes.measure(x_block, y_block, Wanted(yy=True, yx=False), execution)
        x, y = (
            RowProducts(x_block, sums.x, task.scale, execution),
            RowProducts(y_block, sums.y, task.scale, execution),
        )
        variances, directions = y.spectrum
        basis = directions[
            np.argsort(-variances)[: max(1, min(count, int(np.sum(variances > 1e-12 * variances.max()))))]
        ].T
        check_diagonal(self.diagonal, basis.shape[1], count)
        # The network learns best near unit size, so each block is also divided by one overall spread.
        x_scale, y_scale = (side.scale * (np.sqrt(np.mean(side.norms**2) / (n - 1)) or 1.0) for side in (x, y))

        def batch(rows: np.ndarray) -> Any:
            pairs = (x_block, x.mean, x_scale), (y_block, y.mean, y_scale)
            return [((block.take(rows).chunk() - mean) / scale).astype(np.float32) for block, mean, scale in pairs]

        ids = x_block.sample_ids
        order = np.arange(n) if ids is None else np.asarray(ids.argsort(kind="stable"))
        shape = Architecture(
            count, self.attention, self.decoder, self.context, self.epochs, self.x_recon, self.y_recon, self.diagonal
        )
        w, chosen = train(batch, order, basis, shape, self.random_state or 0)
        names = json.dumps(x_block.take(chosen).sample_names().tolist()).encode()
        w |= {
            "context": batch(chosen)[0].astype(float),
            "context_names": np.frombuffer(names, np.uint8),
            "score_mean": np.zeros(count),
        }
        blank, padded = np.zeros((p, count)), np.pad(w["Q"], ((0, 0), (0, count - basis.shape[1])))
        x_half = BlockSolution(x.mean, x_scale, np.sqrt(sums.x.squares) / x_scale, blank, blank, blank)
        y_half = BlockSolution(
            y.mean, y_scale, np.sqrt(sums.y.squares) / y_scale, padded, padded, w["Q"] @ w["D"].T * y.varies[:, None]
        )
        epochs = np.full(count, len(w["loss_curve"]))
        model = AttentionSolution(
            "gradient", n, "mini-batches", x_half, y_half, None, np.zeros(count), epochs, extras=w
        )
        return self._described(model, task, x_block, y_block)

    def _described(self, model: Solution, task: Task, x: Block, y: Block) -> Solution:
        """Centre the training scores and relate them to the columns, for class distances and plots."""
        scores = Block(map_rows(model.scores, x, task.execution, "Scores"))
        for half, block in ((model.x, x), (model.y, y)):
            sums = routes.measure(block, scores, Wanted(yy=True), task.execution)
            assert sums.yx is not None
            half.products = sums.yx.T / half.scale[:, None]
        assert model.x.products is not None and model.y.products is not None
        model.extras["score_mean"] = sums.y.mean
        model.x.loadings = model.x.products / np.where(sums.y.squares > 0, sums.y.squares, 1)
        return replace(
            model, gram=sums.y.gram, strengths=np.einsum("ij,ij->j", model.y.products, model.y.weights) / (model.n - 1)
        )

    def _not_linear(self, *_: Any, **__: Any) -> NoReturn:
        raise NotLinearError(
            "Attention PLS is not linear in X, so features have no weights. See `attention_weights` and `x_loadings_`."
        )

    coef_ = intercept_ = x_rotations_ = property(_not_linear)
    selected = vip = _not_linear

    @property
    def x_weights_(self) -> np.ndarray:
        """P, which acts on the learnt features."""
        return self._model.extras["P"]

    @property
    def held_out_curve_(self) -> np.ndarray:
        """Half the squared error per row, by epoch, on the rows set aside for early stopping."""
        return self._model.extras["held_out_curve"]

    def attention_weights(self, X: Any) -> pd.DataFrame:
        """How much each row of X leans on each stored training sample. With softmax, a row sums to 1."""
        model, block = self._model, self._block(X)
        assert isinstance(model, AttentionSolution)
        if "encoder_query" not in model.extras:
            raise PLSError("The model was fitted with attention=none.")
        weights = np.asarray(map_rows(model.attention, block, self._execution()))
        return pd.DataFrame(weights, block.sample_names(), pd.Index(model.context_names, name="training sample"))
