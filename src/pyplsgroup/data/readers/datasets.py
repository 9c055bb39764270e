"""The small datasets that come with scikit-learn, and the simulated ones."""

import re

import pandas as pd

from ..frames import from_frame
from ..table import Table
from .simulated import SIMULATED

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


DATASETS = [*_full_names(), *SIMULATED]


def load_dataset(full_name: str) -> Table:
    """`digits` is one table with a column `target`. Its parts are `digits.data`, `.target` and `.groups`."""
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
