"""Simulated studies whose truth is known. Each function takes a generator, and gives the data of a formula.

`y` is a number and `c` a class. With no `effect`, neither has anything to do with X beyond what the design explains.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def plain(rng, n=30, p=100, classes=2, effect=0.0):
    """The effect is a shift of the first class in ten features."""
    c = np.arange(n) % classes
    X = rng.normal(size=(n, p)) + effect * np.outer(c == 0, np.arange(p) < 10)
    return {"X": X, "c": c, "y": rng.normal(size=n), "Y": rng.normal(size=(n, 4))}


def rare_class(rng):
    return plain(rng, 50) | {"c": (np.arange(50) < 8).astype(int)}


def correlated(rng):
    """Three factors make most of X."""
    data = plain(rng)
    return data | {"X": 0.3 * data["X"] + rng.normal(size=(30, 3)) @ rng.normal(size=(3, 100))}


def subjects(rng, count=12, rows=4, changing=0, effect=0.0):
    """A subject's rows are alike in X and y. The first `changing` subjects have both classes, and the rest one."""
    subject = np.repeat(np.arange(count), rows)
    c = np.where(subject < changing, np.arange(len(subject)), subject) % 2
    X = rng.normal(size=(count, 50))[subject] + 0.5 * rng.normal(size=(len(subject), 50))
    y = rng.normal(size=count)[subject] + 0.5 * rng.normal(size=len(subject))
    return {"X": X + effect * np.outer(c, np.arange(50) < 10), "c": c, "y": y, "subject": subject}


def paired(rng, effect=0.0):
    return subjects(rng, count=16, rows=2, changing=16, effect=effect)


def labs(rng, effect=0.0):
    """Three labs differ in X, in y, and in their shares of the classes."""
    lab = np.repeat(np.arange(3), 16)
    c = (np.arange(48) % 16 < np.array([3, 8, 13])[lab]).astype(int)
    X = 2 * rng.normal(size=(3, 50))[lab] + rng.normal(size=(48, 50)) + effect * np.outer(c, np.arange(50) < 10)
    return {"X": X, "c": c, "y": 2 * lab + rng.normal(size=48), "lab": lab}


def ages(rng):
    """Age drives X, y and the class."""
    age = rng.normal(size=40)
    y = 2 * age + rng.normal(size=40)
    c = (y > np.median(y)).astype(int)
    X = np.outer(age, rng.normal(size=50)) + rng.normal(size=(40, 50))
    return {"X": X, "c": c, "y": y, "age": age}


def factor(rng, n=60, p=100, real=10, effect=1.0):
    """One factor is in y, in Y and in the first `real` features."""
    shared = rng.normal(size=(n, 1))
    X = effect * shared * (np.arange(p) < real) + rng.normal(size=(n, p))
    return {"X": X, "y": shared[:, 0] + 0.5 * rng.normal(size=n), "Y": shared + rng.normal(size=(n, 4))}


def smooth(rng, effect=0.0):
    """Maps of 200 regions on a ring, in which neighbours are alike."""
    maps = gaussian_filter1d(rng.normal(size=(200, 21)), 5, axis=0, mode="wrap")
    return {"X": maps[:, 1:] + effect * maps[:, :1] * (np.arange(20) < 5), "y": maps[:, 0]}


def two_factors(rng, n=100, p=200, real=20):
    """Each is in half of Y's eight columns and in `real` features, with nearly the same strength."""
    factors, X = rng.normal(size=(n, 2)), rng.normal(size=(n, p))
    X[:, : 2 * real] += np.repeat(factors * [0.42, 0.4], real, axis=1)
    return {"X": X, "Y": np.repeat(factors, 4, axis=1) + rng.normal(size=(n, 8))}


def blocks(rng, n=40, p=40, shared=0.0, effect=0.0):
    """Three blocks. The first ten features of each hold a factor that they share, and one that is in y and c too."""
    common, y = rng.normal(size=(2, n, 1))
    signal = (shared * common + effect * y) * (np.arange(p) < 10)
    data = {name: signal + rng.normal(size=(n, p)) for name in ("A", "B", "C")}
    y = y[:, 0] + 0.5 * rng.normal(size=n)
    return data | {"y": y, "c": (y > np.median(y)).astype(int)}


def with_new_rows(rng, n, p, heavy=False, classes=2):
    """Three factors in X, of which two are in y and c. `new` has 500 further rows. Heavy noise is Student's t₃."""
    count = n + 500
    noise = rng.standard_t(3, (count, p + 1)) / np.sqrt(3) if heavy else rng.normal(size=(count, p + 1))
    factors = rng.normal(size=(count, 3))
    y = factors[:, 0] + 0.5 * factors[:, 1] + 0.5 * noise[:, -1]
    X = factors @ (0.5 * rng.normal(size=(3, p))) + noise[:, :p]
    every = {"X": X, "y": y, "c": np.digitize(y, [0.0] if classes == 2 else [-0.2, 1.0])}
    every |= {"A": X[:, : p // 2], "B": X[:, p // 2 :]}
    return {name: each[:n] for name, each in every.items()} | {"new": {name: each[n:] for name, each in every.items()}}


def with_population(rng, n=48, p=100, effect=1.0, rows=1, heavy=False):
    """A factor in ten features, y, Y and c. `test` has 40 further samples, and `new` so many that they tell the truth.

    Each subject has so many `rows`, which are alike. Heavy noise in y is Student's t₃.
    """

    def draw(count, rows):
        subject = np.arange(count) // rows
        shared = rng.normal(size=(count, 1))[subject]
        X = effect * shared * (np.arange(p) < 10) + rng.normal(size=(count, p))[subject]
        noise = rng.standard_t(3, count) / np.sqrt(3) if heavy else rng.normal(size=count)
        return {
            "X": X + 0.3 * rng.normal(size=(count, p)),
            "y": shared[:, 0] + 0.5 * noise,
            "Y": shared + rng.normal(size=(count, 4)),
            "c": (shared[:, 0] > 0).astype(int),
            "subject": subject,
        }

    return draw(n, rows) | {"test": draw(40, 1), "new": draw(5000, 1)}


def linear(rng):
    """The coefficients are 1, −2, 0, 0, 0."""
    X = rng.normal(size=(200, 5))
    return {"X": X, "y": X[:, 0] - 2 * X[:, 1] + rng.normal(size=200)}
