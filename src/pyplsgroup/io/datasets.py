"""The small datasets that come with scikit-learn, and the simulated ones."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..data.frames import from_frame
from ..data.genotypes import Genotypes
from ..data.read_options import ReadOptions
from ..data.table import Table
from .omics.annotated import Annotated

# Each dataset, with what to strip from a feature's name to get its group.
GROUPED_BY = {
    "breast_cancer": r"^(mean|worst) | error$",  # the measurement
    "diabetes": None,
    "digits": r"_\d$",  # the row of pixels
    "iris": r" \w+ \(cm\)$",  # sepal or petal
    "linnerud": None,
    "wine": None,
}
WITH_CLASS_NAMES = ("breast_cancer", "iris", "wine")


def _full_names() -> list[str]:
    """The name of each dataset and of each of its parts."""
    names = []
    for name, pattern in GROUPED_BY.items():
        names += [name, f"{name}.data", f"{name}.target"]
        if pattern is not None:
            names.append(f"{name}.groups")
    return names


def subjects() -> pd.DataFrame:
    """Twenty subjects before and after a treatment, which raises genes 1 to 5 by less than the subjects differ."""
    rng = np.random.default_rng(0)
    subject, treated = np.repeat(np.arange(20), 2), np.tile([0, 1], 20)
    genes = rng.normal(8, 2, (20, 60))[subject] + rng.normal(0, 0.4, (40, 60))
    genes[:, :5] += 0.8 * treated[:, None]
    metadata = {"visit": np.take(["before", "after"], treated), "subject": np.take(_numbered("P", 20), subject)}
    return _table(metadata, genes, _numbered("gene", 60))


def studies() -> pd.DataFrame:
    """Four labs, each with its own level and scale for every gene. Genes 1 to 5 are raised in the cases."""
    rng = np.random.default_rng(0)
    lab, is_case = np.repeat(np.arange(4), 20), np.tile([0, 1], 40)
    genes = rng.normal(size=(80, 60))
    genes[:, :5] += 1.5 * is_case[:, None]
    genes = genes * rng.uniform(0.5, 2, (4, 60))[lab] + rng.normal(8, 4, (4, 60))[lab]
    metadata = {"status": np.take(["control", "case"], is_case), "lab": np.take(list("ABCD"), lab)}
    return _table(metadata, genes, _numbered("gene", 60))


def cohort() -> pd.DataFrame:
    """Patients whose risk of relapse rises with age, stage and genes 1 to 5. Genes 6 to 15 only follow the stage."""
    rng = np.random.default_rng(0)
    age, stage, activity = rng.integers(35, 80, 400), rng.integers(3, size=400), rng.normal(size=400)
    genes = rng.normal(8, 1, (400, 100))
    genes[:, :5] += 0.8 * activity[:, None]
    genes[:, 5:15] += 1.0 * stage[:, None]
    risk = 0.03 * (age - 55) + 0.7 * stage + 0.8 * activity
    relapse, leaving = rng.exponential(250 * np.exp(-risk)), rng.uniform(24, 120, 400)
    metadata = {"months": np.minimum(relapse, leaving).round(1), "relapse": (relapse < leaving).astype(int)}
    return _table(metadata | {"age": age, "stage": np.take(["I", "II", "III"], stage)}, genes, _numbered("gene", 100))


def counts() -> pd.DataFrame:
    """Reads of 80 taxa at depths that vary a hundredfold. The last 20 are rare, and 1 to 5 thrive on fibre."""
    rng = np.random.default_rng(0)
    has_fibre = np.tile([0, 1], 30)
    logs = rng.normal(0, 0.7, (60, 80))
    logs[:, :5] += 1.2 * has_fibre[:, None]
    logs[:, 60:] -= 9
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    reads = rng.poisson(shares * 10 ** rng.uniform(3, 5, (60, 1)))
    return _table({"diet": np.take(["usual", "fibre"], has_fibre)}, reads, _numbered("taxon", 80))


def spectra() -> pd.DataFrame:
    """Near-infrared spectra with scatter. Of four constituents, protein absorbs around 1525 nm."""
    rng = np.random.default_rng(0)
    nm = np.arange(1100, 1800, 5)
    peaks = np.exp(-(((nm - np.array([[1525], [1210], [1400], [1720]])) / [[15], [40], [60], [35]]) ** 2))
    amounts = rng.normal([12, 30, 60, 30], [1.5, 1, 1, 1], (60, 4))
    absorbance = amounts @ peaks / 100 * rng.uniform(0.7, 1.3, (60, 1)) + rng.uniform(0, 0.3, (60, 1))
    absorbance += rng.normal(0, 0.002, absorbance.shape)
    metadata = {"protein": amounts[:, 0].round(2), "batch": np.repeat([1, 2, 3, 4], 15)}
    return _table(metadata, absorbance, [f"nm{each}" for each in nm])


def omics() -> pd.DataFrame:
    """Genes, miRNAs and proteins of three subtypes. Genes 1 to 10 and the first three of the others tell them apart."""
    rng = np.random.default_rng(0)
    subtype = np.tile([0, 1, 2], 30)
    factors = np.array([[1.6, 0], [-0.8, 1.4], [-0.8, -1.4]])[subtype] + rng.normal(0, 0.5, (90, 2))
    genes, mirnas, proteins = (rng.normal(size=(90, width)) for width in (60, 30, 12))
    genes[:, :10] += np.repeat(factors, 5, axis=1) * 0.7
    mirnas[:, :3] -= factors[:, [0, 0, 1]] * 0.8
    proteins[:, :3] += factors[:, [0, 1, 1]] * 0.8
    columns = [*_numbered("gene", 60), *_numbered("mir", 30), *_numbered("protein", 12)]
    return _table({"subtype": np.take(list("ABC"), subtype)}, np.hstack([genes, mirnas, proteins]), columns)


SIMULATED: dict[str, Callable[[], pd.DataFrame]] = {
    f"simulated.{make.__name__}": make for make in (subjects, studies, counts, spectra, omics, cohort)
}


GENOTYPES = "simulated.genotypes"
DATASETS = [*_full_names(), *SIMULATED, GENOTYPES]


def genotypes() -> Table:
    """Two populations, which PC1 tells apart. Of 200 genes of 25 variants, 20, 60 and 150 add to the height."""
    rng, people, genes = np.random.default_rng(0), 2001, np.repeat(np.arange(200), 25)
    population = rng.integers(2, size=people)
    shares = np.clip(rng.uniform(0.1, 0.5, len(genes)) + rng.normal(0, 0.04, (2, len(genes))), 0.02, 0.98)
    counts = rng.binomial(2, shares[population]).astype(float)
    effects = rng.normal(0, 0.7, len(genes)) * np.isin(genes + 1, (20, 60, 150))
    about = {"age": rng.integers(40, 70, people), "sex": rng.choice(["F", "M"], people)}
    about |= {f"PC{k}": (population * (k == 1) + rng.normal(0, 0.05, people)).round(3) for k in (1, 2, 3)}
    height = 163 + 12 * (about["sex"] == "M") + 3 * population + (counts - counts.mean(axis=0)) @ effects
    samples = pd.DataFrame({"height": (height + rng.normal(0, 4, people)).round(1)} | about, _numbered("P", people))
    counts[rng.random(counts.shape) < 0.01] = np.nan
    variants = pd.DataFrame({"gene": np.take(_numbered("gene", 200), genes)}, _numbered("rs", len(genes)))
    return Annotated(Genotypes.of(counts), samples, variants).table(GENOTYPES, ReadOptions())


def load_dataset(full_name: str) -> Table:
    """`digits` is one table with a column `target`. Its parts are `digits.data`, `.target` and `.groups`."""
    if full_name == GENOTYPES:
        return genotypes()
    if full_name in SIMULATED:
        return from_frame(SIMULATED[full_name](), full_name)
    from sklearn import datasets

    name, _, part = full_name.partition(".")
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    target = pd.DataFrame(bunch.target)
    if name in WITH_CLASS_NAMES:
        target["target"] = bunch.target_names[bunch.target]
    pattern = GROUPED_BY[name]
    if part == "":
        frame = bunch.data.join(target)
    elif part == "data":
        frame = bunch.data
    elif part == "target":
        frame = target
    else:
        assert part == "groups" and pattern is not None, f"{full_name} is not in DATASETS"
        features = bunch.data.columns
        groups = [re.sub(pattern, "", feature) for feature in features]
        frame = pd.DataFrame({"feature": features, "group": groups})
    return from_frame(frame, full_name)


def _table(metadata: dict[str, np.ndarray], values: np.ndarray, columns: list[str]) -> pd.DataFrame:
    ids = pd.Index([f"s{i + 1:02}" for i in range(len(values))], name="sample")
    return pd.DataFrame(metadata, ids).join(pd.DataFrame(values, ids, columns))


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{j + 1}" for j in range(count)]
