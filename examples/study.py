"""Write the files of a simulated study into the folder `study`, for the walk-through in the docs.

Thirty subjects have two biopsies each. Of 400 genes, 300 lie in 15 pathways. Pathway 3 is raised in the class
`acute`, and pathway 11 in `chronic`.
"""

from pathlib import Path

import numpy as np
import pandas as pd

CLASSES = ["healthy", "acute", "chronic"]
GENES = pd.Index([f"G{j + 1:03}" for j in range(400)], name="gene")
PATHWAYS = {f"pathway_{k + 1}": GENES[k::20] for k in range(15)}


def simulate(subjects, prefix, seed):
    """Expression, with a column per sample, and the sample sheet."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), 2)
    ids = pd.Index([f"{prefix}{k // 2 + 1:02}{'ab'[k % 2]}" for k in range(len(subject))], name="sample")
    sheet = pd.DataFrame({"class": np.take(CLASSES, subject % 3), "subject": ids.str[:-1]}, ids)
    logs = pd.DataFrame(
        rng.normal(5, 0.3, (400, subjects))[:, subject] + rng.normal(0, 0.4, (400, len(ids))), GENES, ids
    )
    for name, pathway in (("acute", "pathway_3"), ("chronic", "pathway_11")):
        logs.loc[PATHWAYS[pathway], sheet["class"] == name] += 0.55
    return np.exp(logs).round(1), sheet


if __name__ == "__main__":
    folder = Path("study")
    folder.mkdir()
    genes, sheet = simulate(30, "P", seed=0)
    for name in ("QC1", "QC2"):
        genes[name], sheet.loc[name] = genes.mean(axis=1).round(1), ["QC", "pool"]
    genes.to_csv(folder / "genes.csv")
    sheet.sort_values("class").to_csv(folder / "samples.csv")
    simulate(3, "N", seed=1)[0].to_csv(folder / "new_genes.csv")
    lines = ["\t".join([name, "simulated", *members]) + "\n" for name, members in PATHWAYS.items()]
    (folder / "pathways.gmt").write_text("".join(lines))
