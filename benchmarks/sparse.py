"""sPLS-DA on sparse counts, beside the same counts held dense. python -m benchmarks.sparse [PART…]"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

import pyplsgroup as pls

from .harness import main, race

WIDTH, SPACING = 20_000, 50  # each run of 50 columns has one count in a row, which is a density of 2%
CLASSES, MARKERS = 6, 20
LARGE, SMALL = 200_000, 10_000


def counts(rows):
    """float32, as in AnnData. In half the rows of a class, each of its markers is the one count of its run."""
    rng, y, stored = np.random.default_rng(0), np.arange(rows) % CLASSES, WIDTH // SPACING
    columns = rng.integers(SPACING, size=(rows, stored), dtype=np.int32)
    columns[:, :MARKERS] = np.where(rng.random((rows, MARKERS)) < 0.5, y[:, None], columns[:, :MARKERS])
    columns += np.arange(0, WIDTH, SPACING, dtype=np.int32)
    values = rng.integers(1, 10, rows * stored, dtype=np.uint8).astype(np.float32)
    starts = np.arange(0, len(values) + 1, stored, dtype=np.int32)
    return csr_array((values, columns.ravel(), starts), (rows, WIDTH)), y


def fitting(rows, dense=False):
    X, y = counts(rows)
    X = X.toarray() if dense else X
    model = pls.PLSDA(5, x_penalty=pls.Lasso(50))
    model.fit(X[:2000], y[:2000])  # so that the compiler's memory is not counted
    return partial(model.fit, X, y), lambda fitted: f"{fitted.score(X[:SMALL], y[:SMALL]):.4f}"


def _title(rows):
    return f"{rows:,} × {WIDTH:,} at 2%, 5 components: {8 * rows * WIDTH / SPACING / 1e6:,.0f} MB as CSR"


def large():
    race(_title(LARGE), {"sparse": partial(fitting, LARGE)}, "Training accuracy")


def beside_dense():
    contestants = {"sparse": partial(fitting, SMALL), "dense": partial(fitting, SMALL, dense=True)}
    race(f"{_title(SMALL)}, {4 * SMALL * WIDTH / 1e6:,.0f} MB dense", contestants, "Training accuracy")


if __name__ == "__main__":
    main(large, beside_dense)
