"""Functions' bodies, as native/inlining.hpp writes them into a trace.

They are subroutines that also know their caller. After their own scalars come the seed, the cell's key, its
draws so far, its row and its column. After their failure they store the draws.
"""

from __future__ import annotations

import functools
from typing import NoReturn

from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.render.bytecode import encode
from formulacl.compiler.subroutine import RESULT, as_subroutine, own_scalars, stored_call
from formulacl.compiler.symbolic import SymbolicContext
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.traits import Form
from formulacl.functions.lookup.ranking import mean_rank_by_counting, rank_by_counting
from formulacl.native.tape import Tape
from formulacl.runtime.tape.subroutines import Subroutine, translated
from formulacl.sheet.values import PENDING, error_box

_SEED, _KEY, _DRAWS, _ROW, _COLUMN = _KNOWN = range(5)
_DRAWS_PLACE = 2


class _Caller(SymbolicContext):
    def __init__(self, b: Builder, first: int, date1904: bool) -> None:
        self._b, self._first, self.date1904 = b, first, date1904
        self.draws = b.variable(self._number(_DRAWS))

    def _number(self, place: int) -> Expr:
        return self._b.op(Op.AS_REAL, self._b.scalar(self._first + place))

    def now(self) -> NoReturn:
        raise NotCompilable("it asks when it runs")

    def row(self) -> Expr:
        return self._number(_ROW)

    def column(self) -> Expr:
        return self._number(_COLUMN)

    def random(self) -> Expr:
        b, index = self._b, self._b.read(self.draws)
        b.write(self.draws, b.add(index, 1.0), b.active)
        return b.op(Op.DRAW, b.scalar(self._first + _SEED), self._number(_KEY), index)


_COUNTING = {Form.RANK: Function(rank_by_counting), Form.RANK_AVERAGE: Function(mean_rank_by_counting)}


def body(
    function: Function, omitted: tuple[bool, ...], date1904: bool, differentiating: bool
) -> Subroutine | None:
    """None if it has to be called for each scenario."""
    if function.builtin and function.form in _COUNTING:
        function = _COUNTING[function.form]
    if not function.builtin:
        return _lowered(function, omitted, date1904, differentiating)
    shared = None if differentiating else translated(function, omitted, date1904)
    return shared or _builtin(function, omitted, date1904, differentiating)


def _lowered(
    function: Function, omitted: tuple[bool, ...], date1904: bool, differentiating: bool
) -> Subroutine | None:
    """With the very digits that Python gives, if it can."""
    for exact in (True, False):
        b, first = Builder(exact), own_scalars(function, len(omitted))
        b.differentiating = differentiating
        caller = _Caller(b, first, date1904)

        def failure(b: Builder = b) -> Expr:
            """Only Python can give the traceback for a plugin's warning."""
            error = b.read(b.error)
            is_fault = b.false if function.builtin else b.eq(error, error_box(function.fault(Exception)))
            return b.select(is_fault, b.word(PENDING), error)

        if (gives_number := stored_call(b, function, omitted, caller, failure)) is not None:
            b.store(RESULT, b.const(_DRAWS_PLACE), b.op(Op.AS_WORD, b.read(caller.draws)))
            call = as_subroutine(b, first, len(_KNOWN), gives_number)
            return Subroutine(Tape(encode(call.program).words), call.lists_pool, gives_number)
    return None


_builtin = functools.cache(_lowered)
