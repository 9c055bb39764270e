"""Packed genotypes, a Zarr array under a memory limit, and a Dask cluster.

    python -m benchmarks.biobank [fit] [tuning] [growth] [chunked] [cluster]

The files are simulated once, into the benchmarks' data folder.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pyplsgroup as pls
from pyplsgroup.data.genotypes import Genotypes

from .data import FOLDER
from .harness import main, race

SIZE, GENE, PLANTED = 100_000, 20, (7, 130, 411, 700, 999)
MODEL = "height ~ G | genes, method=gPLS, ncomp=5, adjust=age + sex + PC1:PC10, missing=mean, keepX="


def cohort(people=SIZE, variants=SIZE):
    """Genes of 20 variants with 1% of the calls missing. Each run of 500 variants is the first, for other people."""
    stem = FOLDER / f"{people}x{variants}"
    data = {"G": f"{stem}.bed", "samples": f"{stem}.csv", "genes": f"{stem}.genes.bed"}
    if Path(data["samples"]).exists():
        return data
    FOLDER.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, rng.uniform(0.05, 0.5, 500), (people, 500)).astype(np.float32)
    counts[rng.random(counts.shape, np.float32) < 0.01] = np.nan
    (first,), height = Genotypes.of(counts).files, rng.normal(0, 1, people)
    with open(data["G"], "wb") as file:
        file.write(b"\x6c\x1b\x01")
        for start in range(0, variants, 500):
            run = first.take(rng.permutation(first.shape[1]), axis=1)
            file.write(run.data)
            for own in [gene * GENE - start for gene in PLANTED if 0 <= gene * GENE - start < 500]:
                calls = Genotypes([run], people).pick(np.arange(own, own + GENE))[:]
                height += np.nan_to_num(calls - np.nanmean(calls, axis=0)) @ rng.normal(0, 0.05, GENE)
    ids = pd.Index([f"P{i}" for i in range(people)], name="IID")
    Path(f"{stem}.fam").write_text("".join(f"{each} {each} 0 0 0 -9\n" for each in ids))
    Path(f"{stem}.bim").write_text("".join(f"1\trs{j}\t0\t{j + 1}\tA\tG\n" for j in range(variants)))
    Path(data["genes"]).write_text(
        "".join(f"chr1\t{j}\t{j + GENE}\tgene{j // GENE}\n" for j in range(0, variants, GENE))
    )
    sheet = pd.DataFrame(rng.normal(size=(people, 10)).round(4), ids, [f"PC{k + 1}" for k in range(10)])
    sheet = sheet.assign(age=rng.integers(40, 70, people), sex=rng.choice(["F", "M"], people))
    sheet.assign(height=height + (sheet["sex"] == "M") + 0.2 * sheet["PC1"]).sample(frac=1, random_state=0).to_csv(
        data["samples"]
    )
    return data


def _found(model):
    chosen = set(model.selected(by="group").query("component == 1")["group"])
    return f"{len(chosen & {f'gene{k}' for k in PLANTED})} of 5 planted, and {len(chosen)} in all"


def ours(*shape):
    return partial(pls.fit, MODEL + "5", cohort(*shape)), _found


def tuned():
    data = cohort()
    return lambda: pls.tune(MODEL + "tune(1:10)", data, folds=5).model, _found


def seven_passes():
    """Each reads the calls, fills the gaps with the mean and forms one product, which is the least that a fit needs."""
    from bed_reader import open_bed

    bed, t = open_bed(cohort()["G"]), np.random.default_rng(0).normal(size=SIZE).astype(np.float32)

    def work():
        for _ in range(7):
            for start in range(0, SIZE, 200):
                calls = bed.read(np.s_[:, start : start + 200], "float32")
                gaps = np.isnan(calls)
                np.copyto(calls, 0, where=gaps)
                calls.T @ t + calls.sum(axis=0) / (SIZE - gaps.sum(axis=0)) * (gaps.T @ t)

    return work, lambda _: ""


def fit():
    cohort()
    race("gPLS on 100,000 × 100,000", {"pyplsgroup": ours, "bed-reader and NumPy, 7 passes": seven_passes}, "Genes")


def tuning():
    race("Tuning 10 values in 5 folds", {"One fit": ours, "Tuning, and its fit": tuned}, "Genes")


def growth():
    shapes = [(SIZE, SIZE), (SIZE // 2, SIZE), (SIZE // 4, SIZE), (SIZE, SIZE // 2), (SIZE, SIZE // 4)]
    for shape in shapes:
        cohort(*shape)
    race("People × variants", {f"{n:,} × {p:,}": partial(ours, n, p) for n, p in shapes}, "Genes")


def within_a_gigabyte():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    data = {"X": FOLDER / "tall.zarr", "y": np.load(FOLDER / "tall_y.npy")}
    return partial(pls.fit, "y ~ X, method=sPLS, ncomp=5, keepX=10", data), lambda model: model.summary().split("\n")[0]


def chunked():
    import zarr

    if not (FOLDER / "tall_y.npy").exists():
        rng, y = np.random.default_rng(0), []
        array = zarr.create_array(
            FOLDER / "tall.zarr", shape=(10**6, 1000), chunks=(10**4, 250), dtype="f4", overwrite=True
        )
        for start in range(0, 10**6, 10**4):
            array[start : start + 10**4] = rows = rng.standard_normal((10**4, 1000), np.float32)
            y.append(rows[:, :10].sum(axis=1) + rng.normal(size=10**4))
        np.save(FOLDER / "tall_y.npy", np.concatenate(y))
    race("A Zarr array of 4 GB, with the process held to 1 GB", {"pyplsgroup": within_a_gigabyte})


def permutations(on_cluster):
    from distributed import LocalCluster

    rng = np.random.default_rng(0)
    data = {"X": rng.normal(size=(63, 2308)), "y": np.arange(63) % 4}
    workers = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) if on_cluster else None
    formula = "y ~ X, method=sPLS-DA, ncomp=3, keepX=tune(1:10, seq(20, 300, 10))"

    def work():
        return pls.permutation_test(formula, data, n=19, scheduler=workers and workers.scheduler_address)

    return work, lambda result: f"p = {result.p_value:.3g}"


def cluster():
    race(
        "19 tuned permutations",
        {"Two threads": partial(permutations, False), "Two workers": partial(permutations, True)},
    )


if __name__ == "__main__":
    main(fit, tuning, growth, chunked, cluster)
