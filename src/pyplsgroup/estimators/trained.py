"""Gradient PLS and attention PLS: a head P, D, Q whose components are fitted together."""

from typing import cast

import numpy as np
import pandas as pd

from ..methods import gradient
from ..methods.attention import method
from ..methods.attention.method import attention_weights
from ..methods.attention.network import AttentionSolution
from ..methods.gradient import TrainedSolution
from ..model.model import Model, NewData
from ..model.options import AttentionOptions, GradientOptions
from ..parameters import public
from .base import Estimator, LinearEstimator
from .docstrings import documented, takes_rows


class Head:
    """The attributes that the two share."""

    _model: Model

    @property
    def core_(self) -> np.ndarray:
        """D, which takes the X scores to the Y scores."""
        return cast(TrainedSolution, self._model.solution).D

    @property
    def loss_curve_(self) -> np.ndarray:
        """The loss at each iteration or, for attention PLS, its mean per row in each epoch."""
        return self._model.solution.loss_curves["training"]

    @property
    def y_weights_(self) -> np.ndarray:
        """Q, with a column per component or, if that is fewer, per dimension of Y."""
        return self._model.solution.y.weights[:, : self._model.solution.y_components]

    y_rotations_ = y_weights_


@public
@documented()
class GradientPLS(GradientOptions, Head, LinearEstimator):
    """Gradient PLS, a linear model whose components are fitted together.

    It minimises ½(‖XPD − YQ‖² + α‖XPPᵀ − X‖² + β‖YQQᵀ − Y‖²) from the PLS-SVD start, and predicts XPDQᵀ.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> model = pls.GradientPLS(2).fit(X, Y)
    >>> model.core_.shape, model.predict(X).shape
    ((2, 2), (20, 3))
    """

    _method_type = gradient.Gradient


@public
@documented(without=["coef_", "intercept_", "x_rotations_"])
class AttentionPLS(AttentionOptions, Head, Estimator):
    """A gradient PLS head on features from self-attention and a feed-forward network. Fitting needs JAX.

    It is not linear in X, so it has no `coef_`, `selected` or `vip`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> model = pls.AttentionPLS(epochs=2).fit(X, Y)  # real training takes many more epochs
    >>> model.predict(X[:5]).shape
    (5, 3)
    """

    _method_type = method.Attention

    @property
    def x_weights_(self) -> np.ndarray:
        """P, which acts on the learnt features."""
        return cast(AttentionSolution, self._model.solution).network["P"]

    @property
    def held_out_curve_(self) -> np.ndarray:
        """Half the squared error per row, by epoch, on the rows set aside for early stopping."""
        return self._model.solution.loss_curves["set aside"]

    @takes_rows
    def attention_weights(self, X: NewData) -> pd.DataFrame:
        """How much each row of X leans on each stored training sample. With softmax, a row sums to 1.

        Returns
        -------
        DataFrame
            Rows of X × stored samples.
        """
        return attention_weights(self._model, X)
