"""Reading a fitted estimator: its attributes and selections, and how far its predictions can be trusted."""

from collections.abc import Callable
from types import MethodType

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import warn
from ..model import diagnostics, inspection
from ..model.calibration import LEVEL, NotCalibratedError
from ..model.layout import Layout
from ..model.model import Model, NewData
from ..model.summary import summarise
from ..responses.numbers import prediction_columns
from .docstrings import takes_rows


class Attributes:
    """Views of the engine's model, under scikit-learn's names."""

    @property
    def _model(self) -> Model:
        raise NotImplementedError

    @property
    def _layout(self) -> Layout:
        raise NotImplementedError

    @property
    def x_weights_(self) -> np.ndarray:
        """u: the unit weights, features × components."""
        return self._model.solution.x.weights

    @property
    def x_rotations_(self) -> np.ndarray:
        """w: standardised X times these gives the scores."""
        self._model.require_linear()
        return self._model.solution.x.rotations

    @property
    def x_loadings_(self) -> np.ndarray:
        """c: the loadings that deflate X."""
        return self._model.solution.x.loadings

    @property
    def x_mean_(self) -> np.ndarray:
        """The training means of X, after `x_transform`."""
        return self._model.solution.x.mean

    @property
    def x_scale_(self) -> np.ndarray:
        """What the centred X is divided by."""
        return self._model.solution.x.scale

    @property
    def y_weights_(self) -> np.ndarray:
        """v: the unit weights, responses × components."""
        return self._model.solution.y.weights

    @property
    def y_rotations_(self) -> np.ndarray:
        """z: standardised Y times these gives its scores (v in regression)."""
        return self._model.solution.y.rotations

    @property
    def y_loadings_(self) -> np.ndarray:
        """The loadings that deflate Y: d in regression, otherwise e."""
        return self._model.solution.y.loadings

    @property
    def y_mean_(self) -> np.ndarray:
        """The training means of Y."""
        return self._model.solution.y.mean

    @property
    def y_scale_(self) -> np.ndarray:
        """What the centred Y is divided by."""
        return self._model.solution.y.scale

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self._layout.x.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns of X, if it had any."""
        names = self._layout.x.given_names
        if names is None:
            raise AttributeError("The model was fitted without column names.")
        return names.to_numpy(object)

    @property
    def classes_(self) -> np.ndarray:
        """The classes of a discriminant model, in the order of its columns."""
        if self._layout.classes is None:
            raise AttributeError("Only discriminant models have classes.")
        return self._layout.classes

    @property
    def n_components_(self) -> int:
        """The components found, which may be fewer than were asked for."""
        return self._model.components

    @property
    def iterations_(self) -> np.ndarray:
        """The iterations that each component took."""
        return self._model.solution.iterations

    @property
    def n_iter_(self) -> int:
        """The most iterations that any component took."""
        return int(self.iterations_.max(initial=1))

    @property
    def route_(self) -> str:
        """How the products were formed."""
        return self._model.solution.route

    @property
    def coef_(self) -> np.ndarray:
        """Responses × features, in original units: `X @ coef_.T + intercept_` is the prediction."""
        return self._model.coefficients().T

    @property
    def intercept_(self) -> np.ndarray:
        """The constant of the prediction, for each response."""
        return self._model.intercept()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like, optional
            Ignored; scikit-learn passes it.

        Returns
        -------
        ndarray
            "comp1", "comp2" and so on.
        """
        return np.array([f"comp{h + 1}" for h in range(self.n_components_)], object)

    def explained_variance(self) -> pd.DataFrame:
        """The shares of the variance of X and of Y that each X score adds.

        Returns
        -------
        DataFrame
            A row per component, with the columns `x` and `y`.
        """
        return inspection.explained_variance(self._model)

    def selected(self, side: str = "x", by: str = "feature") -> pd.DataFrame:
        """A row per component and selected feature or group, largest weights first.

        Parameters
        ----------
        side : {"x", "y"}, default "x"
            The block.
        by : {"feature", "group"}, default "feature"
            What to list.

        Returns
        -------
        DataFrame
            By feature: `component`, `feature`, any `group`, and `weight`. By group: `component`, `group`, its `size`,
            how many of its features were `selected`, and the `norm` of their weights.
        """
        return inspection.selected(self._model, side, by)

    @takes_rows
    def vip(self, n_components: int | None = None) -> pd.Series:
        """Each feature's variable importance in projection. The squares average 1 over those that were not left out.

        Returns
        -------
        Series
            A value per feature.
        """
        return inspection.vip(self._model, n_components)

    def summary(self) -> str:
        """What was fitted, how, and what it selected, with every note and warning.

        Returns
        -------
        str
            Text to print.
        """
        return summarise(self._model)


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

    @takes_rows
    def diagnostics(self, X: NewData) -> pd.DataFrame:
        """How far each row lies from the training rows: within the components, and off them.

        Returns
        -------
        DataFrame
            A row per sample, with Hotelling's `t2`, the squared residual `q`, `leverage` and, if the model is
            calibrated, `outlier`. A model of several blocks has the first three for each, as in `mrna_q`.
        """
        return diagnostics.distance_table(self._model, X)

    @takes_rows
    def contributions(self, X: NewData) -> pd.DataFrame:
        """Each feature's share of each row's `q`: its squared residual, in standardised units.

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

    @takes_rows
    def predict_interval(self, X: NewData, level: float = LEVEL) -> pd.DataFrame:
        """Predictions, each with a range for the true response. The model must come from `calibrate`.

        Parameters
        ----------
        level : float, default 0.95
            The share of ordinary new rows whose response should lie in the range.

        Returns
        -------
        DataFrame
            A row per sample, with `predicted`, `lower` and `upper`; for several responses, `lower_fat` and so on.
        """
        model = self._model
        rows = model.rows(X)
        lower, upper = diagnostics.interval(model, rows, level)
        if model.calibration is not None and (warning := model.calibration.warning_about_intervals(level)):
            warn(warning)
        predicted = np.asarray(model.responses(rows))
        columns = prediction_columns(model.layout.y.names, predicted=predicted, lower=lower, upper=upper)
        return pd.DataFrame(columns, rows.sample_names())

    @_IfCalibrated
    @takes_rows
    def predict_proba(self, X: NewData) -> np.ndarray:
        """Each class's probability. The model must come from `calibrate`.

        They allow for how common each class is, so near a boundary the likeliest class may not be that of `predict`.

        Returns
        -------
        ndarray
            Samples × classes, in the order of `classes_`.
        """
        return diagnostics.probabilities(self._model, self._model.rows(X))
