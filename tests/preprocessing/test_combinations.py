"""Steps and designs together, under every method and from every kind of input, against a plain fit to rows that
were prepared by hand. Each case takes its turn with the others, since all their combinations would be thousands."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations, cycle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

import pyplsgroup as pls

from ..helpers import ROUTES, close, latent
from ..preprocessing.test_steps import centred, filled, msc, pqn, snv

N, P = 96, 24
RNG = np.random.default_rng(5)
SIGNAL, RESPONSES = latent(N, P, 3)
COUNTS = pd.DataFrame(np.clip(np.round(100 + 4 * SIGNAL), 1, 255)).add_prefix("g")  # which every type holds exactly
GAPPY = COUNTS.mask(RNG.random((N, P)) < np.linspace(0, 0.3, P))
Y = pd.DataFrame(RESPONSES, columns=["y1", "y2", "y3"])
FACTS = Y.assign(
    kind=np.array(list("abc"))[Y["y1"].rank().astype(int) % 3],
    age=RNG.uniform(20, 80, N),
    site=RNG.choice(list("pqr"), N),
    dose=RNG.choice([1, 5, 10], N),
    subject=np.arange(N) // 4,
    lab=np.arange(N) // 32,
    copies=RNG.integers(1, 4, N),
)
TRAINING = np.flatnonzero(FACTS["subject"] % 4 > 0)
NEW = np.flatnonzero(FACTS["subject"] % 4 == 0)
GROUPS = pd.Series([f"p{j // 4}" for j in range(P)], COUNTS.columns)
SUBGROUPS = pd.Series([f"s{j // 2}" for j in range(P)], COUNTS.columns)


def most_variable(rows, known):
    return rows.loc[:, known.var().rank(ascending=False) <= 14]


def on_values(change):
    return lambda rows, known: pd.DataFrame(change(rows.to_numpy(), known.to_numpy()), rows.index, rows.columns)


# By the options: each step, as a function of the rows and of the training rows.
CHAINS = {
    "missing=error": [],
    "transform.x=clr(1)": [on_values(lambda rows, _: centred(np.log(rows + 1)))],
    "transform.x=c(pqn, log)": [on_values(pqn), lambda rows, _: np.log(rows)],
    "transform.x=c(msc, savgol(5, 2, deriv=1))": [on_values(msc), on_values(lambda v, _: savgol_filter(v, 5, 2, 1))],
    "transform.x=c(sqrt, variable(14), snv)": [
        lambda rows, _: np.sqrt(rows),
        most_variable,
        on_values(lambda rows, _: snv(rows)),
    ],
    "transform.x=c(present(0.85), log2), missing=median": [
        lambda rows, known: np.log2(rows.loc[:, known.notna().mean() >= 0.85]),
        on_values(lambda rows, known: filled(rows, np.nanmedian(known, 0))),
    ],
}
PARTS = ["multilevel=subject", "adjust=c(age, site, factor(dose))", "study=lab", "weights=copies"]
DESIGNS = [chosen for count in range(5) for chosen in combinations(PARTS, count)]
NUMBERS, CLASSES = "y1 + y2 + y3 ~ X", "kind ~ X"
METHODS = [
    f"{NUMBERS}, method=PLS",
    f"{NUMBERS}, method=sPLS, keepX=5, keepY=2, scale=FALSE",
    f"{NUMBERS} | g, method=gPLS, keepX=2, mode=canonical",
    f"{NUMBERS} | g, method=sgPLS, keepX=2, alpha.x=0.5",
    f"{NUMBERS} | g / s, method=sgsPLS, keepX=2, alpha.x=0.2, subgroup.x=0.3, mode=svd",
    f"{NUMBERS}, method=CCA, ridge.x=0.1, scale=pareto",
    f"{CLASSES}, method=sPLS-DA, keepX=5",
    f"{CLASSES} | g, method=gPLS-DA, keepX=2, scale=FALSE",
    f"{NUMBERS}, method=gradPLS, max.iter=10",
]


def within(rows, by):
    return rows - rows.groupby(FACTS[by][rows.index].to_numpy()).transform("mean")


def adjusted(rows, known, names):
    """Less the covariates' part in a regression that also has an indicator for each subject or lab."""
    z = pd.get_dummies(FACTS[["age", "site", "dose"]], columns=["site", "dose"], dtype=float)
    by = "subject" if "multilevel" in names else "lab" if "study" in names else None
    if by is None:
        return rows - z.loc[rows.index].to_numpy() @ np.linalg.lstsq(z.loc[known.index], known, rcond=None)[0]
    design = z.join(pd.get_dummies(FACTS[by], dtype=float)).loc[known.index]
    slopes = np.linalg.lstsq(design, known, rcond=None)[0][: z.shape[1]]
    own = z.loc[rows.index]
    return rows - (within(own, by) if by == "subject" else own).to_numpy() @ slopes


def lab_moments(rows, known, power):
    labs = known.groupby(FACTS["lab"][known.index].to_numpy())
    return [each.loc[FACTS["lab"][rows.index]].to_numpy() for each in (labs.mean(), labs.std() ** power)]


@dataclass
class Rows:
    """One block's training rows and new rows."""

    known: pd.DataFrame
    new: pd.DataFrame

    def then(self, step):
        return Rows(step(self.known, self.known), step(self.new, self.known))


@dataclass
class ByHand:
    model: object
    scores: np.ndarray
    predicted: np.ndarray  # responses or indicators


def data_for(chain):
    return GAPPY if "median" in chain else COUNTS


def by_hand(method, chain, design):
    names = [part.partition("=")[0] for part in design]
    known = TRAINING.repeat(FACTS["copies"][TRAINING]) if "weights" in names else TRAINING
    classes = method.startswith(CLASSES)
    responses = pd.get_dummies(FACTS["kind"], dtype=float).set_axis(Y.columns, axis=1) if classes else Y
    x, y = (Rows(block.loc[known], block.loc[NEW]) for block in (data_for(chain), responses))
    for step in CHAINS[chain]:
        x = x.then(step)
    if "multilevel" in names:
        x = x.then(lambda rows, _: within(rows, "subject"))
        y = y if classes else y.then(lambda rows, _: within(rows, "subject"))
    unadjusted = y.new
    if "adjust" in names:
        step = partial(adjusted, names=names)
        x, y = x.then(step), y if classes else y.then(step)
    shift, factor = (unadjusted - y.new).to_numpy(), 1
    if "study" in names:
        power = 0 if "FALSE" in method else 0.5 if "pareto" in method else 1

        def standardised(rows, known):
            mean, divisor = lab_moments(rows, known, power)
            return (rows - mean) / divisor

        mean, factor = lab_moments(y.new, y.known, power)
        x, y, shift = x.then(standardised), y.then(standardised), shift + mean
    data = {"X": x.known.reset_index(drop=True), "samples": y.known.reset_index(drop=True)}
    groups = {"g": GROUPS[x.known.columns], "s": SUBGROUPS[x.known.columns]}
    plain = method.replace(CLASSES, NUMBERS).replace("-DA", "")
    if "study" in names:
        plain = plain.partition(", scale=")[0] + ", scale=FALSE"
    model = pls.fit(plain, data | groups)
    return ByHand(model, model.transform(x.new), model.predict(x.new) * factor + shift)


def memory_map(frame, path):
    np.save(path, frame.to_numpy())
    return np.load(path, mmap_mode="r")


INPUTS = {
    "frame": lambda frame, _: frame,
    "memory map": memory_map,
    "float32": lambda frame, _: frame.astype("f4"),
    "bytes": lambda frame, _: frame if frame.isna().any(axis=None) else frame.astype("u1"),
    "dask array": lambda frame, _: da.from_array(frame.to_numpy(), chunks=(40, 10)),
    "dask frame": lambda frame, _: dd.from_pandas(frame, npartitions=2),
}
WITHOUT_NAMES = ("memory map", "dask array")


def given(chain, rows, kind="frame", path=None):
    x = INPUTS[kind](data_for(chain).loc[rows].reset_index(drop=True), path)
    groups = [each.to_numpy() if kind in WITHOUT_NAMES else each for each in (GROUPS, SUBGROUPS)]
    return {"X": x, "samples": FACTS.loc[rows].reset_index(drop=True), "g": groups[0], "s": groups[1]}


def turns():
    """Each method with a quarter of the designs, while the chains, routes and inputs go round at different paces."""
    chains, routes, kinds = cycle([*CHAINS, [*CHAINS][4]]), cycle(ROUTES), cycle([*INPUTS, *list(INPUTS)[:5]])
    for m, method in enumerate(METHODS):
        for design in DESIGNS[m % 4 :: 4]:
            yield pytest.param(method, next(chains), design, next(routes), next(kinds))


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize(("method", "chain", "design", "route", "kind"), list(turns()), ids=str)
def test_a_saved_model_agrees_with_the_work_done_by_hand(method, chain, design, route, kind, tmp_path):
    expected = by_hand(method, chain, design)
    training = given(chain, TRAINING, kind, tmp_path / "training.npy")
    pls.fit(", ".join([method, chain, *design]), training, route=route, chunk_rows=25).save(tmp_path / "m.npz")
    model, new = pls.load(tmp_path / "m.npz"), given(chain, NEW, kind, tmp_path / "new.npy")
    close(model.transform(new), expected.scores, 1e-7)
    close(model.decision_function(new) if "-DA" in method else model.predict(new), expected.predicted, 1e-7)
    kept = COUNTS.columns.get_indexer(expected.model.feature_names_in_)
    close(model.vip().iloc[kept], expected.model.vip(), 1e-7)
