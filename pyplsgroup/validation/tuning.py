"""`tune`: the search, the refitted model, and what to make of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..engine.model import Model
from ..errors import PLSError
from .folds import check_classes
from .grid import COUNT, ready, tunable
from .measures import WORDS
from .problem import Problem
from .search import run_search


def _written(value: object) -> str:
    if isinstance(value, list):
        return f"c({', '.join(_written(item) for item in value)})"
    return f"{value:.10g}"


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    best : dict
        The chosen values, by their names in formulas.
    model : estimator or Pipeline
        Fitted to all the rows with those values.
    table : DataFrame
        Every candidate, with its score.
    measure : str
        The figure that models are judged by, such as "rmse".
    optimistic_score : float
        The choice's score on the folds that chose it. Report that of `cross_validate` instead.
    baseline : float
        The measure with no model, which for predictions means the largest class or the training mean.
    beats_baseline : bool
        Whether the model is better than that by two standard errors.
    scheme : str
        The folds, in words.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.tune(pls.PLSR(), X, y, grid={"n_components": [1, 2]})
    >>> result.best, result.model.n_components_
    ({'ncomp': 2}, 2)
    """

    table: pd.DataFrame
    best: dict[str, object]
    measure: str
    optimistic_score: float
    baseline: float
    beats_baseline: bool
    scheme: str
    _fitted: Model
    _present: Callable[[Model], object]

    def __pls_model__(self) -> Model:
        return self._fitted

    @cached_property
    def model(self) -> Any:
        """The estimator or pipeline, fitted to all the rows with the chosen values."""
        return self._present(self._fitted)

    def choice(self) -> str:
        """The chosen values, as options for a formula.

        Returns
        -------
        str
            Such as "ncomp=2, keepX=c(5, 10)".
        """
        return ", ".join(f"{name}={_written(value)}" for name, value in self.best.items())

    def summary(self) -> str:
        """The choice, and how far its score can be trusted.

        Returns
        -------
        str
            Text to print.
        """
        lines = [
            f"Tuning ({self.scheme}) chose {self.choice()}.",
            f"Its {WORDS[self.measure]} of {self.optimistic_score:.4g} is optimistic, "
            "since the same folds made the choice; "
            f"nested validation gives the figure to report. With no model: {self.baseline:.4g}.",
        ]
        if not self.beats_baseline:
            lines.append("The baseline is not beaten.")
        return "\n".join(lines)

    __repr__ = summary


def tune(problem: Problem, formula: str | None = None) -> Tuning:
    if problem.search is None:
        raise PLSError("There is nothing to tune. Mark a value as in keepX=tune(1:10), or give an estimator a `grid`.")
    check_classes(problem.study)
    problem = ready(problem)
    search, method = problem.search, problem.method
    assert search is not None
    choice = run_search(problem, search)
    params = choice.final_params(method)
    model = problem.with_params(params).task.fit()
    start = {name: np.asarray(method.param(name)).tolist() for name in params}
    provenance = replace(model.provenance, formula=formula, tuned_by=search.record(start))
    names = {name: option.name for name, option in tunable(method).items()}
    measure, deciding, baseline = choice.measure, choice.best.deciding, choice.best.baseline
    return Tuning(
        choice.table.rename(columns=names | {"score": measure.name}),
        {names[name]: params[name] for name in (COUNT, *search.grid)},
        measure.name,
        deciding.score,
        baseline,
        measure.beats(deciding.score, deciding.error, baseline),
        search.scheme.describe(problem.study),
        replace(model, provenance=provenance),
        problem.present,
    )
