"""PLS of several blocks of X: DIABLO for classes, and its regression."""

from typing import cast

import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from ..methods.multiblock import folds as folds
from ..methods.multiblock import method
from ..methods.multiblock.model import MultiblockModel
from ..model.model import NewData
from ..model.options import BlockDiscriminantOptions, BlockOptions
from ..parameters import public
from ..responses.numbers import prediction_columns
from ..validation.test_set import block_columns
from .base import Estimator, holding
from .docstrings import documented, takes_rows
from .pls import PLSDA, PLSR


class BlockEstimator(Estimator):
    """X is one matrix with a label per column in `blocks`, or a mapping from the names of blocks to their tables."""

    @property
    def _block_model(self) -> MultiblockModel:
        return cast(MultiblockModel, self._model)

    @property
    def blocks_(self) -> dict:
        """For each block by name, an ordinary estimator that has the block's weights and predicts from it alone."""
        if self._model.method.response.is_outcome:
            raise AttributeError("A block alone has no final model. `selected` and `x_weights_` have every block's.")
        kind = PLSDA if self._model.method.classifies else PLSR
        return {name: holding(kind(), model) for name, model in self._block_model.blocks.items()}

    @property
    def vote_weights_(self) -> pd.Series:
        """Each block's weight in the vote: the mean correlation of its scores with those of Y."""
        model = self._block_model
        return pd.Series(model.solution.weights(), pd.Index(list(model.blocks), name="block"), name="weight")

    @takes_rows
    def predict_blocks(self, X: NewData, n_components: int | None = None) -> pd.DataFrame:
        """The vote, and each block's own answer beside it.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            New rows. A block may be absent from the mapping, or lack some samples, or be all missing in some rows.

        Returns
        -------
        DataFrame
            A row per sample, with `predicted` and, for a block called mrna, `mrna_predicted`.
        """
        model = self._block_model
        rows, classes = model.rows(X), model.layout.classes
        answers = model.answers(rows, n_components)
        if classes is None:
            columns = prediction_columns(model.layout.y.names, predicted=answers.ballot.values)
        else:
            columns = {"predicted": classes[answers.ballot.support.argmax(axis=1)]}
        return pd.DataFrame(columns | block_columns(model, rows, n_components), rows.sample_names())


@public
@documented(without=["classes_"])
class BlockPLSR(BlockOptions, RegressorMixin, BlockEstimator):
    """Regression on several blocks, whose scores are linked to Y's and to each other.

    `x_penalty`, `x_groups`, `x_subgroups`, `x_transform`, `scale`, `missing`, `adjust`, `ungrouped` and `group_size`
    may each be a mapping from the names of blocks to their own values. `transform` gives the blocks' mean scores.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.BlockPLSR(1, blocks=["clinic"] * 4 + ["serum"] * 6, x_penalty=pls.Lasso(keep=1), design=0.1)
    >>> model.fit(X, y).selected()[["block", "feature"]].to_numpy().tolist()
    [['clinic', 'bmi'], ['serum', 's5']]
    """

    _method_type = method.BlockRegression

    score = BlockEstimator.score


@public
@documented()
class BlockPLSDA(BlockDiscriminantOptions, ClassifierMixin, BlockEstimator):
    """DIABLO: discriminant analysis of several blocks, each of which picks a class before they vote.

    Options may differ between the blocks as in `BlockPLSR`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = pls.BlockPLSDA(2, distance="centroid").fit({"sepal": X[:, :2], "petal": X[:, 2:]}, y)
    >>> model.predict({"petal": X[[0, 60, 120], 2:]}).tolist()
    [0, 1, 2]
    """

    _method_type = method.BlockDiscriminant

    score = BlockEstimator.score
