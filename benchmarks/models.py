"""PLS, gradient PLS and attention PLS on held-out rows: python -m benchmarks.models [PART…]"""

from functools import partial

from sklearn.datasets import load_diabetes, load_digits, make_friedman1
from sklearn.model_selection import train_test_split

import pyplsgroup as pls

from . import data
from .harness import main, race

MODELS = {
    "PLS": ("PLS", {}),
    "gradient PLS": ("gradPLS", {}),
    "feed-forward only": ("attnPLS", {"attention": "none"}),
    "attention, softmax": ("attnPLS", {}),
    "attention, linear": ("attnPLS", {"attention": "linear"}),
    "attention with decoder": ("attnPLS", {"decoder": True}),
}


def _split(name):
    if name == "Fashion-MNIST":
        (X, y), (X_new, y_new) = data.fashion(), data.fashion("t10k")
        return X, X_new, y, y_new
    if name == "Friedman 1":
        return train_test_split(*make_friedman1(4000, noise=1.0, random_state=0), random_state=0)
    return train_test_split(*(load_digits if name == "digits" else load_diabetes)(return_X_y=True), random_state=0)


def contestant(name, ncomp, classify, method, options):
    X, X_new, y, y_new = _split(name)
    work = partial(pls.fit, "y ~ X", {"X": X, "y": y}, method=method + "-DA" * classify, ncomp=ncomp, **options)
    return work, lambda model: format(model.score(X_new, y_new), ".1%" if classify else ".3f")


def _race(name, ncomp, classify):
    contestants = {label: partial(contestant, name, ncomp, classify, *model) for label, model in MODELS.items()}
    race(f"{name}, {ncomp} components", contestants, "Held-out accuracy" if classify else "Held-out R²")


def digits():
    _race("digits", 9, classify=True)


def diabetes():
    _race("diabetes", 3, classify=False)


def friedman():
    _race("Friedman 1", 3, classify=False)


def fashion():
    _race("Fashion-MNIST", 20, classify=True)


if __name__ == "__main__":
    main(digits, diabetes, friedman, fashion)
