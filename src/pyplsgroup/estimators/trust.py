"""How far an estimator's predictions can be trusted: distances, intervals and probabilities."""

from collections.abc import Callable
from types import MethodType

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..engine import diagnostics, uncertainty
from ..engine.calibration import LEVEL, NotCalibratedError
from ..engine.model import Model, NewData
from ..errors import warn
from ..responses.numbers import prediction_columns


class _IfCalibrated:
    """Like scikit-learn's `available_if`, whose own error would hide how to get the method."""

    def __init__(self, function: Callable[..., np.ndarray]) -> None:
        self.function = function

    def __get__(self, estimator: "Trusting | None", owner: type) -> Callable[..., np.ndarray]:
        if estimator is None:
            return self.function
        fitted = vars(estimator).get("_fitted")
        if not isinstance(fitted, Model) or fitted.calibration is None:
            raise NotCalibratedError.of("Class probabilities")
        if not fitted.method.classifies:
            raise NotCalibratedError("Only discriminant models have probabilities. See `predict_interval`.")
        return MethodType(self.function, estimator)


class Trusting:
    """The first three methods are for any linear model, and the rest for one that `calibrate` gave."""

    @property
    def _model(self) -> Model:
        raise NotImplementedError

    def diagnostics(self, X: NewData) -> pd.DataFrame:
        """How far each row lies from the training rows: within the components, and off them.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.

        Returns
        -------
        DataFrame
            A row per sample, with Hotelling's `t2`, the squared residual `q`, `leverage` and, if the model is
            calibrated, `outlier`. A model of several blocks has the first three for each, as in `mrna_q`.
        """
        return diagnostics.distance_table(self._model, X)

    def contributions(self, X: NewData) -> pd.DataFrame:
        """Each feature's share of each row's `q`: its squared residual, in standardised units.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.

        Returns
        -------
        DataFrame
            Samples × features. A row adds up to its `q`.
        """
        return diagnostics.contributions(self._model, X)

    def inverse_transform(self, scores: ArrayLike) -> np.ndarray:
        """The rows of X that these scores stand for. Centring and scaling are taken off; earlier steps are not.

        Parameters
        ----------
        scores : array-like
            Samples × components, as `transform` gives them.

        Returns
        -------
        ndarray
            Samples × features.
        """
        return diagnostics.rebuilt(self._model, scores)

    def predict_interval(self, X: NewData, level: float = LEVEL) -> pd.DataFrame:
        """Predictions, each with a range for the true response. The model must come from `calibrate`.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.
        level : float, default 0.95
            The share of ordinary new rows whose response should lie in the range.

        Returns
        -------
        DataFrame
            A row per sample, with `predicted`, `lower` and `upper`; for several responses, `lower_fat` and so on.
        """
        model = self._model
        rows = model.rows(X)
        lower, upper = uncertainty.interval(model, rows, level)
        if model.calibration is not None and (warning := model.calibration.warning_about_intervals(level)):
            warn(warning)
        predicted = np.asarray(model.responses(rows))
        columns = prediction_columns(model.layout.y.names, predicted=predicted, lower=lower, upper=upper)
        return pd.DataFrame(columns, rows.sample_names())

    @_IfCalibrated
    def predict_proba(self, X: NewData) -> np.ndarray:
        """Each class's probability. The model must come from `calibrate`.

        They allow for how common each class is, so near a boundary the likeliest class may not be that of `predict`.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.

        Returns
        -------
        ndarray
            Samples × classes, in the order of `classes_`.
        """
        return uncertainty.probabilities(self._model, self._model.rows(X))
