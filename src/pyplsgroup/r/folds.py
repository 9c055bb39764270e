"""R's folds, on the package's fold loop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Fold, Study
from ..errors import PLSError, check_count, warn
from ..model.method import Method
from ..model.model import model_of
from ..solver.prediction import Predictor
from ..validation.driver import FoldLoop
from ..validation.problem import Problem
from ..validation.splits import Scheme
from .arguments import SgplsFit, matched, whole

# A number of folds, or each one's rows, counting from 1.
RFolds: TypeAlias = int | Iterable[ArrayLike] | Mapping[str, ArrayLike]
STATE_WORDS = 624
DISCARDED_WORDS = 51


@dataclass(frozen=True, eq=False)
class Folding:
    """The arguments that say how R draws its folds."""

    validation: str
    folds: RFolds
    seed: int

    def test_rows(self, n: int) -> list[np.ndarray]:
        """Of each fold, counting from 1."""
        rows = np.arange(1, n + 1)
        if matched("validation", self.validation, ("Mfold", "loo"))[0] == "loo":
            return list(rows[:, None])
        if not np.iterable(self.folds):
            order = sample(n, whole(self.seed))
            count = check_count("folds", whole(self.folds), 2, n)
            return [order[k::count] for k in range(count)]
        given = self.folds.values() if isinstance(self.folds, Mapping) else self.folds
        tests = [np.atleast_1d(fold) for fold in given]
        if len(tests) < 2 or not np.array_equal(np.sort(np.concatenate(tests)), rows):
            raise PLSError(f"Given folds must be at least two lists that hold each of the rows 1 to {n} once.")
        return tests

    def loop(self, method: Method, study: Study) -> FoldLoop:
        n = len(study)
        folds = [Fold(test.astype(int) - 1) for test in self.test_rows(n)]
        scheme = Scheme([(fold.train(n), fold.test) for fold in folds])
        problem = Problem(method, method.study_of(study, None).gathered(), present=model_of)
        return FoldLoop.of(problem, scheme.draw(problem.study))


def _seeded(seed: int) -> np.random.MT19937:
    """R fills the Mersenne Twister's state from a linear congruential generator."""
    word, words = check_count("setseed", seed, 1 - 2**31, 2**31 - 1), []
    for _ in range(DISCARDED_WORDS + STATE_WORDS):
        word = (69069 * word + 1) % 2**32
        words.append(word)
    key = np.array(words[DISCARDED_WORDS:], np.uint32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": STATE_WORDS}}
    return twister


def _index_below(limit: int, twister: np.random.MT19937) -> int:
    """By rejection, from the top 16 bits of as many words as it takes."""
    bits = (limit - 1).bit_length()
    while True:
        index = 0
        for _ in range(bits // 16 + 1):
            index = index * 2**16 + int(twister.random_raw()) // 2**16
        index %= 2**bits
        if index < limit:
            return index


def sample(n: int, seed: int) -> np.ndarray:
    """`set.seed(seed); sample(1:n)`, as in R 3.6 and later."""
    twister = _seeded(seed)
    left, drawn = list(range(1, n + 1)), []
    while left:
        index = _index_below(len(left), twister)
        drawn.append(left[index])
        left[index] = left[-1]
        left.pop()
    return np.array(drawn)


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
