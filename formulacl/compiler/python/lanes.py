"""The state of one translation: which lanes are running, and the conversions between sorts of value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from types import NoneType
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Op, Type
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python.values import (
    UNBOUND,
    Box,
    Conflict,
    MaybeBound,
    Method,
    Number,
    Symbolic,
    Truth,
    Unreachable,
    describe,
    fits_box,
    is_known,
    is_number,
    is_truth,
    rebuilt,
)
from formulacl.functions.core.readings import Readings
from formulacl.sheet.values import BLANK, ERROR, LARGEST, LOGICAL, TEXT, CellError, error_box

DEAD: Any = Symbolic()  # the result of code that no lane finishes
_FACTS_SEARCHED = 64


class Lanes:
    def __init__(
        self,
        builder: Builder,
        fault: Callable[[type[Exception]], CellError],
        caller: Callable[[Lanes, Any, Sequence[Any], dict[str, Any]], Any],
    ) -> None:
        self.builder, self.fault, self._caller = builder, fault, caller
        self.losses = 0  # how often lanes have dropped out for good
        self.loops: list[Expr] = []  # the lanes that entered each enclosing loop
        self.calls: list[object] = []
        self.readings: Readings | None = None  # in a plugin's body
        self.intrinsics: dict[str, Method] = {}

    def read(self, owner: object, name: Hashable, read: Callable[[], Any]) -> Any:
        """Data from outside the body, which becomes a constant of the program."""
        return self.readings.take(owner, name, read) if self.readings else read()

    def call(self, callee: Any, *arguments: Any, **keywords: Any) -> Any:
        return self._caller(self, callee, arguments, keywords)

    @property
    def running(self) -> bool:
        return self.builder.active is not self.builder.false

    def fail(self, mask: Expr, error: type[Exception] | CellError | Expr) -> None:
        if mask is not self.builder.false:
            self.builder.fail(mask, self.fault(error) if isinstance(error, type) else error)
            self.note_losses()

    def require(self, mask: Expr, error: type[Exception]) -> None:
        self.fail(self.builder.negate(mask), error)

    def defer(self, mask: Expr) -> None:
        if mask is not self.builder.false:
            self.builder.defer(mask)
            self.note_losses()

    def note_losses(self) -> None:
        self.losses += 1
        if not self.running:
            raise Unreachable

    def throw(self, error: Exception) -> Any:
        """Every running lane raises this."""
        self.fail(self.builder.true, error if isinstance(error, CellError) else type(error))

    def fold(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call a pure function now. What it raises, the lanes that get here raise."""
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            return self.throw(error)

    def attempt(self, build: Callable[[], Any]) -> Any:
        """The result of `build`, or DEAD."""
        try:
            result = build() if self.running else DEAD
        except Unreachable:
            self.builder.active = self.builder.false
        return result if self.running else DEAD

    def fork(
        self, condition: Expr, chosen: Callable[[], Any], otherwise: Callable[[], Any]
    ) -> tuple[Any, Any]:
        """Build each arm for its own lanes, and join the lanes again."""
        builder = self.builder
        before, results, survivors, intact = builder.active, [], [], True
        uneven = condition.constant is None
        for mask, build in ((condition, chosen), (builder.negate(condition), otherwise)):
            entering = builder.active = builder.both(before, mask)
            with builder.when(entering if uneven else builder.true):
                results.append(self.attempt(build))
            survivors.append(builder.active)
            intact &= builder.active is entering
        builder.active = before if intact else builder.either(*survivors)
        if not self.running:
            raise Unreachable
        return results[0], results[1]

    def choose(self, condition: Expr, chosen: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return self.merge(condition, *self.fork(condition, chosen, otherwise))

    def merge(self, mask: Expr, first: Any, second: Any) -> Any:
        """`first` in the lanes of the mask, and `second` in the others."""
        builder = self.builder
        if first is second or second is DEAD or mask is builder.true:
            return first
        if first is DEAD or mask is builder.false:
            return second
        if (
            type(first) is type(second)
            and isinstance(first, int | float | str | CellError)
            and first == second
        ):
            return first
        if any(value is UNBOUND or isinstance(value, MaybeBound) for value in (first, second)):
            (first, first_bound), (second, second_bound) = self.binding(first), self.binding(second)
            return MaybeBound(
                self.merge(mask, first, second), builder.select(mask, first_bound, second_bound)
            )
        if is_number(first) and is_number(second):
            left, right = self.number(first), self.number(second)
            return Number(
                builder.select(mask, left.node, right.node),
                left.kind if left.kind is right.kind else None,
                min(left.low, right.low),
                max(left.high, right.high),
            )
        if is_truth(first) and is_truth(second):
            return self.truth(self._merge_masks(mask, self.mask(first), self.mask(second)))
        if fits_box(first) and fits_box(second):
            one, other = self.box(first), self.box(second)
            kinds = {box.kind for box in (one, other) if float in box.types}
            kind = kinds.pop() if len(kinds) == 1 else None
            return Box(builder.select(mask, one.node, other.node), one.types | other.types, kind)
        if isinstance(first, tuple) and type(first) is type(second) and len(first) == len(second):
            return rebuilt(first, [self.merge(mask, *pair) for pair in zip(first, second, strict=True)])
        return Conflict(first, second)

    def _merge_masks(self, mask: Expr, first: Expr, second: Expr) -> Expr:
        builder = self.builder
        if first is mask or first is builder.true:
            return builder.either(mask, second)
        if second is mask or second is builder.false:
            return builder.both(mask, first)
        if first is builder.false:
            return builder.both(builder.negate(mask), second)
        return builder.select(mask, first, second)

    def binding(self, value: Any) -> tuple[Any, Expr]:
        """A name's value, and the lanes in which it has one."""
        if isinstance(value, MaybeBound):
            return value.value, value.bound
        return (DEAD, self.builder.false) if value is UNBOUND else (value, self.builder.true)

    def holds(self, mask: Expr) -> bool:
        """Whether the tests passed so far show that every running lane is in the mask."""
        facts = [(known, True) for known in (*self.loops, self.builder.active)]
        for _ in range(_FACTS_SEARCHED):
            if not facts:
                break
            fact, positive = facts.pop()
            if fact is mask:
                return positive
            if fact.op is Op.NOT:
                facts.append((fact.args[0], not positive))
            elif fact.op is (Op.AND if positive else Op.OR):
                facts += ((part, positive) for part in fact.args)
        return False

    def has_type(self, box: Box, kind: type) -> Expr:
        builder, word = self.builder, box.node
        if kind not in box.types or len(box.types) == 1:
            return builder.const(kind in box.types)
        if kind is float:
            return builder.lt(word, BLANK)
        if kind is NoneType:
            return builder.eq(word, BLANK)
        if kind is CellError:
            return builder.le(ERROR, word)
        first, end = (TEXT, LOGICAL) if kind is str else (LOGICAL, ERROR)
        return builder.both(builder.le(first, word), builder.lt(word, end))

    def narrowed(self, value: Any) -> Any:
        """A box that `isinstance` has shown to hold a number, as that number."""
        if isinstance(value, Box) and self.holds(self.has_type(value, float)):
            return Number(self.builder.op(Op.AS_REAL, value.node), value.kind)
        return value

    def leave_text(self, *values: Any) -> None:
        """Code that works on what `isinstance` has shown to be text is left to the host."""
        if any(isinstance(value, Box) and self.holds(self.has_type(value, str)) for value in values):
            self.defer(self.builder.true)

    def number(self, value: Any) -> Number:
        """The operand of an arithmetic operator."""
        builder, value = self.builder, self.narrowed(value)
        if isinstance(value, Number):
            return value
        if isinstance(value, int | float):
            if abs(value) > LARGEST and isinstance(value, int):
                raise NotCompilable("an integer too large for a double")
            kind = int if isinstance(value, int) else float
            return Number(builder.const(float(value)), kind, float(value), float(value))
        if isinstance(value, Truth):
            return Number(builder.select(value.node, 1.0, 0.0), int, 0, 1)
        if not fits_box(value):
            raise NotCompilable(f"a {describe(value)} used as a number")
        box = self.box(value)
        self.defer(self.has_type(box, str))  # Python can add, repeat and parse text
        self.require(builder.either(self.has_type(box, float), self.has_type(box, bool)), TypeError)
        return Number(self.real(box), None)

    def real(self, box: Box) -> Expr:
        """The number or the logical in a box, as a number."""
        builder = self.builder
        number = builder.op(Op.AS_REAL, box.node)
        if bool not in box.types:
            return number
        logical = builder.select(builder.eq(box.node, LOGICAL), 0.0, 1.0)
        return builder.select(self.has_type(box, bool), logical, number)

    def integer(self, value: Any) -> Number:
        """An index, a count or the operand of a bitwise operator."""
        number = self.number(value)
        if number.kind is not int:
            whole = self.builder.eq(self.builder.op(Op.FLOOR, number.node), number.node)
            self.require(self.builder.false if number.kind is float else whole, TypeError)
        return Number(number.node, int, number.low, number.high)

    def mask(self, value: Any) -> Expr:
        """The lanes in which the value is true."""
        builder, value = self.builder, self.narrowed(value)
        if isinstance(value, Truth):
            return value.node
        if isinstance(value, Number):
            return builder.ne(value.node, 0.0)
        if isinstance(value, Box):
            self.defer(self.has_type(value, str))
            zero = builder.both(
                self.has_type(value, float), builder.eq(builder.op(Op.AS_REAL, value.node), 0.0)
            )
            false = builder.either(zero, self.has_type(value, NoneType), builder.eq(value.node, LOGICAL))
            return builder.negate(false)
        if isinstance(value, tuple) or is_known(value):
            return builder.const(self.fold(bool, value))
        return self.mask(self.call(len, value))

    def truth(self, mask: Expr) -> Truth | bool:
        return bool(mask.constant) if mask.constant is not None else Truth(mask)

    def box(self, value: Any) -> Box:
        builder = self.builder
        if isinstance(value, Box):
            return value
        if is_number(value):
            number = self.number(value)
            return Box(builder.op(Op.AS_WORD, number.node), frozenset({float}), number.kind)
        if is_truth(value):
            word = builder.select(self.mask(value), builder.word(LOGICAL + 1), builder.word(LOGICAL))
            return Box(word, frozenset({bool}))
        return Box(builder.word(BLANK if value is None else error_box(value)), frozenset({type(value)}))

    def adopt(self, node: Expr, kind: type = float, size: float = float("inf")) -> Any:
        """The value that a node stands for."""
        if node.type is Type.MASK:
            return self.truth(node)
        if node.type is Type.WORD:
            return Box(node)
        if node.constant is not None and abs(node.constant) <= LARGEST:
            return kind(node.constant)
        return Number(node, kind, -size, size)

    def is_finite(self, number: Number) -> Expr:
        builder = self.builder
        return builder.true if number.finite else builder.le(builder.op(Op.FABS, number.node), LARGEST)
