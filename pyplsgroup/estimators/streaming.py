"""Estimators that need only the moments, and so can take their rows a chunk at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.labels import sort_classes
from ..data.matching import Source, match
from ..data.study import Study
from ..data.table import as_text
from ..errors import PLSError, warn
from ..products import plan, routes
from ..products.moments import merge
from ..products.routes import Products
from ..runtime.memory import reserve
from ..runtime.parallel import progress, serial_blas
from ..solver.settings import Settings
from ..solver.solution import Solution
from .base import Estimator
from .fitted import Fitted
from .task import NoRowsError, Task, check_enough


def _with_classes(fitted: Fitted, *more: Any) -> Fitted:
    """Make room for classes that have not been seen before."""
    assert fitted.classes is not None
    known = pd.Index(fitted.classes)
    if all(pd.Index(labels).isin(known).all() for labels in more):
        return fitted
    classes = sort_classes(np.concatenate([np.asarray(labels, object) for labels in (fitted.classes, *more)]))
    moments = fitted.moments and fitted.moments.widen_y(pd.Index(classes).get_indexer(known), len(classes))
    source = Source(fitted.sources["Y"][0].name, len(classes), as_text(classes).tolist())
    return replace(fitted, classes=classes, moments=moments, sources=fitted.sources | {"Y": [source]})


@dataclass(eq=False, repr=False, kw_only=True)
class MomentEstimator(Estimator):
    device: str = "cpu"

    def _from_products(self, products: Products, settings: Settings) -> Solution:
        raise NotImplementedError

    def _solve(self, task: Task, products: Products | None = None) -> Solution:
        with serial_blas:
            return self._from_products(products or task.products(), task.settings)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to arrays, memory maps, data frames, Dask collections, a path or a list of paths.

        `X` may also be an iterator of (X, y) chunks, or `X` and `y` two iterators. Each is read once.
        """
        if isinstance(X, Iterator):
            return self._fit_chunks(X if y is None else zip(X, y, strict=True))
        return super().fit(X, y)

    def _fit_task(self, task: Task) -> Self:
        with serial_blas:
            products = task.products()
            return self._adopt(replace(task.fitted, model=self._solve(task, products), moments=products.moments))

    def _fit_chunks(self, chunks: Iterable[Any]) -> Self:
        fitted = None
        with progress("Chunks", None) as tick:
            for k, chunk in enumerate(chunks, 1):
                pair = (chunk, None) if isinstance(chunk, Study) else chunk
                if not isinstance(pair, tuple | list) or len(pair) != 2:
                    raise PLSError(f"Chunk {k} is not a pair (X, y).")
                try:
                    fitted = self._absorb(fitted, pair[0], pair[1], None)
                except PLSError as error:
                    raise PLSError(f"Chunk {k}: {error}") from None
                tick()
        if fitted is None:
            raise PLSError("The iterator gave no rows.")
        return self._adopt(self._solved(fitted))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows. The model is that of one fit to all rows so far, and is worked out when next used.

        `classes` is optional: a class may first appear in any chunk.
        """
        if fitted := self._absorb(getattr(self, "_fitted", None), X, y, classes):
            self._fitted = fitted
        return self

    def _absorb(self, fitted: Fitted | None, X: Any, y: Any, classes: Any) -> Fitted | None:
        """The state with one more chunk. A chunk that is refused leaves `fitted` as it was."""
        if self.missing == "mean":
            raise PLSError(
                "missing=mean needs the means before the rows, which a stream cannot give. Use missing=drop."
            )
        if (execution := self._execution()).route not in (None, "moments"):
            raise PLSError(f"A stream is read once, so route={execution.route} does not apply.")
        if getattr(X, "shape", None) and X.shape[0] == 0:
            if fitted is None:
                raise PLSError("X has 0 samples.")
            return fitted
        try:
            samples = self._samples(X, y)
        except NoRowsError as error:
            warn(f"A chunk was dropped. {error}")
            return fitted
        if fitted is None:
            fitted = self._task_on(samples).fitted
        elif fitted.moments is None:
            raise PLSError(
                "This model was fitted in one go and did not keep its moments, so rows cannot be added. "
                "Start with partial_fit on a new estimator."
            )
        elif fitted.params["x_transform"] != self.x_transform:
            raise PLSError("x_transform cannot change in the middle of a stream.")
        else:
            fitted = replace(fitted, notes=list(dict.fromkeys([*fitted.notes, *samples.notes])))
        owner = type(self).__name__
        x = replace(match(samples.x, fitted.sources["X"], owner), transform=self.x_transform)
        if self._classify:
            fitted = _with_classes(fitted, samples.classes, [] if classes is None else classes)
            response = samples.with_classes(np.asarray(fitted.classes)).y
        else:
            response = match(samples.y, fitted.sources["Y"], owner, "Y")
        wanted, p, q = plan.wanted_for(self._mode), x.shape[1], response.shape[1]
        reserve(
            32 * (p * q + wanted.xx * p * p + wanted.yy * q * q), f"Streaming {p:,} columns", "PLS-SVD keeps only XᵀY."
        )
        moments = routes.measure(x, response, wanted, execution)
        return replace(
            fitted, moments=merge(fitted.moments, moments) if fitted.moments else moments, model=None, streamed=True
        )

    def _solved(self, fitted: Fitted) -> Fitted:
        moments = fitted.moments
        assert moments is not None
        check_enough(moments.n, None if fitted.classes is None else fitted.classes[moments.y.mean > 0], "The stream")
        fitted, settings = self._resolve(fitted)
        with serial_blas:
            return replace(
                fitted, model=self._from_products(routes.from_moments(moments, self.scale, self._execution()), settings)
            )

    @property
    def _model(self) -> Solution:
        if self._state.model is None:
            self._adopt(self._solved(self._state))
        return super()._model
