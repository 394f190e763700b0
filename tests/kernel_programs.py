"""Small programs, written directly in the IR, for the tests of devices."""

import numpy as np

from formulacl.compiler.ir import Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.sheet.column import Span


def reals(numbers):
    return Span.of(np.array(numbers, np.float64).view(np.int64))


def numbers_in(span):
    return span.current().view(np.float64)


def load(b, slot, offset=0):
    return b.op(Op.AS_REAL, b.load(slot, b.const(offset)))


def store(b, slot, value, offset=0):
    if value.type is Type.MASK:
        value = b.select(value, 1.0, 0.0)
    b.store(slot, b.const(offset), value if value.type is Type.WORD else b.op(Op.AS_WORD, value))


def scaling(factor):
    """Buffer 1 becomes buffer 0 times the factor."""
    b = Builder()
    store(b, 1, b.mul(load(b, 0), factor))
    return b.finish(2, 0)


def scaled(environment, factor, **options):
    """0 to 10, times the factor."""
    output = reals(np.zeros(11))
    environment.run(scaling(factor), [reals(range(11)), output], [], 11, **options)
    return numbers_in(output).tolist()


def variant(environment, **overrides):
    """Another environment on the same device, such as one that keeps buffers resident as a GPU does."""
    return type(environment)(environment._builds, **overrides)
