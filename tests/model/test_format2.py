"""Models that version 0.1.0 saved still open, and say of new rows what they said then."""

import json
import tarfile

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..format2 import record
from ..helpers import close
from ..released.quantities import NETWORK_TOLERANCE, TOLERANCE, disagreements

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format2")
    with tarfile.open(record.ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", record.FITTED | record.CALIBRATED)
def test_a_released_model_answers_as_it_did(name, folder, tmp_path):
    new, expected = pd.read_csv(folder / "new.csv", index_col="id"), json.loads((folder / "expected.json").read_text())
    if "study=" in (formula := (record.FITTED | record.CALIBRATED)[name]) and "kind" not in formula:
        del expected[name]["predictions in a new study"]  # they were standardised
    pls.load(folder / f"{name}.npz").save(tmp_path / "again.npz")
    for path in (folder / f"{name}.npz", tmp_path / "again.npz"):
        found = record.answers(pls.load(path), new, name)
        faults = disagreements(found, expected[name], NETWORK_TOLERANCE if "attention" in name else TOLERANCE)
        assert not faults, "\n".join(faults)


def test_a_released_model_now_predicts_a_new_study_in_the_units_of_the_response(folder):
    new, expected = pd.read_csv(folder / "new.csv", index_col="id"), json.loads((folder / "expected.json").read_text())
    labs = record.rows(15, seed=1).groupby("lab")[["y", "z"]]
    standardised = np.array(expected["study"]["predictions in a new study"])
    found = record.answers(pls.load(folder / "study.npz"), new, "study")["predictions in a new study"]
    close(found, standardised * np.sqrt(labs.var().mean().to_numpy()) + labs.mean().mean().to_numpy(), 1e-8)
