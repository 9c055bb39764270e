"""The options of a formula, and how each reads its value."""

from collections.abc import Iterable
from typing import Any

from .values import BOOLEANS, Reader, at_least, between, boolean, listed, one_of, read_fields, text, tunable

FAMILIES = ("PLS", "sPLS", "gPLS", "sgPLS", "sgsPLS", "gradPLS", "attnPLS")
SHORTHANDS = {"PLS-R": "regression", "PLS-SVD": "svd", "PLS-W2A": "canonical", "CCA": "cca"}
METHODS = (*FAMILIES, *(f"{family}-DA" for family in FAMILIES), *SHORTHANDS)

_keep = tunable(at_least(1), listed(at_least(1)))
_mix = tunable(between(0, 1), listed(between(0, 1)))
_weight = tunable(between(0))

# Each option: its reader, and the estimator's parameter that it sets.
OPTIONS: dict[str, tuple[Reader, str | None]] = {
    "method": (one_of(METHODS, {name.lower().replace("-", ""): name for name in METHODS}), None),
    "mode": (one_of(["regression", "canonical", "svd", "cca"]), None),
    "ncomp": (tunable(at_least(1)), "n_components"),
    "keepX": (_keep, "x_penalty__keep"),
    "keepY": (_keep, "y_penalty__keep"),
    "alpha.x": (_mix, "x_penalty__alpha"),
    "alpha.y": (_mix, "y_penalty__alpha"),
    "subgroup.x": (_mix, "x_penalty__subgroup"),
    "subgroup.y": (_mix, "y_penalty__subgroup"),
    "ridge.x": (_weight, "x_ridge"),
    "ridge.y": (_weight, "y_ridge"),
    "scale": (one_of(["TRUE", "FALSE", "pareto"], BOOLEANS), "scale"),
    "transform.x": (one_of(["log", "log1p", "snv"]), "x_transform"),
    "tol": (between(0), "tol"),
    "max.iter": (at_least(1), "max_iter"),
    "rules": (one_of(["sgPLS", "bigsgPLS"]), "rules"),
    "distance": (
        one_of(["max", "centroid", "mahalanobis"], {"maxdist": "max", "centroidsdist": "centroid"}),
        "distance",
    ),
    "missing": (one_of(["error", "drop", "mean"]), "missing"),
    "route": (one_of(["auto", "moments", "passes", "factored"]), "route"),
    "chunk.rows": (at_least(1), "chunk_rows"),
    "threads": (at_least(1), "threads"),
    "device": (one_of(["cpu", "cuda"]), "device"),
    "scheduler": (text, None),
    "seed": (at_least(0), None),
    "recon.x": (_weight, "x_recon"),
    "recon.y": (_weight, "y_recon"),
    "diagonal": (boolean, "diagonal"),
    "attention": (one_of(["softmax", "linear", "none"]), "attention"),
    "decoder": (boolean, "decoder"),
    "context": (at_least(1), "context"),
    "epochs": (at_least(1), "epochs"),
}


def read_options(pairs: Iterable[tuple[str, Any]]) -> tuple[dict[str, Any], dict[str, str]]:
    return read_fields(pairs, {name: reader for name, (reader, _) in OPTIONS.items()}, "an option")
