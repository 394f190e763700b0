"""Scores: millions of option prices a second, with the copies to and from the device included."""

from __future__ import annotations

import math
import platform
import time
from pathlib import Path

import numpy as np

from formulacl.compiler.executor import Executor
from formulacl.compiler.ir import Expr, Op, Program
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.render.source import digest
from formulacl.runtime.opencl import cache
from formulacl.runtime.opencl.discovery import Device
from formulacl.sheet.column import Span

_LANES = 1 << 19
_ROUNDS = 5


def stored_score(device: Device | None) -> float | None:
    """None stands for the host. A score lapses when the platform, device or driver changes."""
    score: float | None = cache.read_record(_path(device)).get("score")
    return score


def measure(device: Device | None, executor: Executor) -> float:
    """Scores the device's executor, and stores the score."""
    program, random = _black_scholes(), np.random.default_rng(0)
    spans = [Span.of(random.uniform(0.5, 2, _LANES).view(np.int64)) for _ in range(program.buffers)]
    best = math.inf
    for _ in range(_ROUNDS):  # the first also builds
        spans[0].buffer.version += 1
        start = time.perf_counter()
        executor.run(program, spans, [], _LANES)
        spans[-1].current()
        best = min(best, time.perf_counter() - start)
    score = float(f"{_LANES / best / 1e6:.3g}")
    cache.write_record(_path(device), {"score": score})
    return score


def _path(device: Device | None) -> Path:
    if device is None:
        name, identity = "host", digest([platform.node(), platform.machine(), np.__version__])
    else:
        name, identity = device.name, device.identity
    return cache.folder_of(name) / f"{identity}-score{cache.RECORD}"


def _black_scholes() -> Program:
    b = Builder()
    zero = b.const(0)
    spot, strike, years = (b.op(Op.AS_REAL, b.load(k, zero)) for k in range(3))

    def normal(x: Expr) -> Expr:
        return b.mul(b.op(Op.ERFC, b.mul(x, -math.sqrt(0.5))), 0.5)

    spread = b.mul(b.op(Op.SQRT, years), 0.2)
    high = b.op(Op.DIV, b.add(b.op(Op.LOG, b.op(Op.DIV, spot, strike)), b.mul(years, 0.05)), spread)
    discounted = b.mul(strike, b.op(Op.EXP, b.mul(years, -0.03)))
    price = b.sub(b.mul(spot, normal(high)), b.mul(discounted, normal(b.sub(high, spread))))
    b.store(3, zero, b.op(Op.AS_WORD, price))
    return b.finish(4, 0)
