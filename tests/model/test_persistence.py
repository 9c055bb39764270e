import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import ROOT, close, study
from ..released import models
from ..released.data import write_files
from ..released.quantities import TOLERANCE, TRAINED_TOLERANCE, disagreements, flatten
from ..released.record import MODEL_RESULTS, MODELS

GENES, SAMPLES, PATHWAYS = study()
DATA = {"X": GENES + 10, "samples": SAMPLES, "g": PATHWAYS, "overlapping": {"a": ["g1", "g2"], "b": ["g2", "g3"]}}
FORMAT_1 = ROOT / "tests" / "format1"
RELEASED = json.loads(lzma.decompress(MODEL_RESULTS.read_bytes()))


@pytest.mark.parametrize(
    "formula",
    [
        "class ~ X | g, method=sgPLS-DA, keepX=c(2, 1), alpha.x=0.5, distance=mahalanobis, transform.x=log",
        "subject ~ X | overlapping, method=gPLS-DA, keepX=tune(1:2), scale=pareto, missing=mean, ungrouped=drop",
        "fat ~ X, transform.x=snv",
        "fat + protein ~ X, method=CCA, ridge.x=0.1",
        "fat + protein ~ X, method=sPLS, mode=canonical, keepX=3, keepY=1",
        "fat + protein ~ X, method=PLS-SVD",
        "class ~ X, method=gradPLS-DA",
    ],
)
def test_a_loaded_model_is_the_saved_one(tmp_path, formula):
    (model := pls.fit(formula, DATA)).save(tmp_path / "m.npz")
    loaded = pls.load(tmp_path / "m.npz")
    assert np.array_equal(loaded.predict(GENES + 11), model.predict(GENES + 11))
    assert loaded.summary() == model.summary() and loaded.selected().equals(model.selected())
    response = SAMPLES[formula.split(" ~")[0].split(" + ")]
    a, b = (pls.cross_validate(each, DATA["X"], response, folds=3) for each in (model, loaded))
    assert a.nested == b.nested == ("tune" in formula) and a.score == b.score
    with np.load(tmp_path / "m.npz", allow_pickle=False) as arrays:
        assert all(array.dtype.kind in "iuf" for array in arrays.values())


@pytest.mark.parametrize("name", ["model", "attention"])
def test_format_1_still_opens(name):
    new, expected = (pd.read_csv(FORMAT_1 / f"{stem}.csv", index_col=0) for stem in ("new", f"{name}_expected"))
    model = pls.load(FORMAT_1 / f"{name}.npz")
    assert list(model.predict(new)) == list(expected["predicted"])
    close(model.decision_function(new), expected.drop(columns="predicted"), 1e-12)


def test_a_format_1_model_still_finds_the_rows_that_a_format_now_drops():
    model, expected = pls.load(FORMAT_1 / "htseq.npz"), pd.read_csv(FORMAT_1 / "htseq_expected.csv")
    assert "__no_feature" in model.feature_names_in_
    close(model.decision_function(FORMAT_1 / "htseq.tsv"), expected["score_b"] - expected["score_a"])


@pytest.fixture(scope="module")
def study_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_files(models.DATA, folder)
    return folder


@pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
@pytest.mark.parametrize("saved_again", [False, True], ids=["as released", "saved again"])
@pytest.mark.parametrize("name", RELEASED)
def test_a_format_1_model_gives_what_it_gave_in_the_release(tmp_path, study_files, name, saved_again):
    model = pls.load(MODELS / f"{name}.npz")
    if saved_again:
        model.save(tmp_path / "m.npz")
        model = pls.load(tmp_path / "m.npz")
    found = flatten(models.examine(models.all_models()[name], model, study_files))
    gone = ("summary", "then/attention") if saved_again else "summary"  # words may change, and IDs are not saved
    released = {key: then for key, then in RELEASED[name].items() if not key.startswith(gone)}
    assert ("summary" in found) >= ("summary" in RELEASED[name])
    tolerance = TRAINED_TOLERANCE if name == "stream_gradient" else TOLERANCE  # it alone is trained after loading
    faults = disagreements(found, released, tolerance)
    assert not faults, "\n".join(faults)


def test_every_format_1_model_is_recorded():
    assert sorted(RELEASED) == sorted(models.all_models()) == sorted(path.stem for path in MODELS.glob("*.npz"))


def test_a_format_1_stream_continues_on_a_format_1_converted_table():
    stream = pls.load(FORMAT_1 / "stream.npz").partial_fit(FORMAT_1 / "converted.npy", FORMAT_1 / "rest.csv")
    expected = pd.read_csv(FORMAT_1 / "stream_expected.csv", index_col=0)
    close(stream.predict(FORMAT_1 / "new.csv"), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about, arrays: about.update(format=3), "format version 3.*Upgrade"),
        (lambda about, arrays: about.update(estimator="os.system"), "Cannot read the model file"),
        (lambda about, arrays: arrays.update(x_mean=arrays["x_mean"][:3]), "fault in its x_mean"),
        (lambda about, arrays: arrays.update(x_scale=arrays["x_scale"] * np.nan), "fault in its x_scale"),
        (lambda about, arrays: arrays.update(gram=np.array([{}])), "does not hold the numbers"),
        (
            lambda about, arrays: arrays.update(groups_X_members=arrays["groups_X_members"] + 99),
            "fault in its groups of X",
        ),
        (lambda about, arrays: about["groups"]["X"]["names"].__setitem__(0, None), "fault in its groups of X"),
        (lambda about, arrays: about["sources"]["X"][0]["columns"].__setitem__(0, 10**30), "fault in its sources"),
        (lambda about, arrays: about["sources"]["X"][0].update(read=[[]]), "Cannot read the model file"),
    ],
)
def test_damage_is_noticed(tmp_path, change, message):
    with pytest.raises(pls.PLSError, match=message):
        load_changed(FORMAT_1 / "model.npz", change, tmp_path)


def load_changed(path, change, folder):
    with np.load(path) as file:
        arrays = dict(file)
    about = json.loads(arrays.pop("about").tobytes())
    change(about, arrays)
    np.savez(folder / "changed.npz", about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)
    return pls.load(folder / "changed.npz")


def with_every_kind_of_step(folder, missing="lowrank"):
    samples = SAMPLES.assign(site=list("pqrs") * 9, lab=np.arange(36) // 18)
    formula = "class ~ X, method=PLS-DA, transform.x=c(variable(10), pqn, msc), adjust=c(fat, site), study=lab"
    pls.fit(formula, {"X": DATA["X"], "samples": samples}, missing=missing).save(folder / "m.npz")
    return folder / "m.npz"


DAMAGE = [
    lambda array: array[1:],
    lambda array: array[..., 1:],
    lambda array: np.stack([array, array]),
    lambda array: np.full(array.shape, np.inf),
]


@pytest.mark.parametrize("missing", ["knn", "lowrank"])
def test_every_damaged_or_absent_array_of_a_step_is_noticed(tmp_path, missing):
    path = with_every_kind_of_step(tmp_path, missing)
    with np.load(path) as file:
        stored = {name: file[name] for name in file if name.startswith(("step_", "extra_"))}
    assert len(stored) > 15
    for name, array in stored.items():
        has_free_length = name.endswith(("donors", "loadings"))
        damaged = [damage(array) for damage in DAMAGE[has_free_length:]]
        changes = [lambda _, arrays, new={name: each}: arrays.update(new) for each in damaged]
        for change in [*changes, lambda _, arrays, name=name: arrays.pop(name)]:
            with pytest.raises(pls.PLSError, match=r"fault in its (step \w+ of [XY]|class centroids)"):
                load_changed(path, change, tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about, arrays: about["params"].update(x_transform=None), "fault in its list of the steps of X"),
        (
            lambda about, arrays: about["x_steps"][4]["labels"]["levels1"].pop(),
            "fault in its step adjust_within_studies of X",
        ),
        (lambda about, arrays: about["y_steps"][0]["labels"].update(studies=["0", "0"]), "its step study of Y"),
        (lambda about, arrays: arrays.update(step_x_1_scale=np.zeros(10)), "fault in its step lowrank of X"),
        (lambda about, arrays: arrays.update(step_x_2_more=np.zeros(10)), "fault in its step pqn of X"),
        (lambda about, arrays: about.update(later=[]), "holds 'later', which this pyplsgroup does not know"),
        (lambda about, arrays: arrays.update(later_limits=np.zeros(2)), "holds 'later_limits'.*upgrade"),
        (lambda about, arrays: about["params"].update(later=1), "holds 'later'.*upgrade"),
        (lambda about, arrays: about["sources"].update(mirna=[]), "holds 'mirna'.*upgrade"),
        (lambda about, arrays: about.update(estimator="LaterPLS"), "holds 'LaterPLS'.*upgrade"),
    ],
)
def test_inconsistent_steps_and_unknown_entries_are_refused(tmp_path, change, message):
    with pytest.raises(pls.PLSError, match=message):
        load_changed(with_every_kind_of_step(tmp_path), change, tmp_path)


def test_a_truncated_file_and_a_header_that_claims_too_much(tmp_path):
    (path := tmp_path / "m.npz").write_bytes((FORMAT_1 / "model.npz").read_bytes()[:-100])
    with pytest.raises(pls.PLSError, match="Cannot read the model file"):
        pls.load(path)
    with zipfile.ZipFile(path, "w") as archive, archive.open("about.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with pytest.raises(pls.PLSError, match="does not hold the numbers"):
        pls.load(path)
