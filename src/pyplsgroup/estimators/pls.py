"""The four PLS methods and PCA, with optional penalties."""

from typing import NoReturn

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ..errors import PLSError
from ..methods import pls
from ..model.options import CcaOptions, DiscriminantOptions, PcaOptions, PenalisedOptions, RegressionOptions
from ..parameters import public
from .base import LinearEstimator
from .docstrings import documented


@public
@documented(without=["classes_"])
class PLSR(RegressionOptions, RegressorMixin, LinearEstimator):
    """PLS regression of one or several responses.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.PLSR(1, x_penalty=pls.Lasso(keep=3)).fit(X, y)
    >>> list(model.selected()["feature"])
    ['bmi', 's5', 'bp']
    >>> model.predict(X[:5]).shape
    (5,)
    """

    _method_type = pls.Regression

    score = LinearEstimator.score


@public
@documented()
class PLSDA(DiscriminantOptions, ClassifierMixin, LinearEstimator):
    """PLS discriminant analysis: a regression on the class indicators, and a `distance` to pick the class.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = pls.PLSDA(2, distance="mahalanobis").fit(X, y)
    >>> model.predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    """

    _method_type = pls.Discriminant

    score = LinearEstimator.score


@public
@documented(without=["classes_"])
class PLSW2A(PenalisedOptions, LinearEstimator):
    """Wold's two-block mode A, R's canonical mode: each block is deflated by its own scores.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> x_scores, y_scores = pls.PLSW2A(2).fit(X, Y).transform(X, Y)
    >>> x_scores.shape, y_scores.shape
    ((20, 2), (20, 2))
    """

    _method_type = pls.Canonical


@public
@documented()
class PLSC(PenalisedOptions, LinearEstimator):
    """PLS-SVD, or PLS correlation: the singular vectors of XᵀY. If y is text or categorical, it is mean-centred PLS.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.PLSC(2).fit(X, Y).singular_values_.round(2).tolist()
    [1.13, 0.08]
    """

    _method_type = pls.Svd

    @property
    def singular_values_(self) -> np.ndarray:
        """The covariance of each pair of scores; without a penalty, the singular values of XᵀY / (n − 1)."""
        return self._model.solution.strengths


@public
@documented(without=["classes_"])
class RCCA(CcaOptions, LinearEstimator):
    """Canonical correlation analysis, with a ridge added to each block's covariance.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.RCCA(2).fit(X, Y).correlations_.round(2).tolist()
    [0.8, 0.2]
    """

    _method_type = pls.Cca

    @property
    def correlations_(self) -> np.ndarray:
        """The (regularised) canonical correlations."""
        return self._model.solution.strengths


class _NoResponseError(PLSError, AttributeError):
    """An AttributeError, so that scikit-learn sees no such method."""


class _OfY:
    """Stands for a member that needs a response."""

    def __get__(self, estimator: object, owner: type) -> NoReturn:
        raise _NoResponseError("PCA has no response. Its scores come from `transform`.")


@public
@documented(without=["classes_"])
class PCA(PcaOptions, LinearEstimator):
    """Principal component analysis, which a penalty makes sparse. Columns are scaled unless `scale` is False.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> pls.PCA(2).fit(load_iris().data).explained_variance_ratio_.round(2).tolist()
    [0.73, 0.23]
    """

    _method_type = pls.Pca

    predict = score = vip = predict_interval = coef_ = intercept_ = _OfY()  # type: ignore[assignment]
    y_weights_ = y_rotations_ = y_loadings_ = y_mean_ = y_scale_ = _OfY()  # type: ignore[assignment]

    @property
    def components_(self) -> np.ndarray:
        """The unit weights as scikit-learn has them, components × features."""
        return self.x_weights_.T

    @property
    def explained_variance_(self) -> np.ndarray:
        """The variance of each score."""
        return self._model.solution.strengths

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """The share of the variance of X that each component adds."""
        return self.explained_variance()["x"].to_numpy()
