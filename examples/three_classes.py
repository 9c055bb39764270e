"""The second simulation of Lafaye de Micheaux, Liquet and Sutton (2019): gPLS-DA finds three groups of six."""

import numpy as np

import pyplsgroup as pls

MEANS = np.array([[-1, 1.5, 0, 0, 0, 0], [0, 1, 2.5, 0, 0, 0], [-0.5, 0, 2, 0, 0, 0]])  # classes × groups
FORMULA = "y ~ X | blocks(100), method=gPLS-DA, ncomp=2, keepX=3"


def simulate(n=300, seed=0):
    """X, with six groups of 100 columns, and each row's class."""
    y = np.arange(n) % 3
    return np.random.default_rng(seed).normal(np.repeat(MEANS, 100, axis=1)[y]), y


if __name__ == "__main__":
    X, y = simulate()
    model = pls.fit(FORMULA, {"X": X, "y": y})
    print(model.selected(by="group").to_string(index=False))
    print(f"Accuracy on new rows: {model.score(*simulate(seed=1)):.1%}")
