"""Reading a fitted estimator: its attributes, selections and summary."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..engine import selection
from ..engine.layout import Layout
from ..engine.model import Model
from ..engine.summary import summarise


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
        return selection.explained_variance(self._model)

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
        return selection.selected(self._model, side, by)

    def vip(self, n_components: int | None = None) -> pd.Series:
        """Each feature's variable importance in projection. The squares average 1 over those that were not left out.

        Parameters
        ----------
        n_components : int, optional
            Use only the first so many components.

        Returns
        -------
        Series
            A value per feature.
        """
        return selection.vip(self._model, n_components)

    def summary(self) -> str:
        """What was fitted, how, and what it selected, with every note and warning.

        Returns
        -------
        str
            Text to print.
        """
        return summarise(self._model)
