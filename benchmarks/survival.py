"""Survival beside bigPLScox and glmnet, and its growth with the rows: python -m benchmarks.survival [PART…]

The cohort is GSE7390 (Desmedt et al. 2007), from the folder that PYPLSGROUP_REFERENCE names.
"""

import warnings
from functools import partial

import numpy as np

import pyplsgroup as pls
from pyplsgroup.r import bridge
from tests.helpers import reference_tables

from .harness import main, race

FORMULA = "Surv(days, metastasis) ~ X | blocks(4), method=gPLS, ncomp=tune(1:3), keepX=tune(1:10)"
# Each takes the training rows with their folds, and gives a function that predicts the risk of new rows.
NESTED = """function(X, y, fold) {
    library(survival); learn <- %s
    pairs <- function(rows, risk) concordance(Surv(y[rows, 1], y[rows, 2]) ~ risk, reverse = TRUE)$count[1:3]
    C <- function(counts) (counts[1] + counts[3] / 2) / sum(counts)
    over <- function(folds, of) C(rowSums(sapply(unique(folds), of)))
    over(fold, function(k) pairs(fold == k, learn(which(fold != k))(which(fold == k))))
}"""
COXGPLSDR = """function(rows) {
    fit <- function(rows, keep) {
        f <- do.call(bigPLScox::coxgplsDR, list(X[rows, ], time = y[rows, 1], event = y[rows, 2], ncomp = length(keep),
                                                ind.block.x = seq(4, 72, 4), keepX = keep, allres = TRUE))
        u <- f$gplsDR_mod$loadings$X
        b <- u %*% solve(crossprod(f$gplsDR_mod$mat.c, u), coef(f$cox_gplsDR)) / f$XplanScal
        function(new) drop(X[new, ] %*% b)
    }
    keep <- best <- c()
    for (h in 1:3) {
        scores <- sapply(1:10, function(size) over(fold[rows], function(k)
            pairs(rows[fold[rows] == k], fit(rows[fold[rows] != k], c(keep, size))(rows[fold[rows] == k]))))
        keep <- c(keep, which.max(scores)); best <- c(best, max(scores))
    }
    fit(rows, keep[1:which.max(best)])
}"""
GLMNET = """function(rows) {
    f <- glmnet::cv.glmnet(X[rows, ], Surv(y[rows, 1], y[rows, 2]), family = "cox", type.measure = "C",
                           foldid = as.integer(factor(fold[rows])), lambda.min.ratio = 0.05)
    function(new) drop(predict(f, X[new, ], s = "lambda.min"))
}"""


def _cohort():
    """With five folds. Both sides tune on the four that are left."""
    warnings.filterwarnings("ignore", category=pls.PLSWarning)
    data = reference_tables({"X": "gse7390_gene.csv", "samples": "gse7390_samples.csv"})
    return data, pls.cross_validate(FORMULA, data).folds["fold"].to_numpy()


def ours():
    data, folds = _cohort()
    return partial(pls.cross_validate, FORMULA, data, folds=folds), lambda result: f"{result.score:.3f}"


def in_r(package, learn):
    bridge.version(package)
    data, folds = _cohort()
    arguments = data["X"], data["samples"][["days", "metastasis"]], folds
    work = partial(bridge.evaluate(NESTED % learn), *(bridge.to_r(np.asarray(each)) for each in arguments))
    return work, lambda result: f"{result[0]:.3f}"


def nested():
    peers = {"A loop of coxgplsDR": partial(in_r, "bigPLScox", COXGPLSDR), "cv.glmnet": partial(in_r, "glmnet", GLMNET)}
    race("GSE7390: 3 components, 10 numbers of groups, nested 5 × 4 folds", {"pyplsgroup": ours} | peers, "Held-out C")


def many_rows(n):
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(n, 20)), rng.normal(size=n)
    dies, leaves = rng.exponential(np.exp(-X[:, 0] - age)), rng.exponential(size=n)
    data = {"X": X, "age": age, "time": np.minimum(dies, leaves).round(4), "event": dies < leaves}
    return partial(
        pls.cross_validate, "Surv(time, event) ~ X, ncomp=1, adjust=age", data
    ), lambda result: f"{result.score:.3f}"


def growth():
    race(
        "5 folds of n × 20, with one covariate",
        {f"{n:,}": partial(many_rows, n) for n in (5_000, 50_000, 500_000)},
        "C",
    )


if __name__ == "__main__":
    main(nested, growth)
