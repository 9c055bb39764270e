"""OPLS: a fitted regression, turned so that its first components predict and the rest are uncorrelated with Y.

The scores span what they spanned, so no prediction changes. All the work is among the H components.
"""

from dataclasses import replace

import numpy as np

from ..errors import counted
from ..products.cross import unit
from .settings import Settings
from .solution import Solution

FLAT = 1e-9  # a singular value this far below the largest is no dimension of Y


def _orthogonal_directions(cross: np.ndarray, rank: int) -> np.ndarray:
    """As rows. The i-th lies in the first rank + i directions, where YᵀX, which is `cross`, sends it to zero."""
    size = cross.shape[1]
    found = np.zeros((0, size))
    for end in range(rank + 1, size + 1):
        direction = np.linalg.svd(np.vstack([cross, found])[:, :end])[2][-1]
        found = np.vstack([found, np.pad(direction, (0, size - end))])
    return found


def rotated(solution: Solution, settings: Settings) -> Solution:
    """With the predictive components first. The orthogonal ones are taken out of X before them."""
    x, y, count = solution.x, solution.y, solution.components
    if not count:
        return solution
    assert settings.ortho is not None and y.products is not None
    to_scores = np.linalg.inv(np.linalg.qr(x.rotations, "r"))
    basis = x.rotations @ to_scores  # orthonormal, with exact zeros; its first h columns span the first h weights
    _, values, directions = np.linalg.svd(y.products @ to_scores, full_matrices=False)
    rank = int(np.sum(values > FLAT * values[0]))
    turn = np.vstack([_orthogonal_directions(directions[:rank], rank), directions[:rank]]).T
    weights = unit((basis @ turn).T[None], signs=True)[0].T

    lengths = np.sqrt(solution.score_gram().diagonal())
    orthonormal, factor = np.linalg.qr(lengths[:, None] * (to_scores @ basis.T @ weights))  # deflation, in turn
    order = np.roll(np.arange(count), rank)
    mixing = (orthonormal * factor.diagonal() / lengths[:, None])[:, order]  # the new scores are T·mixing
    squares, weights = np.square(factor.diagonal())[order], weights[:, order]

    assert x.products is not None
    x_products, y_products = x.products @ mixing, y.products @ mixing * (np.arange(count) < rank)
    y_weights = unit(y_products.T[None])[0].T
    x_groups, y_groups = settings.x.groups, settings.y.groups
    warnings = list(solution.warnings)
    if count == settings.components and count - rank != settings.ortho:
        warnings.append(
            f"Y, as it was prepared, has {counted(rank, 'independent dimension')}. So the model has that many "
            f"predictive components, and {count - rank} orthogonal instead of {settings.ortho}."
        )
    return replace(
        solution,
        x=replace(
            x,
            weights=weights,
            rotations=x.rotations @ mixing,
            loadings=x_products / squares,
            group_norms=None if x_groups is None else x_groups.norms(weights),
            products=x_products,
        ),
        y=replace(
            y,
            weights=y_weights,
            rotations=y_weights,
            loadings=y_products / squares,
            group_norms=None if y_groups is None else y_groups.norms(y_weights),
            products=y_products,
        ),
        gram=np.diag(squares),
        strengths=np.linalg.norm(y_products, axis=0) / solution.size.freedom,
        warnings=warnings,
        unrotation=np.linalg.inv(mixing),
    )
