"""Writes the AnnData file that the tests read. Run it in this folder, with anndata installed."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

x = np.sin(np.arange(1, 25)).reshape(4, 6).T
obs = pd.DataFrame(
    {"group": ["u", "v"] * 3, "age": pd.array([30, None, 50, 60, 70, 80]), "donor": list("pqrsté")},
    [f"s{i}" for i in range(1, 7)],
)
var = pd.DataFrame({"pathway": ["P", "P", "Q", "Q"]}, ["a", "b", "c", "é"])
data = anndata.AnnData(sparse.csr_matrix(x.clip(0)), obs, var, layers={"dense": x, "csc": sparse.csc_matrix(2 * x)})
data.raw = data[:, :2].copy()
data.write_h5ad("cells.h5ad")
