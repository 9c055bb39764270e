import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.datasets import make_friedman1

import pyplsgroup as pls
from pyplsgroup.methods.attention import network

from ..helpers import classes, close, latent, python

pytest.importorskip("optax", reason="the extra `attention` is not installed")

X, y = make_friedman1(900, noise=0.5, random_state=0)
EYE = np.eye(2)


def test_softmax_attention_worked_by_hand():
    # Similarities are ±1 · ln 3 / 2, so the weights are 3/4 and 1/4.
    query = EYE * np.log(3) / 2 * np.sqrt(2)
    context, rows = np.array([[1.0, 4], [-1, 8]]), np.array([[1.0, 0], [0, 0]])
    close(network.attend(np, rows, context, query, EYE, EYE, True), [[0.5, 5], [0, 6]])
    close(network.attend(np, rows, context, query, EYE, EYE, True, EYE == 1), [[-1, 8], [1, 4]])


def test_layer_norm_and_feed_forward_worked_by_hand():
    close(network.layer_norm(np, np.array([[1.0, 5], [30, 10]])), [[-1, 1], [1, -1]], 1e-5)
    close(network.feed_forward(np, np.array([[1.0, -2]]), EYE, np.array([1, 1]), np.array([[3], [7]]), 4), [[10]])


def test_cross_attention_block_worked_by_hand():
    # The query of 0 weighs both context rows alike: [1, 0] + [0, 3] is normalised to [−1, 1].
    w = {"query": np.ones((1, 2)), "key": EYE, "value": EYE, "out": EYE, "w1": EYE, "b1": 0, "w2": 2 * EYE, "b2": 1}
    w = {f"decoder_{name}": value for name, value in w.items()}
    out = network.block(np, w, "decoder", np.array([[1.0, 0]]), np.zeros((1, 1)), np.array([[2.0, 2], [-2, 4]]), True)
    close(out, [[1, 3]], 1e-5)


def test_linear_attention_with_constructed_weights_gives_the_pls_scores():
    A, B = latent()
    model, Z = pls.PLSR(3).fit(A, B), zscore(A, ddof=1)
    W = model.x_rotations_
    query = W @ np.linalg.inv(W.T @ Z.T @ Z @ W) * np.sqrt(3)
    close(network.attend(np, Z, Z, query, W, W, False), model.transform(A))


@pytest.fixture(
    scope="module", params=[{}, {"attention": "linear", "decoder": True}], ids=["softmax", "linear decoder"]
)
def model(request):
    return pls.AttentionPLS(2, context=64, epochs=60, **request.param).fit(X[:600], y[:600])


def test_it_beats_linear_pls_on_a_nonlinear_simulation(model):
    assert model.score(X[600:], y[600:]) > pls.PLSR(2).fit(X[:600], y[:600]).score(X[600:], y[600:]) + 0.1
    close(model.x_weights_.T @ model.x_weights_, np.eye(2), 1e-10)
    close(model.y_weights_.T @ model.y_weights_, [[1]], 1e-10)


def test_a_prediction_is_the_same_alone_in_a_batch_and_whatever_the_response(model):
    together = model.predict(X)
    close([model.predict(X[[i]])[0] for i in range(0, 900, 100)], together[::100], 1e-12)
    close(model.predict(X[::-1]), together[::-1], 1e-12)
    assert np.array_equal(model.transform(X, y)[0], model.transform(X, -y)[0])


def test_a_saved_model_predicts_without_jax(model, tmp_path):
    model.save(tmp_path / "m.npz")
    np.save(tmp_path / "x.npy", X[:3])
    code = """
        import sys
        sys.modules["jax"] = None
        import pyplsgroup
        print(*pyplsgroup.load("m.npz").predict("x.npy"))
    """
    close(python(code, cwd=tmp_path).split(), model.predict(X[:3]), 1e-12)


def test_classes_seeds_and_attention_weights():
    A, labels = classes(90, 8, signal=3)
    A = pd.DataFrame(A).add_prefix("s", axis=0)
    a, b, other = (
        pls.fit("y ~ X, method=attnPLS-DA, context=20, epochs=100", {"X": A, "y": labels}, seed=seed)
        for seed in (1, 1, 2)
    )
    assert a.score(A, labels) > 0.9
    assert np.array_equal(a.transform(A), b.transform(A)) and not np.allclose(a.transform(A), other.transform(A))
    weights = a.attention_weights(A[:5])
    assert weights.shape == (5, 20) and set(weights.columns) < set(A.index)
    close(weights.sum(axis=1), np.ones(5))
    with pytest.raises(pls.PLSError, match="not linear"):
        a.selected()


def test_training_stops_early_on_noise():
    model = pls.AttentionPLS(2, context=64, epochs=500).fit(X[:600], y[:600][::-1])
    assert len(model.loss_curve_) == len(model.held_out_curve_) < 200
