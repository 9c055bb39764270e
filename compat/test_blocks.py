"""DIABLO beside mixOmics. The two start in different places, so R's answer is shown to be one at which ours rests."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.methods.multiblock.method import BlockDiscriminant
from pyplsgroup.methods.multiblock.solver import Proposals
from pyplsgroup.model.task import task_for
from pyplsgroup.r import bridge
from tests.helpers import close

BLOCKS = ("mrna", "mirna", "protein")
TCGA = "get(utils::data(list = 'breast.TCGA', package = 'mixOmics'))$data.train"


def one_step(X, y, keep, design, loadings):
    """For each component, the weights after one round from `loadings`, and a warning if they moved."""
    penalties = {name: pls.Lasso(own) for name, own in keep.items()}
    method = BlockDiscriminant.of({"x_penalty": penalties, "design": design, "max_iter": 1, "tol": 1e-16})
    solver = task_for(method, method.study_of(X, y)).block_solver()
    for h, sparsities in enumerate(zip(solver.settings.x.sparsity, solver.settings.y.sparsity, strict=True)):
        solver.start = Proposals(
            [loadings[name][None, None, :, h].copy() for name in (*BLOCKS, "Y")], np.zeros(1), np.ones(1)
        )
        solver.advance(*sparsities)
    return {name: block.weights[0].T for name, block in solver.x.items()}, solver.warnings[0]


@pytest.mark.parametrize(
    ("design", "keeps"),
    [(0.1, ([8, 25], [14, 5], [10, 5])), (1.0, ([3, 40], [2, 9], [30, 2])), (0.0, ([1, 5], [60, 3], [4, 4]))],
)
def test_the_weights_of_mixomics_are_a_fixed_point(needs_r, design, keeps):
    needs_r("mixOmics")
    in_r, keep = bridge.evaluate(f"{TCGA}[c('mrna', 'mirna', 'protein')]"), dict(zip(BLOCKS, keeps, strict=True))
    subtype = bridge.evaluate(f"{TCGA}$subtype")
    options = {"keepX": keep, "design": design * (1 - np.eye(3)), "tol": 1e-26, "max.iter": 5000}
    fitted = bridge.call("mixOmics", "block.splsda", in_r, subtype, ncomp=2, **options)
    X, y, loadings = bridge.from_r(in_r), pd.Series(bridge.from_r(subtype)), bridge.from_r(fitted)["loadings"]
    weights, unsettled = one_step(X, y, keep, design, loadings)
    assert not unsettled
    for name in BLOCKS:
        close(weights[name], loadings[name], 1e-8)
    assert one_step(X, y, keep, abs(design - 0.05), loadings)[1]  # so the test can fail
