"""The text files that omics pipelines write."""

import csv
import gzip
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pyplsgroup as pls
from pyplsgroup import PLSError, PLSWarning
from pyplsgroup.formula.files import read_spec
from pyplsgroup.formula.run import prepare

from ..helpers import REFERENCE, cli, close

SAMPLES, GENES = [f"S{i}" for i in range(1, 9)], [f"G{j}" for j in range(1, 5)]
GROUP = ["a"] * 4 + ["b"] * 4
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(10, 99, (8, 4)), SAMPLES, GENES)
COUNTERS = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"]
BAMS = [f"aligned/{name}.bam" for name in SAMPLES]
LINEAGES = ["k__B; p__F; c__x", "k__B; p__F; c__x", "k__B; p__P; c__x", "k__B; p__P; c__"]


def lines(*rows, sep="\t"):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def quoted(*cells):
    return [f'"{cell}"' for cell in cells]


def prefixed(prefix):
    return [prefix + name for name in SAMPLES]


TEXTS = {
    "series.txt": lines(
        ["!Series_title", '"A "quoted" title"'],
        [],
        ["!Sample_title", *quoted(*prefixed("leaf "))],
        ["!Sample_geo_accession", *quoted(*SAMPLES)],
        ["!Sample_characteristics_ch1", *quoted("age: 30", *(f"kind: {each}" for each in GROUP[1:]))],
        ["!Sample_characteristics_ch1", *quoted("kind: a", *(f"age: {age}" for age in range(31, 37)), "")],
        ["!series_matrix_table_begin"],
        quoted("ID_REF", *SAMPLES),
        *([f'"{gene}"', *COUNTS[gene]] for gene in GENES),
        ["!series_matrix_table_end"],
    ),
    "fc.txt": lines(
        ['# Program:featureCounts v2.0.6; Command:"featureCounts" "--extraAttributes" "level" '],
        ["Geneid", "Chr", "Start", "End", "Strand", "Length", "level", *BAMS],
        *([gene, ["1", "1;1", "X;X", "X"][j], 5, 9, "+", 4, 2, *COUNTS[gene]] for j, gene in enumerate(GENES)),
    ),
    "merged.txt": lines(
        ["gene", *SAMPLES], *([gene, *COUNTS[gene]] for gene in GENES), *([each, *[7] * 8] for each in COUNTERS)
    ),
    "proteinGroups.txt": lines(
        [
            *("Protein IDs", "Majority protein IDs", "Gene names", "iBAQ peptides"),
            *(*prefixed("iBAQ "), *prefixed("LFQ intensity ")),
            *("Only identified by site", "Reverse", "Potential contaminant", "id"),
        ],
        *([gene, gene, f'"{gene.lower()}', 3, *COUNTS[gene] * 2, *COUNTS[gene], "", "", "", 0] for gene in GENES),
        ["REV__1", "", "", 3, *[5] * 16, "+", "+", "", 1],
        ["CON__1", "", "", 3, *[5] * 16, "", "", "+", 2],
        ["P1", "", "", 3, *[5] * 16, "+", "", "", 3],
    ),
    "old.gct": lines(["#1.2"], [4, 8], ["Name", "Description", *SAMPLES], *([g, "na", *COUNTS[g]] for g in GENES)),
    "new.gct": lines(
        ["#1.3"],
        [4, 8, 2, 1],
        ["id", "symbol", "rank", *SAMPLES],
        ["kind", "na", "na", *GROUP],
        *([gene, gene.lower(), 1, *COUNTS[gene]] for gene in GENES),
    ),
    "otus.tsv": lines(
        ["# Constructed from biom file"],
        ["#OTU ID", *SAMPLES, "taxonomy"],
        *([gene, *COUNTS[gene].astype(float), lineage] for gene, lineage in zip(GENES, LINEAGES, strict=True)),
    ),
    "snps.raw": lines(
        ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *GENES],
        *(["F", name, 0, 0, 1 + i % 2, [1, 2, -9, 0][i % 4], *COUNTS.loc[name]] for i, name in enumerate(SAMPLES)),
        sep=" ",
    ),
}
CLS = "8 2 1\n# a b\n0 0 0 0 1 1 1 1\n"


def sheet(names=SAMPLES):
    pd.DataFrame({"id": names, "group": GROUP}).iloc[[3, 6, 0, 7, 1, 5, 2, 4]].to_csv("samples.csv", index=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (TEXTS | {"classes.cls": CLS}).items():
        Path(name).write_text(text)
    for name, counts in COUNTS.iterrows():
        Path(f"{name}.counts.txt").write_text(lines(*counts.items(), *([each, 7] for each in COUNTERS)))
    sheet()


def bound(x, model="group ~ X, method=PLS-DA", more=", samples: samples.csv"):
    Path("spec.yaml").write_text(f"model: {model}\ndata: {{X: {x}{more}}}\n")
    return prepare(read_spec("spec.yaml"))[0]


def assert_is_the_data(study, counts=COUNTS):
    assert study.x.columns.tolist() == GENES
    np.testing.assert_array_equal(study.x[:], counts)
    assert study.classes[study.labels.codes].tolist() == GROUP


@pytest.mark.parametrize("name", [*TEXTS, "S*.counts.txt"])
def test_each_format_gives_the_data_and_its_model_predicts(name):
    study = bound(name).study
    assert_is_the_data(study)
    assert study.x.ids.tolist() == SAMPLES
    assert "was read as" in cli("check spec.yaml").output
    pls.run("spec.yaml").model.save("model.npz")
    COUNTS.to_csv("plain.csv")
    assert cli(f"predict model.npz {name}").stdout == cli("predict model.npz plain.csv").stdout


@pytest.mark.parametrize("name", TEXTS)
def test_gzip_and_windows_change_nothing(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(TEXTS[name].replace("\n", "\r\n").encode("utf-8-sig")))
    assert_is_the_data(bound(f"{name}.gz").study)


@pytest.mark.parametrize(
    "folder_name",
    [
        *("featurecounts", "gct_cls", "geo_series_matrix", "htseq_per_sample", "maxquant", "plink_raw"),
        *("maxquant_reporter_not_corrected", "maxquant_trimmed_lines", "star_per_sample"),
    ],
)
def test_the_reference_inputs(folder_name):
    inputs = REFERENCE.parent / "inputs" / folder_name
    if not inputs.is_dir():
        pytest.skip("no folder of reference inputs")
    study, expected = (
        prepare(read_spec(inputs / "spec.yaml"))[0].study,
        pd.read_csv(inputs / "expected.csv", index_col=0).rename(str),
    )
    found = pd.DataFrame(study.x[:], study.x.sample_ids, study.x.columns)
    pd.testing.assert_frame_equal(found, expected.astype(float), check_names=False, check_index_type=False)
    groups = pd.read_csv(inputs / "samples.csv", index_col=0)["group"].rename(str)
    assert study.classes[study.labels.codes].tolist() == groups[expected.index].tolist()


@pytest.mark.parametrize(
    ("x", "names"),
    [
        ("fc.txt", BAMS),
        ("fc.txt", [f"{name}.bam" for name in SAMPLES]),
        ("proteinGroups.txt", prefixed("LFQ intensity ")),
        ("S*.counts.txt", [f"{name}.counts.txt" for name in SAMPLES]),
        ("snps.raw", prefixed("F_")),
        ("series.txt", prefixed("leaf ")),
        ("{path: series.txt, id: title}", prefixed("leaf ")),
        ("{path: fc.txt, samples_in: columns}", BAMS),
        ("{path: proteinGroups.txt, samples_in: columns, id: Protein IDs}", prefixed("LFQ intensity ")),
        ("{path: merged.txt, samples_in: columns}", SAMPLES),
    ],
)
def test_the_full_form_of_a_name_matches(x, names):
    sheet(names)
    assert_is_the_data(bound(x).study)


def test_what_is_said_about_samples_is_data_only_where_named():
    geo = pls.read("series.txt")
    assert geo["kind"].tolist() == GROUP
    np.testing.assert_array_equal(geo["age"], [*range(30, 37), np.nan])
    for name in ("series.txt", "new.gct"):
        assert_is_the_data(bound(name, "kind ~ ., method=PLS-DA", "").study)
    assert bound("snps.raw", "group ~ X + SEX, method=PLS-DA").study.x.columns.tolist() == [*GENES, "SEX"]
    np.testing.assert_array_equal(pls.read("snps.raw")["PHENOTYPE"], [1, 2, np.nan, np.nan] * 2)
    cli("convert snps.raw snps.npy")
    assert_is_the_data(bound("snps.npy").study)


def test_columns_about_samples_start_no_range():
    assert_is_the_data(bound("{path: snps.raw, id: IID}", "group ~ X - FID:PHENOTYPE, method=PLS-DA").study)
    with pytest.raises(pls.PLSError, match="SEX describes the samples, so it starts no range"):
        bound("snps.raw", "group ~ SEX:G2, method=PLS-DA")


def test_a_sample_sheet_comes_before_the_files_own_column():
    Path("series.txt").write_text(TEXTS["series.txt"].replace("age:", "group:"))
    assert_is_the_data(bound("series.txt").study)


@pytest.mark.parametrize(
    ("name", "column", "groups"),
    [
        ("fc.txt", "Chr", {"1": ["G1", "G2"], "X": ["G3", "G4"]}),
        ("otus.tsv", "X$phylum", {"F": ["G1", "G2"], "P": ["G3", "G4"]}),
        ("otus.tsv", "class", {"B; F; x": ["G1", "G2"], "B; P; x": ["G3"]}),
    ],
)
def test_columns_about_features_are_groups(name, column, groups):
    assert bound(name, f"group ~ X | {column}, method=gPLS-DA").method.params()["x_groups"] == groups


def test_columns_about_features_label_the_results():
    bound("new.gct", "group ~ X, method=sPLS-DA, keepX=2")
    pls.run("spec.yaml", "out")
    for stem in ("selected", "vip"):
        table = pd.read_csv(f"out/{stem}.csv")
        assert table["symbol"].tolist() == table["feature"].str.lower().tolist()


def test_blocks_with_the_same_features_keep_their_own_groups_and_labels():
    Path("other.txt").write_text(TEXTS["fc.txt"].replace("\tX", "\tY").replace(";X", ";Y"))
    model = "group ~ (X | Chr) + (Z | Chr), method=block.gPLS-DA, keepX=2, ncomp=1"
    groups = bound("fc.txt", model, ", Z: other.txt, samples: samples.csv").method.params()["x_groups"]
    assert {name: list(each) for name, each in groups.items()} == {"X": ["1", "X"], "Z": ["1", "Y"]}
    pls.run("spec.yaml", "out")
    assert pd.read_csv("out/vip.csv")["Chr"].tolist() == list("11XX11YY")
    joined = bound("fc.txt", "group ~ X + Z | Chr, method=gPLS-DA", ", Z: other.txt, samples: samples.csv")
    assert joined.method.params()["x_groups"]["Y"] == ["Z$G3", "Z$G4"]


def test_a_block_without_column_names_may_stand_beside_one_that_describes_its_features():
    np.save("z.npy", COUNTS.to_numpy())
    found = bound("new.gct", "kind ~ X + Z, method=PLS-DA", ", Z: z.npy")
    assert found.study.features["symbol"].to_dict() == {gene: gene.lower() for gene in GENES}


@pytest.mark.parametrize("index", [False, True])
def test_a_plain_transposed_table_may_describe_its_features(index):
    frame = COUNTS.T.set_axis(BAMS, axis=1).rename_axis("gene").reset_index()
    frame.insert(1, "Length", 400)
    frame.insert(4, "pathway", ["p", "p", "q", "q"])
    frame.to_csv("x.csv", index=index)
    found = bound("{path: x.csv, samples_in: columns}", "group ~ X | pathway, method=gPLS-DA")
    assert_is_the_data(found.study)
    assert found.method.params()["x_groups"] == {"p": ["G1", "G2"], "q": ["G3", "G4"]}
    frame.to_parquet("x.parquet")
    assert_is_the_data(bound("{path: x.parquet, samples_in: columns}").study)
    frame[BAMS[5]] = "n.d."
    frame.to_csv("x.csv", index=index)
    with pytest.raises(PLSError, match=r"S6.*holds 'n\.d\.'"):
        bound("{path: x.csv, samples_in: columns}")


def test_samples_may_be_called_start_and_end():
    Path("x.csv").write_text("gene,Start,End,RT\nG1,1,2,3\nG2,4,5,6\n")
    assert pls.read("x.csv", samples_in="columns").index.tolist() == ["Start", "End", "RT"]


def test_maxquants_layers_zeros_and_counts():
    assert "dropped 1 decoy, 1 contaminant and 1 site-only row" in " ".join(bound("proteinGroups.txt").study.notes)
    assert_is_the_data(bound("{path: proteinGroups.txt, layer: iBAQ}").study, 2 * COUNTS)
    sheet(prefixed("iBAQ "))
    study = bound("proteinGroups.txt").study
    assert_is_the_data(study, 2 * COUNTS)
    assert study.x_sources[0].read == {"layer": "iBAQ"}
    with pytest.raises(PLSError, match="'LFQ intensity', 'iBAQ'"):
        pls.read("proteinGroups.txt", layer="Top3")
    Path("zeros.txt").write_text(TEXTS["proteinGroups.txt"].replace(f"\t{COUNTS.iloc[7, 0]}\t\t", "\t0\t\t", 1))
    assert np.isnan(pls.read("zeros.txt").loc["S8", "G1"])
    assert np.isnan(pls.read("zeros.txt", samples_in="columns").loc["S8", "G1"])


def test_files_that_have_been_through_a_spreadsheet():
    Path("x.csv").write_text(TEXTS["proteinGroups.txt"].replace('"', "").replace("\t", ","))
    assert_is_the_data(bound("{path: x.csv, format: maxquant, sep: comma}").study)
    COUNTS.T.rename({"G1": "REV__1"}).to_csv("x.csv")
    with pytest.warns(PLSWarning, match="decoys and contaminants are features"):
        pls.read("x.csv", samples_in="columns")
    Path("otus.tsv").write_text(TEXTS["otus.tsv"] + lines(["Total", *[9] * 8, ""]))
    with pytest.raises(PLSError, match="summary"):
        pls.read("otus.tsv")


def protein_groups():
    return pd.read_csv("proteinGroups.txt", sep="\t", quoting=csv.QUOTE_NONE).replace({'"': ""}, regex=True)


@pytest.mark.parametrize("has_dots", [False, True])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.csv", lambda frame, name: frame.to_csv(name)),
        ("x.csv", lambda frame, name: Path(name).write_text("Run 4\n" + frame.to_csv(index=False))),
        ("x.csv", lambda frame, name: frame.to_csv(name, sep=";", decimal=",", index=False)),
        ("x.txt", lambda frame, name: frame.to_csv(name, sep="\t", index_label=False, na_rep="NA")),
        ("x.xlsx", lambda frame, name: frame.to_excel(name, index=False)),
        ("x.parquet", lambda frame, name: frame.to_parquet(name)),
    ],
)
def test_maxquant_in_any_container(name, write, has_dots):
    frame = protein_groups().astype(dict.fromkeys(prefixed("iBAQ "), float))
    write(frame.rename(columns=lambda header: header.replace(" ", ".")) if has_dots else frame, name)
    assert_is_the_data(bound(name).study)
    for options in ("samples_in: columns", "format: maxquant"):
        assert_is_the_data(bound(f"{{path: {name}, layer: iBAQ, {options}}}").study, 2 * COUNTS)


def test_maxquant_in_a_data_frame_and_a_table_that_only_annotates_it():
    model = pls.fit("group ~ X, method=PLS-DA", {"X": protein_groups(), "samples": "samples.csv"})
    close(model.coef_, pls.PLSDA().fit(COUNTS, GROUP).coef_)
    protein_groups().iloc[:4, :3].to_csv("names.txt", sep="\t", index=False)
    assert pls.read("names.txt").index.tolist() == GENES


def test_maxquants_lines_may_lack_only_unused_cells():
    Path("x.txt").write_text(TEXTS["proteinGroups.txt"].replace("\t0\n", "\n"))
    assert_is_the_data(bound("x.txt").study)
    Path("x.txt").write_text(TEXTS["proteinGroups.txt"].replace("\t\t\t\t0\n", "\n"))  # and the marks of decoys
    with pytest.raises(PLSError, match=r"line 2 has 20 cells.*`fill: true`"):
        bound("x.txt")
    assert_is_the_data(bound("{path: x.txt, fill: true}").study)


def test_star():
    counters = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
    for name, counts in COUNTS.iterrows():
        genes = ([gene, count, 1, count - 1] for gene, count in counts.items())
        Path(f"{name}_ReadsPerGene.out.tab").write_text(lines(*([each, 7, 8, 9] for each in counters), *genes))
    assert_is_the_data(bound("S*.out.tab").study)
    assert_is_the_data(bound("{path: S*.out.tab, layer: reverse}").study, COUNTS - 1)
    with pytest.raises(PLSError, match="'unstranded', 'forward'"):
        bound("{path: S*.out.tab, layer: both}")
    COUNTS.assign(**dict.fromkeys(counters, 7)).T.to_csv("star.csv")
    assert_is_the_data(bound("star.csv").study)


@pytest.mark.parametrize("index", [None, "", "X", "Unnamed: 0"])
@pytest.mark.parametrize("header", ["Wavelength (nm)", "Wavelength..nm.", "wavenumber_cm"])
def test_a_leftover_index_before_the_wavelengths(index, header):
    frame = COUNTS.T.set_axis(pd.Index([900, 902, 904, 906], name=header)).reset_index()
    frame = frame if index is None else frame.reset_index(names=index)
    frame.to_csv("x.csv", index=False)
    frame.to_parquet("x.parquet")
    for name in ("x.csv", "x.parquet"):
        found = pls.read(name, samples_in="columns")
        assert found.to_dict() == COUNTS.set_axis(["900", "902", "904", "906"], axis=1).to_dict()


def test_skip_does_not_apply_where_the_format_places_the_header():
    with pytest.raises(PLSError, match="`skip` does not apply"):
        pls.read("series.txt", skip=1)


def test_cls_labels_that_read_like_the_other_class():
    Path("classes.cls").write_text("4 2 1\n# tumor normal\nNormal Normal Tumor Tumor\n")
    assert pls.read("classes.cls")["class"].tolist() == ["normal", "normal", "tumor", "tumor"]
    Path("classes.cls").write_text("4 2 1\n# tumor normal\nN N T T\n")
    with pytest.raises(PLSError, match="'N' means the class 'tumor', but it reads like 'normal'"):
        pls.read("classes.cls")
    Path("classes.cls").write_text("4 2 1\n# tumor normal\nT T N N\n")
    assert pls.read("classes.cls")["class"].tolist() == ["tumor", "tumor", "normal", "normal"]


def test_a_model_remembers_the_format_and_layer():
    Path("x.out").write_text(TEXTS["proteinGroups.txt"].replace("Majority protein IDs", "Other"))
    bound("{path: x.out, format: maxquant, layer: iBAQ}")
    model = pls.run("spec.yaml").model
    close(model.transform("x.out"), model.transform(2 * COUNTS))


def test_htseq_in_its_other_layouts():
    Path("S9").mkdir()
    Path("S9/counts.txt").write_text(lines([11, "A", 1, 5], [12, "B", 2, 6], *([each, "", "", 7] for each in COUNTERS)))
    assert pls.read("S9/counts.txt").to_dict("index") == {"S9": {"11": 5, "12": 6}}
    COUNTS.assign(__no_feature=1).to_csv("turned.csv")
    assert_is_the_data(bound("turned.csv").study)
    assert "__no_feature" in pls.read("turned.csv", format="table")
    with pytest.raises(PLSError, match="No file matches"):
        bound("T*.txt")


@pytest.mark.parametrize("text", [CLS, "8 2 1\n#a b\nx x x x y y y y", "8 2 1\n# b a\na a a a b b b b\n"])
def test_cls_labels(text):
    Path("classes.cls").write_text(text)
    assert_is_the_data(bound("old.gct", more=", group: classes.cls").study)


def test_cls_that_is_numeric_or_ambiguous():
    Path("dose.cls").write_text("#numeric\n#dose\n1 2 3\n#time\n4 5 6.5\n")
    assert pls.read("dose.cls").to_dict("list") == {"dose": [1, 2, 3], "time": [4, 5, 6.5]}
    Path("classes.cls").write_text("4 2 1\n# a b\n1 1 0 0\n")
    with pytest.raises(PLSError, match="ambiguous"):
        pls.read("classes.cls")


@pytest.mark.parametrize("name", [*TEXTS, "classes.cls"])
def test_a_file_that_is_cut_off_is_refused(name):
    text = Path(name).read_text()
    Path(name).write_text(text[: len(text) - len(text.splitlines()[-1]) // 2])
    with pytest.raises(PLSError, match=name):
        pls.read(name)
    Path(f"{name}.gz").write_bytes(gzip.compress(text.encode())[:-20])
    with pytest.raises(PLSError, match=name):
        pls.read(f"{name}.gz")


@pytest.mark.parametrize(
    ("name", "lost"), [("series.txt", 1), ("old.gct", 1), ("S3.counts.txt", 1), ("S3.counts.txt", 6)]
)
def test_lost_lines_are_noticed_where_the_format_allows(name, lost):
    Path(name).write_text("".join(Path(name).read_text().splitlines(keepends=True)[:-lost]))
    with pytest.raises(PLSError, match=f"{name}.*cut off"):
        pls.read(name.replace("3", "*"))


def test_a_lost_last_digit_and_a_stray_word_are_noticed():
    Path("fc.txt").write_text(TEXTS["fc.txt"][:-2])
    with pytest.warns(PLSWarning, match="may be cut off"):
        pls.read("fc.txt")
    Path("old.gct").write_text(TEXTS["old.gct"].replace("G2\tna\t", "G2\tna\tx"))
    with pytest.raises(PLSError, match="line 5, column 'S1' holds 'x"):
        pls.read("old.gct")


@settings(max_examples=200, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([*TEXTS.items(), ("classes.cls", CLS), ("one.txt", lines(["G1", 1], *([c, 7] for c in COUNTERS)))]),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 60), st.text('\t\n\r\0 "#!,:;.-+019aé²', max_size=3)), max_size=3
    ),
)
def test_any_damage_gives_a_table_or_a_clear_error(file, edits):
    name, text = file
    for place, length, new in edits:
        start = int(place * len(text))
        text = text[:start] + new + text[start + length :]
    Path(name).write_bytes(text.encode())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PLSWarning)
        try:
            assert len(pls.read(name))
        except PLSError as error:
            assert name in str(error)
