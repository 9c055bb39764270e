"""A penalty and a step that are defined here, and nowhere else, work everywhere."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.parameters import Number, Option, Simpler, parameter
from pyplsgroup.preprocessing.columns import Present
from pyplsgroup.preprocessing.step import STEPS
from pyplsgroup.preprocessing.transforms import Transform
from pyplsgroup.solver.penalties import PENALTIES, Penalty

from .helpers import close, latent

X, Y = latent()
DATA = {"X": X, "Y": Y}


@pytest.fixture
def toys():
    """They are forgotten afterwards, so that other tests see only the built-in ones."""

    @dataclass(eq=False, repr=False)
    class Hard(Penalty):
        """Keeps the `keep` largest weights, each raised to a power."""

        power: float = parameter(1.0, Option("power.{x}", Number(0, 3), Simpler.SMALLER, per_component=True))

        prefix = "hard"

        def shrink(self, a, groups, values):
            kept = np.abs(a) >= np.sort(np.abs(a))[-int(values["keep"])]
            return kept * np.sign(a) * np.abs(a) ** values["power"]

    @dataclass(frozen=True)
    class Lift(Transform):
        """The logarithm of one more than the distance from the column's smallest training value."""

        name = "lift"
        learns = ("floor",)

        def learn(self, block, execution):
            return {"floor": Present.of(block, execution).least}

        def apply(self, learnt, chunk):
            return np.log1p(np.abs(chunk - learnt["floor"]))

    yield Hard
    del PENALTIES["Hard"], STEPS["lift"]


def lifted(rows, training):
    return np.log1p(np.abs(rows - training.min(axis=0)))


def test_they_fit_from_a_formula_and_an_estimator(toys):
    model = pls.fit("Y ~ X, method=hardPLS, ncomp=2, keepX=c(3, 5), transform.x=lift", DATA)
    by_hand = pls.PLSR(2, x_penalty=toys([3, 5])).fit(lifted(X, X), Y)
    close(model.predict(X[:5] + 1), by_hand.predict(lifted(X[:5] + 1, X)))
    assert np.count_nonzero(model.x_weights_, axis=0).tolist() == [3, 5]
    standardised = [(block - block.mean(0)) / block.std(0) for block in (lifted(X, X), Y)]
    towards = standardised[0].T @ standardised[1] @ model.y_weights_[:, 0]
    kept = towards * (model.x_weights_[:, 0] != 0)
    close(model.x_weights_[:, 0], kept / np.linalg.norm(kept), 1e-2)  # unshrunk, as a lasso's are not
    assert "hardPLS with 2 components" in model.summary() and "lift of X" in model.summary()


def test_the_step_is_learnt_inside_each_fold(toys):
    result = pls.cross_validate("y ~ X, ncomp=2, transform.x=lift", {"X": X, "y": Y[:, 0]}, folds=3)
    table = result.predictions()
    for fold in (1, 2, 3):
        test = (table["fold"] == fold).to_numpy()
        model = pls.PLSR(2).fit(lifted(X[~test], X[~test]), Y[~test, 0])
        close(table["predicted"][test], model.predict(lifted(X[test], X[~test])))


def test_they_are_tuned_saved_and_loaded(toys, tmp_path):
    formula = "Y ~ X, method=hardPLS, ncomp=2, keepX=tune(2, 24), power.x=tune(1, 2), transform.x=lift"
    tuned = pls.tune(formula, DATA, folds=3)
    first = tuned.table[tuned.table["component"] == 1].set_index(["keepX", "power.x"])["r2"]
    for (keep, power), score in first.items():
        alone = pls.PLSR(1, x_penalty=toys(keep, power), x_transform="lift")
        close(score, pls.cross_validate(alone, X, Y, folds=3).score)
    assert first.nunique() == 4
    tuned.model.save(tmp_path / "m.npz")
    loaded = pls.load(tmp_path / "m.npz")
    assert np.array_equal(loaded.predict(X + 1), tuned.model.predict(X + 1))
    assert loaded.summary() == tuned.model.summary() and loaded.x_penalty.power == tuned.best["power.x"]


@pytest.mark.parametrize("name", ["Hard", "lift"])
def test_a_file_only_names_them(toys, tmp_path, name):
    pls.fit("Y ~ X, method=hardPLS, keepX=3, transform.x=lift", DATA).save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as file:
        arrays = dict(file)
    about = json.loads(arrays["about"].tobytes().replace(f'"{name}"'.encode(), b'"os.system"'))
    np.savez(tmp_path / "m.npz", **arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})
    with pytest.raises(pls.PLSError, match=r"'os\.system'"):
        pls.load(tmp_path / "m.npz")


def test_a_subclass_of_a_penalty_is_stored_as_its_parent(tmp_path):
    class Mine(pls.Lasso):
        pass

    (model := pls.PLSR(x_penalty=Mine(3)).fit(X, Y)).save(tmp_path / "m.npz")
    assert model.summary().startswith("sPLS") and type(pls.load(tmp_path / "m.npz").x_penalty) is pls.Lasso
