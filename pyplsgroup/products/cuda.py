"""Moments on a GPU, in float64, with CuPy."""

from typing import Any

import numpy as np

from ..data.block import Block, spans
from ..data.chunks import Execution
from ..errors import PLSError, require
from ..runtime.memory import describe
from ..runtime.parallel import progress
from .moments import BlockMoments, Moments, Wanted, merge

CHUNK_CELLS = 2**25  # 256 MB as float64


def _cupy() -> Any:
    cupy = require("cupy", "cuda")
    try:
        found = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise PLSError(f"device=cuda needs an NVIDIA GPU and its driver ({error}). Use device=cpu.") from None
    if not found:
        raise PLSError("device=cuda needs an NVIDIA GPU, and none was found. Use device=cpu.")
    return cupy


class _Lane:
    """A stream with its own staging buffers and running moments. While one lane multiplies, the other loads."""

    def __init__(self, cupy: Any, wanted: Wanted) -> None:
        self.cupy, self.wanted = cupy, wanted
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.pinned: dict[str, np.ndarray] = {}
        self.sums: dict[str, Any] = {}
        self.n = 0

    def _send(self, side: str, chunk: np.ndarray) -> Any:
        """Copy a chunk to the device in its stored type. Only page-locked memory is copied asynchronously."""
        if side not in self.pinned or self.pinned[side].size < chunk.nbytes:
            memory = self.cupy.cuda.alloc_pinned_memory(chunk.nbytes)
            self.pinned[side] = np.frombuffer(memory, np.uint8, chunk.nbytes)
        staged = self.pinned[side][: chunk.nbytes].view(chunk.dtype).reshape(chunk.shape)
        staged[...] = chunk
        array = self.cupy.empty(chunk.shape, chunk.dtype)
        array.set(staged, stream=self.stream)
        return array.astype(np.float64, copy=False)

    def _centred(self, side: str, chunk: np.ndarray) -> Any:
        """The centred chunk, and one more row whose products are the correction for merging it."""
        values, rows = self._send(side, chunk), len(chunk)
        if not self.n:
            self.sums[f"{side} origin"] = values[0].copy()
            self.sums[f"{side} offset"] = self.cupy.zeros(chunk.shape[1])
        values -= self.sums[f"{side} origin"]
        offset = values.mean(axis=0)
        values -= offset
        gap = offset - self.sums[f"{side} offset"]
        self.sums[f"{side} offset"] += gap * (rows / (self.n + rows))
        return self.cupy.concatenate([values, gap[None] * (self.n * rows / (self.n + rows)) ** 0.5])

    def _add(self, name: str, value: Any) -> None:
        self.sums[name] = self.sums.get(name, 0) + value

    def add(self, x: np.ndarray, y: np.ndarray) -> None:
        self.stream.synchronize()  # the staging buffers are free again
        with self.stream:
            centred = {"x": self._centred("x", x), "y": self._centred("y", y)}
            for (side, values), gram in zip(centred.items(), self.wanted, strict=False):
                self._add(f"{side} squares", (values * values).sum(axis=0))
                if gram:
                    self._add(f"{side} gram", values.T @ values)
            self._add("yx", centred["y"].T @ centred["x"])
        self.n += len(x)

    def moments(self) -> Moments:
        self.stream.synchronize()
        sums: Any = {name: self.cupy.asnumpy(value) for name, value in self.sums.items()}
        x, y = (
            BlockMoments(*(sums.get(f"{side} {part}") for part in ("origin", "offset", "squares", "gram")))
            for side in "xy"
        )
        return Moments(self.n, x, y, sums["yx"])


def gather(x: Block, y: Block, wanted: Wanted, execution: Execution) -> Moments:
    cupy = _cupy()
    p, q = x.shape[1], y.shape[1]
    runs = spans(len(x), execution.chunk_rows or max(1, CHUNK_CELLS // (p + q)))
    try:
        lanes = [_Lane(cupy, wanted) for _ in runs[:2]]
        with progress("Cross-products", len(runs)) as tick:
            for k, run in enumerate(runs):
                lanes[k % 2].add(x.chunk(run), y.chunk(run))
                tick()
        first, *rest = (lane.moments() for lane in lanes)
    except cupy.cuda.memory.OutOfMemoryError:
        size = describe(32 * (p * q + p * p * wanted.xx + q * q * wanted.yy))
        raise PLSError(
            f"The GPU ran out of memory; the products need {size}. Lower chunk.rows, or use device=cpu."
        ) from None
    return merge(first, rest[0]) if rest else first
