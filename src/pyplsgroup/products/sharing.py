"""The cost model that says how folds share their work: as a batch on one pool, or through one pass for all moments."""

from dataclasses import replace

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution
from ..data.stores import is_dask
from ..runtime import memory
from ..runtime.parallel import default_threads
from .plan import BYTE, CALL, COPY, FLOP, ITERATIONS, MERGE, Demand, cell_seconds, must_stay_sparse, route_plans

PACK = 2  # the fused passes that a product by BLAS costs, however few vectors it multiplies
FIT, COMPONENT = 1.2e-3, 1.3e-4  # Python's seconds in a fold and in each component, for one model or for a batch

POOL_CELLS = 2**24  # the largest X that is copied for batches to share
CACHED_CELLS, BATCH_CELLS = 2**20, 2**25  # what the models of a batch should hold, and the most that they may
BATCH_VECTORS = 25  # from which a product with X runs near full speed


def _some_rows(x: Matrix, y: Matrix, rows: int) -> tuple[Matrix, Matrix]:
    """Blocks that cost what a fold of so many rows does. They are not to be read."""
    places = np.broadcast_to(0, max(rows, 1))
    return replace(x, rows=places), replace(y, rows=places)


def _one_by_one(x: Matrix, y: Matrix, demand: Demand, execution: Execution, models: int, passes: int) -> float:
    """The seconds for these models, whose held-out rows make up so many passes."""
    held_out = len(x) * passes // models if passes < models else 0
    plans = route_plans(*_some_rows(x, y, len(x) - held_out), demand, execution)
    return models * min(plan.seconds for plan in plans)


def _merging(x: Matrix, y: Matrix, demand: Demand, execution: Execution, models: int, passes: int) -> float:
    """The same, when each fold's moments are gathered once and merged with those of the others."""
    part = route_plans(*_some_rows(x, y, len(x) * passes // models), demand, execution)[0]
    whole = route_plans(x, y, demand, execution)[0]
    each = part.gathering + whole.seconds - whole.gathering + 4 * CALL
    return models * each + _stored_moments(x, y, demand, models) / 8 * MERGE


def _stored_moments(x: Matrix, y: Matrix, demand: Demand, folds: int) -> int:
    """In bytes."""
    p, q, wanted = x.shape[1], y.shape[1], demand.wanted
    return 24 * folds * (p * q + p * p * wanted.xx + q * q * wanted.yy)


def _moments_fit(x: Matrix, y: Matrix, demand: Demand, execution: Execution, folds: int) -> bool:
    return memory.fits(route_plans(x, y, demand, execution)[0].bytes + _stored_moments(x, y, demand, folds), share=0.3)


def shares_moments(x: Matrix, y: Matrix, demand: Demand, execution: Execution, folds: int, passes: int) -> bool:
    """Whether so many passes that keep every fold's moments beat fitting the folds one by one."""
    if execution.route not in (None, "moments") or not _moments_fit(x, y, demand, execution, folds):
        return False
    if execution.route or execution.device == "cuda":
        return True
    return _merging(x, y, demand, execution, folds, passes) < _one_by_one(x, y, demand, execution, folds, passes)


def batch_size(x: Matrix, y: Matrix, demand: Demand, execution: Execution, models: int) -> int | None:
    """How many of these models to solve side by side from a `Pool`, or None if that cannot be done.

    The answer does not depend on the number of threads.
    """
    (n, p), q, components = x.shape, y.shape[1], demand.components
    if execution.route or execution.chunk_rows or execution.device != "cpu" or demand.whitens or models < 2:
        return None
    cells = p * (2 * q + 3 * components + 6) + n * (3 * q + 4)  # that each model holds
    if n * p > POOL_CELLS or cells > BATCH_CELLS // 2 or q > n or is_dask(x.values) or is_dask(y.values):
        return None
    if must_stay_sparse(x) or must_stay_sparse(y):
        return None
    efficient = BATCH_VECTORS if demand.wanted.xx else BATCH_VECTORS // 2
    size = min(max(CACHED_CELLS // cells, efficient), BATCH_CELLS // cells)
    if models * cells > CACHED_CELLS // 4:  # worth two threads
        size = -(-models // (2 * -(-models // (2 * size))))
    if not memory.fits(16 * n * p + 8 * size * cells * (execution.threads or default_threads()), share=0.3):
        return None
    return size


def pooled_batch(x: Matrix, y: Matrix, demand: Demand, execution: Execution, models: int, passes: int) -> int | None:
    """The `batch_size`, or None if a pool is not the fastest way. The moments would take so many `passes`."""
    size = batch_size(x, y, demand, execution, models)
    if size is None:
        return None
    (n, p), q, components = x.shape, y.shape[1], demand.components
    alone = FIT + components * COMPONENT
    rival = _one_by_one(x, y, demand, execution, models, passes)
    if passes < models and _moments_fit(x, y, demand, execution, models):
        rival = min(rival, _merging(x, y, demand, execution, models, passes))
    products = 2 * components * demand.wanted.xx  # of each batch with X, beyond the first three
    streamed = -(-models // size) * ((3 + products) * n * p * PACK * cell_seconds(n * p, 8) + alone)
    each = n * (2 * p * (2 + q + products) * FLOP + (8 * q + 4 * products) * COPY)
    each += components * p * q * ITERATIONS * 16 * BYTE
    return size if 2 * n * p * COPY + streamed + models * each < models * alone + rival else None
