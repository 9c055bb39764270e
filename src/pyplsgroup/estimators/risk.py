"""PLS of a time to an event, and of a binary outcome."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from ..methods import risk
from ..model.model import NewData
from ..model.options import BlockLogisticOptions, BlockOptions, LogisticOptions, RegressionOptions
from ..model.risk import Risk
from ..parameters import public
from ..responses.likelihood import expit
from .base import Estimator
from .docstrings import documented, takes_rows
from .multiblock import BlockEstimator


class OutcomeEstimator(Estimator):
    def effects(self) -> pd.DataFrame:
        """The hazard or odds ratios of the covariates, and of one standard deviation of X's score.

        Returns
        -------
        DataFrame
            A row per term, with its 95% interval and p-value. With weights or subjects they are the sandwich's.
            X's score has neither: `cross_validate` and `permutation_test` say what it adds.

        Examples
        --------
        >>> import pyplsgroup as pls
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> pls.PLSLogistic().fit(X, y).effects().columns[0]
        'odds_ratio'
        """
        return Risk.of(self._model).effects()


class CoxEstimator(OutcomeEstimator):
    @takes_rows
    def predict_survival(self, X: NewData, times: ArrayLike) -> pd.DataFrame:
        """The chance of being free of the event at each time.

        Parameters
        ----------
        times : float or list of float
            In the units of the training times, and no later than the longest of them.

        Returns
        -------
        DataFrame
            A row per sample, and a column per time.

        Examples
        --------
        >>> import numpy as np, pyplsgroup as pls
        >>> X = np.random.default_rng(0).normal(size=(100, 6))
        >>> y = np.column_stack([np.exp(X[:, 0] + X[:, 1]), np.arange(100) % 3 > 0])
        >>> pls.PLSCox().fit(X, y).predict_survival(X, times=1).shape
        (100, 1)
        """
        return Risk.of(self._model).survival(self._model.rows(X), times)


class LogisticEstimator(ClassifierMixin, OutcomeEstimator):
    score = Estimator.score

    @property
    def classes_(self) -> np.ndarray:
        """The two labels, sorted."""
        return np.sort(np.asarray(self._layout.outcomes))

    @takes_rows
    def decision_function(self, X: NewData, n_components: int | None = None) -> np.ndarray:
        """The log odds of the second of `classes_`.

        Parameters
        ----------
        n_components : int, optional
            If given, it must be the model's own number.

        Returns
        -------
        ndarray
            A value per row.

        Examples
        --------
        >>> import pyplsgroup as pls
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> pls.PLSLogistic().fit(X, y).decision_function(X).shape
        (569,)
        """
        log_odds = np.asarray(self._model.responses(X, n_components))[:, 0]
        return log_odds if self.classes_[1] == np.asarray(self._layout.outcomes)[1] else -log_odds

    @takes_rows
    def predict_proba(self, X: NewData) -> np.ndarray:
        """Each class's probability, from the final model.

        Returns
        -------
        ndarray
            A row per sample, and a column for each of `classes_`.

        Examples
        --------
        >>> import pyplsgroup as pls
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> pls.PLSLogistic().fit(X, y).predict_proba(X).shape
        (569, 2)
        """
        return expit(np.outer(self.decision_function(X), [-1, 1]))


@public
@documented(without=["classes_"])
class PLSCox(RegressionOptions, CoxEstimator):
    """A Cox model of the covariates and a PLS score. y is the time and the event; `predict` is the log relative hazard.

    Examples
    --------
    >>> import numpy as np, pyplsgroup as pls
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> y = np.column_stack([np.exp(X[:, 0] + X[:, 1]), np.arange(100) % 3 > 0])
    >>> model = pls.PLSCox(1, x_penalty=pls.Lasso(keep=1)).fit(X, y)
    >>> model.predict_survival(X, times=[0.5, 1]).shape
    (100, 2)
    """

    _method_type = risk.Cox


@public
@documented()
class PLSLogistic(LogisticOptions, LogisticEstimator):
    """A logistic model of the covariates and a PLS score, for two classes.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = pls.PLSLogistic(2, event=0, threshold="sensitivity(0.95)").fit(X, y)
    >>> model.predict_proba(X).shape
    (569, 2)
    """

    _method_type = risk.Logistic


@public
@documented(without=["classes_"])
class BlockPLSCox(BlockOptions, CoxEstimator, BlockEstimator):
    """`PLSCox` whose score is the vote of several blocks. Options may differ between them as in `BlockPLSR`.

    Examples
    --------
    >>> import numpy as np, pyplsgroup as pls
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> y = np.column_stack([np.exp(X[:, 0] + X[:, 1]), np.arange(100) % 3 > 0])
    >>> pls.BlockPLSCox(1, design=0).fit({"a": X[:, :4], "b": X[:, 4:]}, y).effects().shape
    (1, 6)
    """

    _method_type = risk.BlockCox


@public
@documented()
class BlockPLSLogistic(BlockLogisticOptions, LogisticEstimator, BlockEstimator):
    """`PLSLogistic` whose score is the vote of several blocks. Options may differ between them as in `BlockPLSR`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> blocks = {"mean": X[:, :10], "worst": X[:, 20:]}
    >>> pls.BlockPLSLogistic(1).fit(blocks, y).predict_proba(blocks).shape
    (569, 2)
    """

    _method_type = risk.BlockLogistic
