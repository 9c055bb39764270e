"""The scripts in examples/."""

import runpy

import numpy as np
import pytest

import pyplsgroup as pls
from examples import three_classes, two_blocks

from .helpers import ROOT


@pytest.mark.parametrize("seed", range(3))
def test_the_first_simulation_recovers_its_groups(seed):
    X, Y, planted = two_blocks.simulate(seed=seed)
    model = pls.fit(two_blocks.FORMULA, {"X": X, "Y": Y}, ncomp=2)
    for weights, groups in zip((model.x_weights_, model.y_weights_), planted, strict=True):
        assert two_blocks.groups_in(weights) == sorted(np.sort(groups).tolist())


def test_the_second_simulation_selects_the_first_300_columns():
    X, y = three_classes.simulate()
    weights = pls.fit(three_classes.FORMULA, {"X": X, "y": y}).x_weights_
    assert np.array_equal(weights != 0, np.tile(np.arange(600)[:, None] < 300, 2))


@pytest.mark.parametrize(
    ("name", "printed"), [("two_blocks", "Y: planted"), ("three_classes", "100.0%"), ("stream", "e-1")]
)
def test_the_scripts_run(capsys, name, printed):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out
