"""The test that admits a device. It runs in a child process, since a bad driver can abort or hang.

python -m formulacl.runtime.opencl.selftest IDENTITY
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable

import numpy as np

from formulacl.compiler.ir import Flag, Op, Program
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.render.kernel import render_kernel
from formulacl.compiler.render.source import summarise_kernel
from formulacl.errors import DeviceError
from formulacl.runtime.opencl.builds import Builds
from formulacl.runtime.opencl.discovery import devices
from formulacl.runtime.opencl.driver import cl, reporting
from formulacl.runtime.opencl.environment import Environment
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, TEXT

_LANES = 1003  # the last vector is not full
# What each output checks, its value, and the relative error allowed.
_CHECKS: list[tuple[str, Callable[[float], float], float]] = [
    ("unfused multiplication", lambda x: x * x - 1.1 * x, 0.0),
    ("division and roots", lambda x: math.sqrt(x) / 3.0, 0.0),
    ("subnormal numbers", lambda x: x * 1e-310, 0.0),
    ("exponentials", math.exp, 1e-15),
]


def _program() -> Program:
    b = Builder()
    zero = b.const(0)
    box = b.load(0, zero)
    x = b.op(Op.AS_REAL, box)
    results = [
        b.sub(b.mul(x, x), b.mul(x, 1.1)),
        b.op(Op.DIV, b.op(Op.SQRT, x), 3),
        b.mul(x, 1e-310),
        b.op(Op.EXP, x),
    ]
    is_number = b.lt(box, BLANK)
    for slot, result in enumerate(results, 1):
        b.store(slot, zero, b.select(is_number, b.op(Op.AS_WORD, result), box))
    b.flag(b.negate(is_number), Flag.DEFERRED)
    return b.finish(len(results) + 1, 0)


def fault(environment: Environment) -> str | None:
    """What the device got wrong, if anything."""
    numbers = np.linspace(0.1, 20, _LANES)
    boxes = numbers.view(np.int64).copy()
    boxes[[5, 500]] = TEXT + 123_456_789, ERROR + 7
    is_number = boxes < BLANK
    source, outputs = Span.of(boxes), [Span.of(np.zeros(_LANES + 1, np.int64)) for _ in _CHECKS]
    flags = environment.run(_program(), [source, *outputs], [], _LANES)
    for (subject, function, tolerance), output in zip(_CHECKS, outputs, strict=True):
        found, expected = output.current()[:-1], np.array([function(x) for x in numbers[is_number].tolist()])
        if output.current()[-1] or not np.array_equal(found[~is_number], boxes[~is_number]):
            return "text and errors"
        if not (abs(found.view(np.float64)[is_number] - expected) <= tolerance * abs(expected)).all():
            return subject
    if flags != Flag.DEFERRED:
        return "flags"
    expected_summary = numbers[is_number].cumsum()[-1], _LANES - 2, 0.1, 20.0, ERROR + 7, 20.0
    return None if environment.summarise(source) == expected_summary else "sums"


def main(identity: str) -> str:
    """The verdict, on one line."""
    device = next((device for device in devices() if device.identity == identity), None)
    if device is None:
        return "a new process cannot find it"
    try:
        with reporting(device.name):
            builds = Builds(device, cl.Context([device.handle]))
            # Built afresh, to try the compiler, and at once, to save time.
            builds.build([render_kernel(_program(), device.width), summarise_kernel(device.width)])
        wrong = fault(Environment(builds))
    except DeviceError as error:
        return " ".join(str(error).split())[:400]
    return f"it gave wrong answers for {wrong}" if wrong else "passed"


if __name__ == "__main__":
    print(f"\nverdict: {main(sys.argv[1])}", flush=True)
