"""A pickle names only public classes, and holds a model file, so no move within the package breaks it."""

import pickle
import pickletools

import pytest

import pyplsgroup as pls

from ..helpers import close, latent

X, Y = latent()


@pytest.mark.parametrize(
    "estimator",
    [
        pls.PLSR(x_penalty=pls.Lasso(3), x_transform="snv"),
        pls.GradientPLS(),
        pls.BlockPLSR(blocks={"a": 4, "b": X.shape[1] - 4}),
    ],
    ids=repr,
)
def test_it_names_no_inner_module(estimator):
    stored = pickle.dumps(estimator.fit(X, Y))
    texts = [argument for _, argument, _ in pickletools.genops(stored) if isinstance(argument, str)]
    assert {text for text in texts if text.startswith("pyplsgroup")} == {"pyplsgroup"}
    close(pickle.loads(stored).predict(X), estimator.predict(X), 1e-15)


def test_rows_can_be_added_after_it():
    model = pickle.loads(pickle.dumps(pls.PLSR(route="moments").fit(X[:20], Y[:20])))
    close(model.partial_fit(X[20:], Y[20:]).predict(X), pls.PLSR().fit(X, Y).predict(X))
