"""A seeded slice of the grid of designs in pairs."""

import numpy as np
import pytest

from benchmarks import grid, outcomes

VERDICT, PERMUTATION, CALIBRATION, POWER, _ = grid.TRIALS


@pytest.mark.parametrize("cell", grid.CELLS, ids=str)
def test_no_cell_is_far_from_nominal(cell):
    for claim, rate in grid.rates(cell, [VERDICT, CALIBRATION], share=0.015).items():
        assert not rate.refusals and not rate.fails, f"{claim}: {rate}"


@pytest.mark.parametrize("pair", [("multilevel", "adjust"), ("study", "adjust"), ("by", "weights")], ids="+".join)
def test_noise_is_no_finding_and_an_effect_is(pair):
    found = grid.rates(grid.Cell(pair, "numbers"), [PERMUTATION, POWER], share=0.1)
    assert not found["permutation"].fails and np.mean(found["verdict-power"].outcomes) == 1


def test_a_design_that_is_left_out_fails():
    class Unadjusted(grid.Cell):
        def study(self, rng, effect):
            study = super().study(rng, effect)
            return study._replace(settings={"folds": 3})

    assert grid.rates(Unadjusted(("adjust", "filter"), "numbers"), [VERDICT], share=0.05)["verdict"].fails


@pytest.mark.parametrize("response", ["survival", "binomial"])
@pytest.mark.parametrize("pair", [("study", "adjust"), ("adjust", "weights")], ids="+".join)
def test_outcomes(pair, response):
    noise, real = (outcomes.studies((*pair, response), effect, share=0.06) for effect in (0, outcomes.EFFECT))
    assert noise["adds"].sum() <= 1 and noise["cost"].mean() < 0.015 and real["cost"].mean() < -0.02
