"""The cost model that picks a route."""

from dataclasses import dataclass

from ..data import cluster
from ..data.block import Block
from ..data.chunks import Execution
from ..data.stores import is_dask
from ..errors import PLSError
from ..runtime import memory
from ..runtime.parallel import default_threads
from .bytes import HAS_VNNI
from .moments import THIN, Wanted, chunk_rows, is_tiled
from .tiles import HALF_RATE

ROUTES = ("moments", "passes", "factored")

# Core-seconds on a recent x86 server. Only their ratios matter.
FLOP = 1 / 45e9  # in BLAS
TILED_FLOP = FLOP if HALF_RATE else FLOP / 2
BYTE_FLOP = FLOP / (8 if HAS_VNNI else 2)
BYTE = 1 / 12.5e9  # streamed from memory
CELL = 0.26e-9  # one cell in a fused pass
COPY = 2e-9  # gathering, converting or transposing one cell
STAGE = 3e-9  # a step on one cell
CALL = 1e-4  # starting a pass
PACK = 0.6e-9  # what BLAS spends on a cell of X, however few vectors it multiplies
FIT, COMPONENT = 6e-4, 1.5e-4  # Python's part in a fit and in each component, for one model or for a batch
ITERATIONS = 10  # of the alternating loop

POOL_CELLS = 2**24  # the largest X that is copied for batches to share
CACHED_CELLS, BATCH_CELLS = 2**20, 2**25  # what the models of a batch should hold, and the most that they may
BATCH_VECTORS = 25  # from which a product with X runs near full speed


@dataclass(frozen=True)
class Demand:
    """What a fit will ask of the data."""

    wanted: Wanted  # the products that the moments route must form
    components: int
    rounds: int = 1  # products with XᵀX, or with YᵀY, for each component
    whitens: bool = False


@dataclass(frozen=True)
class Plan:
    route: str
    wanted: Wanted
    seconds: float
    bytes: float


def _pass_seconds(block: Block) -> float:
    cell = max(CELL, block.dtype.itemsize * BYTE) + COPY * (not block.in_place)
    cell += STAGE * len(block.stages)
    return CALL + block.shape[0] * block.shape[1] * cell


def _plans(x: Block, y: Block, demand: Demand, execution: Execution) -> list[Plan]:
    (n, p), q = x.shape, y.shape[1]
    full, components = demand.wanted, min(demand.components, n)
    products = components * demand.rounds
    threads = execution.threads or default_threads()
    sweeps = products * (full.xx * _pass_seconds(x) + full.yy * _pass_seconds(y))
    whitening = 32 * (p * min(n, p) + q * min(n, q)) if demand.whitens else 0
    common = whitening + 8 * (p + q) * (8 * components + 20)

    def gathering(wanted: Wanted) -> float:
        rows = min(n, chunk_rows(x, y, wanted, execution))
        chunks = -(-n // rows)
        result = 8 * (p * q * wanted.yx + p * p * wanted.xx + q * q * wanted.yy)
        copied = ((wanted.xx and x.dtype.itemsize > 1) or (q > THIN and wanted.yx)) and not is_tiled(wanted, rows, p, q)
        buffers = rows * (8 * q + p * (8 * copied + x.dtype.itemsize * (not x.in_place)))
        return result * min(chunks, threads + 3) + buffers * min(chunks, threads) + 24 * p * q * wanted.yx

    matrix = 2 * n * p * q * FLOP + components * p * q * (min(p, q) * FLOP + ITERATIONS * 16 * BYTE)
    flop = FLOP
    if x.weights is None and x.dtype.itemsize == 1:
        flop = BYTE_FLOP
    elif x.weights is None and is_tiled(full, n, p, q):
        flop = TILED_FLOP
    grams = full.xx * n * p * p * flop + full.yy * n * q * q * FLOP
    grams += (products + 5) * 8 * BYTE * (full.xx * p * p + full.yy * q * q)
    factors = components * (3 * n * min(n, q) * (p + 2 * q) * FLOP + n * (p + q) * ITERATIONS * 16 * BYTE)
    return [
        Plan("moments", full, matrix + grams, gathering(full) + common),
        Plan("passes", Wanted(), matrix + sweeps, gathering(Wanted()) + common),
        Plan(
            "factored",
            Wanted(yx=False),
            factors + sweeps + 10 * CALL,
            24 * n * (p + q) + 8 * min(n, q) * (p + 4 * n) + common,
        ),
    ]


def shares_moments(x: Block, y: Block, demand: Demand, execution: Execution, folds: int) -> bool:
    """Whether one pass that keeps every fold's moments beats fitting the folds one by one."""
    plans = _plans(x, y, demand, execution)
    stored = _stored_moments(x, y, demand, folds)
    if execution.route not in (None, "moments") or not memory.fits(plans[0].bytes + stored, share=0.3):
        return False
    if execution.route or execution.device == "cuda":
        return True
    return plans[0].seconds + demand.components * stored * BYTE < folds * min(plan.seconds for plan in plans)


def _stored_moments(x: Block, y: Block, demand: Demand, folds: int) -> int:
    """In bytes."""
    p, q, wanted = x.shape[1], y.shape[1], demand.wanted
    return 24 * folds * (p * q + p * p * wanted.xx + q * q * wanted.yy)


def pooled_batch(x: Block, y: Block, demand: Demand, execution: Execution, models: int, passes: int) -> int | None:
    """How many of these models to solve side by side from a `Pool`, or None if that is not the fastest way.

    Their moments would take so many `passes` over the rows. The answer does not depend on the number of threads.
    """
    (n, p), q, components = x.shape, y.shape[1], demand.components
    if execution.route or execution.chunk_rows or execution.device != "cpu" or demand.whitens or models < 2:
        return None
    cells = p * (2 * q + 3 * components + 6) + n * (3 * q + 4)  # that each model holds
    if n * p > POOL_CELLS or cells > BATCH_CELLS // 2 or q > n or is_dask(x.values) or is_dask(y.values):
        return None
    efficient = BATCH_VECTORS if demand.wanted.xx else BATCH_VECTORS // 2
    size = min(max(CACHED_CELLS // cells, efficient), BATCH_CELLS // cells)
    if models * cells > CACHED_CELLS // 4:  # worth two threads
        size = -(-models // (2 * -(-models // (2 * size))))
    if not memory.fits(16 * n * p + 8 * size * cells * (execution.threads or default_threads()), share=0.3):
        return None
    plans = _plans(x, y, demand, execution)
    alone = FIT + components * COMPONENT
    shared = passes * plans[0].seconds + components * _stored_moments(x, y, demand, models) * BYTE / 3
    rival = models * alone + min(shared, models * min(plan.seconds for plan in plans))
    products = 2 * components * demand.wanted.xx  # of each batch with X, beyond the first three
    streamed = -(-models // size) * ((3 + products) * n * p * PACK + alone)
    pooled = n * p * COPY + streamed + models * n * (2 * p * (2 + q + products) * FLOP + 4 * (q + products) * COPY)
    return size if pooled < rival else None


def choose(x: Block, y: Block, demand: Demand, execution: Execution) -> Plan:
    """The fastest route that fits in memory."""
    plans = _plans(x, y, demand, execution)
    forced = execution.device == "cuda"
    if forced and execution.route not in (None, "moments"):
        raise PLSError(f"device=cuda computes the moments, so route={execution.route} does not apply.")
    route = execution.route or ("moments" if forced else None)
    if route is None and cluster.is_wanted((x, y)):
        plans = plans[:1] if memory.fits(plans[0].bytes) else plans[:2]  # one trip, and no rows gathered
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
