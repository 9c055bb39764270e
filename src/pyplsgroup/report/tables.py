"""The tables of a results folder."""

import csv
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..io.text.cells import NUMBER
from ..model.inspection import selected, vip
from ..model.model import Model
from ..model.risk import Risk
from ..model.summary import component_table, selecting_sides
from ..runtime import memory
from ..runtime.parallel import checkpoint, default_threads, results_in_order
from ..validation.cross_validation import Validation
from ..validation.test_set import Evaluation
from .results import Results

MOST_COEFFICIENTS = 20_000_000
PER_BLOCK = ("weights_x", "loadings_x", "loadings_y", "vip", "selected", "selected_groups")
LABELLED = ("selected", "vip")
Tables = dict[str, pd.DataFrame | None]  # by the stem of the file's name; None where there is nothing to write
FORMULA = r"^(\s*[=+\-@][\s\S]|[\t\r])"
BATCH_CELLS, LEAST_ROWS = 400_000, 50
MOST_THREADS = 8  # each holds a batch as text


def _by_component(values: np.ndarray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(values), index, [f"comp{h + 1}" for h in range(values.shape[1])])


def _names(model: Model, side: str) -> pd.Index:
    if side == "x":
        return model.layout.x.names.rename("feature")
    return model.layout.y.names.rename(model.method.response.noun)


def _weights(model: Model, side: str) -> pd.DataFrame:
    weights, groups = model.part(side).weights, model.columns(side).groups
    if side == "y":
        weights = weights[:, : model.solution.y_components]
    table = _by_component(weights, _names(model, side))
    if groups is not None:
        table.insert(0, "group", groups.of_columns())
    return table


def _stacked(model: Model, by_block: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One under another, with any name of a block in the index. Only some may have the column `group`."""
    if not model.layout.named_blocks:
        return pd.concat(by_block.values())
    widest = max(by_block.values(), key=lambda table: table.shape[1])
    return pd.concat({name: table.reindex(columns=widest.columns) for name, table in by_block.items()}, names=["block"])


def _coefficients(model: Model) -> pd.DataFrame | None:
    """None if there are too many to write."""
    size = model.layout.x.width * model.layout.y.width
    if size > MOST_COEFFICIENTS or not memory.fits(40 * size):
        return None
    values, responses = model.coefficients(), _names(model, "y")
    parts = {"": pd.DataFrame([model.intercept()], pd.Index(["(intercept)"], name="feature"), responses)}
    for name, block in model.layout.blocks.items():
        parts[name] = pd.DataFrame(values[block.columns], _names(model.blocks[name], "x"), responses)
    return _stacked(model, parts)


def _of_model(model: Model) -> Tables:
    found: Tables = {"components": component_table(model)}
    for side in model.method.sides.lower():
        if side == "y" or model.method.linear:
            found[f"weights_{side}"] = _weights(model, side)
        found[f"loadings_{side}"] = _by_component(model.part(side).loadings, _names(model, side))
        if model.method.mode.whitens:
            found[f"canonical_coefficients_{side}"] = _by_component(model.part(side).rotations, _names(model, side))
    if model.method.linear and "Y" in model.method.sides:
        found["vip"] = vip(model).to_frame()
    for side in selecting_sides(model):
        ending = "" if side == "X" else "_y"
        found[f"selected{ending}"] = selected(model, side).set_index("component")
        if model.columns(side).groups is not None:
            found[f"selected_groups{ending}"] = selected(model, side, "group").set_index("component")
    return found


def _of_blocks(model: Model) -> Tables:
    """The blocks share Y's weights, and so what was selected of Y."""
    own = {name: _of_model(block) for name, block in model.blocks.items()}
    found = own[max(own, key=lambda name: model.blocks[name].components)] | {"components": component_table(model)}
    for stem in PER_BLOCK:
        parts = {name: table for name, each in own.items() if (table := each.get(stem)) is not None}
        found[stem] = _stacked(model, parts) if parts else None
    return found


def _scores(results: Results) -> Tables:
    model, study = results.model, results.study
    samples = study.x.sample_names()
    if not model.method.mode.symmetric:
        by_block = zip(model.blocks.items(), results.block_scores, strict=True)
        own = {name: _by_component(scores[:, : block.components], samples) for (name, block), scores in by_block}
        return {"scores_x": _stacked(model, own)}
    pair = model.score_pair(study)
    return {"scores_x": _by_component(pair.x, samples), "scores_y": _by_component(pair.y, samples)}


def _of_test(test: Evaluation, classifies: bool) -> Tables:
    found: Tables = {"predictions": test.predictions, "test_details": test.details}
    found |= {"test_gains": test.gains, "test_operating_point": test.operating_point}
    if classifies and (test.details is not None or test.operating_point is not None):
        found["test_confusion"] = test.confusion()
    return found


def _spaced(choice: float | list[float]) -> str:
    """A value, or one for each component, in a single cell."""
    return " ".join(str(value) for value in np.ravel(choice) if pd.notna(value))


def _of_validation(validation: Validation, classifies: bool) -> Tables:
    return {
        "validation": validation.table,
        "validation_details": validation.details,
        "validation_predictions": validation.predictions(),
        "validation_confusion": validation.confusion() if classifies else None,
        "validation_choices": validation.choices.map(_spaced),
        "validation_blocks": validation.blocks,
        "validation_studies": validation.studies,
        "validation_gains": validation.gains,
        "validation_operating_point": validation.operating_point,
    }


def _of_sections(results: Results) -> Tables:
    found: Tables = {"associations": results.associations}
    classifies = results.model.method.response.reads_labels
    if results.model.method.response.is_outcome:
        found["effects"] = Risk.of(results.model).effects()
    if results.test is not None:
        found |= _of_test(results.test, classifies)
    if results.validation is not None:
        found |= _of_validation(results.validation, classifies and results.model.method.response.predicts)
    if results.tuning is not None:
        found |= {"tuning": results.tuning.table, "alternatives": results.tuning.alternatives}
    if results.permutation is not None:
        found["permutation"] = results.permutation.components
        found["permutation_figures"] = results.permutation.figures
        found["permutation_null"] = results.permutation.null_figures
    if results.stability is not None:
        found["stability_features"] = results.stability.features
        found["stability_groups"] = results.stability.groups
        found["stability_y_features"] = results.stability.y_features
        found["stability_y_groups"] = results.stability.y_groups
    if results.bootstrap is not None:
        found["bootstrap_x_weights"] = results.bootstrap.x_weights
        found["bootstrap_y_weights"] = results.bootstrap.y_weights
        found["bootstrap_y_correlations"] = results.bootstrap.y_correlations
        found["bootstrap_coefficients"] = results.bootstrap.coefficients
    return {name: table for name, table in found.items() if table is not None and not table.empty}


def _labelled(table: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """With what the data's files say about each feature, in its last columns."""
    taken = {header: f"{header}_in_file" for header in (*table.index.names, *table.columns)}
    flat = table.reset_index()
    names = flat["feature"]
    if "block" in flat:
        names = names.where(names.isin(features.index), flat["block"] + "$" + names)
    return pd.concat([table, features.rename(columns=taken).reindex(names).set_axis(table.index)], axis=1)


def tables(results: Results) -> dict[str, pd.DataFrame]:
    """By the stem of the file's name. An index that has a name becomes the first columns."""
    model = results.model
    found = _of_blocks(model)
    if model.method.linear:
        found["signature"] = results.signature
        found["coefficients"] = _coefficients(model) if "Y" in model.method.sides else None
    found |= _scores(results) | _of_sections(results)
    if (features := results.study.features) is not None:
        found |= {stem: _labelled(table, features) for stem in LABELLED if (table := found.get(stem)) is not None}
    return {
        name: table.reset_index(drop=table.index.names == [None], allow_duplicates=True)
        for name, table in found.items()
        if table is not None
    }


def _inert(cells: pa.Array) -> pa.Array:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    runs = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(runs, pc.replace_substring_regex(cells, "^", "'", max_replacements=1), cells)


def _column(values: pd.Series) -> pa.Array:
    if values.dtype.kind in "iuf":
        return pa.array(values.to_numpy(values.dtype.newbyteorder("=")), from_pandas=True)
    return _inert(pa.array(values.astype(str).to_numpy(object), pa.string(), mask=values.isna().to_numpy()))


def _needs_quotes(table: pa.Table) -> bool:
    texts = [cells for cells in table.columns if cells.type == pa.string()]
    return any(pc.any(pc.match_substring_regex(cells, '[,"\r\n]')).as_py() for cells in texts)


def write_csv(frame: pd.DataFrame, target: Path | IO[str], threads: int | None = None) -> None:
    """Numbers are written in full. The index is not written."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            _write(frame, file, f"Writing {target.name}", threads)
    else:
        _write(frame, target, None, threads)


def _write(frame: pd.DataFrame, target: IO[str], label: str | None, threads: int | None) -> None:
    header = _inert(pa.array([str(name) for name in frame.columns]))
    csv.writer(target, lineterminator="\n").writerow(header.to_pylist())
    columns = {}
    for j in range(frame.shape[1]):
        checkpoint()
        columns[str(j)] = _column(frame.iloc[:, j])
    table = pa.table(columns)
    options = pa.csv.WriteOptions(include_header=False, quoting_style="needed" if _needs_quotes(table) else "none")

    def lines(batch: pa.RecordBatch) -> str:
        sink = pa.BufferOutputStream()
        pa.csv.write_csv(batch, sink, options)
        return str(sink.getvalue(), "utf-8")

    batches = table.to_batches(max(LEAST_ROWS, BATCH_CELLS // table.num_columns))
    with results_in_order(lines, batches, min(MOST_THREADS, threads or default_threads()), label) as texts:
        target.writelines(texts)
