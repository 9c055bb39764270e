"""The textbook algorithm: slow, literal, deflating the data, and sharing no code with the package."""

from types import SimpleNamespace

import numpy as np
from scipy.optimize import brentq


def soft(a, cut):
    return np.sign(a) * np.maximum(np.abs(a) - cut, 0)


def shrunk(a, cut):
    norm = np.linalg.norm(a)
    return a * max(0, 1 - cut / norm) if norm else a


def within_group(a, lam, alpha, inner, subgroups):
    a = soft(a, lam * alpha / 2)
    for label in set(subgroups) if inner else ():
        part = subgroups == label
        a[part] = shrunk(a[part], lam * inner * np.sqrt(part.sum()))
    return a


def vanishing_point(a, alpha, inner, subgroups):
    """By bisection on whether the group survives."""
    outer = (1 - alpha - inner) * np.sqrt(len(a))

    def excess(lam):
        return np.linalg.norm(within_group(a, lam, alpha, inner, subgroups)) - lam * outer or -1e-300

    return brentq(excess, 0, 100 * np.abs(a).sum(), xtol=1e-300, rtol=1e-15, maxiter=2000) if a.any() else 0


def penalise(a, kind=None, keep=None, groups=None, subgroups=None, alpha=0.0, inner=0.0, rules="sgPLS", is_x=True):
    if kind is None:
        return a
    if kind == "lasso":
        return soft(a, np.sort(np.abs(a))[::-1][keep] if keep < len(a) else 0)
    parts = [groups == label for label in dict.fromkeys(groups)]
    subgroups = groups if subgroups is None else subgroups
    kappa = 0.5 if kind == "group" or (kind == "sparse group" and rules == "sgPLS") else 1
    points = np.array(
        [
            2 * np.linalg.norm(a[part]) / np.sqrt(part.sum())
            if kind == "group"
            else vanishing_point(a[part], alpha, inner, subgroups[part])
            for part in parts
        ]
    )
    if keep < len(parts):
        lam = np.sort(points)[::-1][keep]
    else:
        lam = max(points.min() - 1, 0) if kind == "sparse group" and rules == "sgPLS" and is_x else 0
    out = np.zeros_like(a)
    for part, point in zip(parts, points, strict=True):
        if point > lam:
            thinned = within_group(a[part], lam, alpha, inner, subgroups[part])
            out[part] = shrunk(thinned, kappa * lam * (1 - alpha - inner) * np.sqrt(part.sum()))
    return out


def unit(a):
    return a / np.linalg.norm(a)


def inverse_root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(values) @ vectors.T


def fit(X, Y, ncomp, mode="regression", x=None, y=None, scale=True, rules="sgPLS", ridge=(0, 0), tol=1e-6):
    x, y, n = x or {}, y or {}, len(X)
    y_mean, y_scale = Y.mean(0), Y.std(0, ddof=1) if scale else 1
    X = (X - X.mean(0)) / (X.std(0, ddof=1) if scale else 1)
    Y = Y0 = (Y - y_mean) / y_scale
    if mode == "cca":
        X, Y = (
            B @ inverse_root(B.T @ B / (n - 1) + lam * np.eye(B.shape[1])) for B, lam in zip((X, Y), ridge, strict=True)
        )
    squared = rules == "sgPLS" and all(side.get("kind") in (None, "lasso") for side in (x, y))
    found = []
    for _ in range(ncomp):
        M = X.T @ Y / (n - 1 if mode == "cca" else 1)
        left, _, right = np.linalg.svd(M, full_matrices=False)
        sign = np.sign(left[np.abs(left[:, 0]).argmax(), 0])
        u, v, iterations = sign * left[:, 0], sign * right[0], 0
        while iterations < 500:
            old, u = u, unit(penalise(M @ v, rules=rules, **x))
            v = unit(penalise(M.T @ u, rules=rules, is_x=False, **y))
            iterations += 1
            if np.linalg.norm(u - old) ** (2 if squared else 1) <= tol:
                break
        xi, omega = X @ u, Y @ v
        c = u if mode in ("svd", "cca") else X.T @ xi / (xi @ xi)
        e = (
            v
            if mode in ("svd", "cca")
            else Y.T @ omega / (omega @ omega)
            if mode == "canonical"
            else Y.T @ xi / (xi @ xi)
        )
        X, Y = X - np.outer(xi, c), Y - np.outer(xi if mode == "regression" else omega, e)
        found.append((u, v, xi, omega, c, e, iterations))
    u, v, xi, omega, c, e, iterations = (np.array(part).T for part in zip(*found, strict=True))
    fitted = xi @ np.linalg.lstsq(xi, Y0, rcond=None)[0] * y_scale + y_mean
    return SimpleNamespace(u=u, v=v, xi=xi, omega=omega, c=c, e=e, iterations=iterations, fitted=fitted)
