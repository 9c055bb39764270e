"""What every estimator does: check, fit, predict and transform."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, column_or_1d
from sklearn.utils.metaestimators import available_if

from ..data.block import TRANSFORMS, Block
from ..data.chunks import Execution, map_rows
from ..data.groups import resolve_groups
from ..data.labels import indicator
from ..data.matching import match
from ..data.study import Study, from_arguments
from ..errors import PLSError, check_choice, check_count, warn
from ..products.blocks import Scale
from ..products.plan import ROUTES
from ..products.routes import Products
from ..runtime.files import PathLike
from ..solver.classes import DISTANCES
from ..solver.settings import Settings
from ..solver.solution import Solution
from .fitted import Fitted
from .results import Results
from .task import Task, check_enough, treat_missing

MAX_COMPONENTS = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class Parameters:
    scale: Scale = True
    x_transform: str | None = None
    missing: str = "error"
    x_groups: Any = None
    y_groups: Any = None
    chunk_rows: int | None = None
    threads: int | None = None


@dataclass(eq=False, repr=False)
class Estimator(Parameters, Results, TransformerMixin, BaseEstimator):
    n_components: int = 2

    _mode: ClassVar[str] = "regression"
    _model_type: ClassVar[type[Solution]] = Solution
    _linear: ClassVar[bool] = True
    _nested: ClassVar[bool] = True  # whether the first h components are the model with h components

    @property
    def _classify(self) -> bool:
        return False

    @property
    def _symmetric(self) -> bool:
        return self._mode in ("canonical", "svd", "cca")

    @property
    def _distance(self) -> str:
        return getattr(self, "distance", "max")

    def _settings(self, fitted: Fitted) -> Settings:
        raise NotImplementedError

    def _solve(self, task: Task, products: Products | None = None) -> Solution:
        """Fit the task's rows, from their products if those are at hand."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = not self._classify
        tags.input_tags.allow_nan = self.missing == "mean"
        if self._classify:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif not self._symmetric:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _execution(self) -> Execution:
        route, device = getattr(self, "route", None), getattr(self, "device", "cpu")
        check_choice("route", route, (None, "auto", *ROUTES))
        check_choice("device", device, ("cpu", "cuda"))
        rows = None if self.chunk_rows is None else check_count("chunk.rows", self.chunk_rows)
        threads = None if self.threads is None else check_count("threads", self.threads, most=1024)
        return Execution(None if route == "auto" else route, rows, threads, device)

    def _check_parameters(self) -> None:
        """Those that can be checked without data."""
        self._execution()
        check_count("ncomp (n_components)", self.n_components, most=MAX_COMPONENTS)
        check_choice(
            "scale", bool(self.scale) if isinstance(self.scale, np.bool_) else self.scale, (True, False, "pareto")
        )
        check_choice("transform.x", self.x_transform, TRANSFORMS)
        check_choice("missing", self.missing, ("error", "drop", "mean"))
        check_choice("distance", self._distance, DISTANCES)

    def _samples(self, X: Any, y: Any) -> Study:
        self._check_parameters()
        if self._classify and isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)  # scikit-learn's convention
        samples = from_arguments(X, y, self._classify, self.missing == "drop")
        samples = treat_missing(samples, self.missing, self._execution())
        return replace(samples, x=replace(samples.x, transform=self.x_transform))

    def _resolve(self, fitted: Fitted) -> tuple[Fitted, Settings]:
        """Check the parameters against the columns."""
        params = self.get_params(deep=False)
        fitted = replace(fitted, params={name: copy.copy(value) for name, value in params.items()}, groups={})
        for side in "XY":
            given, finer = params[f"{side.lower()}_groups"], params.get(f"{side.lower()}_subgroups")
            if given is not None or finer is not None:
                fitted.groups[side] = resolve_groups(
                    given, finer, fitted.names(side), fitted.columns[side] is not None, side
                )
        return fitted, self._settings(fitted)

    def _task(self, X: Any, y: Any = None) -> Task:
        samples = self._samples(X, y)
        check_enough(len(samples), samples.classes, samples.y.name)
        return self._task_on(samples)

    def _task_on(self, samples: Study) -> Task:
        sources = {"X": samples.x_sources, "Y": samples.y_sources}
        blank = Fitted({}, sources, samples.classes, samples.vector, notes=samples.notes, paths=samples.paths)
        fitted, settings = self._resolve(blank)
        return Task(samples, settings, self.scale, self._execution(), fitted)

    def _adopt(self, fitted: Fitted) -> Self:
        assert fitted.model is not None
        for message in fitted.model.warnings:
            warn(message)
        self._fitted = fitted
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to arrays, memory maps, data frames, Dask collections, a path or a list of paths."""
        return self._fit_task(self._task(X, y))

    def _fit_task(self, task: Task) -> Self:
        return self._adopt(replace(task.fitted, model=self._solve(task)))

    def _block(self, data: Any, side: str = "X") -> Block:
        """New data, matched to the model and prepared as the training data were."""
        fitted, model = self._state, self._model
        block = match(data, fitted.sources[side], type(self).__name__, side)
        fill = (model.x if side == "X" else model.y).mean if fitted.params["missing"] == "mean" else None
        return replace(block, transform=fitted.params["x_transform"] if side == "X" else None, fill=fill)

    def _count(self, n_components: int | None) -> int | None:
        if n_components is not None and not self._nested and n_components != self._model.components:
            raise PLSError(f"The components of {type(self).__name__} are fitted together, so all of them must be used.")
        return super()._count(n_components)

    def transform(self, X: Any, y: Any = None) -> Any:
        """The X scores or, given `y`, the pair of X and Y scores."""
        model, execution = self._model, self._execution()
        if y is None:
            return map_rows(model.scores, self._block(X), execution, "Scores")
        samples = from_arguments(X, y, self._classify)
        scores = map_rows(model.scores, self._block(samples.x), execution, "Scores")
        if self._classify:
            response = Block(indicator(samples.with_classes(self.classes_).codes, len(self.classes_)))
        else:
            response = self._block(samples.y, "Y")
        return scores, map_rows(model.y_scores, response, execution) - scores @ model.y_overlap()

    def predict(self, X: Any, n_components: int | None = None) -> Any:
        """Responses in their original units, or classes. `n_components` uses only the first so many."""
        model, count = self._model, self._count(n_components)
        if self._classify:
            codes = map_rows(
                partial(model.classify, count, self._distance), self._block(X), self._execution(), "Predicting"
            )
            classes = self.classes_
            return codes.map_blocks(classes.take, meta=classes[:0]) if hasattr(codes, "map_blocks") else classes[codes]
        values = map_rows(partial(model.predict, count, None), self._block(X), self._execution(), "Predicting")
        return values[:, 0] if self._state.vector else values

    @available_if(lambda self: self._classify)
    def decision_function(self, X: Any, n_components: int | None = None) -> Any:
        """Per class, the predicted indicator or minus the squared distance. For two classes, second less first."""
        task = partial(self._model.predict, self._count(n_components), self._distance)
        values = map_rows(task, self._block(X), self._execution(), "Predicting")
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for regression, and for symmetric methods the scores' mean correlation."""
        if self._symmetric:
            x_scores, y_scores = (np.asarray(scores) for scores in Estimator.transform(self, X, y))
            weights = np.ones(len(x_scores)) if sample_weight is None else np.asarray(sample_weight)
            return float(
                np.mean(weights @ (x_scores * y_scores) / np.sqrt((weights @ x_scores**2) * (weights @ y_scores**2)))
            )
        samples = from_arguments(X, y, self._classify)
        predicted = np.asarray(self.predict(samples.x))
        if samples.classes is not None:
            truth = samples.with_classes(self.classes_, strict=False).codes
            return accuracy_score(
                truth, np.argmax(predicted[:, None] == self.classes_, axis=1), sample_weight=sample_weight
            )
        return r2_score(
            match(samples.y, self._state.sources["Y"], type(self).__name__, "Y")[:],
            predicted,
            sample_weight=sample_weight,
        )

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON, for `pyplsgroup.load`."""
        from .modelfile import save

        save(self, path)
