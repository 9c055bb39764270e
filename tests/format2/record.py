"""Saves models in format 2, with what they say of some new rows.

`released.tar.xz` was written by version 0.1.0, which must be on the path to write it again:

    python tests/format2/record.py
"""

import json
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pyplsgroup as pls

ARCHIVE = Path(__file__).with_name("released.tar.xz")
WAVELENGTHS = [str(nm) for nm in (*range(1100, 1114, 2), *range(1400, 1414, 2))]  # with a gap
PATHWAYS = {"first": WAVELENGTHS[:3], "second": WAVELENGTHS[3:7], "third": WAVELENGTHS[7:10]}  # some are in none
DA = "kind ~ X, method=PLS-DA"
STEPS = ("log", "log2", "log10", "log1p", "sqrt", "tss", "logcpm", "clr(1)", "pqn", "snv", "msc", "variable(8)")

FITTED = {
    **{step.partition("(")[0]: f"y ~ X, transform.x={step}" for step in STEPS},
    **{fill: f"y ~ X, missing={fill}" for fill in ("mean", "median", "low", "knn", "lowrank")},
    "savgol_across_a_gap": "y ~ X, transform.x=savgol(5, 2, deriv=1)",
    "present_low_clr": f"{DA}, transform.x=c(present(0.95), clr(1)), missing=low",
    "log_response": "y ~ X, transform.y=log, scale=pareto",
    "sparse": "y + z ~ X, method=sPLS, keepX=3, keepY=1",
    "ungrouped": "y ~ X | pathway, method=gPLS, keepX=2",
    "sparse_groups": "kind ~ X | pathway, method=sgPLS-DA, keepX=2, alpha.x=0.5, distance=mahalanobis",
    "orthogonal": "y ~ X, method=OPLS, ortho=1",
    "canonical_study_adjust": "y + z ~ X, mode=canonical, study=lab, adjust=age",
    "gradient_adjust": "y ~ X, method=gradPLS, adjust=age",
    "attention": "y ~ X, method=attnPLS, epochs=3, context=8",
    "attention_study_classes": "kind ~ X, method=attnPLS-DA, epochs=3, context=8, study=lab",
    "multilevel": "y ~ X, multilevel=subject",
    "multilevel_adjust_classes": f"{DA}, multilevel=subject, adjust=age",
    "study_adjust_centroid": f"{DA}, study=lab, adjust=age + sex, distance=centroid",
    "study_log_response": "y ~ X, study=lab, transform.y=log",
    "blocks_average": "y ~ A + B, method=block.PLS, vote=average, multilevel=subject, adjust=age",
}
CALIBRATED = {
    "plain": "y ~ X",
    "adjust": "y ~ X, adjust=age + sex",
    "multilevel_adjust": "y ~ X, multilevel=subject, adjust=age + sex",
    "study": "y + z ~ X, study=lab",
    "study_classes": f"{DA}, study=lab",
    "study_adjust": "y ~ X, study=lab, adjust=age + sex",
    "weights": "y ~ X, weights=w",
    "balanced": f"{DA}, weights=balanced",
    "everything": "y ~ X, method=sPLS, keepX=4, transform.x=c(variable(10), log), missing=median, "
    "multilevel=subject, study=lab, adjust=age, weights=w",
    "blocks": "kind ~ A + B, method=block.sPLS-DA, keepX=3, study=lab, adjust=age",
}


def rows(subjects: int, seed: int) -> pd.DataFrame:
    """Each subject has three rows, in one of three labs."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(subjects), 3)
    n, lab = len(subject), subject % 3
    age, signal = 40 + 5 * lab + 5 * rng.normal(size=n), rng.normal(size=n)
    shifts = np.outer(signal, np.linspace(1, -1, 14)) + np.outer(lab + age / 20, np.cos(np.arange(14)))
    table = pd.DataFrame(np.exp(2 + 0.2 * (rng.normal(size=(n, 14)) + shifts)), columns=WAVELENGTHS)
    table = table.assign(y=20 + 2 * signal + age / 10 + lab + rng.normal(size=n), z=signal + rng.normal(size=n))
    table = table.assign(kind=np.where(signal > 0.2, "case", "control"), sex=rng.choice(["f", "m"], n), age=age)
    table = table.assign(subject=[f"p{seed}_{k}" for k in subject], lab=np.array(["A", "B", "C"])[lab])
    return table.assign(w=rng.integers(1, 4, n)).set_axis(pd.Index([f"s{seed}_{i}" for i in range(n)], name="id"))


def tables(table: pd.DataFrame, formula: str) -> dict[str, object]:
    X, samples = table[WAVELENGTHS].copy(), table.drop(columns=WAVELENGTHS)
    if "missing" in formula:
        X.iloc[1::4, 2] = X.iloc[2::5, 9] = np.nan
    features = {"A": X.iloc[:, :8], "B": X.iloc[:, 8:]} if "block" in formula else {"X": X}
    return {**features, "samples": samples}


def answers(model, table: pd.DataFrame, name: str) -> dict[str, list]:
    """All that a model says of new rows."""
    formula = (FITTED | CALIBRATED)[name]
    new = tables(table, formula)
    found = {"scores": model.transform(new), "predictions": model.predict(new)}
    if name in CALIBRATED:
        found |= dict(model.diagnostics(new).items())
        if "-DA" in formula:
            found["probabilities"] = model.predict_proba(new)
        else:
            found["interval"] = model.predict_interval(new, 0.8).select_dtypes("number")
    if "study=" in formula:
        found["predictions in a new study"] = model.predict(tables(table.assign(lab="D"), formula))
    return {what: np.asarray(values).tolist() for what, values in found.items()}


def record(folder: Path) -> None:
    rows(3, seed=2).to_csv(folder / "new.csv")
    new, expected = pd.read_csv(folder / "new.csv", index_col="id"), {}
    for name, formula in (FITTED | CALIBRATED).items():
        data = tables(rows(15, seed=1), formula) | ({"pathway": PATHWAYS} if "|" in formula else {})
        (pls.calibrate if name in CALIBRATED else pls.fit)(formula, data).save(folder / f"{name}.npz")
        expected[name] = answers(pls.load(folder / f"{name}.npz"), new, name)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pls.PLSWarning)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        record(Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            archive.add(path, path.name)
