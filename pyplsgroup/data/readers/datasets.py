"""The small datasets that come with scikit-learn."""

import re
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Dataset:
    """`digits` is one table with a column `target`; `digits.data`, `digits.target` and `digits.groups` are its parts."""

    name: str

    def table(self) -> Table:
        from sklearn import datasets

        name, _, part = self.name.partition(".")
        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        target = pd.DataFrame(bunch.target)
        if name in ("breast_cancer", "iris", "wine"):
            target["target"] = bunch.target_names[bunch.target]
        if part == "groups":
            features = bunch.data.columns
            groups = [re.sub(GROUPED_BY[name] or "", "", feature) for feature in features]
            return from_frame(pd.DataFrame({"feature": features, "group": groups}), self.name)
        return from_frame(
            {"data": bunch.data, "target": target, "": bunch.data.join(target)}[part], self.name
        )
