"""How long some fits will take, by the cost model. It is meant to tell seconds from minutes, and minutes from hours."""

import math

from ..model.pooled import resampling_of
from ..products import costs
from ..runtime.parallel import default_threads
from .problem import Problem
from .search import COUNT, of_component, tunable

SLOWER = 2.0  # than the model says, which leaves out the scoring, and takes the threads to share all the work
CANDIDATE = 0.1  # what a value of the grid adds to a fit


def _fitting(problem: Problem, models: int, passes: int, is_inner: bool = False) -> float:
    task, execution = problem.task, problem.method.execution
    work = resampling_of(problem.fold_task, models, passes, is_inner)
    x = task.prepared.x if task.study.x.stays_packed else task.study.x
    seconds = costs.resampling_seconds(x, task.study.y, task.settings.demand, execution, work)
    return SLOWER * seconds / (execution.threads or default_threads())


def effort(problem: Problem, models: int, passes: int) -> float:
    """The seconds for so many models of a problem that is `ready`, with the tuning of each."""
    if len(alternatives := problem.alternatives()) > 1:
        return sum(effort(each, models, passes) for each in alternatives)
    if problem.response.is_outcome and problem.search is None:  # each is pre-validated
        return _fitting(problem, 6 * models, 6 * models)
    if problem.search is None:
        return _fitting(problem, models, passes)
    folds, options = problem.search.scheme.draw(problem.study), tunable(problem.method)
    sizes = {name: len(of_component(values)) for name, values in problem.search.grid.items() if name != COUNT}
    candidates = math.prod(size for name, size in sizes.items() if options[name].per_component)
    search = _fitting(problem, len(folds), folds[-1].repeat + 1, models > 1) * math.prod(sizes.values()) / candidates
    return models * (
        search * (1 + CANDIDATE * candidates * (not problem.study.x.stays_packed)) + _fitting(problem, 1, 1)
    )
