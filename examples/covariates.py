"""Write a simulated RNA-seq study into `analyses/covariates`, for the worked analysis in the docs.

Of 500 genes, the first 10 are raised in the cases. The next 20 rise with age, and the 20 after them on plate B.
"""

from pathlib import Path

import numpy as np
import pandas as pd

GENES = pd.Index([f"G{j + 1:03}" for j in range(500)], name="gene")
OF_DISEASE, OF_AGE, OF_PLATE = GENES[:10], GENES[10:30], GENES[30:50]


def simulate(prefix, years_older, cases_on_b, seed):
    """Counts, with a column for each of 120 samples, and the sample sheet."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"{prefix}{i + 1:03}" for i in range(120)], name="sample")
    is_case = np.arange(120) % 2 == 1
    age = rng.normal(55 + years_older * (is_case - 0.5), 8).round().astype(int)
    is_on_b = rng.random(120) < np.where(is_case, cases_on_b, 1 - cases_on_b)
    logs = pd.DataFrame(rng.normal(0, 0.4, (500, 120)), GENES, ids)
    logs.loc[OF_DISEASE] += 0.5 * is_case
    logs.loc[OF_AGE] += 0.1 * (age - 55)
    logs.loc[OF_PLATE] += 1.5 * is_on_b
    depth = rng.uniform(100, 400, 120)
    counts = pd.DataFrame(rng.poisson(np.exp(logs) * depth), GENES, ids)
    sheet = {"status": np.where(is_case, "case", "control"), "age": age, "plate": np.where(is_on_b, "B", "A")}
    return counts, pd.DataFrame(sheet, ids)


if __name__ == "__main__":
    folder = Path("analyses/covariates")
    folder.mkdir(parents=True)
    confounded = simulate("S", years_older=12, cases_on_b=0.75, seed=0)
    matched = simulate("M", years_older=0, cases_on_b=0.5, seed=1)
    for prefix, (counts, sheet) in (("", confounded), ("matched_", matched)):
        counts.to_csv(folder / f"{prefix}counts.csv")
        sheet.to_csv(folder / f"{prefix}samples.csv")
