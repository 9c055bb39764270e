"""Whether the cost model picks the fastest way: python -m benchmarks.routes [PART…]

Every way is timed, and the last column is the chosen one's time over the best. With OMP_NUM_THREADS=1 the times are
the processor's, which other programs disturb less. To see a processor that has only AVX2, set

    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma,+bmi2 OPENBLAS_CORETYPE=Haswell
"""

import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

import numpy as np

import pyplsgroup as pls
from pyplsgroup.products import costs
from pyplsgroup.products import costs as sharing
from pyplsgroup.runtime.parallel import default_threads

from .harness import main

WAYS = ("side by side", "shared moments", "one by one")
BUDGET, MOST_RUNS = 0.15, 5  # a way is run again until it has had so many seconds, or runs
HOPELESS = 3  # a way that took this many times the best is run only once
MOST_COLUMNS, MOST_ROWS = 3000, 3000  # beyond which XᵀX and factors are tried only if they are chosen


@dataclass(frozen=True)
class Case:
    n: int
    p: int
    q: int
    components: int
    dtype: str = "float64"
    method: type = pls.PLSR
    keep: int | None = None
    folds: int = 0
    repeats: int = 1

    def __str__(self):
        text = f"{self.method.__name__}({self.components}), {self.n:,} × {self.p:,} {self.dtype} against {self.q:,}"
        return text + ", sparse" * bool(self.keep) + f", {self.folds} folds × {self.repeats}" * bool(self.folds)

    def data(self):
        rng = np.random.default_rng(0)
        X = rng.integers(0, 200, (self.n, self.p), np.uint8)
        codes = np.arange(self.n) % self.q
        X[:, :20] += rng.integers(0, 50, (self.q, 20), np.uint8)[codes]
        if self.method is pls.PLSDA:
            return X.astype(self.dtype), codes
        return X.astype(self.dtype), X[:, :20] @ rng.normal(size=(20, self.q)) + 200 * rng.normal(size=(self.n, self.q))

    def model(self, **params):
        return self.method(self.components, x_penalty=self.keep and pls.Lasso(self.keep), **params)


FITS = [
    Case(60, 401, 1, 10),
    Case(100, 40, 3, 10),
    Case(200, 150, 1, 20),
    Case(600, 700, 1, 20),
    Case(600, 700, 1, 80),
    Case(2000, 100, 5, 3),
    Case(2000, 300, 5, 20),
    Case(3000, 2500, 5, 30),
    Case(200_000, 20, 1, 2),
    Case(200_000, 20, 4, 10),
    *(Case(60_000, 200, 4, components) for components in (3, 10, 30)),
    *(Case(16_000, 784, 10, components, method=pls.PLSDA) for components in (20, 50, 90)),
    *(Case(16_000, 784, 10, components, "float32", pls.PLSDA) for components in (20, 90)),
    *(Case(16_000, 784, 10, components, "uint8", pls.PLSDA) for components in (3, 12, 40)),
    Case(10_000, 400, 300, 30, "float32", pls.PLSDA),
    Case(10_000, 300, 300, 10, method=pls.PLSW2A),
    Case(10_000, 300, 100, 5, method=pls.PLSC),
    Case(200, 20_000, 10, 3, keep=50),
    *(Case(50, 10_000, q, 3) for q in (20, 100, 500)),
    *(Case(50, 10_000, q, 3, keep=50) for q in (20, 100)),
    Case(300, 2000, 400, 5),
    Case(100, 1000, 1000, 5, method=pls.PLSC),
]

FOLDS = [
    Case(60, 401, 1, 10, folds=10),
    Case(60, 2000, 4, 4, method=pls.PLSDA, keep=50, folds=5, repeats=10),
    Case(180, 110, 2, 3, method=pls.PLSDA, folds=7, repeats=10),
    Case(300, 300, 1, 10, folds=300),
    *(Case(200, 20_000, 1, 5, folds=folds) for folds in (2, 10)),
    Case(100, 3000, 50, 3, folds=10),
    Case(1000, 50, 1, 10, folds=10),
    Case(1000, 1000, 3, 10, folds=10),
    Case(2000, 200, 1, 20, folds=10, repeats=3),
    Case(2000, 200, 40, 5, folds=10),
    *(Case(5000, 1000, 1, components, folds=5) for components in (2, 20)),
    *(Case(10_000, 400, 1, components, folds=10) for components in (2, 8)),
    Case(10_000, 400, 10, 5, "uint8", pls.PLSDA, folds=5),
    *(Case(50_000, 30, 1, 3, folds=folds) for folds in (2, 10)),
    Case(3000, 2000, 1, 3, folds=3),
    Case(400, 3000, 1, 10, folds=3),
    Case(500, 500, 1, 30, folds=5),
    Case(20_000, 100, 3, 3, method=pls.PLSDA, keep=10, folds=5),
    Case(3000, 500, 20, 3, method=pls.PLSC, folds=10),
    Case(3000, 300, 100, 3, method=pls.PLSW2A, folds=5),
]


def _seconds(works):
    """The least time of each work. They take turns, so that a slow spell of the machine falls on all."""
    clock = time.process_time if default_threads() == 1 else time.perf_counter
    times = {name: [] for name in works}
    for run in range(MOST_RUNS):
        best = min(min(each, default=np.inf) for each in times.values())
        for name, work in works.items():
            if not run or (min(times[name]) < HOPELESS * best and (run == 1 or sum(times[name]) < BUDGET)):
                start = clock()
                work()
                times[name].append(clock() - start)
    return {name: min(each) for name, each in times.items()}


def _table(title, names, cases, measure):
    print(f"\n### {title}\n\n| | {' (ms) | '.join(names)} (ms) | Chosen | Ratio |\n|---|{'--:|' * len(names)}---|--:|")
    ratios = []
    for case in cases:
        chosen, seconds = measure(case)
        ratios.append(seconds[chosen] / min(seconds.values()))
        cells = [f"{1e3 * seconds[name]:.1f}" if name in seconds else "" for name in names]
        print(f"| {case} | {' | '.join(cells)} | {chosen} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nThe worst ratio is {max(ratios):.2f}, and the mean {np.mean(ratios):.2f}.")


def _fit(case):
    X, y = case.data()
    chosen = case.model().fit(X, y).route_
    tried = {"moments": case.p <= MOST_COLUMNS, "passes": True, "factored": case.n < MOST_ROWS}
    routes = [route for route in costs.ROUTES if tried[route] or route == chosen]
    return chosen, _seconds({route: partial(case.model(route=route).fit, X, y) for route in routes})


def _compile(cases):
    """So that no first run is taken for a slow one."""
    for method, dtype, q in {(case.method, case.dtype, min(case.q, 30)) for case in cases}:
        for route in costs.ROUTES:
            case = Case(1000, 70, q, 1, dtype, method, keep=10)
            case.model(route=route).fit(*case.data())


def fits():
    _compile(FITS)
    _table("One fit", costs.ROUTES, FITS, _fit)


@contextmanager
def _answering(**answers):
    """With these functions in place of the cost model's."""
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(sharing, name, answer))
        yield


def _validate(case):
    X, y = case.data()
    work = partial(pls.cross_validate, case.model(), X, y, folds=case.folds, repeats=case.repeats)
    taken = []

    def noting(way, decide):
        def noted(*arguments):
            if answer := decide(*arguments):
                taken.append(way)
            return answer

        return noted

    def forced(way):
        with _answering(
            pooled_batch=lambda *arguments: sharing.batch_size(*arguments) if way == WAYS[0] else None,
            shares_moments=lambda *_: way == WAYS[1],
        ):
            work()

    with _answering(
        pooled_batch=noting(WAYS[0], sharing.pooled_batch), shares_moments=noting(WAYS[1], sharing.shares_moments)
    ):
        work()
    chosen = taken[0] if taken else WAYS[2]
    fits_memory = case.method is pls.PLSC or case.folds * case.repeats * case.p**2 <= 5 * MOST_COLUMNS**2
    ways = [way for way in WAYS if way != WAYS[1] or fits_memory or way == chosen]
    return chosen, _seconds({way: partial(forced, way) for way in ways})


def folds():
    _compile(FOLDS)
    _table("Cross-validation", WAYS, FOLDS, _validate)


if __name__ == "__main__":
    main(fits, folds)
