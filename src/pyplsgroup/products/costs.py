"""The cost model: which route a fit takes, and how folds share their work."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..data import cluster
from ..data.chunked import Chunked
from ..data.chunks import Execution, is_far, stays_sparse, stored_per_row
from ..data.genotypes import Genotypes
from ..data.matrix import CHUNK_CELLS, Matrix, Stage
from ..data.stores import Indicator, holds_sparse, is_dask
from ..errors import PLSError
from ..runtime import memory
from ..runtime.parallel import default_threads
from .bytes import HAS_VNNI
from .cross import LANCZOS_FROM
from .gathering import THIN, chunk_rows, is_tiled, sums_classes, sums_stored
from .moments import Wanted
from .sides import is_small
from .tiles import HALF_RATE

ROUTES = ("moments", "passes", "factored")
# Core-seconds on a recent x86 server. Only their ratios matter. benchmarks/routes.py checks the choices.
FLOP = 1 / 42e9  # in BLAS
TILED_FLOP = FLOP if HALF_RATE else FLOP / 2
BYTE_FLOP = FLOP / (8 if HAS_VNNI else 2)
BYTE = 1 / 13e9  # streamed from memory
CACHED_BYTES = 2**24  # which are read again at the speed of arithmetic
CELL = 0.33e-9  # one cell in a fused pass
CENTRE = 2.2e-9  # writing a centred cell for BLAS, which then packs it
COPY = 2e-9  # converting, transposing or gathering one cell of 8 bytes
MERGE = 3e-9  # one cell of a matrix that is made, and added to another
STAGE = 3e-9  # a step on one cell
STORED = 1e-9  # one stored value of a sparse matrix in one loop, or one pair of them in XᵀX
PACKED, PACKED_LANE = 0.08e-9, 0.02e-9  # one call of a genotype in a pass, and in each of that pass's lanes
CALL = 5e-5  # starting a pass
ITERATIONS = 10  # of the alternating loop
LANCZOS_STEPS = 100
PACK = 2  # the fused passes that a product by BLAS costs, however few vectors it multiplies
FIT, COMPONENT = 1.2e-3, 1.3e-4  # Python's seconds in a fold and in each component, for one model or for a batch
POOL_CELLS = 2**24  # the largest X that is copied for batches to share
CACHED_CELLS, BATCH_CELLS = 2**20, 2**25  # what the models of a batch should hold, and the most that they may
COPIED_CELLS = 2**21  # what they should hold if each has its own X
BATCH_VECTORS = 25  # from which a product with X runs near full speed


@dataclass(frozen=True)
class Demand:
    """What a fit will ask of the data."""

    wanted: Wanted  # the products that the moments route must form
    components: int
    rounds: int = 1  # products with XᵀX, or with YᵀY, for each component
    whitens: bool = False
    decomposes: bool = False  # whether it wants X's own leading vectors, which the smaller of XᵀX and XXᵀ gives


@dataclass(frozen=True)
class Plan:
    route: str
    wanted: Wanted
    seconds: float
    bytes: float
    gathering: float  # the seconds that pass before the first component


def cell_seconds(cells: int, itemsize: int) -> float:
    """For one of so many cells that are read again and again."""
    return CELL if cells * itemsize <= CACHED_BYTES else max(CELL, itemsize * BYTE)


def _reading_seconds(block: Matrix) -> float:
    """What it takes to make every chunk."""
    (n, p), values = block.shape, block.values
    if block.in_place or isinstance(values, Indicator):
        return 0.0
    is_gathered = isinstance(values, np.ndarray) and values.flags.c_contiguous and not block.stages
    copies = values.dtype.itemsize / 8 if is_gathered else 4 if isinstance(values, Genotypes | Chunked) else 1
    return n * p * (COPY * copies + STAGE * len(block.stages))


def _stored_seconds(block: Matrix, loops: float) -> float:
    """For so many loops over the values of a block that stays sparse."""
    return len(block) * stored_per_row(block) * (loops * STORED + len(block.stages) * (STAGE + COPY))


def _packed_seconds(block: Matrix, lanes: int) -> float:
    """Every person is read, in a fold too."""
    return 10 * CALL + block.values.shape[0] * block.shape[1] * (PACKED * -(-lanes // 8) + PACKED_LANE * lanes)


def must_stay_sparse(block: Matrix) -> bool:
    """Whether it has sparse values, and a dense copy would be more than a chunk."""
    return holds_sparse(block.values) and len(block) * block.shape[1] > CHUNK_CELLS


def _pass_seconds(block: Matrix) -> float:
    n, p = block.shape
    if block.stays_packed:
        return _packed_seconds(block, 2) * 1.5  # the scores need only the variants that have a weight
    if stays_sparse(block) and not is_small(block):
        return CALL + _stored_seconds(block, 3)
    arithmetic = n * p * cell_seconds(n * p, block.dtype.itemsize)
    return arithmetic + (CALL / 5 if is_small(block) else CALL + _reading_seconds(block))


def _gathering(x: Matrix, y: Matrix, wanted: Wanted, execution: Execution) -> tuple[float, float]:
    """The seconds and the bytes that the moments take."""
    (n, p), q = x.shape, y.shape[1]
    rows = min(n, chunk_rows(x, y, wanted, execution))
    chunks, threads = -(-n // rows), execution.threads or default_threads()
    result = p * q * wanted.yx + p * p * wanted.xx + q * q * wanted.yy
    held = 8 * result * min(chunks, threads + 3) + 24 * p * q * wanted.yx
    if x.stays_packed and not wanted.xx:
        covariates = len(x.packed(None).fit.coefficients)
        seconds = _packed_seconds(x, 4) + _packed_seconds(x, 2 * q) + _packed_seconds(x, 2 * covariates)
        return seconds, 80 * (n + p) * (q + covariates + 2)
    if sums_stored(x, y, wanted):
        stored = stored_per_row(x)
        seconds = _stored_seconds(x, 4 + q / 4 * wanted.yx + stored / 2 * wanted.xx) + n * q * q * wanted.yy * FLOP
        return seconds + chunks * (CALL + 2 * result * MERGE), held + 32 * rows * (stored + q) * min(chunks, threads)
    by_classes, weighted = sums_classes(x, y, wanted), x.weights is not None
    multiplied = 0 if by_classes else q  # the columns of Y that are centred
    if wanted.xx and not weighted and x.dtype.itemsize == 1:
        flop, centred = BYTE_FLOP, multiplied > THIN and y.dtype.itemsize > 1
    elif not weighted and is_tiled(wanted, rows, p, multiplied):
        flop, centred = TILED_FLOP, False
    else:
        flop, centred = FLOP, wanted.xx or weighted or (wanted.yx and multiplied > THIN)
    seconds = _reading_seconds(x) + n * p * (2 * CELL + CENTRE * centred) + chunks * (CALL + result * MERGE)
    seconds += n * (p * p * wanted.xx + multiplied * (2 * p * wanted.yx + q * wanted.yy)) * flop
    buffers = rows * (q + 8 * multiplied + p * (8 * centred + x.dtype.itemsize * (not x.in_place)))
    return seconds, held + buffers * min(chunks, threads)


def route_plans(x: Matrix, y: Matrix, demand: Demand, execution: Execution) -> list[Plan]:
    """What each route would cost. The moments route is the first."""
    (n, p), q = x.shape, y.shape[1]
    full, components = demand.wanted, min(demand.components, n)
    products = components * demand.rounds
    sweeps = products * ((_pass_seconds(x) if full.xx else 0) + (_pass_seconds(y) if full.yy else 0))
    gram_cells = full.xx * p * p + full.yy * q * q
    grams = products * gram_cells * cell_seconds(gram_cells, 8)

    short, step = min(p, q), ITERATIONS * 16 * BYTE
    matrix = components * p * q * step
    if short < LANCZOS_FROM:
        matrix += components * p * q * short * FLOP
    else:
        matrix += p * q * short * FLOP + components * LANCZOS_STEPS * short * short * CELL / 2
    factors = components * (3 * n * min(n, q) * (p + 2 * q) * FLOP + n * (p + q) * step) + 10 * CALL
    factor_bytes = 24 * n * (p + q) + 8 * min(n, q) * (p + 4 * n)

    whitening = 32 * (p * min(n, p) + q * min(n, q)) if demand.whitens else 0
    common = whitening + 8 * (p + q) * (8 * components + 20)
    all_seconds, all_bytes = _gathering(x, y, full, execution)
    cross_seconds, cross_bytes = _gathering(x, y, Wanted(), execution)
    copying = 2 * _reading_seconds(x) + n * (p + q) * (2 * CELL + COPY)
    plans = [
        Plan("moments", full, all_seconds + matrix + grams, all_bytes + common, all_seconds),
        Plan("passes", Wanted(), cross_seconds + matrix + sweeps, cross_bytes + common, cross_seconds),
        Plan("factored", Wanted(yx=False), copying + factors + sweeps, factor_bytes + common, copying),
    ]
    if demand.decomposes:
        side, never = min(n, p), math.inf if x.stays_packed else 0.0
        eigen, square = 4 * side**3 * FLOP + never, 32 * side**2
        tall = all_seconds + eigen if p <= n else math.inf
        wide = copying + n * n * p * FLOP + eigen if p > n else math.inf
        plans[0] = replace(plans[0], seconds=tall, bytes=plans[0].bytes + square)
        plans[2] = replace(plans[2], seconds=wide, bytes=plans[2].bytes + square)
    return plans[:2] if execution.route is None and (must_stay_sparse(x) or must_stay_sparse(y)) else plans


def choose(x: Matrix, y: Matrix, demand: Demand, execution: Execution) -> Plan:
    """The fastest route that fits in memory."""
    plans = route_plans(x, y, demand, execution)
    forced = execution.device == "cuda"
    if forced and execution.route not in (None, "moments"):
        raise PLSError(f"device=cuda computes the moments, so route={execution.route} does not apply.")
    route = execution.route or ("moments" if forced else None)
    if route is None and cluster.is_wanted((x, y)):
        is_one_trip = memory.fits(plans[0].bytes) and math.isfinite(plans[0].seconds)
        plans = plans[:1] if is_one_trip else plans[:2]  # no rows are gathered
    plans = [plan for plan in plans if route in (None, plan.route)]
    for plan in sorted(plans, key=lambda plan: plan.seconds):
        if memory.fits(plan.bytes, share=0.8):
            return plan
    least = min(plans, key=lambda plan: plan.bytes)
    what = f"Fitting {len(x):,} × {x.shape[1]:,} against {y.shape[1]:,} columns by the {least.route} route"
    advice = (
        "Leave out `route` to let another be chosen."
        if execution.route
        else "Use fewer columns, components or threads."
    )
    memory.reserve(least.bytes, what, advice)
    return least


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
    plan = route_plans(x, y, demand, execution)[0]
    return math.isfinite(plan.seconds) and memory.fits(plan.bytes + _stored_moments(x, y, demand, folds), share=0.3)


def shares_moments(x: Matrix, y: Matrix, demand: Demand, execution: Execution, folds: int, passes: int) -> bool:
    """Whether so many passes that keep every fold's moments beat fitting the folds one by one."""
    if execution.route not in (None, "moments") or not _moments_fit(x, y, demand, execution, folds):
        return False
    if execution.route or execution.device == "cuda" or is_far(x):
        return True
    return _merging(x, y, demand, execution, folds, passes) < _one_by_one(x, y, demand, execution, folds, passes)


@dataclass(frozen=True)
class Resampling:
    models: int
    passes: int  # over the rows, that their moments would take
    is_inner: bool = False  # whether they lie within a fold or permutation, so that the threads are taken
    steps: int = 0  # that each would learn if it were alone, and take again in every pass
    prepares_apart: bool = False  # whether their rows or weights differ, so that they cannot share moments
    needs_rows: bool = False  # whether the method takes many products with the rows, whatever the route
    copies_x: bool = False  # whether each needs its own X, even in a batch


def batch_size(x: Matrix, y: Matrix, demand: Demand, execution: Execution, work: Resampling) -> int | None:
    """How many of these models to solve side by side from a `Pool`, or None if that cannot be done.

    The answer does not depend on the number of threads.
    """
    (n, p), q, components, models = x.shape, y.shape[1], demand.components, work.models
    is_solved_alone = demand.whitens or demand.decomposes or models < 2
    if execution.route or execution.chunk_rows or execution.device != "cpu" or is_solved_alone:
        return None
    cells = p * (2 * q + 3 * components + 6) + n * (3 * q + 4) + n * p * work.copies_x  # that each model holds
    if is_far(x) and not is_dask(y.values):
        size = min(4 * BATCH_CELLS // cells, models)
        return size if size > 1 and memory.fits(8 * size * cells, share=0.3) else None
    if n * p > POOL_CELLS or cells > BATCH_CELLS // 2 or q > n or is_dask(y.values):
        return None
    if must_stay_sparse(x) or must_stay_sparse(y):
        return None
    efficient = BATCH_VECTORS if demand.wanted.xx else BATCH_VECTORS // 2
    size = min(max(CACHED_CELLS // cells, efficient), BATCH_CELLS // cells)
    if work.copies_x:  # no product is shared, only Python's time
        size = max(COPIED_CELLS // cells, 1)
    if models * cells > CACHED_CELLS // 4 and not work.is_inner:  # worth two threads
        size = -(-models // (2 * -(-models // (2 * size))))
    if not memory.fits(16 * n * p + 8 * size * cells * (execution.threads or default_threads()), share=0.3):
        return None
    return size


def _apart_seconds(x: Matrix, y: Matrix, demand: Demand, execution: Execution, work: Resampling) -> float:
    """For the models one by one, or from merged moments if that is quicker."""
    models, passes = work.models, work.passes
    staged = replace(x, stages=x.stages + (Stage(np.asarray),) * work.steps * (not x.stays_packed))
    seconds = _one_by_one(staged, y, demand, execution, models, passes)
    seconds += models * work.steps * (FIT + _reading_seconds(staged) * (not x.stays_packed))
    can_merge = passes < models and not work.prepares_apart
    if can_merge and (merging := _merging(x, y, demand, execution, models, passes)) < seconds:
        seconds = merging if _moments_fit(x, y, demand, execution, models) else seconds
    return seconds + models * (FIT + demand.components * COMPONENT)


def _pooled_seconds(x: Matrix, y: Matrix, demand: Demand, work: Resampling, size: int) -> float:
    (n, p), q, components, batches = x.shape, y.shape[1], demand.components, -(-work.models // size)
    alone = FIT + components * COMPONENT
    products = 2 * components * demand.wanted.xx  # of each batch with X, beyond the first three
    streamed = batches * ((3 + products) * n * p * PACK * cell_seconds(n * p, 8) + alone)
    each = n * (2 * p * (2 + q + products) * FLOP + (8 * q + 4 * products) * COPY)
    each += components * p * q * ITERATIONS * 16 * BYTE
    if work.copies_x:
        each += n * p * (COPY + work.steps * STAGE + products * cell_seconds(n * p * size, 8))
        streamed = batches * alone
    return 2 * n * p * COPY + streamed + work.models * each


def resampling_seconds(x: Matrix, y: Matrix, demand: Demand, execution: Execution, work: Resampling) -> float:
    """On one core, by the fastest way."""
    size = pooled_batch(x, y, demand, execution, work)
    return _apart_seconds(x, y, demand, execution, work) if size is None else _pooled_seconds(x, y, demand, work, size)


def pooled_batch(x: Matrix, y: Matrix, demand: Demand, execution: Execution, work: Resampling) -> int | None:
    """The `batch_size`, or None if a pool is not the fastest way."""
    size = batch_size(x, y, demand, execution, work)
    if size is None:
        return None
    (n, p), models = x.shape, work.models
    if is_far(x):  # merged moments take one pass for each repeat, and then one to score each fold
        is_fewer = work.passes + models < -(-models // size) * (2 * demand.components + 4)
        can_merge = work.passes < models and is_fewer and not work.prepares_apart
        return None if can_merge and _moments_fit(x, y, demand, execution, models) else size
    if work.needs_rows:  # a batch saves Python's time, or else needs enough vectors for BLAS
        return size if n * p <= CACHED_CELLS or min(size, models) >= BATCH_VECTORS // 2 else None
    return size if _pooled_seconds(x, y, demand, work, size) < _apart_seconds(x, y, demand, execution, work) else None
