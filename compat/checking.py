"""Setting every one of R's results against ours."""

import numpy as np

from . import tolerances
from .runners import in_python

SIGNED = {"loadings", "adjloadings", "variates", "mat.c", "mat.d", "mat.e", "CEmat", "centroids", "xcoef", "ycoef"}
EXACT = {"iter", "class", "classes", "select", "keepX", "alphaX"}


def leaves(ours, theirs, path=()):
    if isinstance(theirs, dict):
        for name, value in theirs.items():
            yield from leaves(ours[name], value, (*path, name))
    elif isinstance(ours, list):
        for k, (mine, value) in enumerate(zip(ours, theirs, strict=True)):
            yield from leaves(mine, value, (*path, k))
    elif theirs is None:
        assert ours is None, path
    else:
        ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
        assert np.squeeze(ours).shape == np.squeeze(theirs).shape, path  # R drops dimensions of length 1
        yield path, ours, theirs.reshape(ours.shape)


def check(case, expected):
    """Returns the largest difference."""
    ours, signs, worst = in_python(case), 1.0, 0.0
    if fit := expected.get("fit"):
        pair = (
            (ours["fit"]["xcoef"], fit["xcoef"])
            if "xcoef" in fit
            else (ours["fit"]["loadings"]["X"], fit["loadings"]["X"])
        )
        signs = tolerances.signs(pair[0], np.asarray(pair[1]))
    for path, mine, theirs in leaves(ours, expected):
        if EXACT & set(path):
            assert np.array_equal(mine, theirs), path
            continue
        found = tolerances.difference(mine * signs if SIGNED & set(path) else mine, theirs)
        assert found <= tolerances.tolerance(case), (path, found)
        if path[:2] == ("fit", "loadings"):
            assert tolerances.same_selection(mine, theirs, case), path
        worst = max(worst, found)
    return worst
