"""Which row is which sample."""

import warnings
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import pyplsgroup as pls

from .helpers import cli, close, run_text, same_model

N = 24
X = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 4))).add_prefix("f")
Y = (2 * X.f0).rename("y")
SHEET = Y.to_frame()
MIXED = np.random.default_rng(1).permutation(N)
LABELS = {
    "numbers": np.arange(1001, 1001 + N),
    "count": np.arange(1, N + 1),
    "floats": np.arange(1001.0, 1001 + N),
    "text": np.array([f"S{i}" for i in range(N)]),
    "padded": np.array([f"{i:04}" for i in range(7, 7 + N)]),
    "dates": pd.date_range("2020-01-01", periods=N).to_numpy(),
}
NUMBERS = LABELS["numbers"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def is_exact(model):
    """Whether the model has the four features alone, and has found that y = 2 f0."""
    found = dict(zip(model.feature_names_in_, np.ravel(model.coef_), strict=True))
    return sorted(found) == list(X) and np.allclose([found[name] for name in X], [2, 0, 0, 0], atol=1e-6)


def fit(x, sheet, formula="y ~ X"):
    return pls.fit(formula, {"X": x, "s": sheet}, ncomp=4)


def mixed(frame):
    return frame.iloc[MIXED].reset_index(drop=True)


def csv(frame, name, **options):
    frame.to_csv(name, **{"index": False} | options)
    return name


def as_r_writes(frame, name):
    return csv(frame.set_axis(range(1, len(frame) + 1)), name, index=True)


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_shared_column_is_the_id_in_any_place_and_of_any_type(kind, place):
    x = X.copy()
    x.insert(place, "tube", LABELS[kind])
    sheet = mixed(SHEET.assign(tube=LABELS[kind]))
    for model in (fit(x, sheet), fit(csv(x, "x.csv"), sheet), pls.PLSR(4).fit(x, sheet)):
        assert is_exact(model)
        assert "Sample IDs: 'tube' of" in model.summary()
    assert model.score(x, sheet) == pytest.approx(1)
    assert is_exact(fit(x, SHEET.assign(tube=LABELS[kind])))


@pytest.mark.parametrize(
    ("x", "sheet"),
    [
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(vial=NUMBERS))),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS.astype(str)))),
        (X.assign(tube=NUMBERS + 0.5), mixed(SHEET.assign(tube=NUMBERS + 0.5))),
        (X.assign(tube=range(7, 7 + N)), mixed(SHEET.assign(tube=LABELS["padded"]))),
        (X.assign(SampleID=LABELS["count"]), mixed(SHEET.assign(patient=LABELS["count"]))),
        (X.set_axis(pd.Index(NUMBERS, name="tube")), mixed(SHEET.assign(vial=NUMBERS))),
        (X.assign(tube=NUMBERS), Y.set_axis(pd.Index(NUMBERS, name="tube")).iloc[MIXED].to_frame()),
        (X.assign(tube=NUMBERS), pd.concat([mixed(SHEET.assign(tube=NUMBERS)), SHEET[:3].assign(tube=[7, 8, 9])])),
        (X.assign(tube=NUMBERS).set_index("tube", drop=False), mixed(SHEET.assign(tube=NUMBERS))),
        (X.assign(n=range(N), tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS)).assign(n=range(N))),
    ],
)
def test_the_two_sides_need_not_look_alike(x, sheet):
    assert is_exact(fit(x, sheet))


def test_an_id_is_found_among_many_columns_of_distinct_counts():
    x, y = (pd.DataFrame(np.random.default_rng(k).integers(10**6, size=(N, 80))).add_prefix("g") for k in (0, 1))
    same_model(pls.PLSR().fit(x.assign(tube=NUMBERS), mixed(y.assign(tube=NUMBERS))), pls.PLSR().fit(x, y))


def test_faults_in_a_shared_id_are_errors():
    x, sheet = X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS))
    with pytest.raises(pls.PLSError, match="lacks 1 sample of X: '1003'"):
        fit(x, sheet.replace({1003: 5}))
    with pytest.raises(pls.PLSError, match="duplicate sample IDs: '1004'"):
        fit(x.set_index("tube"), sheet.replace({1003: 1004}))
    with pytest.raises(pls.PLSError, match="Its own IDs are"):
        fit(X.assign(sample_id=NUMBERS), SHEET.assign(sample_id=NUMBERS + 100))


def test_tables_are_joined_through_one_another():
    data = {
        "X": X.assign(tube=NUMBERS),
        "outcomes": mixed(SHEET.assign(person=LABELS["text"])),
        "links": pd.DataFrame({"tube": NUMBERS, "person": LABELS["text"], "site": [1, 2] * (N // 2)})[::-1],
    }
    assert pls.cross_validate("y ~ X, ncomp=4", data, by="site", folds="loo").score < 1e-9


@pytest.mark.parametrize("header", ["sample_id", "SampleID", "Patient ID", "id", "subject", "tubeId", "Unnamed: 0"])
def test_an_id_like_header_is_enough_in_one_table(header):
    table = X.assign(y=Y, **{header: NUMBERS[MIXED]})
    assert is_exact(pls.fit("y ~ ., ncomp=4", csv(table, "t.csv")))
    assert is_exact(pls.PLSR(4).fit(table.drop(columns="y"), Y))
    assert is_exact(pls.fit(f"y ~ . - `{header}`, ncomp=4", table))
    with pytest.raises(pls.PLSError, match="holds the sample IDs"):
        pls.fit(f"y ~ f0 + `{header}`", table)


@pytest.mark.parametrize(
    ("header", "values"),
    [("Sample", X.f1**2), ("ID", X.f1**2), ("sample", np.arange(N) % 5), ("BID", NUMBERS), ("lipid", NUMBERS)],
)
def test_measurements_are_never_the_id(header, values):
    x = pd.concat([pd.Series(values, name=header), X], axis=1)
    model = pls.PLSR(5).fit(x, Y)
    assert model.n_features_in_ == 5 and "Sample IDs" not in model.summary()
    close(model.predict(x[:1].assign(**{header: 3})), Y[:1])  # one whole number is distinct, and still no ID


def test_measurements_that_two_tables_share_stay_data():
    x = X.assign(count=NUMBERS[MIXED])
    assert fit(x.assign(bmi=X.f1**2), SHEET.assign(bmi=X.f1**2)).n_features_in_ == 6
    assert pls.PLSR().fit(x, x[["f0", "count"]]).coef_.size == 10
    assert pls.fit("s$count ~ X - X$count", {"X": x, "s": SHEET.assign(count=x["count"])}).n_features_in_ == 4
    ranks = X.rank()
    assert pls.PLSR().fit(ranks, ranks.iloc[MIXED].reset_index(drop=True).add_prefix("r")).coef_.size == 16


def test_an_id_that_repeats_is_not_a_predictor_in_silence():
    table = X.assign(y=Y, patient_id=NUMBERS // 2)
    with pytest.warns(pls.PLSWarning, match="'patient_id' of data looks like an ID"):
        pls.fit("y ~ .", table)
    assert pls.fit("y ~ f* + patient_id", table).n_features_in_ == 5


@pytest.mark.parametrize("header", ["id", "tube"])
@pytest.mark.parametrize("kind", ["text", "numbers"])
def test_row_numbers_give_way_to_an_id(header, kind):
    x, sheet = (frame.assign(**{header: LABELS[kind]})[[header, *frame]] for frame in (X, SHEET))
    assert is_exact(fit(as_r_writes(x, "x.csv"), as_r_writes(mixed(sheet), "s.csv")))
    assert is_exact(fit("x.csv", csv(mixed(sheet), "s.csv")))
    spec = f'X = read("x.csv", id={header})\ns = read("s.csv")\ny ~ X, ncomp=4'
    assert is_exact(run_text(Path(), spec).model)


@pytest.mark.parametrize(
    ("x", "sheet", "sign"),
    [
        (X, SHEET.iloc[MIXED], "unnamed index"),
        (X.set_axis(NUMBERS), SHEET.set_axis(NUMBERS + 1), "unnamed index"),
        (X.set_axis(pd.Index(NUMBERS, name="tube")), SHEET.set_axis(NUMBERS).iloc[MIXED], "unnamed index"),
        (X.assign(tube=range(N)), mixed(SHEET.assign(vial=range(N))), "'tube' and 'vial'"),
        (X.assign(sex=["f", "m"] * (N // 2)), mixed(SHEET.assign(sex=["f", "m"] * (N // 2))), "'sex'"),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS)).replace({1003: 1004}), "'tube'"),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS)).replace({1003: np.nan}), "'tube'"),
        (X.assign(cage=NUMBERS // 4), mixed(SHEET.assign(cage=NUMBERS // 4)), "'cage'"),
        (X.set_axis(LABELS["text"]), SHEET.assign(patient_id=NUMBERS), "IDs differ"),
    ],
)
def test_a_doubtful_join_stays_by_position_and_warns(x, sheet, sign):
    with pytest.warns(pls.PLSWarning, match=f"matched by position.*{sign}.*To join by.*To keep the order"):
        model = fit(x, sheet, "y ~ f*")
    same_model(model, pls.PLSR(4).fit(X.to_numpy(), sheet["y"].to_numpy()))
    assert sign in model.summary()


def test_indexes_that_agree_give_no_warning():
    assert is_exact(pls.PLSR(4).fit(X.iloc[MIXED], Y.iloc[MIXED]))
    assert is_exact(pls.PLSR(4).fit(X[::2], Y[::2].reset_index(drop=True)))
    assert is_exact(fit(as_r_writes(X, "x.csv"), SHEET))


def test_two_ids_that_disagree_are_reported():
    x = X.assign(tube=NUMBERS, sample_id=NUMBERS).set_index("tube")
    sheet = SHEET.assign(tube=NUMBERS, sample_id=NUMBERS[MIXED]).set_index("tube")
    with pytest.warns(pls.PLSWarning, match="joined by 'tube', but .* differently"):
        assert is_exact(fit(x, sheet))


def test_weights_and_subjects_follow_the_id():
    index, weights = pd.Index(NUMBERS, name="tube"), pd.Series(np.arange(1.0, N + 1))
    x, y = X.set_axis(index), (Y + X.f1**2).to_numpy()
    same_model(pls.PLSR().fit(x, y, weights.set_axis(index).iloc[MIXED]), pls.PLSR().fit(x, y, weights.to_numpy()))
    by = weights.set_axis(index) // 2
    scores = [pls.cross_validate(pls.PLSR(), x, y, by=each, folds=3).score for each in (by, by.iloc[MIXED])]
    assert scores[0] == scores[1]
    with pytest.warns(pls.PLSWarning, match="X and sample_weight were matched by position"):
        pls.PLSR().fit(X, y, weights.iloc[MIXED])
    with pytest.warns(pls.PLSWarning, match="X and `by` were matched by position"):
        pls.cross_validate(pls.PLSR(), X, y, by=weights.iloc[MIXED] // 2, folds=3)


def test_id_false():
    csv(X.assign(sample_id=NUMBERS)[["sample_id", *X]], "x.csv")
    csv(SHEET.assign(sample_id=NUMBERS[MIXED]), "s.csv")
    Path("a.yaml").write_text("model: y ~ X, ncomp=5\ndata: {X: {path: x.csv, id: false}, s: s.csv}")
    model = pls.run("a.yaml", "out").model
    close(np.ravel(model.coef_), [0, 2, 0, 0, 0])
    assert cli("predict out/model.npz x.csv").stdout.splitlines()[1].startswith("1,")

    X.set_axis(LABELS["text"]).to_csv("x.csv")
    SHEET.set_axis(LABELS["text"][MIXED]).T.to_csv("s.csv")
    for x, sheet in (("", ", id=FALSE"), (", id=FALSE", "")):
        spec = f'X = read("x.csv"{x})\ns = read("s.csv", samples_in=columns{sheet})\ny ~ X, ncomp=4'
        assert is_exact(run_text(Path(), spec).model)


def test_where_and_by_can_name_the_id():
    csv(X.assign(tube=NUMBERS), "x.csv")
    csv(mixed(SHEET.assign(tube=NUMBERS)), "s.csv")
    spec = (
        's = read("s.csv")\nX = read("x.csv")\ny ~ X - tube, ncomp=4\nwhere(tube != 1001)\nvalidate(folds=3, by=tube)'
    )
    result = run_text(Path(), spec)
    assert is_exact(result.model) and list(result.validation.predictions()["sample"][:2]) == ["1002", "1003"]


def test_predictions_are_named_by_the_id_of_training():
    csv(X.assign(tube=NUMBERS)[["f0", "f1", "tube"]], "a.csv")
    csv(mixed(X.assign(tube=NUMBERS, y=Y)[["y", "f2", "tube", "f3"]]), "b.csv")
    assert "Sample IDs: 'tube' of a.csv and b.csv." in cli("fit 'y ~ A + B, ncomp=4' A=a.csv B=b.csv --out out").stdout
    assert "'tube'" in pls.load("out/model.npz").summary()
    csv(X.assign(tube=NUMBERS), "new.csv")
    for files in ("A=a.csv B=b.csv", "new.csv"):
        cli(f"predict out/model.npz {files} --out p.csv")
        predicted = pd.read_csv("p.csv")
        assert list(predicted["sample"]) == list(NUMBERS)
        close(predicted["predicted"], Y)


def test_parquet_indexes():
    index = pd.RangeIndex(101, 101 + N, name="tube")
    X.set_axis(index).to_parquet("x.parquet")
    SHEET.set_axis(index).iloc[MIXED].to_parquet("s.parquet")
    assert is_exact(fit("x.parquet", "s.parquet"))

    index = pd.MultiIndex.from_product([range(N // 3), range(3)], names=["person", "visit"])
    X.set_axis(index).to_parquet("x.parquet")
    sheet = SHEET.set_axis(index).iloc[MIXED]
    sheet.to_parquet("s.parquet")
    for each in ("s.parquet", sheet, sheet.swaplevel(), csv(sheet.reset_index(), "s.csv")):
        assert is_exact(fit("x.parquet", each))
    assert pls.cross_validate("y ~ X, ncomp=4", {"X": "x.parquet", "s": "s.parquet"}, by="person", folds=4).score < 1e-9

    X.to_parquet("x.parquet")
    SHEET.iloc[MIXED].to_parquet("s.parquet")
    with pytest.warns(pls.PLSWarning, match="unnamed index"):
        fit("x.parquet", "s.parquet")


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_columns_of_a_shuffled_dask_frame_stay_together(method):
    sheet = mixed(SHEET.assign(key=range(N), kind=np.where(Y > 0, "a", "b"), age=X.f1**2))
    local = X.assign(key=range(N)).merge(sheet)
    with dask.config.set({"dataframe.shuffle.method": method}):
        both = dd.from_pandas(X.assign(key=range(N)), npartitions=3).merge(dd.from_pandas(sheet, npartitions=3))
        assert is_exact(pls.PLSR(4).fit(both[list(X)], both.y))
        with pytest.warns(pls.PLSWarning, match="Dask has shuffled"):
            pls.PLSR().fit(both[list(X)], Y.to_numpy())
        formula = "kind ~ f*, method=PLS-DA, adjust=age"
        close(pls.fit(formula, both).coef_, pls.fit(formula, local).coef_)


def spec_with_test(training, test):
    csv(training, "train.csv")
    csv(test, "test.csv")
    return run_text(Path(), 't = read("train.csv")\ny ~ f*\ntest(t="test.csv")')


def test_test_rows_that_were_trained_on():
    table = X.assign(y=Y)
    named = table.assign(sample_id=NUMBERS)
    with pytest.warns(pls.PLSWarning, match=r"4 of the 12 test rows had the ID and values .* trained on \('1013'"):
        assert "4 of the 12" in spec_with_test(named[:16], named[12:]).summary()
    with pytest.warns(pls.PLSWarning, match="4 of the 12 test rows had the values"):
        spec_with_test(table[:16], table[12:])
    with pytest.warns(pls.PLSWarning, match="4 of the 12 test rows had the ID of"):
        spec_with_test(named[:16], named[12:].assign(f0=X.f0 + 1))


def test_rows_that_are_alike_by_chance_were_not_trained_on():
    table = X.assign(y=Y)
    assert not spec_with_test(table[:16].assign(id=range(1, 17)), table[16:].assign(id=range(1, 9))).test.notes
    coarse = (table[["f0", "f1"]] > 0).astype(int).assign(y=Y)
    assert not spec_with_test(coarse[:16], coarse[16:]).test.notes


def stored(frame, form, name):
    """A frame, whose index may say something, in one of the forms that a table can take."""
    has_index = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(N))
    plain = frame.reset_index() if has_index else frame
    if form == "pandas":
        return frame
    if form == "dask":
        return dd.from_pandas(frame, npartitions=2, sort=False)
    if form in ("polars", "arrow"):
        table = pytest.importorskip("polars").from_pandas(plain)
        return table if form == "polars" else table.to_arrow()
    if form == "r":
        return as_r_writes(plain, f"{name}.csv")
    path = f"{name}.{form}"
    if form == "parquet":
        frame.to_parquet(path)
    elif form == "xlsx":
        frame.to_excel(path, index=has_index)
    elif form == "npy":
        assert cli(f"convert {csv(frame, f'{name}.csv', index=has_index)} {path}").exit_code == 0
    else:
        csv(frame, path, index=has_index, sep="\t" if form == "tsv" else ",")
    return path


FORMS = st.sampled_from(["pandas", "dask", "polars", "arrow", "csv", "tsv", "r", "xlsx", "parquet", "npy"])


@st.composite
def shuffled(draw, frame, labels):
    """The frame with its IDs in a column or its index, and with its rows and columns in any order."""
    header = draw(st.sampled_from(["id", "sample_id", "tube", "vial"]))
    frame = frame.assign(**{header: labels})
    frame = frame[draw(st.permutations(list(frame)))].iloc[draw(st.permutations(range(N)))]
    return frame.set_index(header) if draw(st.booleans()) else frame.reset_index(drop=True)


@settings(
    max_examples=40,
    phases=[Phase.generate],
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(st.data(), st.sampled_from(["numbers", "count", "text", "padded", None]), FORMS, FORMS)
def test_shuffling_rows_or_columns_changes_nothing_or_is_reported(data, kind, x_form, sheet_form):
    if kind is None:  # only the index can tell
        x, sheet = X[data.draw(st.permutations(list(X)))], SHEET.iloc[data.draw(st.permutations(range(N)))]
        x_form, sheet_form = (data.draw(st.sampled_from(["pandas", "parquet", "dask"])) for _ in range(2))
    else:
        x, sheet = data.draw(shuffled(X, LABELS[kind])), data.draw(shuffled(SHEET, LABELS[kind]))
    x, sheet = stored(x, x_form, "x"), stored(sheet, sheet_form, "s")
    with warnings.catch_warnings(record=True, action="always", category=pls.PLSWarning) as caught:
        try:
            model = fit(x, sheet)
        except pls.PLSError as error:
            assert kind == "count" and "sample IDs" in str(error)
            return
    doubts = [str(each.message) for each in caught if each.category is pls.PLSWarning]
    if doubts:
        assert kind in ("count", None) and "To keep the order" in doubts[0]
    else:
        assert is_exact(model)
