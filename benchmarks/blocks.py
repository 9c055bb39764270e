"""Several blocks: tuning beside mixOmics, and one large fit. python -m benchmarks.blocks [PART…]"""

import warnings
from functools import partial

import numpy as np

import pyplsgroup as pls
from pyplsgroup.r import bridge

from .harness import main, race

TCGA = "get(utils::data(list = 'breast.TCGA', package = 'mixOmics'))$data.train"
GRID = {
    "mrna": [*range(5, 10), *range(10, 26, 5)],
    "mirna": [*range(5, 10), *range(10, 21, 2)],
    "protein": [*range(5, 26, 5)],
}
TUNED = ", ".join(f"{name}=tune({', '.join(map(str, values))})" for name, values in GRID.items())
FORMULA = f"y ~ mrna + mirna + protein, method=DIABLO, ncomp=2, design=0.1, distance=centroid, keepX=list({TUNED})"
SAMPLES, WIDTHS = 500, {"mrna": 20_000, "methylation": 400_000, "protein": 200}


def _tcga_in_r():
    bridge.version("mixOmics")
    return bridge.evaluate(f"{TCGA}[c('mrna', 'mirna', 'protein')]"), bridge.evaluate(f"{TCGA}$subtype")


def tcga():
    warnings.filterwarnings("ignore", "Tuning chose")
    blocks, subtype = map(bridge.from_r, _tcga_in_r())
    return blocks | {"y": subtype.astype(int)}


def our_tuning():
    return partial(pls.tune, FORMULA, tcga(), folds=10, seed=1), lambda result: f"{result.optimistic_score:.4f}"


def mixomics_tuning():
    options = {"test.keepX": GRID, "design": 0.1 * (1 - np.eye(3)), "dist": "centroids.dist", "validation": "Mfold"}
    blocks, subtype = _tcga_in_r()
    bridge.evaluate("suppressMessages(library(dplyr))")  # mixOmics 6.3.2 uses its n() without importing it
    bridge.call("base", "set.seed", 1)
    tune = partial(bridge.call, "mixOmics", "tune.block.splsda", blocks, subtype, ncomp=2, folds=10, nrepeat=1)
    work = partial(tune, progressBar=False, **options)
    return work, lambda result: f"{bridge.from_r(result)['error.rate'][:, -1].min():.4f}"


def tuning():
    contestants = {"pyplsgroup": our_tuning, "mixOmics::tune.block.splsda": mixomics_tuning}
    race("TCGA: 495 settings of keepX, 2 components, 10 folds", contestants, "Balanced error rate")


def our_nested():
    return partial(pls.cross_validate, FORMULA, tcga(), folds=10, seed=1), lambda result: f"{result.score:.4f}"


def nested():
    race("The same tuning inside each of 10 folds", {"pyplsgroup": our_nested}, "Balanced error rate")


def our_large():
    """The first 20 columns of each block tell the classes apart."""
    rng, y = np.random.default_rng(0), np.arange(SAMPLES) % 3
    blocks = {name: rng.standard_normal((SAMPLES, width)) for name, width in WIDTHS.items()}
    for block in blocks.values():
        block[:, :20] += rng.normal(size=(3, 20))[y]
    formula = f"y ~ {' + '.join(WIDTHS)}, method=DIABLO, ncomp=2, design=0.1, keepX=10"

    def judge(model):
        return f"{np.mean([block.x_weights_[:20].astype(bool).sum() / 20 for block in model.blocks_.values()]):.0%}"

    return partial(pls.fit, formula, blocks | {"y": y}), judge


def large():
    megabytes = 8 * SAMPLES * sum(WIDTHS.values()) / 1e6
    title = (
        f"{SAMPLES} samples with {', '.join(f'{width:,}' for width in WIDTHS.values())} columns: {megabytes:,.0f} MB"
    )
    race(title, {"pyplsgroup": our_large}, "Selected columns that were planted")


if __name__ == "__main__":
    main(tuning, nested, large)
