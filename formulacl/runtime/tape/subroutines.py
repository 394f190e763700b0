"""Function bodies as tapes of their own, which a cell's code calls one lane wide."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.functions.core.declaration import Function
from formulacl.records import NamedTuple
from formulacl.runtime import costs

if TYPE_CHECKING:
    from formulacl.native.tape import Tape


class Subroutine(NamedTuple):
    tape: Tape
    lists_pool: bool  # it goes through the pooled numbers, where most ask only for their measures
    gives_number: bool


# A built-in means the same in every workbook, so it is translated once in a process.
_builtins: dict[tuple[Function, tuple[bool, ...], bool], Subroutine | None] = {}


def calls_to_repay(function: Function, omitted: tuple[bool, ...], date1904: bool, cells: int) -> int:
    """How many calls in Python cost as much as translating it, in a workbook of so many formulas."""
    if (function, omitted, date1904) in _builtins:
        return 0
    is_due = _builtins or cells >= costs.CELLS_FOR_TRANSLATOR
    return costs.CALLS_PER_TRANSLATION if is_due else costs.CALLS_PER_TRANSLATOR


def translated(function: Function, omitted: tuple[bool, ...], date1904: bool) -> Subroutine | None:
    """None if it has to stay in Python."""
    key = function, omitted, date1904
    if key in _builtins:
        return _builtins[key]
    from formulacl.compiler.render.bytecode import encode
    from formulacl.compiler.subroutine import lower_call
    from formulacl.native.tape import Tape

    found = None
    if call := lower_call(function, omitted, date1904):
        found = Subroutine(Tape(encode(call.program).words), call.lists_pool, call.gives_number)
    if function.builtin:
        _builtins[key] = found
    return found
