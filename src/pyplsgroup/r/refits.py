"""A fit's model, fitted again in each of R's folds."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..data.study import Study
from ..engine.model import model_of
from ..errors import warn
from ..solver.prediction import Predictor
from ..validation.foldloop import FoldLoop
from .folds import Folding
from .result import SgplsFit


@dataclass(frozen=True, eq=False)
class Refit:
    """One fold's model."""

    test: np.ndarray  # the rows that it has not seen
    scores: np.ndarray  # of those rows
    predictor: Predictor
    selected: dict[str, np.ndarray]  # by block, columns × components: whether the weight is not zero
    warnings: list[str]


def _standardised_study(fit: SgplsFit) -> Study:
    """The centred and scaled blocks stored in a fit, which are what R's `perf` refits."""
    study = fit.study
    x = replace(study.x, values=fit["X"], rows=None, ids=None)
    if study.labels is not None:
        return replace(study, x=x)
    return replace(study, x=x, y=replace(study.y, values=fit["Y"], rows=None, ids=None))


def _refit_run(loop: FoldLoop, run: slice) -> list[Refit]:
    folds, refits = iter(loop.folds[run]), []
    for batch in loop.batches(run):
        solutions = batch.solutions()
        rotations = np.zeros((len(solutions), batch.settings.components, loop.problem.study.x.shape[1]))
        for m, solution in enumerate(solutions):
            rotations[m, : solution.components] = solution.x.rotations.T
        for solution, scores, present in zip(solutions, batch.x_scores(rotations), batch.truth.present, strict=True):
            selected = {"X": solution.x.weights != 0, "Y": solution.y.weights != 0}
            refits.append(Refit(next(folds).test, scores[present], solution.predictor(), selected, solution.warnings))
    return refits


def refit(fit: SgplsFit, folding: Folding) -> list[Refit]:
    method = model_of(fit).method.with_params({"scale": True})  # R scales its folds whatever the fit did
    loop = folding.loop(method, _standardised_study(fit))
    refits = loop.map_runs(lambda run: _refit_run(loop, run), "perf")
    for message in dict.fromkeys(chain.from_iterable(each.warnings for each in refits)):
        warn(f"In a training fold: {message}")
    return refits


def selection_shares(refits: list[Refit], side: str, components: int) -> np.ndarray:
    """Columns × components: the share of the folds in which a column is selected."""
    counts = np.zeros((len(refits[0].selected[side]), components))
    for each in refits:
        selected = each.selected[side][:, :components]  # a fold may hold fewer
        counts[:, : selected.shape[1]] += selected
    return counts / len(refits)
