"""The formulas and specs of the recorded cases. data.py has what they name."""

SPARSE = "Y ~ X, method=sPLS, keepX=c(5, 3), keepY=2"
GROUP = "class ~ X | pathway, method=gPLS-DA, keepX=2"

FITS = [
    "fat ~ X",
    "Y ~ X, ncomp=3, scale=FALSE",
    "Y ~ X, scale=pareto",
    "fat ~ g1:g6 + g1* - g11",
    "Y ~ X, method=PLS-W2A",
    "Y ~ X, method=PLS-SVD",
    "Y ~ X, method=CCA",
    "Y ~ wide, method=CCA, ridge.x=0.5, ridge.y=0.1",
    "Y ~ wide, method=sPLS, keepX=7",
    *(f"{SPARSE}, mode={mode}" for mode in ("canonical", "svd", "cca")),
    *(f"{SPARSE}, route={route}, chunk.rows=10" for route in ("moments", "passes", "factored")),
    f"{SPARSE}, rules=bigsgPLS",
    "Y | cuts(1) ~ X | blocks(3), method=gPLS, keepX=2, keepY=1",
    "Y ~ X | overlapping, ungrouped=keep, method=gPLS, keepX=2",
    "Y | cuts(1) ~ X | pathway, method=sgPLS, keepX=2, alpha.x=c(0.9, 0.3), keepY=1, alpha.y=0.5",
    "Y ~ X | pathway, method=sgPLS, keepX=2, alpha.x=0.5, mode=canonical, rules=bigsgPLS",
    "Y ~ X | blocks(4) / blocks(2), method=sgsPLS, keepX=2, alpha.x=0.3, subgroup.x=0.3",
    *(f"class ~ X, method=PLS-DA, distance={distance}" for distance in ("max", "centroid", "mahalanobis")),
    "pair ~ X, method=sPLS-DA, keepX=4",
    f"{GROUP}, route=passes",
    "class ~ X | overlapping, ungrouped=keep, method=sgPLS-DA, keepX=2, alpha.x=0.5, route=factored",
    "class ~ X | blocks(4) / blocks(2), method=sgsPLS-DA, keepX=2, alpha.x=0.3, subgroup.x=0.3",
    *(f"fat ~ X, transform.x={transform}" for transform in ("log", "log1p", "snv")),
    "Y ~ gappyX, missing=mean",
    "Y ~ gappyX, missing=drop",
    "gappyY ~ X, missing=mean",
    "gappyY ~ X, missing=drop",
    "gappyY ~ gappyX, missing=mean, transform.x=log, route=passes",
    "fat ~ gappyX, missing=mean, transform.x=snv, route=factored",
    "class ~ gappyX, method=PLS-DA, missing=mean, transform.x=log1p, scale=pareto",
    "Y ~ X, method=sPLS, keepX=tune(2, 6), ncomp=tune(1:2), seed=3",
    "Y ~ X, method=gradPLS",
    "Y ~ X, method=gradPLS, diagonal=TRUE, recon.x=0.5, recon.y=2",
    "grade ~ X, method=gradPLS-DA, tol=1e-12, distance=centroid",
]

THREE = {"folds": 3}
TUNED = "class ~ X, method=sPLS-DA, keepX=tune(2, 6), ncomp=tune(1:2)"

RESAMPLED = {
    "cross_validate": [
        ("fat ~ X, ncomp=3", {}),
        ("fat ~ X", {"folds": "loo"}),
        (SPARSE, {"folds": 3, "repeats": 2}),
        (f"{SPARSE}, route=passes", THREE),
        ("Y ~ wide, method=sPLS, keepX=7", THREE),
        (
            "Y ~ X | overlapping, ungrouped=keep, method=sgPLS, keepX=2, alpha.x=0.5",
            {"folds": 3, "by": "subject", "measure": "rmse"},
        ),
        ("fat ~ X | blocks(4) / blocks(2), method=sgsPLS, keepX=2, alpha.x=0.3, subgroup.x=0.3", THREE),
        ("Y ~ X, method=PLS-W2A", THREE),
        ("Y ~ X, method=PLS-SVD", THREE),
        ("Y ~ X, method=CCA, ridge.x=0.1", THREE),
        (GROUP, {"folds": 3, "repeats": 2, "by": "donor"}),
        ("class ~ X, method=PLS-DA, distance=centroid", {"folds": "loo", "by": "subject"}),
        ("pair ~ X, method=PLS-DA, distance=mahalanobis", {"folds": 3, "measure": "error"}),
        ("fat ~ X, transform.x=snv, scale=pareto", THREE),
        ("fat ~ gappyX, missing=mean, transform.x=log", THREE),
        ("gappyY ~ gappyX, missing=mean", THREE),
        ("gappyY ~ gappyX, missing=drop", THREE),
        (TUNED, THREE),
        ("fat ~ X | pathway, method=gPLS, keepX=tune(1, 3), ncomp=tune(1:2)", {"folds": 3, "rule": "1se"}),
        ("fat ~ X, method=gradPLS", THREE),
    ],
    "tune": [
        ("fat ~ X, ncomp=tune(1:4)", {"rule": "1se"}),
        (TUNED, {"folds": 3, "repeats": 2, "by": "subject"}),
        ("Y ~ X, method=sPLS, keepX=tune(2, 6), keepY=tune(1, 3)", THREE),
        ("Y ~ X | pathway, method=sgPLS, keepX=tune(1, 3), alpha.x=tune(0.2, 0.8)", THREE),
        ("fat ~ X | blocks(4) / blocks(2), method=sgsPLS, keepX=2, alpha.x=0.3, subgroup.x=tune(0.1, 0.5)", THREE),
        ("Y ~ X, method=sPLS, mode=canonical, keepX=tune(2, 6), ncomp=tune(1:2)", THREE),
        ("Y ~ X, method=CCA, ridge.x=tune(0.01, 1)", THREE),
        ("fat ~ gappyX, method=sPLS, keepX=tune(2, 6), missing=mean, transform.x=log", THREE),
        ("fat ~ X, method=gradPLS, recon.x=tune(0.1, 1)", THREE),
    ],
    "stability": [
        (SPARSE, {"n": 8}),
        (GROUP, {"n": 8, "fraction": 0.7, "by": "donor"}),
        ("fat ~ gappyX | overlapping, ungrouped=keep, method=gPLS, keepX=1, missing=mean", {"n": 8}),
        (TUNED, {"n": 8}),
    ],
    "bootstrap": [
        ("fat ~ X", {"n": 8}),
        (SPARSE, {"n": 8, "level": 0.8, "by": "subject"}),
        (GROUP, {"n": 8}),
        ("Y ~ X, method=PLS-SVD", {"n": 8}),
        ("fat ~ gappyX, missing=mean, transform.x=log", {"n": 8}),
    ],
    "permutation_test": [
        (SPARSE, {"n": 5, "folds": 3}),
        (GROUP, {"n": 5, "folds": 3, "by": "subject"}),
        (GROUP, {"n": 5, "folds": 3, "by": "donor"}),
        ("Y ~ X, method=PLS-SVD", {"n": 5, "folds": 3}),
        ("fat ~ gappyX, missing=mean", {"n": 5, "folds": 3, "repeats": 2}),
        (TUNED, {"n": 2, "folds": 3}),
    ],
}

# Each method, with what is tuned in it. Every one goes through every kind of resampling.
SUBGROUPS = "X | blocks(4) / blocks(2), keepX=2, alpha.x=0.3"
METHODS = {
    "Y ~ X, method=PLS": ("ncomp", 1, 2),
    "Y ~ X, method=PLS-W2A": ("ncomp", 1, 2),
    "Y ~ X, method=PLS-SVD": ("ncomp", 1, 2),
    "Y ~ X, method=CCA": ("ridge.x", 0.01, 1),
    "Y ~ X, method=sPLS": ("keepX", 3, 6),
    "Y ~ X, method=sPLS, mode=canonical": ("keepX", 3, 6),
    "Y ~ X, method=sPLS, mode=svd": ("keepX", 3, 6),
    "Y ~ X, method=sPLS, mode=cca, ridge.x=0.5": ("keepX", 3, 6),
    "Y ~ X | pathway, method=gPLS": ("keepX", 1, 3),
    "Y ~ X | pathway, method=sgPLS, keepX=2": ("alpha.x", 0.2, 0.8),
    f"Y ~ {SUBGROUPS}, method=sgsPLS": ("subgroup.x", 0.1, 0.5),
    "fat ~ X, method=gradPLS": ("recon.x", 0.1, 1),
    "class ~ X, method=PLS-DA": ("ncomp", 1, 2),
    "class ~ X, method=sPLS-DA": ("keepX", 3, 6),
    "class ~ X | pathway, method=gPLS-DA": ("keepX", 1, 3),
    "class ~ X | pathway, method=sgPLS-DA, keepX=2": ("alpha.x", 0.2, 0.8),
    f"class ~ {SUBGROUPS}, method=sgsPLS-DA": ("subgroup.x", 0.1, 0.5),
    "grade ~ X, method=gradPLS-DA, tol=1e-12": ("recon.x", 0.1, 1),
    "fat ~ X, method=attnPLS, context=8, epochs=3": ("recon.x", 0.1, 1),
    "grade ~ X, method=attnPLS-DA, context=8, epochs=3": ("recon.x", 0.1, 1),
}

SPEC = """
X = read("X.csv")
facts = read("facts.csv")
pathway = read("pathway.csv")
class ~ X | pathway, method=gPLS-DA, keepX=tune(1, 3)
where(subject != 0)
test(fraction=0.25, by=subject, seed={seed})
validate(folds=3, repeats=1, measure=error, by=subject, seed={seed})
tuning(folds=2, repeats=2, measure=balanced_error, rule=1se, by=subject, seed={seed})
stability(n=4, fraction=0.7, by=subject, seed={seed})
permutation(n=2, folds=2, repeats=1, measure=error, by=subject, seed={seed})
bootstrap(n=4, level=0.9, by=subject, seed={seed})
"""
