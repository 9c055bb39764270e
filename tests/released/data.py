"""Small studies, drawn from the generator whose stream NumPy keeps fixed."""

import numpy as np
import pandas as pd

SEEDS = (0, 1, 2)
GROUPS = [0, 1, 2, 3] * 3
CUTS = [3, 6, 9]


def with_gaps(table, cells):
    table = table.copy()
    for row, column in cells:
        table.iloc[row, column] = np.nan
    return table


def study(seed):
    """Everything that the cases' formulas name, for 36 samples. `new` has four more rows of X."""
    rng = np.random.RandomState(seed)
    codes = np.arange(40) % 3
    scores = rng.normal(size=(40, 3)) * [3, 2, 1] + 2 * np.eye(3)[codes]
    ids = pd.Index([f"s{i:02}" for i in range(40)], name="id")

    def block(prefix, width):
        values = scores @ rng.normal(size=(3, width)) + 1.5 * rng.normal(size=(40, width))
        values = values * rng.uniform(0.5, 2, width)
        return pd.DataFrame(values - values.min(axis=0) + 1, ids, [f"{prefix}{j + 1}" for j in range(width)])

    X, Y, wide = block("g", 12), block("r", 3), block("w", 45)
    facts = {
        "class": np.array(["a", "b", "c"])[codes],
        "pair": np.where(scores[:, 0] > 0.5, "high", "low"),
        # Classes of one size tie the directions of Y, from which the trained models start. These differ in size.
        "grade": np.array(["a", "b", "c"])[np.digitize(scores[:, 0], np.sort(scores[:36, 0])[[18, 30]])],
        "subject": np.arange(40) // 3,  # each has every class
        "donor": np.arange(40) % 18,  # each has one class
        "fat": scores[:, 0] + rng.normal(size=40),
    }
    return {
        "X": X[:36],
        "Y": Y[:36],
        "wide": wide[:36],
        "facts": pd.DataFrame(facts, ids)[:36],
        "gappyX": with_gaps(X[:36], [(1, 0), (7, 4), (7, 5), (20, 11)]),
        "gappyY": with_gaps(Y[:36], [(3, 0), (20, 2)]),
        "pathway": dict(zip(X.columns, GROUPS, strict=True)),
        "overlapping": {"a": ["g1", "g2", "g3", "g4"], "b": ["g3", "g4", "g5", "g6"], "c": ["g1", "g7", "g8", "g9"]},
        "new": X[36:],
    }


def bindings(data, formula, by=None):
    """The part of a study that a formula needs. Its subjects are left out unless they are asked for."""
    data = data | {"facts": data["facts"].drop(columns=[name for name in ("subject", "donor") if name != by])}
    words = formula.replace(",", " ").replace("g1", "X ").split()  # g1 is a column of X
    return {name: value for name, value in data.items() if name in words or name == "facts"}


def write_files(data, folder):
    data["X"].to_csv(folder / "X.csv")
    data["Y"].to_csv(folder / "Y.csv")
    data["new"].to_csv(folder / "new.csv")
    data["facts"].to_csv(folder / "facts.csv")
    pd.Series(data["pathway"], name="pathway").rename_axis("gene").to_csv(folder / "pathway.csv")
    turned = data["X"].T.to_csv(sep=";", decimal=",")
    (folder / "turned.csv").write_text("exported by hand\n" + turned, "utf-16")
    data["X"].to_csv(folder / "bare.csv", header=False, index=False)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        data["Y"].to_excel(book, sheet_name="other")
        data["X"].to_excel(book, sheet_name="genes")
