"""Reading a fitted estimator: its attributes, selections and summary."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from ..errors import PLSError, check_choice, check_count
from ..solver.solution import BlockSolution, Solution
from .fitted import Fitted
from .summary import summarise


def _part(side: str, name: str, meaning: str) -> Any:
    return property(lambda self: getattr(getattr(self._model, side), name), doc=meaning)


class Results:
    _fitted: Fitted

    x_weights_ = _part("x", "weights", "u: the unit weights, features × components.")
    x_rotations_ = _part("x", "rotations", "w: standardised X times these gives the scores.")
    x_loadings_ = _part("x", "loadings", "c: the loadings that deflate X.")
    x_mean_ = _part("x", "mean", "The training means of X, after `x_transform`.")
    x_scale_ = _part("x", "scale", "What the centred X is divided by.")
    y_weights_ = _part("y", "weights", "v: the unit weights, responses × components.")
    y_rotations_ = _part("y", "rotations", "z: standardised Y times these gives its scores (v in regression).")
    y_loadings_ = _part("y", "loadings", "d in regression, otherwise e.")
    y_mean_ = _part("y", "mean", "The training means of Y.")
    y_scale_ = _part("y", "scale", "What the centred Y is divided by.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _state(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._fitted

    @property
    def _model(self) -> Solution:
        assert self._state.model is not None
        return self._state.model

    def _count(self, n_components: int | None) -> int | None:
        if n_components is not None and check_count("n_components", n_components) > self._model.components:
            raise PLSError(f"The model has {self._model.components} components, not {n_components}.")
        return n_components

    def _half(self, side: str) -> BlockSolution:
        check_choice("side", side, ("x", "y"))
        return getattr(self._model, side)

    @property
    def n_features_in_(self) -> int:
        return self._state.width("X")

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (columns := self._state.columns["X"]) is None:
            raise AttributeError("The model was fitted without column names.")
        return columns.to_numpy(object)

    @property
    def classes_(self) -> np.ndarray:
        if self._state.classes is None:
            raise AttributeError("Only discriminant models have classes.")
        return self._state.classes

    @property
    def n_components_(self) -> int:
        """The components found, which may be fewer than were asked for."""
        return self._model.components

    @property
    def iterations_(self) -> np.ndarray:
        """Per component."""
        return self._model.iterations

    @property
    def n_iter_(self) -> int:
        """The most that any component took."""
        return int(self._model.iterations.max(initial=1))

    @property
    def route_(self) -> str:
        return self._model.route

    @property
    def coef_(self) -> np.ndarray:
        """Responses × features, in original units: `X @ coef_.T + intercept_` is the prediction."""
        return self._model.coefficients().T

    @property
    def intercept_(self) -> np.ndarray:
        return self._model.y.mean - self.coef_ @ self._model.x.mean

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"comp{h + 1}" for h in range(self.n_components_)], object)

    def explained_variance(self) -> pd.DataFrame:
        """The shares of the variance of X and of Y that each X score adds."""
        model = self._model
        index = pd.RangeIndex(1, model.components + 1, name="component")
        return pd.DataFrame({"x": model.explained(model.x), "y": model.explained(model.y)}, index)

    def selected(self, side: str = "x", by: str = "feature") -> pd.DataFrame:
        """A row per component and selected feature (or, with `by="group"`, group), largest weights first."""
        check_choice("by", by, ("feature", "group"))
        half, groups = self._half(side), self._state.groups.get(side.upper())
        if by == "feature":
            values = half.weights
            columns = {"feature": self._state.names(side.upper()).to_numpy()}
            columns |= {} if groups is None else {"group": groups.of_columns()}
        elif groups is None:
            raise PLSError(f"The model has no groups of {side.upper()}.")
        else:
            values = groups.norms(half.weights) if half.group_norms is None else half.group_norms
            columns = {"group": np.array(groups.names, object), "size": np.diff(groups.pointer)}
        rows, components = np.nonzero(values)
        order = np.lexsort((-np.abs(values[rows, components]).round(12), components))
        rows, components = rows[order], components[order]
        table = pd.DataFrame({"component": components + 1} | {name: column[rows] for name, column in columns.items()})
        if by == "group" and groups is not None:
            table["selected"] = np.add.reduceat(half.weights[groups.members] != 0, groups.pointer[:-1], dtype=int)[
                rows, components
            ]
        return table.assign(**{"weight" if by == "feature" else "norm": values[rows, components]})

    def vip(self, n_components: int | None = None) -> pd.Series:
        """Each feature's variable importance in projection. The squares average 1."""
        count = self._count(n_components) or self._model.components
        values = self._model.vip()[:, count - 1] if count else 0.0
        return pd.Series(values, self._state.names("X").rename("feature"), name="vip")

    def summary(self) -> str:
        """What was fitted, how, and what it selected, with every note and warning."""
        return summarise(self)
