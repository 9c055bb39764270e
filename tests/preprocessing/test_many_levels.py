"""A covariate of many levels is absorbed, and gives what its indicators would."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.preprocessing import covariates

from ..helpers import close


def plates(rows=600, levels=60):
    rng = np.random.default_rng(0)
    plate = rng.permutation(rows) % levels
    sheet = pd.DataFrame({"plate": [f"p{k}" for k in plate], "age": rng.normal(size=rows) + plate / levels})
    sheet["sex"], sheet["w"] = rng.choice(["f", "m"], rows), rng.uniform(0.5, 2, rows)
    sheet["lab"], sheet["site"] = rng.choice(list("ABC"), rows), np.array(list("DE"))[plate % 2]
    X = rng.normal(size=(rows, 8)) + rng.normal(size=(levels, 8))[plate] + sheet[["age"]].to_numpy()
    X[:, 7] = 3.1 * plate
    sheet["y"] = X[:, :3].sum(axis=1) + rng.normal(size=rows) + (sheet["lab"] == "A")
    return {"X": X, "S": sheet}


@pytest.mark.parametrize("more", ["", " + age + sex", " + age, weights=w", " + age, study=lab", " + sex, study=site"])
def test_absorbing_gives_what_indicators_give(monkeypatch, tmp_path, more):
    data, text = plates(), f"y ~ X, ncomp=2, adjust=plate{more}"
    training, new = ({name: table[rows] for name, table in data.items()} for rows in (slice(500), slice(500, None)))
    pls.fit(text, training).save(tmp_path / "model.npz")
    absorbed = pls.load(tmp_path / "model.npz")
    assert "step_x_0_effects" in np.load(tmp_path / "model.npz")
    monkeypatch.setattr(covariates, "MANY_LEVELS", 1000)
    dense = pls.fit(text, training)
    close(absorbed.predict(new), dense.predict(new))
    close(absorbed.x_weights_, dense.x_weights_)
    assert not absorbed.x_weights_[7].any()
    assert absorbed.summary() == dense.summary()


def test_memory_does_not_grow_with_rows_times_levels():
    data = plates(20_000, 2000)
    pls.fit("y ~ X, adjust=plate + age", plates())
    tracemalloc.start()
    pls.fit("y ~ X, adjust=plate + age", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000  # a byte for each cell of the indicators


def test_an_unknown_level_is_named():
    data = plates()
    model = pls.fit("y ~ X, adjust=plate", data)
    data["S"].loc[3, "plate"] = "other"
    with pytest.raises(pls.PLSError, match="'plate' is 'other' for X, row 4"):
        model.predict(data)


@pytest.mark.parametrize("covariate", ["barcode", "factor(number)"])
@pytest.mark.parametrize("more", ["", ", study=lab"])
def test_an_id_is_refused_as_a_covariate(covariate, more):
    data = plates(20_000)
    data["S"]["number"] = np.arange(20_000)[::-1]
    data["S"]["barcode"] = "b" + data["S"]["number"].astype(str)
    with pytest.raises(pls.PLSError, match="another value in each of the 20,000 rows, as an ID does"):
        pls.fit(f"y ~ X, adjust=age + {covariate}{more}", data)
