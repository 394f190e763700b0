"""Runs a function's body over scalar arguments, as Python and as IR."""

import numpy as np

from formulacl import CellError
from formulacl.compiler.ir import Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import inline
from formulacl.functions.core.coercion import storable
from formulacl.functions.core.declaration import Takes, declared
from formulacl.runtime.tape.executor import TapeExecutor
from formulacl.sheet.column import Span
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import LOGICAL, PENDING

DEFERRED = object()


def insist(condition):
    """pytest rewrites the assertions of test modules, but not this one."""
    assert condition


def python_result(body, arguments):
    try:
        result = body(*arguments)
        return storable(float(result)) if type(result) in (int, float) else result
    except CellError as error:
        return error
    except Exception:
        return CellError.VALUE


def program_of(body):
    """Each argument is a buffer, and the last buffer takes the results."""
    builder, function = Builder(), declared(body)
    zero, count = builder.const(0.0), len(function.parameters)

    def argument(slot):
        word = builder.load(slot, zero)
        return word if function.parameters[slot].takes is Takes.VALUE else builder.op(Op.AS_REAL, word)

    def result():
        node = inline(builder, function, list(map(argument, range(count))))
        if node.type is Type.MASK:
            return builder.select(node, builder.word(LOGICAL + 1), LOGICAL)
        return builder.op(Op.AS_WORD, builder.storable(node)) if node.type is Type.REAL else node

    box, error = builder.attempt(result)
    box = builder.select(builder.ne(error, 0), error, box)
    box = builder.select(builder.read(builder.deferred), builder.word(PENDING), box)
    builder.store(count, zero, box)
    return builder.finish(count + 1, 0)


def run_as_ir(body, rows):
    strings, results = StringPool(), np.zeros(len(rows), np.int64)
    columns = [
        strings.box_all(float(value) if type(value) is int else value for value in column)
        for column in zip(*rows, strict=True)
    ]
    TapeExecutor().run(program_of(body), list(map(Span.of, [*columns, results])), [], len(rows))
    return [DEFERRED if box == PENDING else strings.unbox(box) for box in results.tolist()]
