"""The functions that a cell's code calls. Each runs in Python until translating its body has come to pay."""

from __future__ import annotations

import enum
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from formulacl import limits
from formulacl.formula.nodes import Literal, Node
from formulacl.functions.core.coercion import to_text
from formulacl.functions.core.declaration import Function, Takes
from formulacl.functions.core.ranges import BoxArray, Range, Reference, Union
from formulacl.functions.core.traits import Form
from formulacl.native import machine
from formulacl.native.machine import Machine
from formulacl.records import NamedTuple
from formulacl.runtime import costs
from formulacl.runtime.reference import operands
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.runtime.reference.indirect import fixed_place
from formulacl.runtime.tape import subroutines
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Settings
from formulacl.sheet.sheet import NoValue, Pending
from formulacl.sheet.values import CellError, Value

Reply = int | list[int]

_NEVER = 1 << 62
_LONGEST_ARRAY = 1 << 15  # that is handed back to the tape
_TAKES = {takes: number for number, takes in enumerate(Takes)}


class _Flag(enum.IntFlag):
    """As `Callee::Flag` in native/callee.hpp."""

    REMEMBERED = 1
    BY_SHEET = 2
    LIFTS = 4
    OVERREADS = 8
    POOLS_LOGICALS = 16
    POOLS_TEXT = 32
    POOLS_ERRORS = 64
    SKIPS_ERRORS = 128
    POOLS_DIRECT_LOGICALS = 256
    LISTS_POOL = 512
    POOLS_ARRAYS_APART = 1024
    GIVES_NUMBER = 2048


class _Answer(enum.IntEnum):
    """The first word of a reply, unless that is a value which equal arguments would give again."""

    DECLINED = 0
    AWAITING = enum.auto()
    PASSING_VALUE = enum.auto()
    ARRAY = enum.auto()
    REFERENCE = enum.auto()
    LASTING_REFERENCE = enum.auto()


class _Callee(NamedTuple):
    function: Function | None  # None for the operator `&`
    omitted: tuple[bool, ...]
    call: Callable[[list[Any]], Any]


def awaiting(pending: Pending) -> list[int]:
    return [pending.sheet.index, *(edge for rect in pending.rects for edge in rect)]


class Callees:
    def __init__(self, native: Machine, evaluator: Evaluator) -> None:
        self._native, self._evaluator, self.functions = native, evaluator, evaluator.functions
        self._context, self._book = evaluator.context, evaluator.context.book
        self._numbers: dict[tuple[Function | None, tuple[bool, ...]], int] = {}
        self._callees: list[_Callee] = []
        self._calls: Counter[int] = Counter()  # in Python, since they were last counted
        self._seen: Counter[int] = Counter()  # of any kind

    def find(self, function: Function, arguments: Sequence[Node]) -> int:
        omitted = tuple([type(node) is Literal and node.value is None for node in arguments])
        if (function, omitted) not in self._numbers:
            takes = [function.parameter_at(position).takes for position in range(len(omitted))]
            caller = self._evaluator.caller(function, len(omitted))
            self._add(_Callee(function, omitted, caller.call), takes, _flags(function, len(omitted)))
        return self._numbers[function, omitted]

    def joining(self, count: int) -> int:
        omitted = (False,) * count
        if (None, omitted) not in self._numbers:
            callee = _Callee(None, omitted, functools.partial(_joined, self._context.settings))
            self._add(callee, [Takes.VALUE] * count, _Flag.REMEMBERED | _Flag.LIFTS)
        return self._numbers[None, omitted]

    def _add(self, callee: _Callee, takes: list[Takes], flags: int) -> None:
        self._numbers[callee.function, callee.omitted] = self._native.callee(
            [_TAKES[each] for each in takes], flags
        )
        self._callees.append(callee)

    def known(self) -> list[tuple[Function | None, tuple[bool, ...]]]:
        """By their numbers, with the arguments that are left out. None is the operator `&`."""
        return [(callee.function, callee.omitted) for callee in self._callees]

    def take_counts(self) -> Counter[str]:
        """How often each function has run in Python since this was last asked."""
        counts: Counter[str] = Counter()
        for number, calls in self._calls.items():
            function = self._callees[number].function
            counts[function.name if function else "&"] += calls
        self._calls.clear()
        return counts

    def call(
        self,
        number: int,
        is_first: int,
        sheet: int,
        row: int,
        column: int,
        height: int,
        width: int,
        *words: Any,
    ) -> Reply:
        function, _, call = self._callees[number]
        self._calls[number] += 1
        if is_first:
            self._context.move(self._book.sheets[sheet], row, column, (height, width))
        arguments = [*map(self._operand, words)]
        try:
            if function and function.form is Form.INDIRECT:
                return self._indirect(call, arguments)
            return self._reply(call(arguments))
        except Pending as pending:
            return [_Answer.AWAITING, *awaiting(pending)]
        except NoValue:  # the cell's closure meets it again, and knows what to do
            return [_Answer.DECLINED]

    def _indirect(self, call: Callable[[list[Any]], Any], arguments: list[Any]) -> Reply:
        """Most texts name the same cells from anywhere on a sheet, and are then looked up once."""
        text, *style = arguments
        if type(text) is str and all(each is True or each == 1.0 for each in style):
            place = fixed_place(text, self._book, self._context.sheet.index)
            if type(place) is CellError:
                return self._book.strings.box(place)
            if type(place) is tuple:
                return [_Answer.LASTING_REFERENCE, place[0], *place[1]]
        reply = self._reply(call(arguments))
        return [_Answer.PASSING_VALUE, reply] if type(reply) is int else reply

    def _operand(self, word: Any) -> Any:
        if type(word) is int:
            return operands.MISSING if word == machine.MISSING else self._book.strings.unbox(word)
        if type(word) is tuple:
            return Reference(self._book, self._book.sheets[word[0]], tuple.__new__(Rect, word[1:]))
        return BoxArray(word, self._book.strings)

    def _reply(self, result: Any) -> Reply:
        if type(result) in operands.VALUE_TYPES:
            return self._book.strings.box(result)
        if type(result) is Reference:
            return [_Answer.REFERENCE, result.sheet.index, *result.rect]
        if not isinstance(result, Range) or type(result) in (Union, operands.ReferenceArray):
            return [_Answer.DECLINED]
        if result.shape[0] * result.shape[1] > _LONGEST_ARRAY:
            return [_Answer.DECLINED]
        return [
            _Answer.ARRAY,
            *result.shape,
            *result.boxes(self._book.strings, result.shape).ravel().tolist(),
        ]

    def promote(self, number: int, calls: int) -> int:
        """Told of so many more calls, it gives the number after which it is to be asked again."""
        function, omitted, _ = self._callees[number]
        if function is None:
            return _NEVER
        self._seen[number] += calls
        calls = subroutines.calls_to_repay(function, omitted, self._context.date1904, self._native.cells)
        if (wait := calls - self._seen[number]) > 0:
            return min(wait, costs.CALLS_PER_TRANSLATION)
        if found := subroutines.translated(function, omitted, self._context.date1904):
            self._native.set_program(
                number,
                found.tape,
                _Flag.LISTS_POOL * found.lists_pool | _Flag.GIVES_NUMBER * found.gives_number,
            )
        return _NEVER


def _joined(settings: Settings, pieces: list[Value]) -> Value:
    try:
        text = "".join([to_text(piece, settings) for piece in pieces])
    except CellError as error:
        return CellError(error.code)
    return text if len(text) <= limits.TEXT_LENGTH else CellError.VALUE


def _flags(function: Function, count: int) -> int:
    flags = _Flag(0)
    if function.form is Form.INDIRECT:
        return _Flag.REMEMBERED | _Flag.BY_SHEET
    is_unwatched = function.dynamic and not function.makes_reference
    if function.stretched or function.database or function.reads_formulas or is_unwatched:
        flags |= _Flag.OVERREADS
    if not (function.volatile or function.makes_reference):
        flags |= _Flag.LIFTS
    sees_more = function.volatile or function.dynamic or function.positional or function.reads_formulas
    if function.builtin and not (sees_more or function.database or function.uses_own_cell(count)):
        flags |= _Flag.REMEMBERED
    if count and function.parameter_at(count - 1).takes is Takes.POOLED:
        pool = function.parameter_at(count - 1).pool
        flags |= _Flag.POOLS_LOGICALS * pool.takes_logicals | _Flag.POOLS_TEXT * pool.takes_text
        flags |= {"raise": 0, "skip": _Flag.SKIPS_ERRORS, "count": _Flag.POOLS_ERRORS}[pool.on_error]
        flags |= _Flag.POOLS_ARRAYS_APART * (pool.in_arrays is not None)
        flags |= _Flag.POOLS_DIRECT_LOGICALS * (list(pool([True, False])) == [1.0, 0.0])
    return flags
