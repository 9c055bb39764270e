"""How far new rows lie from a model's training rows, and which features put them there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.block import Matrix
from ..data.chunks import map_rows
from ..data.matching import STAND_INS
from ..errors import PLSError, counted
from ..prepare.gaps import gaps_per_row
from ..prepare.imputation import imputation_for
from ..runtime.memory import reserve
from .model import Model, NewData
from .subspace import Subspace


class Part(NamedTuple):
    """One block of some rows. An ordinary model has a single one."""

    prefix: str  # of its columns in a table
    model: Model
    present: np.ndarray  # whether each row has the block
    prepared: Matrix | None  # the rows that do, if there are any
    columns: np.ndarray  # among those of X


def parts_of(model: Model, rows: Matrix) -> Iterator[Part]:
    for (name, own), present in zip(model.blocks.items(), model.presence(rows), strict=True):
        block = model.layout.blocks[name]
        given = block.of(rows) if present.all() else block.of(rows).take(np.flatnonzero(present))
        prepared = own.preparation.x.on(given, model.method.execution) if present.any() else None
        yield Part(model.layout.prefix(name), own, present, prepared, block.columns)


def imputed_shares(model: Model, rows: Matrix) -> np.ndarray:
    """Rows × blocks: the share of gaps among the columns that no filter leaves out. NaN for an absent block."""
    shares = []
    for name, own in model.blocks.items():
        x = model.layout.blocks[name].of(rows)
        kept = np.flatnonzero(~own.preparation.x.filtered_out(x.shape[1]))
        shares.append(gaps_per_row(x.part(kept, x.name, None), model.method.execution) / len(kept))
    return np.where(model.presence(rows), shares, np.nan).T


def _whole_rows(model: Model, data: NewData) -> Matrix:
    model.require_linear()
    rows = model.rows(data)
    if STAND_INS in rows.metadata:
        raise PLSError(f"{rows.name} has enough columns to predict, but distances from the model need them all.")
    return rows


def distance_table(model: Model, data: NewData) -> pd.DataFrame:
    """A block that a row lacks has NaN, and no say in `outlier`. Imputed cells lie close, so too many is an outlier."""
    rows, by_block = _whole_rows(model, data), []
    columns: dict[str, np.ndarray] = {}
    for part in parts_of(model, rows):
        subspace, distances = Subspace(part.model.solution), np.full((len(rows), 2), np.nan)
        if part.prepared is not None:
            distances[part.present] = map_rows(subspace.distances, part.prepared, model.method.execution, "Distances")
        t2, q = distances.T
        columns |= {f"{part.prefix}t2": t2, f"{part.prefix}q": q, f"{part.prefix}leverage": subspace.leverage(t2)}
        by_block.append(distances)
    if model.calibration is not None and model.calibration.limits is not None:
        columns["outlier"] = np.any(np.hstack(by_block) > model.calibration.limits.ravel(), axis=1)
        if imputation_for(model.method.missing):
            columns["outlier"] |= np.any(imputed_shares(model, rows) > model.calibration.most_gaps, axis=1)
    return pd.DataFrame(columns, rows.sample_names())


def distances_in(model: Model, table: pd.DataFrame) -> np.ndarray:
    """Rows × blocks × 2, from a table that has the columns of `diagnostics`."""
    prefixes = map(model.layout.prefix, model.blocks)
    return np.stack([table[[f"{prefix}t2", f"{prefix}q"]].to_numpy() for prefix in prefixes], axis=1)


def contributions(model: Model, data: NewData, chosen: np.ndarray | None = None) -> pd.DataFrame:
    """If only some rows are `chosen`, they are still prepared with the others of their subject or study."""
    rows = _whole_rows(model, data)
    chosen = np.arange(len(rows)) if chosen is None else chosen
    reserve(16 * len(chosen) * model.layout.x.width, "The table of contributions", "Ask for fewer rows.")
    squares = np.full((len(chosen), model.layout.x.width), np.nan)
    for part in parts_of(model, rows):
        present = part.present[chosen]
        if part.prepared is not None and present.any():
            places = np.cumsum(part.present)[chosen[present]] - 1
            own = part.prepared if len(chosen) == len(rows) else part.prepared.take(places)
            task = Subspace(part.model.solution).squared_residuals
            squares[np.ix_(present, part.columns)] = map_rows(task, own, model.method.execution)
    return pd.DataFrame(squares, rows.sample_names()[chosen], model.layout.x.names, copy=False)


def rebuilt(model: Model, scores: ArrayLike) -> np.ndarray:
    """Prepared rows of X."""
    model.require_linear()
    wanted = f"Expected scores with a row per sample and {counted(model.components, 'column')}"
    try:
        values = np.asarray(scores, float)
    except (TypeError, ValueError):
        raise PLSError(f"{wanted} of numbers, not {scores!r:.60}.") from None
    if values.ndim != 2 or values.shape[1] != model.components:
        raise PLSError(f"{wanted}, not the shape {values.shape}.")
    if not np.isfinite(values).all():
        raise PLSError(f"Row {np.isfinite(values).all(axis=1).argmin() + 1} of the scores is missing or infinite.")
    reserve(16 * len(values) * model.layout.x.width, "The rebuilt X", "Ask for fewer rows.")
    return Subspace(model.solution).rebuilt(values)
