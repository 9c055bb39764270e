"""What the fitting functions return."""

from collections.abc import Mapping
from functools import cached_property
from textwrap import fill
from typing import TYPE_CHECKING, Any

from ..data.study import Study
from ..engine.model import Model
from ..engine.summary import headline, model_card
from ..errors import PLSError

if TYPE_CHECKING:
    from ..estimators.base import Estimator


class Fit(dict[str, Any]):
    """R's list, as a dict. It also holds the model that `predict` and `perf` need."""

    def __init__(self, entries: Mapping[str, object], model: Model) -> None:
        super().__init__(entries)
        self._model = model

    def __pls_model__(self) -> Model:
        return self._model

    def __repr__(self) -> str:
        return headline(self._model) + "\n" + fill(f"Keys: {', '.join(self)}", 80, subsequent_indent=" " * 6)

    def _repr_html_(self) -> str:
        return model_card(self._model, f"Keys: {', '.join(self)}")

    @cached_property
    def estimator(self) -> "Estimator":
        """The same model as a fitted estimator. scikit-learn is imported only now."""
        from ..estimators.loading import estimator_of

        return estimator_of(self._model)


class SgplsFit(Fit):
    """From the package sgPLS, whose results keep the data so that `perf` can refit them."""

    def __init__(self, entries: Mapping[str, object], model: Model, study: Study) -> None:
        super().__init__(entries, model)
        self.study = study


def require_sgpls(fit: object, function: str) -> SgplsFit:
    if not isinstance(fit, SgplsFit):
        raise PLSError(f"{function} needs the result of sPLS, gPLS, sgPLS or one of their da forms.")
    return fit
