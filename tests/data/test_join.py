"""Which row is which sample."""

from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyplsgroup as pls

from ..helpers import cli, close, run_text, same_model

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


@pytest.mark.parametrize("ages", [20 + 2 * MIXED, 2500 + 37 * MIXED])
def test_whole_numbers_in_both_tables_are_an_id_or_a_predictor_only_if_asked(ages):
    x, sheet = X.assign(age=ages), SHEET.assign(age=ages)
    with pytest.raises(pls.PLSError, match=r"'age' of X .* could be the sample ID or a measurement"):
        fit(x, sheet)
    assert fit(x, sheet, "y ~ X + X$age").n_features_in_ == 5
    assert is_exact(fit(x, mixed(sheet), "y ~ f*"))
    assert fit(x.assign(tube=NUMBERS), mixed(sheet.assign(tube=NUMBERS))).n_features_in_ == 5


def test_an_id_that_repeats_is_no_predictor_unless_it_is_named():
    table = X.assign(y=Y, tube_id=NUMBERS // 2)
    model = pls.fit("y ~ ., ncomp=4", table)
    assert is_exact(model) and "left out 'tube_id'" in model.summary()
    assert is_exact(pls.PLSR(4).fit(table.drop(columns="y"), Y))
    assert pls.fit("y ~ f* + tube_id", table).n_features_in_ == 5


@pytest.mark.parametrize(
    ("header", "place", "values"),
    [
        ("X", 0, LABELS["count"]),
        ("X", 0, 3 * MIXED + 2),
        ("Obs", 2, np.arange(N)),
        ("run", 4, NUMBERS),
        ("no", 1, np.r_[101:113, 201:213]),
        ("no", 1, np.delete(np.arange(1, N + 4), [2, 9, 15])),
        ("order", 3, MIXED + 1),
    ],
)
def test_a_running_number_is_no_predictor_unless_it_is_named(header, place, values):
    x = X.copy()
    x.insert(place, header, values)
    table = csv(x.assign(y=Y), "t.csv")
    for model in (pls.fit("y ~ ., ncomp=4", table), pls.fit("y ~ A, ncomp=4", {"A": x, "y": Y})):
        assert is_exact(model) and f"left out {header!r}" in model.summary()
        close(model.predict(x), Y)
    assert pls.fit(f"y ~ . + {header}", table).n_features_in_ == 5
    assert pls.fit(f"{header} ~ f*", table).n_features_in_ == 4
    if values.min() < 2:
        assert is_exact(pls.PLSR(4).fit(x, Y))


def test_counts_doses_and_times_are_no_running_numbers():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(6, size=(12, 3000))).add_prefix("g")
    assert pls.fit("y ~ .", counts.assign(y=Y[:12])).n_features_in_ == 3000
    table = X.assign(y=Y, visit=np.arange(N) % 6, dose=10 * np.arange(N), age=np.sort(MIXED // 2 + 40))
    assert pls.fit("y ~ .", table).n_features_in_ == 7


@pytest.mark.parametrize("header", ["id", "tube"])
@pytest.mark.parametrize("kind", ["text", "numbers"])
def test_row_numbers_give_way_to_an_id(header, kind):
    x, sheet = (frame.assign(**{header: LABELS[kind]})[[header, *frame]] for frame in (X, SHEET))
    assert is_exact(fit(as_r_writes(x, "x.csv"), as_r_writes(mixed(sheet), "s.csv")))
    assert is_exact(fit("x.csv", csv(mixed(sheet), "s.csv")))
    spec = f'X = read("x.csv", id={header})\ns = read("s.csv")\ny ~ X, ncomp=4'
    assert is_exact(run_text(Path(), spec).model)


@pytest.mark.parametrize(
    ("x", "sheet", "sides"),
    [
        (X, SHEET.iloc[MIXED], "X has '0', '1', '2' in the row numbers, and s has '1', .* in the row numbers"),
        (X.set_axis(NUMBERS), SHEET.set_axis(NUMBERS + 1), "'1001'.*'1002'"),
        (X.set_axis(pd.Index(NUMBERS, name="tube")), SHEET.set_axis(NUMBERS).iloc[MIXED], "'tube'.*row numbers"),
        (X.assign(tube=range(N)), mixed(SHEET.assign(vial=range(N))), "'tube'.*'vial'"),
        (X.assign(sex=["f", "m"] * (N // 2)), mixed(SHEET.assign(sex=["f", "m"] * (N // 2))), "'sex'.*'sex'"),
        (X.assign(a=MIXED % 2, b=MIXED % 3), mixed(SHEET.assign(a=MIXED % 2, b=MIXED % 3)), "'a'.*'a'"),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS)).replace({1003: 1004}), "'tube'.*'tube'"),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(tube=NUMBERS)).replace({1003: np.nan}), "'tube'.*'tube'"),
        (X.assign(tube=NUMBERS), mixed(SHEET.assign(vial=NUMBERS + 3)), "'tube'.*'vial'"),
        (X.assign(cage=NUMBERS // 4), mixed(SHEET.assign(cage=NUMBERS // 4)), "'cage'.*'cage'"),
        (X.set_axis(LABELS["text"]), SHEET.assign(patient_id=NUMBERS), "'S0'.*'1001'"),
        (X.set_axis(NUMBERS).add_prefix("X", axis=0), mixed(SHEET.assign(MRN=NUMBERS)), "'X1001'.*'MRN'"),
        (X.set_axis(7 * MIXED).add_prefix("M", axis=0), mixed(SHEET.assign(tag=7 * MIXED)), "'M7'.*'tag'"),
        (X.set_axis(NUMBERS).add_prefix("A.", axis=0), SHEET.assign(name=[f"A-{k}" for k in NUMBERS]), "'A.1001'.*'A-"),
        (X.assign(MRN=NUMBERS), SHEET.set_axis(LABELS["text"]), "'MRN'.*'S0'"),
    ],
)
def test_a_doubtful_join_is_refused_and_shows_both_sides(x, sheet, sides):
    with pytest.raises(pls.PLSError, match=f"different orders.*{sides}.*To join by.*id: false"):
        fit(x, sheet, "y ~ f*")


def test_a_table_with_ids_and_one_with_none_are_joined_by_position():
    sheet = SHEET.assign(age=20 + 3 * MIXED, sex=["f", "m"] * (N // 2))
    assert is_exact(fit(X.set_axis(LABELS["text"]), sheet))
    assert is_exact(fit(X.assign(n=range(N)).set_axis(LABELS["text"]), sheet.assign(n=range(N))))
    counts = pd.DataFrame(np.random.default_rng(0).integers(1000, 9999, (N, 6))).add_prefix("g")
    assert fit(counts, sheet.set_axis(LABELS["text"])).n_features_in_ == 6


def test_an_estimator_takes_unnamed_integer_indexes_by_position():
    y, weights = Y.iloc[MIXED], pd.Series(np.arange(1.0, N + 1)).iloc[MIXED]
    same_model(pls.PLSR().fit(X, y, weights), pls.PLSR().fit(X, y.to_numpy(), weights.to_numpy()))


def test_integer_column_labels_are_names():
    x = pd.DataFrame(X.to_numpy())
    close(pls.PLSR(4).fit(x, Y).predict(x[[2, 0, 3, 1]]), Y)
    with pytest.raises(pls.PLSError, match="lacks 1 column that the model needs: '0'"):
        pls.PLSR(4).fit(x, Y).predict(x.set_axis(range(1, 5), axis=1))


def test_pipelines_and_other_models_get_the_same_join():
    x, sheet = X.assign(SampleID=NUMBERS), mixed(SHEET.assign(SampleID=NUMBERS))
    noisy = (Y + X.f1**2).to_numpy()
    sheet["y"] = noisy[MIXED]
    by_place = ColumnTransformer([("scaled", StandardScaler(), [0, 1])], remainder="passthrough")
    for model in (make_pipeline(StandardScaler(), pls.PLSR(2)), make_pipeline(by_place, pls.PLSR(2)), Ridge()):
        expected = pls.cross_validate(model, X, noisy, folds="loo").score
        assert pls.cross_validate(model, x, sheet, folds="loo").score == pytest.approx(expected)
    assert list(x["SampleID"]) == list(NUMBERS)
    with pytest.raises(pls.PLSError, match="different orders"):
        pls.cross_validate(Ridge(), X.set_axis(LABELS["text"]), sheet)


def test_files_with_no_ids_must_have_one_order_by_name_and_by_number():
    for k in range(12):
        part = X[2 * k : 2 * k + 2]
        np.save(f"part{k + 1}.npy", part.to_numpy())
        csv(part, f"padded{k + 1:02}.csv")
        csv(part.assign(tube=NUMBERS[part.index]), f"named{k + 1}.csv")
    with pytest.raises(pls.PLSError, match=r"part12\.npy comes before part2\.npy by name"):
        fit("part*.npy", SHEET)
    with pytest.raises(pls.PLSError, match=r"named12\.csv comes before"):
        fit("named*.csv", SHEET)
    close(np.ravel(fit([f"part{k + 1}.npy" for k in range(12)], SHEET).coef_), [2, 0, 0, 0])
    assert is_exact(fit("padded*.csv", SHEET))
    assert is_exact(fit("named*.csv", SHEET.assign(tube=NUMBERS)))


def test_parts_of_a_lazy_frame_are_matched_by_position_only_if_its_order_is_fixed():
    lazy = pytest.importorskip("polars").from_pandas(X.assign(y=Y, k=[f"s{k}" for k in range(N)])).lazy()
    for frame in (lazy.group_by("k").mean(), lazy.unique("k"), lazy.join(lazy.select("k"), on="k")):
        with pytest.raises(pls.PLSError, match=r"no fixed order.*collect\(\)"):
            pls.PLSR(4).fit(frame.drop("k", "y"), frame.select("y"))
        assert is_exact(pls.fit("y ~ f*, ncomp=4", frame))
        assert is_exact(pls.PLSR(4).fit(frame.drop("y"), frame.select("k", "y")))
    for frame in (lazy, lazy.group_by("k").mean().sort("k"), lazy.group_by("k", maintain_order=True).mean()):
        assert is_exact(pls.PLSR(4).fit(frame.drop("k", "y"), frame.select("y")))


def test_with_samples_in_columns_those_that_the_sheet_does_not_name_are_left_out():
    peaks = X.set_axis(LABELS["text"]).T.rename_axis("feature")
    peaks.insert(0, "npeaks", [7, 7, 3, 5])
    peaks.assign(score=[0.5, None, 0.25, None]).to_csv("x.csv")
    spec = 'X = read("x.csv", samples_in=columns)\ns = read("s.csv")\ny ~ X, ncomp=4'
    sheet = mixed(SHEET.assign(id=LABELS["text"]))
    csv(sheet, "s.csv")
    model = run_text(Path(), spec).model
    assert is_exact(model) and "2 columns that the sample sheet does not name: 'npeaks', 'score'" in model.summary()
    csv(sheet.replace({"S3": "S03"}), "s.csv")
    with pytest.raises(pls.PLSError, match=r"lacks 3 samples of x\.csv: .*'S3'.* It has 'S03'"):
        run_text(Path(), spec)


def test_indexes_that_agree_are_accepted():
    assert is_exact(fit(X.iloc[MIXED], SHEET.iloc[MIXED]))
    assert is_exact(fit(X[::2], SHEET[::2].reset_index(drop=True)))
    assert is_exact(fit(as_r_writes(X, "x.csv"), SHEET))


def test_two_ids_that_disagree_are_refused():
    x = X.assign(tube=NUMBERS, sample_id=NUMBERS).set_index("tube")
    sheet = SHEET.assign(tube=NUMBERS, sample_id=NUMBERS[MIXED]).set_index("tube")
    with pytest.raises(pls.PLSError, match=r"by 'tube' .* but row .* by 'sample_id'"):
        fit(x, sheet)


def test_weights_and_subjects_follow_the_id():
    index, weights = pd.Index(NUMBERS, name="tube"), pd.Series(np.arange(1.0, N + 1))
    x, y = X.set_axis(index), (Y + X.f1**2).to_numpy()
    same_model(pls.PLSR().fit(x, y, weights.set_axis(index).iloc[MIXED]), pls.PLSR().fit(x, y, weights.to_numpy()))
    by = weights.set_axis(index) // 2
    scores = [pls.cross_validate(pls.PLSR(), x, y, by=each, folds=3).score for each in (by, by.iloc[MIXED])]
    assert scores[0] == scores[1]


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
    with pytest.raises(pls.PLSError, match="different orders"):
        fit("x.parquet", "s.parquet")


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_columns_of_a_shuffled_dask_frame_stay_together(method):
    sheet = mixed(SHEET.assign(key=range(N), kind=np.where(Y > 0, "a", "b"), age=X.f1**2))
    local = X.assign(key=range(N)).merge(sheet)
    with dask.config.set({"dataframe.shuffle.method": method}):
        both = dd.from_pandas(X.assign(key=range(N)), npartitions=3).merge(dd.from_pandas(sheet, npartitions=3))
        assert is_exact(pls.PLSR(4).fit(both[list(X)], both.y))
        with pytest.raises(pls.PLSError, match="Dask has shuffled"):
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
    with pytest.raises(pls.PLSError, match="4 of the 12 test rows had the values"):
        spec_with_test(table[:16], table[12:])
    with pytest.raises(pls.PLSError, match=r"4 of the 12 test rows had the ID of .*'1013'"):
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
def test_shuffling_rows_or_columns_changes_nothing_or_is_refused(data, kind, x_form, sheet_form):
    if kind is None:  # only the index can tell
        x, sheet = X[data.draw(st.permutations(list(X)))], SHEET.iloc[data.draw(st.permutations(range(N)))]
        x_form, sheet_form = (data.draw(st.sampled_from(["pandas", "parquet", "dask"])) for _ in range(2))
    else:
        x, sheet = data.draw(shuffled(X, LABELS[kind])), data.draw(shuffled(SHEET, LABELS[kind]))
    x, sheet = stored(x, x_form, "x"), stored(sheet, sheet_form, "s")
    try:
        model = fit(x, sheet)
    except pls.PLSError as error:
        assert kind in ("count", None) and "different orders" in str(error)
    else:
        assert is_exact(model)
