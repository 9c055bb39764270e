import numpy as np
import pytest
from sklearn.base import clone

import pyplsgroup as pls

from ..helpers import BY_MODE, classes, close, latent, same_model, study

PARTS = np.split(np.arange(60), [1, 20, 20, 45])


@pytest.mark.parametrize("mode", BY_MODE)
def test_a_stream_equals_a_batch_fit_and_continues_after_saving(tmp_path, mode):
    X, Y = latent()
    estimator = BY_MODE[mode](3, x_penalty=pls.SparseGroupLasso(3, 0.5), x_groups=np.arange(24) // 4)
    batch, stream = clone(estimator).fit(X, Y), clone(estimator)
    same_model(clone(estimator).fit((X[rows], Y[rows]) for rows in PARTS), batch)
    for rows in PARTS:
        stream.partial_fit(X[rows], Y[rows]).save(tmp_path / "m.npz")
        stream = pls.load(tmp_path / "m.npz")
    same_model(stream, batch)
    close(stream.transform(X), batch.transform(X))


@pytest.mark.parametrize("distance", ["max", "mahalanobis"])
def test_classes_may_first_appear_late(tmp_path, distance):
    X, y = classes()
    stream = pls.PLSDA(distance=distance)
    for label in "cab":
        stream.partial_fit(X[y == label], y[y == label]).save(tmp_path / "m.npz")
        stream = pls.load(tmp_path / "m.npz")
    close(stream.decision_function(X), pls.PLSDA(distance=distance).fit(X, y).decision_function(X))


def test_pls_svd_streams_in_p_by_q_numbers(tmp_path):
    X, Y = latent(p=50_000, q=2)
    stream = pls.PLSC().fit((X[rows], Y[rows]) for rows in PARTS)
    same_model(stream, pls.PLSC().fit(X, Y))
    stream.save(tmp_path / "m.npz")
    assert (tmp_path / "m.npz").stat().st_size < 8 * 50_000 * 20
    with pytest.raises(pls.PLSError, match="keeps only XᵀY"):
        stream.predict(X)


def test_lists_of_files_and_chunks_with_a_formula(tmp_path):
    genes, samples, _ = study()
    table = genes.join(samples["class"])
    chunks = [table[:10], table[10:25].iloc[:, ::-1], table[25:]]
    for k, chunk in enumerate(chunks):
        chunk.to_csv(tmp_path / f"{k}.csv")
    expected = pls.fit("class ~ ., method=PLS-DA", table)
    for data in (iter(chunks), sorted(tmp_path.iterdir()), map(str, sorted(tmp_path.iterdir()))):
        same_model(pls.fit("class ~ ., method=PLS-DA", data), expected)
    with pytest.raises(pls.PLSError, match="Tuning reads the rows many times"):
        pls.fit("class ~ ., method=PLS-DA, ncomp=tune(1:2)", iter(chunks))


def test_a_refused_chunk_loses_nothing():
    X, Y = latent()
    stream = pls.PLSR().partial_fit(X[:30], Y[:30])
    for bad in (np.full((30, 24), np.nan), X[30:, :5]):
        with pytest.raises(pls.PLSError):
            stream.partial_fit(bad, Y[30:])
    same_model(stream.partial_fit(X[30:], Y[30:]), pls.PLSR().fit(X, Y))


@pytest.mark.parametrize("route", [None, "moments", "passes", "factored"])
@pytest.mark.parametrize("shape", [(300, 5), (10, 1500)])
def test_partial_fit_continues_a_fit_on_every_route(route, shape):
    X, Y = latent(*shape, 3)
    model = pls.PLSR(route=route).fit(X[:6], Y[:6]).partial_fit(X[6:8], Y[6:8]).partial_fit(X[8:], Y[8:])
    same_model(model, pls.PLSR().fit(X, Y))


def test_rows_are_not_added_to_data_that_have_changed():
    X, Y = latent()
    model = pls.PLSR(route="passes").fit(X, Y)
    X[3, 3] += 1
    with pytest.raises(pls.PLSError, match="have changed since"):
        model.partial_fit(X, Y)
