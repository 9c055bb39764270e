"""What an estimator holds, and how it presents that to scikit-learn and to a notebook."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import ClassVar

from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from ..engine.layout import Layout
from ..engine.method import Method
from ..engine.model import Model
from ..engine.notebook import card
from ..engine.stream import Stream
from ..engine.summary import model_card
from ..errors import PLSError
from ..prepare.imputation import imputation_for
from .attributes import Attributes
from .trust import Trusting

# These are read when a model is used, so changing one takes effect without a new fit.
USED_WHEN_PREDICTING = ("distance", "chunk_rows", "threads")


class Holder(Attributes, Trusting, TransformerMixin, BaseEstimator):
    """Parameters and, once fitted, the engine's model."""

    _method_type: ClassVar[type[Method]]
    _fitted: Model | Stream  # a stream is solved when first used

    def __pls_method__(self) -> Method:
        """The method, with the parameters as they are now."""
        options = fields(self._method_type.options_type)
        return self._method_type.of({each.name: getattr(self, each.name) for each in options})

    def __pls_model__(self) -> Model:
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags, method = super().__sklearn_tags__(), self.__pls_method__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = not method.classifies
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = imputation_for(str(method.missing)) is not None
        if method.classifies:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif not method.mode.symmetric:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _require_fitted(self) -> Model | Stream:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._fitted

    @property
    def _layout(self) -> Layout:
        return self._require_fitted().layout

    @property
    def _model(self) -> Model:
        model = self._require_fitted()
        if isinstance(model, Stream):
            model = self._fitted = model.solve(self.__pls_method__())
        now = {name: getattr(self, name) for name in USED_WHEN_PREDICTING if hasattr(self, name)}
        if all(value is model.method.param(name) for name, value in now.items()):
            return model
        method = model.method.with_params(now)
        method.check()
        return replace(model, method=method)

    def _has_card(self) -> bool:
        """scikit-learn keeps the display before a fit, and where its `display` is set to "text"."""
        return self.__sklearn_is_fitted__() and get_config()["display"] == "diagram"

    def _card(self) -> str:
        try:
            model = self._model
        except PLSError as error:  # a stream that cannot be solved yet
            return card(repr(self), [str(error)])
        return model_card(model) if model.provenance.formula else model_card(model, repr(self))

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self._card if self._has_card() else super()._repr_html_

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """Jupyter prefers this to `_repr_html_`."""
        if self._has_card():
            return {"text/plain": repr(self), "text/html": self._card()}
        return super()._repr_mimebundle_(**options)
