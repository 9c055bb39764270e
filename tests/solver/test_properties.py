"""What must hold for any data, with seeded examples from Hypothesis."""

import tempfile
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import pyplsgroup as pls
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.formula.files import spec_from_text
from pyplsgroup.formula.nodes import Condition, Cuts, Formula, Input, Side, Spec, Term, Tune
from pyplsgroup.products.gathering import of_chunk
from pyplsgroup.products.moments import Wanted, merge

from ..helpers import BY_MODE, ROUTES, close, latent, same_model

pytestmark = pytest.mark.filterwarnings("ignore:Component . did not converge")
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 10**6)

GROUPS, SUBGROUPS = np.arange(24) % 6, np.arange(24) % 12
PENALTIES = st.one_of(
    st.builds(pls.Lasso, st.integers(2, 24)),
    st.builds(pls.GroupLasso, st.integers(1, 6)),
    st.builds(pls.SparseGroupLasso, st.integers(1, 5), st.floats(0, 1)),
    st.builds(pls.SubgroupLasso, st.integers(1, 6), st.floats(0, 0.5), st.floats(0, 0.5)),
)
ANY_PENALTY = PENALTIES | st.none()


@st.composite
def models(draw, penalties=ANY_PENALTY):
    kind = BY_MODE[draw(st.sampled_from(list(BY_MODE)))]
    ridges = {"x_ridge": 0.1, "y_ridge": 0.2} if kind is pls.RCCA else {}
    scale = draw(st.sampled_from([True, False, "pareto"]))
    return kind(2, x_penalty=draw(penalties), x_groups=GROUPS, x_subgroups=SUBGROUPS, scale=scale, **ridges)


@seeded
@given(
    models(),
    seeds,
    st.sampled_from(ROUTES),
    st.integers(1, 70),
    st.integers(1, 4),
    st.sampled_from(["f8", "f4", ">f8", "u1", "i1"]),
    st.sampled_from("CF"),
)
def test_how_the_rows_are_held_and_visited_changes_nothing(model, seed, route, rows, threads, dtype, order):
    X, Y = latent(seed=seed)
    X = np.clip(np.round(2 * X + 64), 0, 127)
    shuffled = np.random.default_rng(seed).permutation(len(X))
    other = clone(model).set_params(route=route, chunk_rows=rows, threads=threads)
    same_model(other.fit(X[shuffled].astype(dtype, order), Y[shuffled]), model.fit(X, Y), 1e-8)


@seeded
@given(seeds, st.sets(st.integers(1, 59), max_size=12), st.randoms(use_true_random=False))
def test_moments_merge_in_any_order(seed, cuts, random):
    X, Y = latent(seed=seed)
    pieces = zip(np.split(X, sorted(cuts)), np.split(Y, sorted(cuts)), strict=True)
    parts = [of_chunk(Wanted(True, True), x, y) for x, y in pieces]
    while len(parts) > 1:
        random.shuffle(parts)
        parts = [reduce(merge, parts[:2]), *parts[2:]]
    (whole,) = parts
    close(np.block([[whole.x.gram, whole.yx.T], [whole.yx, whole.y.gram]]), 59 * np.cov(X.T, Y.T), 1e-13)
    close(whole.x.mean, X.mean(axis=0), 1e-13)


@seeded
@given(models(PENALTIES), seeds, st.booleans())
def test_exactly_keep_survive(model, seed, tied):
    X, Y = latent(seed=seed)
    if tied:
        X[:, 1::2] = X[:, ::2]  # every column, and every group, has a twin
    chosen = model.fit(X, Y).selected(by="feature" if isinstance(model.x_penalty, pls.Lasso) else "group")
    assert chosen["component"].value_counts().tolist() == [model.x_penalty.keep] * 2


@seeded
@given(seeds, st.sampled_from(["lasso", "group", "sparse", "sub"]), st.integers(2, 3), st.floats(0, 1), st.floats(0, 1))
def test_each_penalty_solves_its_proximal_problem(seed, kind, keep, alpha, share):
    """With one response and no scaling, the first weights are S(Xᵀy) at length 1."""
    rng = np.random.default_rng(seed)
    a, groups = rng.normal(size=12), np.repeat(np.arange(4), [2, 4, 3, 3])
    subgroups = np.repeat(np.arange(7), [1, 1, 3, 1, 3, 2, 1])
    alpha = {"lasso": 1.0, "group": 0.0}.get(kind, alpha)
    inner = (1 - alpha) * share * (kind == "sub")
    penalty = {
        "lasso": pls.Lasso(keep),
        "group": pls.GroupLasso(keep),
        "sparse": pls.SparseGroupLasso(keep, alpha),
        "sub": pls.SubgroupLasso(keep, alpha, inner),
    }[kind]
    model = pls.PLSR(1, x_penalty=penalty, x_groups=groups, x_subgroups=subgroups, scale=False, rules="bigsgPLS")
    u = model.fit(np.array([a, -a]), [0.5, -0.5]).x_weights_[:, 0]
    u *= np.sign(u @ a)

    def norms(w, labels):
        return np.sqrt(np.bincount(labels) * np.bincount(labels, w * w)).sum()

    def cost(w):
        return (1 - alpha - inner) * norms(w, groups) + inner * norms(w, subgroups) + alpha / 2 * np.abs(w).sum()

    # The solution is t·u for some t and λ. Optimality along u, and along its largest entry, gives both.
    j, step = np.abs(u).argmax(), 1e-6
    axis = np.eye(12)[j] * step
    system = [[1, cost(u)], [u[j], (cost(u + axis) - cost(u - axis)) / (2 * step)]]
    assume(abs(np.linalg.det(system)) > 1e-3)  # otherwise the two directions say the same
    t, level = np.linalg.solve(system, [u @ a, a[j]])
    best = np.sum((t * u - a) ** 2) / 2 + level * cost(t * u)
    assert min(t, level) > 0
    for direction in (*np.eye(12), *-np.eye(12), *rng.normal(size=(50, 12)), *(a * (groups == k) for k in range(4))):
        other = t * u + 1e-3 * direction
        assert np.sum((other - a) ** 2) / 2 + level * cost(other) >= best - 1e-8


@seeded
@given(models(), seeds)
def test_save_and_load_changes_no_prediction(model, seed):
    X, Y = latent(seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        model.fit(X[:40], Y[:40]).save(Path(folder, "model.npz"))
        close(pls.load(Path(folder, "model.npz")).predict(X[40:]), model.predict(X[40:]), 1e-14)


names = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=6) | st.sampled_from(
    ["x", "a.b", "400", "1e3", "read", ".", "a*", "`", "c", "TRUE"]
)
counts = st.integers(1, 40)
terms = st.builds(Term, names, st.none() | names, st.none() | names, minus=st.booleans())
groupings = st.builds(Term, names, st.none() | names) | st.builds(Cuts, st.just("blocks"), st.tuples(counts))
sides = st.builds(
    lambda first, rest, groups: Side((first, *rest), *groups),
    st.builds(Term, names) | st.just(Term("g*", pattern=True)),
    st.lists(terms, max_size=3),
    st.lists(groupings, max_size=2),
)
options = st.fixed_dictionaries(
    {},
    optional={
        "method": st.sampled_from(["sPLS-DA", "CCA"]),
        "keepX": st.lists(counts, min_size=2) | st.builds(Tune, st.lists(counts, min_size=1).map(tuple)),
        "alpha.x": st.floats(0, 1),
        "scale": st.sampled_from([True, False, "pareto"]),
    },
)
inputs = st.builds(
    Input,
    st.lists(names, min_size=1, max_size=2).map(tuple),
    read=st.builds(ReadOptions, id=st.none() | names, sep=st.sampled_from([None, "\t", ";", " "])),
)
specs = st.builds(
    Spec,
    st.builds(Formula, sides, sides, options),
    st.dictionaries(names, inputs, max_size=2),
    st.dictionaries(names, inputs, max_size=2),
    st.fixed_dictionaries({}, optional={"validate": st.fixed_dictionaries({"by": names, "folds": st.just("loo")})}),
    st.lists(st.builds(Condition, names, st.sampled_from(["==", "<"]), st.tuples(names)), max_size=2).map(tuple),
)


@settings(seeded, max_examples=200)
@given(specs)
def test_a_printed_spec_parses_to_itself(spec):
    assert spec_from_text(str(spec), is_yaml=False) == spec
