"""Sparse matrices give what their dense twins do, are not made dense, and are left as they were."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import pyplsgroup as pls
from pyplsgroup.data.sparse import SparseRows

ROWS, WIDTH = 90, 60


@pytest.fixture
def X():
    """Counts, with an empty row, an empty column, a constant one, a full one and a nearly full one."""
    rng = np.random.default_rng(0)
    X = rng.poisson(4, (ROWS, WIDTH)) * (rng.random((ROWS, WIDTH)) < 0.08) * 1.0
    X[:, 0], X[:, 1], X[:, 2], X[:, 3] = 0, 7, rng.poisson(20, ROWS), rng.poisson(2, ROWS)
    X[5, 3:] = 0
    return X


@pytest.fixture
def Y(X):
    rng = np.random.default_rng(1)
    return X @ rng.normal(size=(WIDTH, 3)) + rng.normal(size=(ROWS, 3))


def same(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def assert_same_model(estimator, matrix, X, y, **options):
    expected = estimator.fit(X, y, **options).transform(X), estimator.predict(X)
    estimator.fit(matrix, y, **options)
    same(estimator.transform(matrix), expected[0])
    same(estimator.predict(matrix), expected[1])


@pytest.mark.parametrize("route", ["moments", "passes", "factored"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [pls.PLSR, pls.PLSDA])
def test_every_route(X, Y, kind, route, weighted):
    weights = np.arange(ROWS) % 4 * 0.7 if weighted else None
    y = Y.argmax(axis=1) if kind is pls.PLSDA else Y
    assert_same_model(kind(3, route=route, chunk_rows=25), sparse.csr_array(X), X, y, sample_weight=weights)


def untidy(X, repeats):
    """CSR with unsorted columns and explicit zeros. With `repeats`, every cell is stored as two halves."""
    rng = np.random.default_rng(2)
    rows, columns = np.nonzero((X != 0) | (rng.random(X.shape) < 0.02))
    rows, columns = np.repeat(rows, repeats), np.repeat(columns, repeats)
    order = np.lexsort((rng.random(len(rows)), rows))
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_matrix((X[rows, columns][order] / repeats, columns[order], starts), X.shape)


FORMS = {
    "csc": sparse.csc_matrix,
    "lil": sparse.lil_array,
    "dok": sparse.dok_array,
    "unsorted": lambda X: untidy(X, 1),
    "repeats": lambda X: untidy(X, 2),
    "coo with repeats": lambda X: untidy(X, 2).tocoo(),
    "csc with repeats": lambda X: untidy(X.T, 2).T,
    "int8": lambda X: sparse.csr_array((X * 3).astype(np.int8)),
    "bool": lambda X: sparse.csr_array(X > 3),
    "longdouble": lambda X: sparse.csr_array(X.astype(np.longdouble)),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_are_read_right_and_left_alone(X, Y, form):
    matrix = FORMS[form](X)
    arrays = {name: value for name, value in vars(matrix).items() if isinstance(value, np.ndarray)}
    before = {name: array.copy() for name, array in arrays.items()}
    assert_same_model(pls.PLSR(3, route="moments"), matrix, matrix.toarray().astype(float), Y)
    for name, array in arrays.items():
        assert getattr(matrix, name) is array and array.flags.writeable
        assert_array_equal(array, before[name])


def test_an_unsorted_matrix_is_not_copied(X):
    matrix = untidy(X, 1)
    assert np.shares_memory(SparseRows.of(matrix, "X").matrix.data, matrix.data)


@pytest.mark.parametrize("route", ["moments", "passes"])
def test_a_large_mean_costs_no_digits(X, Y, route):
    """Column 2 is full. Column 3 is full but for a row of hardly any weight."""
    shifted, weights = X.copy(), np.ones(ROWS)
    shifted[:, 2:4] += 2.0**30
    shifted[5, 3], weights[5] = 0, 1e-18
    assert_same_model(
        pls.PLSR(3, route=route, chunk_rows=40), sparse.csr_array(shifted), shifted, Y, sample_weight=weights
    )


def test_rows_that_differ_only_in_unused_columns_tie(X, Y):
    """The AUC counts ties, and sparse data have many."""
    model = pls.PLSR(2, x_penalty=pls.Lasso(10), chunk_rows=7).fit(X, Y)
    used, twins = model.x_weights_.any(axis=1), X[::-1].copy()
    twins[:, used] = X[:, used]
    scores = model.transform(sparse.csr_array(np.vstack([X, X[:3], twins])))
    assert_array_equal(scores[:ROWS], scores[-ROWS:])


@pytest.mark.parametrize(
    "steps", ["log1p", ["present(0.06)", "sqrt", "variable(20)"], ["variable(30)", "clr(1)"], "snv"], ids=str
)
def test_steps(X, Y, steps):
    assert_same_model(pls.PLSR(3, x_transform=steps, chunk_rows=40), sparse.csr_array(X), X, Y)


@pytest.mark.parametrize("missing", ["mean", "median", "drop"])
def test_gaps(X, Y, missing):
    complete = X.copy()
    X[[3, 40], [2, 17]] = np.nan
    found, expected = (pls.PLSR(3, missing=missing).fit(data, Y) for data in (sparse.csr_array(X), X))
    same(found.predict(complete), expected.predict(complete))


@pytest.mark.parametrize("column", [2, 17])
@pytest.mark.parametrize(("cell", "steps"), [(np.nan, None), (np.inf, None), (-2, "sqrt")])
def test_a_bad_cell_is_placed(X, Y, cell, steps, column):
    model = pls.PLSR(2, x_transform=steps, chunk_rows=25).fit(X, Y)
    X[40, column] = cell
    for use in (model.predict, lambda matrix: model.fit(matrix, Y)):
        with pytest.raises(pls.PLSError, match=f"row 41, column {column + 1}"):
            use(sparse.csr_array(X))


def test_bad_matrices(X, Y):
    matrix = sparse.csr_array(X)
    with pytest.raises(pls.PLSError, match="Complex"):
        pls.PLSR().fit(matrix * 1j, Y)
    matrix.indices[4] = WIDTH
    with pytest.raises(pls.PLSError, match="X is not a valid sparse matrix"):
        pls.PLSR().fit(matrix, Y)


def test_sparse_responses_and_indicators(X, Y):
    same(pls.PLSR(2).fit(Y, sparse.csr_array(X)).predict(Y), pls.PLSR(2).fit(Y, X).predict(Y))
    indicators = np.eye(3)[Y.argmax(axis=1)]
    assert_array_equal(
        pls.PLSDA().fit(X, sparse.csr_array(indicators)).predict(X), pls.PLSDA().fit(X, indicators).predict(X)
    )


def test_a_pipeline_is_validated(X, Y):
    X[3, 17] = np.nan
    pipeline = make_pipeline(MaxAbsScaler(), pls.PLSR(2, missing="drop"))
    found, expected = (pls.cross_validate(pipeline, data, Y, folds=3, seed=1) for data in (sparse.coo_matrix(X), X))
    same(found.score, expected.score)


def test_partial_fit(X, Y):
    model, matrix = pls.PLSR(3), sparse.csr_array(X)
    for rows in (slice(1), slice(1, 50), slice(50, None)):
        model.partial_fit(matrix[rows], Y[rows])
    same(model.predict(matrix), pls.PLSR(3).fit(X, Y).predict(X))


@pytest.mark.parametrize(
    ("formula", "execution"),
    [
        ("y ~ A, method=sPLS-DA, keepX=10", "route=auto"),
        ("y ~ A, method=sPLS-DA, keepX=10", "route=passes, chunk.rows=30"),
        ("y ~ A, method=PLS-DA", "route=moments"),
        ("y ~ A + B, method=PLS-DA", "route=auto"),
        ("y ~ A + B, method=DIABLO", "chunk.rows=30"),
    ],
)
def test_formulas_and_validation(X, Y, formula, execution):
    dense = {"y": Y.argmax(axis=1), "A": X[:, :40], "B": X[:, 40:]}
    given = dense | {"A": sparse.csr_array(dense["A"]), "B": sparse.coo_matrix(dense["B"])}
    runs = (f"{formula}, ncomp=2, {execution}", given), (f"{formula}, ncomp=2", dense)
    same(*(pls.fit(text, data).decision_function(data) for text, data in runs))
    found, expected = (pls.cross_validate(text, data, folds=3, seed=1) for text, data in runs)
    assert found.metrics == pytest.approx(expected.metrics, rel=1e-9)


@pytest.mark.parametrize("steps", [None, ["present(0.004)", "log1p"]], ids=str)
def test_no_dense_rows_are_made(monkeypatch, steps):
    """At a size where dense data would be pooled for validation."""
    matrix, y = sparse.random_array((2000, 4000), density=0.005, format="csr", random_state=0), np.arange(2000) % 3
    monkeypatch.delattr(SparseRows, "__getitem__")
    model = pls.PLSDA(2, x_penalty=pls.Lasso(20), x_transform=steps)

    def work():
        model.fit(matrix, y).predict(matrix)
        pls.cross_validate(model, matrix, y, folds=3, seed=1)

    work()  # so that imports and compiling are not counted
    tracemalloc.start()
    try:
        work()
        assert tracemalloc.get_traced_memory()[1] < 2000 * 4000  # a byte for each cell
    finally:
        tracemalloc.stop()
