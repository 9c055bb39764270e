"""Write the data set `simulated.spectra` into `analyses/spectra`, for the worked analysis in the docs.

The new spectra are one sample of the last batch, without and with a contaminant that absorbs at 1555 nm.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from pyplsgroup.io.datasets import spectra

MEASURED_AGAIN = "s54"

if __name__ == "__main__":
    folder = Path("analyses/spectra")
    folder.mkdir(parents=True)
    table = spectra()
    absorbance = table.filter(like="nm").rename(columns=lambda header: int(header.removeprefix("nm")))
    absorbance.round(4).to_csv(folder / "nir.csv")
    table[["protein", "batch"]].to_csv(folder / "samples.csv")
    clean = absorbance.loc[MEASURED_AGAIN]
    contaminant = 0.1 * np.exp(-(((clean.index.to_numpy() - 1555) / 15) ** 2))
    new = pd.DataFrame([clean, clean + contaminant], pd.Index(["clean", "contaminated"], name="sample"))
    new.round(4).to_csv(folder / "new_nir.csv")
