"""Joining blocks, missing values, preparation, groups by name, and new data."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import close, run_text, same_model, study

GENES, SAMPLES, PATHWAYS = study()
DA = "class ~ X, method=sPLS-DA, keepX=4"
BOUND = 'X = read("genes.csv")\nsamples = read("samples.csv")\n'


def fit(formula=DA, X=GENES, samples=SAMPLES, **options):
    return pls.fit(formula, {"X": X, "samples": samples}, **options)


def test_blocks_are_joined_by_id_and_extra_rows_are_counted():
    extra = pd.concat([SAMPLES, SAMPLES[:2].set_axis(["t1", "t2"])]).sample(frac=1, random_state=0)
    model = fit(samples=extra)
    same_model(model, pls.PLSDA(x_penalty=pls.Lasso(4)).fit(GENES.to_numpy(), SAMPLES["class"].to_numpy()))
    assert "ignored 2 rows" in model.summary()


def test_absent_and_duplicate_ids_are_named():
    with pytest.raises(pls.PLSError, match=r"lacks 1 sample of X: 's03'.*missing=drop"):
        fit(samples=SAMPLES.drop("s03"))
    same_model(fit(samples=SAMPLES.drop("s03"), missing="drop"), fit(X=GENES.drop("s03")))
    with pytest.raises(pls.PLSError, match="duplicate sample IDs: 's01'"):
        fit(X=GENES.rename({"s02": "s01"}))
    with pytest.raises(pls.PLSError, match="36 rows but samples has 35"):
        fit(X=GENES.to_numpy(), samples=SAMPLES[1:])


def test_ids_in_an_ordinary_column_join_the_rows():
    sheet = SAMPLES.assign(tube=SAMPLES.index)[::-1].reset_index(drop=True)
    same_model(fit(samples=sheet), fit())
    with pytest.raises(pls.PLSError, match="duplicate sample IDs: 's01'"):
        fit(samples=sheet.replace({"s02": "s01"}))


def test_row_order_changes_no_validation_result():
    formula = "class ~ X, method=sPLS-DA, keepX=tune(1:4)"
    a, b = (pls.cross_validate(formula, {"X": X, "samples": SAMPLES}, folds=3, repeats=2) for X in (GENES, GENES[::-1]))
    close(a.table, b.table)
    assert list(b.predictions()["sample"][:36]) == list(GENES.index[::-1])


@pytest.fixture
def gappy():
    X = GENES.copy()
    X.iloc[[2, 7], [1, 5]] = np.nan
    return X


def test_missing_values(gappy):
    with pytest.raises(pls.PLSError, match=r"4 missing values.*row 3 \(sample 's02'\), column 'g2'"):
        fit(X=gappy)
    dropped, filled = fit(X=gappy, missing="drop"), fit(X=gappy, missing="mean")
    same_model(dropped, fit(X=gappy.dropna()))
    same_model(filled, fit(X=gappy.fillna(gappy.mean())))
    close(filled.transform(gappy[:3]), filled.transform(gappy.fillna(gappy.mean()))[:3])
    assert "Dropped 2 rows" in dropped.summary() and "Imputed 4 missing values" in filled.summary()


def test_imputation_stays_inside_each_fold(gappy):
    result = pls.cross_validate(pls.PLSR(missing="mean"), gappy, SAMPLES["fat"], folds=3).predictions()
    for _, test in result.groupby("fold"):
        X = gappy.fillna(gappy.drop(test["sample"]).mean())
        model = pls.PLSR().fit(X.drop(test["sample"]), SAMPLES["fat"])
        close(test["predicted"], model.predict(X.loc[test["sample"]]))


def test_rows_with_no_label():
    samples = SAMPLES.assign(**{"class": SAMPLES["class"].mask(SAMPLES.index == "s05")})
    with pytest.raises(pls.PLSError, match=r"1 row with a missing class label.*'s05'"):
        fit(samples=samples)
    for policy in ("drop", "mean"):
        same_model(fit(samples=samples, missing=policy), fit(X=GENES.drop("s05")))


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("class != c", SAMPLES["class"] != "c"),
        ('class == c("a", "c"), fat > -1', (SAMPLES["class"] != "b") & (SAMPLES["fat"] > -1)),
        ("id != c(s00, s35)", ~SAMPLES.index.isin(["s00", "s35"])),
        ("samples$subject <= 8", SAMPLES["subject"] <= 8),
    ],
)
def test_where(files, condition, kept):
    same_model(run_text(files, f"{BOUND}{DA}\nwhere({condition})").model, fit(X=GENES[kept]))


def test_where_notices_a_mistyped_value(files):
    with pytest.raises(pls.PLSError, match="No row has class equal to 'A'"):
        run_text(files, f"{BOUND}{DA}\nwhere(class != A)")


@pytest.mark.parametrize(
    ("name", "function"),
    [("log", np.log), ("log1p", np.log1p), ("snv", lambda X: X.sub(X.mean(axis=1), axis=0).div(X.std(axis=1), axis=0))],
)
def test_transforms_are_applied_to_new_data(name, function):
    X = np.exp(GENES)
    model, plain = fit(X=X[:30], transform_x=name), fit(X=function(X)[:30])
    same_model(model, plain)
    close(model.decision_function(X[30:]), plain.decision_function(function(X)[30:]))


def test_log_of_zero_is_placed():
    with pytest.raises(pls.PLSError, match=r"sample 's00'\), column 'g1' is 0\. log1p"):
        fit(X=GENES * 0, transform_x="log")


def test_pareto_scaling():
    X, y = GENES * np.arange(1, 13), SAMPLES["fat"]
    close(
        pls.PLSR(scale="pareto").fit(X, y).predict(X),
        pls.PLSR(scale=False).fit(X / X.std() ** 0.5, y).predict(X / X.std() ** 0.5),
    )


def test_groups_in_every_spelling(files):
    labels = PATHWAYS["pathway"].tolist()
    members = {name: list(rows["gene"]) for name, rows in PATHWAYS.groupby("pathway")}
    (files / "p.gmt").write_text("".join("\t".join([name, "-", *genes]) + "\n" for name, genes in members.items()))
    PATHWAYS[::-1].to_csv("bare.csv", index=False, header=False)
    PATHWAYS[["pathway", "gene"]].to_excel("turned.xlsx", index=False)
    expected = pls.PLSDA(x_groups=labels, x_penalty=pls.GroupLasso(2)).fit(GENES, SAMPLES["class"])
    by_gene = PATHWAYS.set_index("gene")["pathway"][::-1]
    spellings = [
        labels,
        members,
        by_gene,
        by_gene.to_dict(),
        PATHWAYS,
        "pathways.csv",
        "p.gmt",
        "bare.csv",
        "turned.xlsx",
    ]
    for groups in spellings:
        model = pls.fit("class ~ X | g, method=gPLS-DA, keepX=2", {"X": GENES, "s": SAMPLES, "g": groups})
        same_model(model, expected)
        assert list(model.selected(by="group")["group"]) == list(expected.selected(by="group")["group"])
    data = {"X": GENES, "s": SAMPLES, "features": PATHWAYS.assign(length=1)}
    for grouping in ("features$pathway", "pathway"):
        same_model(pls.fit(f"class ~ X | {grouping}, method=gPLS-DA, keepX=2", data), expected)


def test_groups_that_do_not_match_the_data():
    groups = {"one": ["g1", "g2", "absent"], "two": ["g2", "g3"]}
    text = pls.PLSDA(x_groups=groups, x_penalty=pls.GroupLasso(2)).fit(GENES, SAMPLES["class"]).summary()
    assert "1 feature not in the data ('absent')" in text and "ungrouped=drop left out 9 columns" in text
    with pytest.raises(pls.PLSError, match="names none of the data's columns"):
        pls.PLSDA(x_groups={"one": ["TP53"]}).fit(GENES, SAMPLES["class"])


def test_a_list_of_features_is_not_taken_for_their_groups(files):
    pd.read_csv("pathways.csv")["gene"].to_csv("bare.csv", index=False)
    with pytest.raises(pls.PLSError, match="no second column"):
        pls.fit("fat ~ X | g, method=gPLS", {"X": "genes.csv", "S": "samples.csv", "g": "bare.csv"})


def test_the_wrong_sheet_and_decimal_commas_in_a_workbook_are_named(files):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="about")
        SAMPLES.to_excel(book, sheet_name="data")
    with pytest.raises(pls.PLSError, match="'about', 'data'; the first was read"):
        pls.fit("fat ~ X", {"X": GENES, "S": "book.xlsx"})
    SAMPLES["fat"].map("{:.2f}".format).str.replace(".", ",").to_excel("book.xlsx")
    with pytest.raises(pls.PLSError, match="read option `decimal`"):
        pls.fit("fat ~ X", {"X": GENES, "S": "book.xlsx"})


def test_new_data_are_matched_by_name():
    model = fit()
    expected = model.decision_function(GENES)
    close(model.decision_function(GENES.iloc[:, ::-1].assign(note="text")), expected)
    close(model.decision_function({"X": GENES[4:5]}), expected[4:5], 1e-14)
    with pytest.raises(pls.PLSError, match="lacks 1 column that the model needs: 'g2'"):
        model.predict(GENES.drop(columns=["g2", "g7"]))


def test_test_files_inherit_read_options_and_need_no_responses(files):
    GENES[:30].T.to_csv("train.csv", sep=";", decimal=",")
    GENES[30:].T[::-1].to_csv("new.csv", sep=";", decimal=",")
    spec = f'X = read("train.csv", samples_in=columns)\nsamples = read("samples.csv")\n{DA}\ntest(X="new.csv"'
    expected = fit(X=GENES[:30]).predict(GENES[30:])
    blind, scored = (run_text(files, spec + end).test for end in (")", ', samples="samples.csv")'))
    assert list(blind.predictions["predicted"]) == list(expected) and blind.metrics == {"n": 6}
    assert scored.metrics["accuracy"] == pytest.approx(np.mean(expected == SAMPLES["class"][30:]))


def test_held_out_rows_are_whole_subjects_and_take_no_part_in_the_fit(files):
    result = run_text(files, f"{BOUND}fat ~ X\ntest(fraction=0.25, by=subject)")
    held = result.test.predictions["sample"]
    assert list(SAMPLES.loc[held, "subject"].value_counts()) == [3, 3, 3]
    same_model(result.model, fit("fat ~ X", X=GENES.drop(held)))
