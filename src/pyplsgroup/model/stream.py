"""Fitting from rows that arrive a chunk at a time, and are read once. Only their moments are kept."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.matrix import Matrix
from ..data.sources import Source
from ..data.study import Study, check_enough, more_classes
from ..data.table import Data, as_text
from ..errors import PLSError, warn
from ..io.arguments import match
from ..preprocessing.missing import NoRowsError, imputation_for
from ..products import routes
from ..products.moments import Moments, merge
from ..runtime.memory import reserve
from ..runtime.parallel import progress, serial_blas
from .layout import Columns, Layout, with_singleton_warnings
from .method import Method
from .model import Model, Provenance


@dataclass(frozen=True, eq=False)
class Stream:
    method: Method  # as it was when the last chunk came
    layout: Layout
    moments: Moments
    provenance: Provenance

    @classmethod
    def continuing(cls, model: Model) -> "Stream":
        """The rows that a model was fitted to, so that more can be added."""
        moments = model.moments
        if moments is None:
            moments = _moments_again(model)
        return cls(model.method, model.layout, moments, model.provenance)

    def solve(self, method: Method) -> Model:
        """The model of one fit to all the rows so far."""
        classes = self.layout.classes
        check_enough(
            self.moments.size.rows, None if classes is None else classes[self.moments.y.mean > 0], "The stream"
        )
        _check_unchanged(self.method, method)
        method.check()
        layout = method.grouped(self.layout)
        settings = method.settings(layout)
        with serial_blas:
            products = routes.from_moments(self.moments, method.recipe.scales, method.execution)
            (solution,) = method.solve_products(products, settings)
        solution = with_singleton_warnings(solution, settings)
        for message in solution.warnings:
            warn(message)
        x, y = (Matrix(np.zeros((1, each.width)), each.side, each.given_names) for each in (layout.x, layout.y))
        preparation = method.recipe.from_headers(x, y)
        return Model(method, layout, preparation, solution, self.provenance, self.moments, streamed=True)


def _measure(method: Method, x: Matrix, y: Matrix) -> Moments:
    wanted, execution, p, q = method.mode.wanted, method.execution, x.shape[1], y.shape[1]
    cells = p * q + wanted.xx * p * p + wanted.yy * q * q
    reserve(32 * cells, f"Streaming {p:,} columns", "PLS-SVD keeps only XᵀY.")
    preparation = method.recipe.from_headers(x, y)
    prepared = replace(preparation.x.on(x, execution), weights=x.weights)
    return routes.measure(prepared, preparation.y.on(y, execution), wanted, execution)


def _moments_again(model: Model) -> Moments:
    """For a route that formed none, from the training rows."""
    if model.training is None:
        raise PLSError(
            "This model was fitted in one go and stored without its moments, so rows cannot be added. "
            "Start with partial_fit on a new estimator."
        )
    _check_streamable(model.method)
    moments = _measure(model.method, model.training.x, model.training.y)
    for sums, part in ((moments.x, model.solution.x), (moments.y, model.solution.y)):
        lengths = part.norms * part.scale
        slack = np.where(lengths > 0, 1e-9, 1e-4) * (lengths + np.abs(part.mean))  # a constant may hold rounding
        if np.any(np.abs(sums.mean - part.mean) > slack) or np.any(np.abs(np.sqrt(sums.squares) - lengths) > slack):
            raise PLSError(
                "The data that `fit` was given have changed since, so rows cannot be added to them. "
                "Give every chunk to partial_fit, the first one too."
            )
    return moments


def _check_streamable(method: Method) -> None:
    method.check()
    if imputation := imputation_for(method.missing):
        raise PLSError(
            f"missing={imputation.name} fills gaps with {imputation.filling}, which a stream cannot give beforehand. "
            "Use missing=drop."
        )
    for step in (*method.recipe.x, *method.recipe.y):
        if step.learns or step.mixes_rows:
            raise PLSError(f"{step.name} is learnt from all the rows, and a stream gives them once. Use `fit`.")
    if method.recipe.balances:
        raise PLSError("weights=balanced needs the class sizes before the rows, which a stream cannot give.")


def _check_unchanged(earlier: Method, now: Method) -> None:
    if not earlier.recipe.without_imputation().has_steps_of(now.recipe.without_imputation()):
        raise PLSError("The design, y_transform and x_transform cannot change in the middle of a stream.")


def _with_classes(layout: Layout, moments: Moments | None, more: list[np.ndarray]) -> tuple[Layout, Moments | None]:
    """Make room for classes that have not been seen before."""
    assert layout.classes is not None
    labels = np.concatenate([np.asarray(each, object) for each in more])
    classes = more_classes(layout.classes, labels, "The stream")
    if len(classes) == len(layout.classes):
        return layout, moments
    if moments is not None:
        moments = moments.widen_y(pd.Index(classes).get_indexer(layout.classes), len(classes))
    source = Source(layout.y.sources[0].name, len(classes), as_text(classes).tolist())
    return replace(layout, classes=classes, y=Columns("Y", [source])), moments


def absorb(
    method: Method,
    stream: Stream | None,
    X: Data | Study,
    y: Data | None,
    classes: Iterable[object] | None = None,
    sample_weight: ArrayLike | None = None,
) -> Stream | None:
    """The stream with one more chunk. `classes` makes room for some that may come later."""
    _check_streamable(method)
    if stream is None and method.execution.route not in (None, "moments"):
        raise PLSError(f"A stream is read once, so route={method.execution.route} does not apply.")
    if getattr(X, "shape", (1,))[:1] == (0,):
        if stream is None:
            raise PLSError("X has 0 samples.")
        return stream
    try:
        study = method.study_of(X, y, sample_weight)
    except NoRowsError as error:
        warn(f"A chunk was dropped. {error}")
        return stream
    moments: Moments | None = None
    if stream is None:
        layout, provenance = method.grouped(Layout.of(study)), Provenance(study.notes, study.paths, study.identity)
        method.settings(layout)  # so that a bad option is met at once
    else:
        _check_unchanged(stream.method, method)
        layout, moments = stream.layout, stream.moments
        notes = list(dict.fromkeys([*stream.provenance.notes, *study.notes]))
        provenance = replace(stream.provenance, notes=notes)
    x = match(study.x, layout.x.sources, method.name)
    if study.classes is None:
        response = match(study.y, layout.y.sources, method.name, "Y")
    else:
        promised = np.array([] if classes is None else list(classes), object)
        layout, moments = _with_classes(layout, moments, [study.classes, promised])
        response = study.with_classes(np.asarray(layout.classes)).y
    new = _measure(method, x, response)
    return Stream(method, layout, new if moments is None else merge(moments, new), provenance)


def fit_chunks(method: Method, chunks: Iterable[object]) -> Model:
    """Each chunk is a pair (X, y), a study or, for PCA, rows of X."""
    stream = None
    with progress("Chunks", None) as tick:
        for k, chunk in enumerate(chunks, 1):
            pair = (chunk, None) if isinstance(chunk, Study) or method.response.is_absent else chunk
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise PLSError(f"Chunk {k} is not a pair (X, y).")
            try:
                stream = absorb(method, stream, pair[0], pair[1])
            except PLSError as error:
                raise PLSError(f"Chunk {k}: {error}") from None
            tick()
    if stream is None:
        raise PLSError("The iterator gave no rows.")
    return stream.solve(method)
