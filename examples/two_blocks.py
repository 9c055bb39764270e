"""The first simulation of Lafaye de Micheaux, Liquet and Sutton (2019): gPLS finds groups in both blocks."""

import numpy as np

import pyplsgroup as pls

SIZE = 20  # columns in a group
FORMULA = "Y | blocks(20) ~ X | blocks(20), method=gPLS, keepX=4, keepY=4"


def simulate(n=100, seed=0):
    """X (400 columns), Y (500), and for each the groups that the two latent variables drive, 2 × 4."""
    rng = np.random.default_rng(seed)
    latent = rng.standard_normal((n, 2))
    blocks, planted = [], []
    for width in (400, 500):
        groups = rng.choice(width // SIZE, (2, 4), replace=False)
        block = rng.normal(0, 1.5, (n, width))
        for h in range(2):
            for group, effect in zip(groups[h], (1, -1, 1.5, -1.5), strict=True):
                block[:, group * SIZE : group * SIZE + 15] += effect * latent[:, [h]]
        blocks.append(block)
        planted.append(groups)
    return *blocks, planted


def groups_in(weights):
    """The groups of each component, counted from 0."""
    return sorted(np.unique(np.flatnonzero(column) // SIZE).tolist() for column in weights.T)


if __name__ == "__main__":
    X, Y, planted = simulate()
    model = pls.fit(FORMULA, {"X": X, "Y": Y}, ncomp=2)
    for side, weights, groups in zip("XY", (model.x_weights_, model.y_weights_), planted, strict=True):
        print(f"{side}: planted {sorted(np.sort(groups).tolist())}, found {groups_in(weights)}")
