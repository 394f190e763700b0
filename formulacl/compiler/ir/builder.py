"""Builds IR: merges equal values, folds constants, and turns control flow and errors into masks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from formulacl.compiler import ir
from formulacl.compiler.ir import (
    Attribute,
    Expr,
    Flag,
    Local,
    Native,
    NotCompilable,
    Op,
    Program,
    Type,
    Variable,
)
from formulacl.compiler.ir.cleanup import find_exports, remove_dead
from formulacl.sheet.values import (
    BLANK,
    LARGEST,
    SMALLEST_NORMAL,
    CellError,
    box_number,
    error_box,
    number_box,
)

T = TypeVar("T")
Input: TypeAlias = Expr | float  # a Python bool is a MASK; another number takes its neighbour's type

MAX_NODES = 200_000
_WORTH_SKIPPING = 24  # a block lighter than this runs without a test

_FOLDS: dict[Op, Callable[..., float]] = {
    **{
        op: getattr(operator, op.spelling) for op in (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.XOR, *ir.COMPARISONS)
    },
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.NOT: operator.not_,
    Op.FABS: abs,
    Op.AS_WORD: number_box,
    Op.AS_REAL: box_number,
}
_INVERSES = {Op.AS_WORD: Op.AS_REAL, Op.AS_REAL: Op.AS_WORD, Op.NOT: Op.NOT}
_SCALINGS = frozenset({Op.MUL, Op.DIV})
_BY_LANE = frozenset({Op.LANE, Op.LOAD, Op.NATIVE})  # never uniform
_WEIGHTS = dict.fromkeys((*ir.COSTLY, Op.GATHER, Op.SEARCH, Op.TABLE, Op.NATIVE, Op.LOOP), _WORTH_SKIPPING)


class Builder:
    """`active` is the mask of lanes that reach the code being built.

    A lane that fails notes its error box in `error` and drops out of `active`, much as an exception would
    unwind, until the enclosing `attempt` takes it back.
    """

    differentiating = False  # the program is to be walked backwards

    def __init__(self, exact: bool = False) -> None:
        self.exact = exact  # whether it must give the very digits that Python does
        self._block: list[Expr] = []
        self._constants: dict[tuple[Type, str], Expr] = {}
        self._known: dict[Hashable, Any] = {}  # values that are in scope, oldest first
        self._holds: dict[Variable, Expr] = {}
        self._size = 0
        self.true, self.false = self.const(True), self.const(False)
        self.active = self.true
        self.error = self.variable(self.word(0))
        self.deferred = self.variable(self.false)  # lanes whose results the host must calculate

    def finish(self, buffers: int, scalars: int) -> Program:
        body = remove_dead(self._block)
        find_exports(body)
        return Program(body, buffers, scalars)

    def const(self, value: float, type: Type = Type.REAL) -> Expr:
        if isinstance(value, bool):
            type = Type.MASK
        else:
            value = (int(value) + 2**63) % 2**64 - 2**63 if type is Type.WORD else float(value)
        key = type, repr(value)
        if key not in self._constants:
            node = self._constants[key] = Expr(Op.CONST, type, (), None, True)
            node.constant = value
        return self._constants[key]

    def word(self, value: int) -> Expr:
        return self.const(value, Type.WORD)

    def _nodes(self, inputs: tuple[Input, ...]) -> tuple[Expr, ...]:
        if isinstance(inputs[0], Expr) and isinstance(inputs[-1], Expr) and len(inputs) < 3:
            return inputs  # type: ignore[return-value]
        type = next((item.type for item in inputs if isinstance(item, Expr)), Type.REAL)
        return tuple(item if isinstance(item, Expr) else self.const(item, type) for item in inputs)

    def _append(
        self, op: Op, type: Type, args: tuple[Expr, ...], attribute: Attribute, uniform: bool
    ) -> Expr:
        assert len(args) == len(op.takes) or op is Op.NATIVE
        self._size += 1
        if self._size > MAX_NODES:
            raise NotCompilable("it is too large for one kernel")
        node = Expr(op, type, args, attribute, uniform)
        self._block.append(node)
        return node

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        """Reuse what `build` made while it is in scope. It must hold for every lane, active or not."""
        if key not in self._known:
            self._known[key] = build()
        known: T = self._known[key]
        return known

    def _value(self, op: Op, *args: Expr, attribute: Attribute = None, fresh: bool = False) -> Expr:
        """It is merged with its equal, unless it is `fresh`."""
        type = op.gives or args[-1].type
        if fresh:
            return self._append(op, type, args, attribute, False)
        key = op, args, attribute
        node: Expr | None = self._known.get(key)
        if node is None:
            uniform = op not in _BY_LANE and all(arg.uniform for arg in args)
            node = self._known[key] = self._append(op, type, args, attribute, uniform)
        return node

    def _statement(self, op: Op, *args: Expr, attribute: Attribute = None) -> None:
        self._append(op, Type.NONE, args, attribute, False)

    def op(self, op: Op, *inputs: Input) -> Expr:
        """Arithmetic, a comparison, logic or a conversion."""
        args = self._nodes(inputs)
        first = args[0]
        if first.constant is not None and op in _FOLDS and args[-1].constant is not None:
            # A constant REAL is never a NaN, whose payload Python would not tell from another's.
            if op is not Op.AS_REAL or first.constant < BLANK:
                return self.const(_FOLDS[op](*(arg.constant for arg in args)), op.gives or first.type)
        elif _INVERSES.get(op) is first.op:
            return first.args[0]
        elif op in _SCALINGS and args[1].constant == 1:
            return first
        return self._value(op, *args)

    def lane(self) -> Expr:
        return self._value(Op.LANE)

    def opaque(self, type: Type) -> Expr:
        """A value of which nothing is known, for a program that will not be run."""
        return self._append(Op.LANE, type, (), None, False)

    def unknown(self, start: Expr) -> Expr:
        return self._value(Op.UNKNOWN, start, fresh=True)

    def scalar(self, slot: int) -> Expr:
        return self._value(Op.SCALAR, attribute=slot)

    def length(self, slot: int) -> Expr:
        return self._value(Op.LENGTH, attribute=slot)

    def load(self, slot: int, offset: Expr, fresh: bool = False) -> Expr:
        """A buffer that the program also writes must be read `fresh`."""
        return self._value(Op.LOAD, offset, attribute=slot, fresh=fresh)

    def gather(self, slot: int, index: Expr, fresh: bool = False) -> Expr:
        return self._value(Op.GATHER, index, attribute=slot, fresh=fresh)

    def search(self, slot: int, key: Expr, start: Expr, stop: Expr) -> Expr:
        return self._value(Op.SEARCH, key, start, stop, attribute=slot)

    def table(self, entries: tuple[float, ...], index: Expr) -> Expr:
        return self._value(Op.TABLE, index, attribute=entries)

    def native(self, body: Native, mask: Expr, *args: Expr) -> Expr:
        return self._value(Op.NATIVE, mask, *args, attribute=body)

    def store(self, slot: int, offset: Expr, word: Expr) -> None:
        self._statement(Op.STORE, offset, word, attribute=slot)

    def scatter(self, slot: int, mask: Expr, index: Expr, word: Expr) -> None:
        self._statement(Op.SCATTER, mask, index, word, attribute=slot)

    def note(self, text: str) -> None:
        self._statement(Op.NOTE, attribute=text)

    def exit_unless(self, mask: Expr) -> None:
        self._statement(Op.EXIT_UNLESS, mask)

    def add(self, left: Input, right: Input) -> Expr:
        return self.op(Op.ADD, left, right)

    def sub(self, left: Input, right: Input) -> Expr:
        return self.op(Op.SUB, left, right)

    def mul(self, left: Input, right: Input) -> Expr:
        return self.op(Op.MUL, left, right)

    def lt(self, left: Input, right: Input) -> Expr:
        return self.op(Op.LT, left, right)

    def le(self, left: Input, right: Input) -> Expr:
        return self.op(Op.LE, left, right)

    def eq(self, left: Input, right: Input) -> Expr:
        return self.op(Op.EQ, left, right)

    def ne(self, left: Input, right: Input) -> Expr:
        return self.op(Op.NE, left, right)

    def negate(self, mask: Expr) -> Expr:
        return self.op(Op.NOT, mask)

    def both(self, *masks: Expr) -> Expr:
        return self._combine(Op.AND, masks, self.true, self.false)

    def either(self, *masks: Expr) -> Expr:
        return self._combine(Op.OR, masks, self.false, self.true)

    def _combine(self, op: Op, masks: tuple[Expr, ...], neutral: Expr, absorbing: Expr) -> Expr:
        result = neutral
        for mask in masks:
            opposite = (mask.op is Op.NOT and mask.args[0] is result) or (
                result.op is Op.NOT and result.args[0] is mask
            )
            if mask is absorbing or opposite:
                return absorbing
            if mask is not neutral and mask is not result:
                result = mask if result is neutral else self.op(op, result, mask)
        return result

    def select(self, mask: Expr, chosen: Input, otherwise: Input) -> Expr:
        first, second = self._nodes((chosen, otherwise))
        assert first.type is second.type
        if mask is self.true or first is second:
            return first
        return second if mask is self.false else self._value(Op.SELECT, mask, first, second)

    def variable(self, initial: Expr) -> Variable:
        variable = Variable(initial.type)
        self.write(variable, initial)
        return variable

    def read(self, variable: Variable) -> Expr:
        if variable not in self._holds:
            self._holds[variable] = self._append(Op.READ, variable.type, (), variable, False)
        return self._holds[variable]

    def write(self, variable: Variable, value: Expr, mask: Expr | None = None) -> None:
        """In every lane, or only under a mask. A variable that outlives a `when` needs the mask."""
        if mask is self.false:
            return
        if mask is not None and mask is not self.true:
            value = self.select(mask, value, self.read(variable))
        self._statement(Op.WRITE, value, attribute=variable)
        self._holds[variable] = value

    def element(self, local: Local, index: Expr) -> Expr:
        return self._value(Op.ELEMENT, index, attribute=local, fresh=True)

    def set_element(self, local: Local, mask: Expr, index: Expr, value: Expr) -> None:
        self._statement(Op.SET_ELEMENT, mask, index, value, attribute=local)

    @contextmanager
    def when(self, mask: Expr) -> Iterator[None]:
        """Code that matters only to the lanes in the mask. Values made in it are good only for those."""
        if mask is self.true:
            yield
            return
        outer, known, holds = self._block, len(self._known), self._holds.copy()
        self._block = []
        yield
        body, self._block = self._block, outer
        if sum(_WEIGHTS.get(node.op, 1) for node in ir.nodes(body)) < _WORTH_SKIPPING:
            outer += body
            return
        self._append(Op.WHEN, Type.NONE, (mask,), None, False).body = body
        self._forget(known)
        self._holds = {
            variable: node for variable, node in holds.items() if self._holds.get(variable) is node
        }

    @contextmanager
    def tentative(self) -> Iterator[None]:
        """If the code raises, all that it built is taken back."""
        block, length, known = self._block, len(self._block), len(self._known)
        state = self._holds.copy(), self.active, self.error, self._size
        try:
            yield
        except Exception:
            del block[length:]
            self._block = block
            self._holds, self.active, self.error, self._size = state
            self._forget(known)
            raise

    @property
    def size(self) -> int:
        return self._size

    def _forget(self, keep: int) -> None:
        while len(self._known) > keep:
            self._known.popitem()

    @contextmanager
    def branch(self, condition: Expr) -> Iterator[None]:
        """Code for the active lanes that meet the condition. The others wait for it to end."""
        before = self.active
        entering = self.active = self.both(before, condition)
        with self.when(entering):
            yield
        if self.active is entering:
            self.active = before
        else:
            self.active = self.either(self.both(before, self.negate(condition)), self.active)

    @contextmanager
    def loop(self) -> Iterator[Expr]:
        """A bare loop and its count. Only variables carry values into the next round, or out."""
        outer, known = self._block, len(self._known)
        node = self._append(Op.LOOP, Type.REAL, (), None, True)
        self._block, self._holds = node.body, {}
        yield node
        self._block, self._holds = outer, {}
        self._forget(known)

    @contextmanager
    def counted(self, count: Expr) -> Iterator[Expr]:
        """A loop that all lanes run a uniform number of times. The body must leave `active` as it was."""
        with self.loop() as index:
            self.exit_unless(self.lt(index, count))
            yield index

    def repeat(self, condition: Callable[[Expr], Expr], body: Callable[[Expr], None]) -> None:
        """A loop that each lane leaves in its own time. Both callbacks get the count.

        Afterwards the lanes whose condition became false are active. Those that dropped out are not.
        """
        running, finished = self.variable(self.active), self.variable(self.false)
        with self.loop() as index:
            self.active = self.read(running)
            going = condition(index)
            self.write(finished, self.either(self.read(finished), self.both(self.active, self.negate(going))))
            self.active = self.both(self.active, going)
            self.exit_unless(self.active)
            body(index)
            self.write(running, self.active)
        self.active = self.read(finished)

    def fail(self, mask: Expr, error: CellError | Expr) -> None:
        """The active lanes in the mask raise this error, or this error box."""
        box = error if isinstance(error, Expr) else self.word(error_box(error))
        self.write(self.error, box, self.both(self.active, mask))
        self.active = self.both(self.active, self.negate(mask))

    def attempt(self, build: Callable[[], T]) -> tuple[T, Expr]:
        """Catch the errors of `build`. Gives its result, and each lane's error box or 0."""
        outer_error, outer_active = self.error, self.active
        self.error = self.variable(self.word(0))
        result = build()
        error = self.read(self.error)
        self.error, self.active = outer_error, outer_active
        return result, error

    def defer(self, mask: Expr) -> None:
        """The active lanes in the mask drop out, and the host calculates their cells instead."""
        self.write(self.deferred, self.true, self.both(self.active, mask))
        self.active = self.both(self.active, self.negate(mask))

    def flag(self, mask: Expr, flag: Flag) -> None:
        if mask is not self.false:
            self._statement(Op.FLAG, mask, attribute=flag)

    def finite(self, number: Expr) -> Expr:
        """Fail with #NUM! where the number is infinite or NaN."""
        self.fail(self.negate(self.le(self.op(Op.FABS, number), LARGEST)), CellError.NUM)
        return number

    def storable(self, number: Expr) -> Expr:
        """As `coercion.storable`."""
        return self.flushed(self.lt(self.op(Op.FABS, self.finite(number)), SMALLEST_NORMAL), number)

    def flushed(self, mask: Expr, number: Expr) -> Expr:
        """0 in the lanes of the mask, where the number is next to that. It keeps its derivatives."""
        result = self.select(mask, 0.0, number)
        return self.op(Op.SLOPED, result, number) if self.differentiating else result
