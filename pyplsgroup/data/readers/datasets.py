"""The small datasets that come with scikit-learn."""

import re

import pandas as pd

from ..frames import from_frame
from ..table import Table

# Each dataset, with what to strip from a feature's name to get its group.
GROUPED_BY = {
    "breast_cancer": r"^(mean|worst) | error$",  # the measurement
    "diabetes": None,
    "digits": r"_\d$",  # the row of pixels
    "iris": r" \w+ \(cm\)$",  # sepal or petal
    "linnerud": None,
    "wine": None,
}
DATASETS = [
    name + part
    for name, pattern in GROUPED_BY.items()
    for part in ("", ".data", ".target", *[".groups"] * bool(pattern))
]


def load_dataset(full_name: str) -> Table:
    """`digits` is one table with a column `target`. Its parts are `digits.data`, `.target` and `.groups`."""
    from sklearn import datasets

    name, _, part = full_name.partition(".")
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    target = pd.DataFrame(bunch.target)
    if name in ("breast_cancer", "iris", "wine"):
        target["target"] = bunch.target_names[bunch.target]
    if part == "groups":
        features = bunch.data.columns
        groups = [re.sub(GROUPED_BY[name] or "", "", feature) for feature in features]
        return from_frame(pd.DataFrame({"feature": features, "group": groups}), full_name)
    return from_frame({"data": bunch.data, "target": target, "": bunch.data.join(target)}[part], full_name)
