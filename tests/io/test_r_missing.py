"""R stores NA as a signalling NaN, which reaches us unchanged in binary files."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import ROUTES, close, latent, same_model

R_NA = 0x7FF00000000007A2


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("transform", [None, "log", "log1p", "snv"])
@pytest.mark.parametrize("missing", ["mean", "drop"])
@pytest.mark.filterwarnings("ignore:Responses were imputed")
def test_the_na_of_r_is_missing_like_any_nan(missing, transform, route):
    X, Y = latent(n=20, p=5, q=2)
    X = np.abs(X)
    X[[0, 18, 19], [0, 3, 4]] = Y[17, 1] = np.nan
    x_from_r, y_from_r = X.copy(), Y.copy()
    for block in (x_from_r, y_from_r):
        block.view(np.uint64)[np.isnan(block)] = R_NA
    settings = {"missing": missing, "x_transform": transform, "route": route}
    found, expected = pls.PLSR(**settings).fit(x_from_r, y_from_r), pls.PLSR(**settings).fit(X, Y)
    same_model(found, expected)
    if missing == "mean":
        close(found.y_mean_, np.nanmean(Y, axis=0))
        close(found.predict(x_from_r), expected.predict(X))


def test_nor_does_it_trouble_the_search_for_ids_and_copies():
    X, Y = latent(n=30, p=5, q=2)
    X = X.round()
    X.view(np.uint64)[[1, 7], [0, 3]] = R_NA
    frames = pd.DataFrame(X, copy=False).add_prefix("g"), pd.DataFrame(np.where(np.isnan(X), np.nan, X)).add_prefix("g")
    found, expected = (pls.cross_validate("Y ~ X, missing=mean", {"X": each, "Y": Y}).score for each in frames)
    assert found == expected
