"""From the arguments of a function that validates a model to the problem that it is to solve."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..data.types import Data
from ..errors import PLSError
from ..validation.problem import AnyProblem
from .api import Bindings, parse_formula, running
from .binding import bind
from .drawing import Drawing
from .scope import Scope

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Validated: TypeAlias = "str | BaseEstimator"  # what is validated: a formula, an estimator or a pipeline
Grid: TypeAlias = Mapping[str, Iterable[float | Iterable[float]]]


class GivenProblem(NamedTuple):
    problem: AnyProblem
    drawing: Drawing


@contextmanager
def problem_context(
    model: Validated,
    data: Bindings,
    y: Data | None,
    grid: Grid | None,
    settings: Mapping[str, object],
    options: Mapping[str, object],
) -> Iterator[GivenProblem]:
    """The arguments that the validating functions share, as a problem. The work is done within this context."""
    if not isinstance(model, str):
        from ..estimators.problems import problem_for

        if options:
            raise PLSError(
                f"{', '.join(options)}: options go with a formula. Set an estimator's parameters on the estimator."
            )
        drawing = Drawing.of(settings)
        last_step = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        own_grid: dict = {name.removeprefix(last_step): values for name, values in (grid or {}).items()}
        yield GivenProblem(problem_for(model, data, y, drawing.by, drawing.search(own_grid)), drawing)
        return
    if y is not None or grid is not None:
        raise PLSError(
            "A formula takes its response from the data and its grid from tune(…), so `y` and `grid` do not apply."
        )
    formula = parse_formula(model, {**options, "seed": settings["seed"]})
    drawing = Drawing.of({**settings, "seed": formula.options.get("seed")})
    with running(formula):
        bound = bind(formula, Scope(data), [drawing.by, drawing.fold_column])
        yield GivenProblem(bound.problem(drawing.by, drawing), bound.with_folds(drawing))
