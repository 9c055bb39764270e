"""A grid of lassos visits only the rows of M that matter, and finds what each would find alone."""

import numpy as np
import pytest

from pyplsgroup.products.cross import Cross
from pyplsgroup.solver.alternation import alternate
from pyplsgroup.solver.modes import REGRESSION
from pyplsgroup.solver.penalties import Lasso
from pyplsgroup.solver.settings import Settings
from pyplsgroup.solver.shrinkage import checked_shrinkage

WIDTH, KEEPS = 400, [1, 2, 3, 10, 40, 41, 150, 399, 400]
KINDS = {
    "noise": lambda a: a,
    "uneven": lambda a: a * np.geomspace(1e-6, 1e6, WIDTH),
    "copies": lambda a: a[..., np.arange(WIDTH) % 90],
    "whole numbers": np.round,
    "mostly zeros": lambda a: a * (np.arange(WIDTH) % 10 == 0),
    "tiny": lambda a: a * 1e-140,
    "huge": lambda a: a * 1e140,
    "zeros": lambda a: a * 0,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("responses", "y_keep", "max_iter"), [(1, None, 500), (4, None, 500), (6, 3, 500), (4, None, 3)]
)
def test_each_candidate_is_what_it_would_be_alone(kind, responses, y_keep, max_iter):
    cross = Cross(np.ascontiguousarray(KINDS[kind](np.random.default_rng(0).normal(size=(3, responses, WIDTH)))))
    x = checked_shrinkage(Lasso(5), "X", WIDTH, None, False, 1)
    y = checked_shrinkage(y_keep and Lasso(y_keep), "Y", responses, None, False, 1)
    settings = Settings(REGRESSION, 1, x, y, max_iter=max_iter)
    grid = np.pad(np.array(KEEPS, float)[:, None], ((0, 0), (0, 2)))
    together = alternate(cross, *cross.leading_pair(), grid, y.sparsity.repeat(len(grid), axis=0), settings)
    for k in range(len(grid)):
        alone = alternate(cross, *cross.leading_pair(), grid[k : k + 1], y.sparsity, settings)
        for name in ("u", "v", "iterations", "converged"):
            np.testing.assert_allclose(getattr(together, name)[:, k], getattr(alone, name)[:, 0], rtol=1e-8)
