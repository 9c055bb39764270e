"""An exported table, and an exported function run in R, against `predict`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.r import bridge
from tests.helpers import cli, close
from tests.methods.test_risk import DATA

ODD = 'é "); stop("x\\'
AXIS = [f"{900 + 2 * j + 20 * (j > 9)}" for j in range(20)]
FRAME = (
    (DATA["X"].set_axis(AXIS, axis=1) + 40)
    .join(DATA["samples"])
    .assign(
        y=lambda rows: np.exp(rows["900"] / 4 - 8),
        z=lambda rows: rows["902"] + rows["age"],
        kind=lambda rows: pd.qcut(rows["904"], 3, labels=[ODD, "b", "c"]).astype(str),
        site=np.arange(240) % 60,
        **{ODD: DATA["X"]["g0"] ** 2 + 1},
    )
)
X = "900:958"
LINEAR = [
    f"y ~ {X} + `{ODD}`, method=sPLS, keepX=3",
    f"y + z ~ {X}, method=sPLS, keepX=4, adjust=age + sex + factor(site), weights=w",
    f"z ~ {X}, adjust=age + sex, study=lab, transform.x=c(variable(18), detrend), scale=pareto",
    f"z ~ {X}, method=OPLS, transform.x=c(savgol(5, 2, deriv=1), crop(904, 950))",
    f"y + z ~ {X}, method=CCA, transform.y=log",
    f"kind ~ {X}, method=sPLS-DA, keepX=3, study=lab",
    f"kind ~ {X}, method=PLS-DA, distance=mahalanobis, adjust=age",
    f"kind ~ {X}, method=sPLS-DA, distance=centroid, study=lab",
    f"Surv(days, died) ~ {X}, method=sPLS, keepX=3, adjust=age + sex, study=lab",
    f"case ~ {X}, family=binomial, adjust=age, study=lab, threshold=youden",
    "z ~ 900:918 + 940:958, method=block.sPLS, keepX=2, adjust=age",
    "case ~ 900:918 + 940:958, method=block.sPLS, keepX=2, adjust=age, family=binomial",
    "kind ~ 900:918 + 940:958, method=DIABLO, keepX=2, vote=average, adjust=list(`900:918`=sex)",
]
OTHERS = [
    f"y ~ {X}, method=sPLS, keepX=3, transform.x=c(log2, variable(9)), transform.y=log, missing=median, adjust=age",
    f"z ~ {X} + factor(sex) + factor(site), method=gPLS, keepX=3, ncomp=3",
    f"z ~ {X}, transform.x=snv, missing=mean, transform.y=sqrt",
    f"z ~ {X}, method=sPLS, keepX=2, transform.x=c(sqrt, crop(902, 958), savgol(5, 2), detrend, snv), missing=low",
    "kind ~ 900:906 + 908:918 + 940:958, method=DIABLO, keepX=2, distance=centroid, transform.x=log1p",
    "kind ~ 900:906 + 908:918 + 940:958, method=DIABLO, keepX=2, vote=majority",
]


def same(found, expected):
    if expected.dtype.kind == "f":
        close(np.reshape(found, expected.shape), expected, 1e-10)
    else:
        assert list(map(str, found)) == list(map(str, expected))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("formula", LINEAR)
def test_the_table(formula):
    model = pls.fit(formula, FRAME)
    pls.export(model, "score.csv")
    table, expected = pd.read_csv("score.csv", index_col="term"), model.predict(FRAME)
    values = pd.get_dummies(FRAME, columns=["sex", "site"], prefix_sep="=").assign(**{"(intercept)": 1})
    by_lab = dict(list(table.groupby("lab"))) if "lab" in table else dict.fromkeys("abc", table)
    outputs = table.columns.drop("lab", errors="ignore")
    found = np.array(
        [
            row[by_lab[row["lab"]].index].to_numpy(float) @ by_lab[row["lab"]][outputs].to_numpy()
            for _, row in values.iterrows()
        ]
    )
    same(found if expected.dtype.kind == "f" else outputs[found.argmax(axis=1)], expected)
    assert "keepX" not in formula or table.index.isin(AXIS).sum() <= 8 * len(by_lab)


@pytest.mark.parametrize("formula", LINEAR + OTHERS)
def test_the_function(formula, needs_r):
    needs_r("stats")
    frame = FRAME.copy()
    if "missing" in formula:
        frame.iloc[::7, :3] = np.nan
    model = pls.fit(formula, frame)
    model.save("model.npz"), frame.to_csv("new.csv")
    cli("export model.npz score.R")
    run = bridge.evaluate(
        "function(at) { source(file.path(at, 'score.R'), TRUE);"
        "predict_pls(utils::read.csv(file.path(at, 'new.csv'), check.names=FALSE, encoding='UTF-8')) }"
    )
    same(np.asarray(bridge.from_r(run(bridge.to_r(str(Path.cwd()))))), model.predict(frame))
    assert "s0007" not in Path("score.R").read_text()


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [
        (OTHERS[0], "s.csv", r"step log2 is not linear.*\.R"),
        (OTHERS[-1], "s.csv", r"vote.*\.R"),
        (f"z ~ {X}, transform.x=msc", "s.R", "step msc cannot"),
        (f"z ~ {X}, missing=knn", "s.R", "missing=knn cannot"),
        (f"z ~ {X}, multilevel=pair", "s.R", "multilevel"),
        (f"z ~ {X}", "s.txt", "must end in"),
    ],
)
def test_refusals(formula, name, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.export(pls.fit(formula, FRAME), name)
    assert not Path(name).exists()
