"""Lifts a numeric function over a long array by running its IR in the native interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from formulacl.compiler.ir import NotCompilable, Op, Program, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import inline
from formulacl.compiler.render.bytecode import encode
from formulacl.compiler.symbolic import SymbolicContext
from formulacl.functions.core.declaration import Function, Takes
from formulacl.native.tape import Tape
from formulacl.sheet.values import LOGICAL, PENDING, Boxes, Floats


class _DateSystem(SymbolicContext):
    """All that a function may know of its cell here."""

    def __init__(self, date1904: bool) -> None:
        self.date1904 = date1904

    def _refuse(self) -> NoReturn:
        raise NotCompilable("it asks where or when it runs")

    now = row = column = random = _refuse


def translate(function: Function, count: int, date1904: bool) -> Program | None:
    """Reads a column of numbers for each argument, and stores boxes: PENDING where it has no answer."""
    b = Builder()
    start, arguments = b.const(0.0), []
    for slot in range(count):
        takes = function.parameter_at(slot).takes
        number = b.op(Op.AS_REAL, b.load(slot, start))
        if takes in (Takes.INTEGER, Takes.STRICT_INTEGER):
            number = b.op(Op.TRUNC, number)
        arguments.append(b.ne(number, 0.0) if takes is Takes.LOGICAL else number)
    context = [_DateSystem(date1904)] * function.takes_context
    try:
        result = inline(b, function, [*context, *arguments], native=False)
    except NotCompilable:
        return None
    if result.type is Type.REAL:
        result = b.op(Op.AS_WORD, b.storable(result))
    elif result.type is Type.MASK:
        result = b.select(result, b.word(LOGICAL + 1), b.word(LOGICAL))
    # The scalar function answers for the lanes that fail, so that a plugin's exception is still reported.
    b.store(count, start, b.select(b.active, result, b.word(PENDING)))
    return b.finish(count + 1, 0)


def run(program: Program, arguments: Sequence[Floats]) -> Boxes:
    """The arguments are finite, and of one shape."""
    columns = [numbers.ravel().view(np.int64) for numbers in arguments]
    output = np.empty(arguments[0].size, np.int64)
    Tape(encode(program).words).run([*columns, output], program.written, (), len(output))
    return output.reshape(arguments[0].shape)
