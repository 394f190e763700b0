"""Lookups, criteria and references in the usual case, from the operations of native/searches.hpp.

    HERE                the formula's own cells
    EDGE a              the numbers of a range's rows or columns, or how many they are
    PART a b c          row b and column c of a range, from 1; 0 takes them all
    ITEM a b            cell b of a single row or column
    FIND a b c          the position of a key in a line, in the mode c, or #N/A
    SHIFT, RESIZE a b c a reference moved by so many rows and columns, or with so many
    ALIGNED a b         b, if it has the shape of a
    SELECT a b c        those of the places a at which a range meets a criterion
    SELECTED a b        a range's cells at the places a; without one, how many they are
    PRODUCTS a b        the products of two ranges' numbers, with 0 for other cells; without b, a's numbers
    UNSKIPPED a b       a, if SUBTOTAL number b is a sum that leaves out none of its cells

Whatever is unusual makes an operation UNSURE, and all that takes its result too. The function's own body
then answers, unless the operations answer for each item of an array that stands for a single value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from formulacl.formula.nodes import Literal
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.folds import FOLDS, SUM_OF_TERMS
from formulacl.functions.core.subtotalling import AGGREGATES
from formulacl.functions.core.traits import Fold, Form
from formulacl.native.machine import MISSING
from formulacl.runtime.reference.operands import Mode
from formulacl.runtime.tape.operations import Opcode
from formulacl.sheet.values import CellError

if TYPE_CHECKING:
    from formulacl.runtime.tape.emitter import Emitter

_BY_SIGN, _BY_TRUTH, _BY_SIDE = range(3)  # how FIND reads its mode
_ACROSS, _LENGTH, _FIRST_ONLY = 1, 2, 4  # of EDGE
_SUM = 9  # as SUBTOTAL numbers it
_ZERO, _ONE = Literal(0.0), Literal(1.0)


def catching(only_na: bool, over_arrays: bool) -> int:
    """The attribute of DECIDE_BY_ERROR."""
    return 2 * CellError.NA.code * only_na + over_arrays


class _Call:
    """Its `arguments` are registers. Each step takes a new one above them."""

    def __init__(self, emitter: Emitter, function: Function, arguments: range, mode: Mode) -> None:
        self.emitter, self.function, self.arguments, self.mode = emitter, function, arguments, mode
        self._free = max(arguments.stop, 1)

    def step(self, op: Opcode, *registers: int, attribute: int = 0) -> int:
        a, b, c = (*registers, 0, 0, 0)[:3]
        self.emitter.add(op, self._free, a, b, c, attribute)
        self._free += 1
        return self._free - 1

    def constant(self, value: Literal | int) -> int:
        self.emitter.load(Opcode.CONSTANT, self._free, value)
        self._free += 1
        return self._free - 1

    def given(self, position: int, default: Literal | int = MISSING) -> int:
        return self.arguments[position] if position < len(self.arguments) else self.constant(default)


def _position(call: _Call) -> int:
    form = call.function.form
    bits = _ACROSS * (form in (Form.COLUMN, Form.COLUMNS)) + _LENGTH * (form in (Form.ROWS, Form.COLUMNS))
    reference = call.arguments[0] if call.arguments else call.step(Opcode.HERE)
    return call.step(Opcode.EDGE, reference, attribute=bits + _FIRST_ONLY * (call.mode is Mode.PLAIN))


def _index(call: _Call) -> int | None:
    op = {2: Opcode.ITEM, 3: Opcode.PART}.get(len(call.arguments))
    return op and call.step(op, *call.arguments)


def _offset(call: _Call) -> int:
    moved = call.step(Opcode.SHIFT, *call.arguments[:3])
    return call.step(Opcode.RESIZE, moved, call.given(3), call.given(4)) if len(call.arguments) > 3 else moved


def _match(call: _Call) -> int:
    return call.step(Opcode.FIND, *call.arguments[:2], call.given(2, _ONE), attribute=_BY_SIGN)


def _xmatch(call: _Call) -> int | None:
    if len(call.arguments) > 3:
        return None
    return call.step(Opcode.FIND, *call.arguments[:2], call.given(2), attribute=_BY_SIDE)


def _table_lookup(call: _Call) -> int:
    key, table, number = call.arguments[:3]
    every, order = call.constant(_ZERO), 1 if call.function.form is Form.HLOOKUP else -1
    keys = call.step(Opcode.PART, table, *(call.constant(_ONE), every)[::order])
    found = call.step(Opcode.FIND, key, keys, call.given(3, _ONE), attribute=_BY_TRUTH)
    record = call.step(Opcode.PART, table, *(every, found)[::order])
    return call.step(Opcode.DEREFERENCE, call.step(Opcode.ITEM, record, number))


def _lookup(call: _Call) -> int | None:
    if len(call.arguments) < 3:
        return None
    key, keys, results = call.arguments
    found = call.step(Opcode.FIND, key, keys, call.constant(_ONE), attribute=_BY_SIGN)
    return call.step(
        Opcode.DEREFERENCE, call.step(Opcode.ITEM, call.step(Opcode.ALIGNED, keys, results), found)
    )


def _xlookup(call: _Call) -> int | None:
    if len(call.arguments) > 5:
        return None
    key, keys, results = call.arguments[:3]
    found = call.step(Opcode.FIND, key, keys, call.given(4), attribute=_BY_SIDE)
    result = call.step(Opcode.ITEM, call.step(Opcode.ALIGNED, keys, results), found)
    if len(call.arguments) == 3:
        return result
    call.step(Opcode.MOVE, call.arguments[3])
    decision = call.step(Opcode.DECIDE_BY_ERROR, result, attribute=catching(True, over_arrays=False))
    return call.step(Opcode.PICK, result, 2, decision, attribute=-1)


def _criteria(call: _Call) -> int | None:
    first, fold = call.function.first_criterion, call.function.fold
    if first is None or fold is None:
        return None
    arguments: Sequence[int] = call.arguments
    places = call.constant(MISSING)
    for tested, criterion in zip(arguments[first - 1 :: 2], arguments[first::2], strict=False):
        places = call.step(Opcode.SELECT, places, tested, criterion)
    if fold is Fold.COUNT:
        return call.step(Opcode.SELECTED, places, call.constant(MISSING))
    values = arguments[2] if first == 1 and len(arguments) == 3 else arguments[0]
    chosen = call.step(Opcode.SELECTED, places, values)
    call.emitter.call(FOLDS[fold], [_ONE], chosen)
    return chosen


def _sumproduct(call: _Call) -> int:
    terms = call.step(Opcode.PRODUCTS, call.arguments[0], call.given(1))
    for other in call.arguments[2:]:
        terms = call.step(Opcode.PRODUCTS, terms, other)
    call.emitter.call(SUM_OF_TERMS, [_ONE], terms)
    return terms


def _subtotal(call: _Call) -> int | None:
    """The number is not known here, and nearly all are sums."""
    total, (number, *references) = call.emitter.functions[AGGREGATES[_SUM - 1]], call.arguments
    if not total.builtin:
        return None
    first, *_ = [call.step(Opcode.UNSKIPPED, reference, number) for reference in references]
    call.emitter.call(total, [_ONE] * len(references), first)
    return first


_FORMS: dict[Form | None, Callable[[_Call], int | None]] = {
    **dict.fromkeys((Form.ROW, Form.COLUMN, Form.ROWS, Form.COLUMNS), _position),
    Form.INDEX: _index,
    Form.OFFSET: _offset,
    Form.MATCH: _match,
    Form.XMATCH: _xmatch,
    Form.VLOOKUP: _table_lookup,
    Form.HLOOKUP: _table_lookup,
    Form.LOOKUP: _lookup,
    Form.XLOOKUP: _xlookup,
    Form.CRITERIA: _criteria,
    Form.SUMPRODUCT: _sumproduct,
    Form.SUBTOTAL: _subtotal,
}


def quick_answer(emitter: Emitter, function: Function, first: int, count: int, mode: Mode) -> int | None:
    """The register that holds a call's result unless it is UNSURE, given its arguments from `first` on."""
    form = _FORMS.get(function.form) if function.builtin else None
    return form and form(_Call(emitter, function, range(first, first + count), mode))
