"""The tables of a results folder, and writing them so that a spreadsheet keeps text as text."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.readers.cells import NUMBER
from ..estimators.summary import component_table
from ..runtime import memory

if TYPE_CHECKING:
    from .analysis import Analysis

FORMULA = r"^(\s*[=+\-@][\s\S]|[\t\r])"
MOST_COEFFICIENTS = 20_000_000


def _inert(cells: pa.Array) -> pa.Array:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    runs = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(runs, pc.replace_substring_regex(cells, "^", "'", max_replacements=1), cells)


def _column(values: pd.Series) -> pa.Array:
    if values.dtype.kind in "iuf":
        return pa.array(values.to_numpy(values.dtype.newbyteorder("=")), from_pandas=True)
    return _inert(pa.array(values.astype(str).to_numpy(object), pa.string(), mask=values.isna().to_numpy()))


def write_csv(frame: pd.DataFrame, target: Path | IO[str]) -> None:
    """Numbers are written in full. The index is not written."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            return write_csv(frame, file)
    csv.writer(target, lineterminator="\n").writerow(_inert(pa.array(list(map(str, frame.columns)))).to_pylist())
    table = pa.table({str(j): _column(frame.iloc[:, j]) for j in range(frame.shape[1])})
    awkward = any(
        pc.any(pc.match_substring_regex(cells, '[,"\r\n]')).as_py()
        for cells in table.columns
        if cells.type == pa.string()
    )
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if awkward else "none")
    for batch in table.to_batches(20_000):
        pa.csv.write_csv(batch, sink := io.BytesIO(), options)
        target.write(sink.getvalue().decode())


def _by_component(values: np.ndarray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, index, [f"comp{h + 1}" for h in range(values.shape[1])])


def _model_tables(analysis: "Analysis") -> Iterator[tuple[str, pd.DataFrame]]:
    model, samples = analysis.model, analysis._samples
    state = model._state
    yield "components", component_table(model)
    names = {
        "x": state.names("X").rename("feature"),
        "y": state.names("Y").rename("class" if model._classify else "response"),
    }
    for side, index in names.items():
        yield f"loadings_{side}", _by_component(getattr(model, f"{side}_loadings_"), index)
        if model._linear or side == "y":
            table = _by_component(getattr(model, f"{side}_weights_"), index)
            if groups := state.groups.get(side.upper()):
                table.insert(0, "group", groups.of_columns())
            yield f"weights_{side}", table
    scores = model.transform(samples.x, samples.y) if model._symmetric else [model.transform(samples.x)]
    for side, values in zip("xy", scores, strict=False):
        yield f"scores_{side}", _by_component(np.asarray(values), samples.x.sample_names())
    if not model._linear:
        return
    yield "vip", model.vip().to_frame()
    for side, end in (("x", ""), ("y", "_y"))[: 1 + (state.params.get("y_penalty") is not None)]:
        yield f"selected{end}", model.selected(side).set_index("component")
        if state.groups.get(side.upper()):
            yield f"selected_groups{end}", model.selected(side, "group").set_index("component")
    if model._model.mode == "cca":
        for side, index in names.items():
            yield f"canonical_coefficients_{side}", _by_component(getattr(model, f"{side}_rotations_"), index)
    if (size := len(names["x"]) * len(names["y"])) <= MOST_COEFFICIENTS and memory.fits(40 * size):
        rows = pd.Index(["(intercept)", *names["x"]], name="feature")
        yield "coefficients", pd.DataFrame(np.vstack([model.intercept_, model.coef_.T]), rows, names["y"])


def tables(analysis: "Analysis") -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table with the stem of its file's name."""
    found: dict[str, Any] = {}
    if test := analysis.test:
        found |= {"predictions": test.predictions, "test_details": test.details, "test_confusion": test._confusion}
    if result := analysis.validation:
        found |= {
            "validation": result.table,
            "validation_details": result.details,
            "validation_predictions": result.predictions(),
        }
        found |= {"validation_confusion": result.confusion() if analysis.model._classify else None}
        found |= {"validation_choices": result.choices.map(lambda value: " ".join(map(str, np.ravel(value))))}
    found["tuning"] = analysis.tuning and analysis.tuning.table
    found["permutation"] = analysis.permutation and analysis.permutation.components
    for name in ("features", "groups", "y_features", "y_groups"):
        found[f"stability_{name}"] = getattr(analysis.stability, name, None)
    for name in ("x_weights", "y_weights", "coefficients"):
        found[f"bootstrap_{name}"] = getattr(analysis.bootstrap, name, None)
    for name, table in (
        *_model_tables(analysis),
        *((name, table) for name, table in found.items() if table is not None and table.size),
    ):
        yield name, table.reset_index(drop=table.index.names == [None], allow_duplicates=True)
