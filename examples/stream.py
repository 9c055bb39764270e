"""Fit rows as they arrive, save the model halfway, and go on from the file."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import pyplsgroup as pls

if __name__ == "__main__":
    X, y = load_digits(return_X_y=True)
    model = pls.PLSDA(n_components=10)
    with tempfile.TemporaryDirectory() as folder:
        for rows in np.array_split(np.arange(len(X)), 6):
            model.partial_fit(X[rows], y[rows]).save(Path(folder, "model.npz"))
            model = pls.load(Path(folder, "model.npz"))
    batch = pls.PLSDA(n_components=10).fit(X, y)
    print(f"Largest difference from one fit to all rows: {np.abs(model.coef_ - batch.coef_).max():.0e}")
