"""R's folds, on the package's fold loop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Fold, Study
from ..engine.method import Method
from ..engine.model import model_of
from ..errors import PLSError, check_count
from ..validation.foldloop import FoldLoop
from ..validation.folds import Scheme
from ..validation.problem import Problem
from .arguments import matched, whole
from .sampling import sample

# A number of folds, or each one's rows, counting from 1.
RFolds: TypeAlias = int | Iterable[ArrayLike] | Mapping[str, ArrayLike]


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
