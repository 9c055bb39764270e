"""PCA beside scikit-learn and mixOmics, and of packed genotypes: python -m benchmarks.pca [PART…]"""

from functools import partial

import numpy as np

import pyplsgroup as pls
from pyplsgroup.r import bridge

from . import data
from .biobank import cohort
from .harness import main, race

KEEP = (50, 50, 50)


def _tall():
    return data.tall("uint8")[0]


def _wide():
    """Ten factors, of which the last is little above the noise."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(100, 10)) * np.geomspace(1, 0.05, 10)
    return factors @ rng.normal(size=(10, 100_000)) + rng.normal(size=(100, 100_000))


def _error(X, model):
    """The largest relative residual of a component as an eigenvector."""
    u, product = np.asarray(model.components_, float), 0.0
    mean = X.mean(axis=0, dtype=float)
    for part in np.array_split(X, max(1, X.size // 10**7)):
        product = product + (u @ (part - mean).T) @ (part - mean)
    values = np.vecdot(product, u)[:, None]
    return f"{np.linalg.norm(product / values - u, axis=1).max():.0e}"


def ours(make):
    X = make()
    return partial(pls.PCA(10, scale=False).fit, X), partial(_error, X)


def theirs(make, solver):
    from sklearn.decomposition import PCA

    X = make()
    return partial(PCA(10, svd_solver=solver, random_state=0).fit, X), partial(_error, X)


def _beside_scikit_learn(title, make, solvers):
    peers = {f"scikit-learn, {solver}": partial(theirs, make, solver) for solver in solvers}
    race(title, {"pyplsgroup": partial(ours, make)} | peers, "Residual")


def tall():
    _beside_scikit_learn("10 components of 240,000 × 784 bytes", _tall, ["covariance_eigh", "randomized"])


def wide():
    _beside_scikit_learn("10 components of 100 × 100,000", _wide, ["arpack", "randomized", "full"])


def _sum_of_sizes(weights):
    return f"{np.abs(weights).sum():.3f}"


def our_lasso():
    (X,) = data.from_mixomics("srbct", "gene")
    return partial(pls.PCA(3, x_penalty=pls.Lasso(KEEP)).fit, np.asarray(X)), lambda fit: _sum_of_sizes(fit.x_weights_)


def spca():
    (X,) = data.from_mixomics("srbct", "gene")
    fit = bridge.evaluate("function(X, keep) mixOmics::spca(X, ncomp = 3, keepX = keep)$loadings$X")
    return partial(fit, bridge.to_r(np.asarray(X)), bridge.to_r(np.array(KEEP))), lambda u: _sum_of_sizes(np.array(u))


def sparse():
    race(
        "Sparse PCA of SRBCT, 3 × 50 genes",
        {"pyplsgroup": our_lasso, "mixOmics::spca": spca},
        "Sum of the weights' sizes",
    )


def of_genotypes():
    fit = partial(pls.fit, "~ G, method=PCA, ncomp=10, missing=mean", {"G": cohort(20_000)["G"]})
    return fit, lambda model: f"{model.explained_variance_ratio_.sum():.3%}"


def packed():
    race("10 components of 20,000 × 100,000 genotypes", {"pyplsgroup": of_genotypes}, "Explained")


if __name__ == "__main__":
    main(tall, wide, sparse, packed)
