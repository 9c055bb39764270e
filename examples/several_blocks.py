"""Write the data set `simulated.omics` into `analyses/blocks`, a file per block, for the worked analysis in the docs.

The last 18 of its 90 samples are a test set, whose proteins were not measured.
"""

from pathlib import Path

from pyplsgroup.io.datasets import omics

if __name__ == "__main__":
    folder = Path("analyses/blocks")
    folder.mkdir(parents=True)
    table = omics()
    for name, header in (("samples", "subtype"), ("mrna", "gene"), ("mirna", "mir"), ("protein", "protein")):
        block = table.filter(like=header).round(3)
        block[:72].to_csv(folder / f"{name}.csv")
        if name != "protein":
            block[72:].to_csv(folder / f"test_{name}.csv")
