"""Code for the usual case: a cell that holds a number in the workbook holds one in every scenario.

Such code keeps no error boxes, and only notes the lanes in which the hope fails. They are run again.
"""

from __future__ import annotations

from collections.abc import Callable

from formulacl.compiler.builder import Builder
from formulacl.compiler.ir import Node, Type, Variable
from formulacl.compiler.lowering.coercions import Coercions
from formulacl.sheet.values import BLANK, LARGEST, SMALLEST_NORMAL

_SAFE_FACTORS = 1e-15, 1e15  # these take no normal number to zero


class HopefulBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._uncaught: Variable | None = None

    @property
    def hoping(self) -> bool:
        """Whether an error here would be the result of a cell that is hoped to be a number."""
        return self.error is self._uncaught

    def doubt(self, mask: Node) -> None:
        """As `defer`, but the lanes go on, so that nothing waits for the test."""
        if (mask := self.both(self.active, mask)) is not self.false:
            self.write(self.deferred, self.either(self.read(self.deferred), mask))

    def number(self, build: Callable[[], Node]) -> Node:
        """The REAL of a cell. Lanes in which it is anything else are deferred."""
        error, active = self.error, self.active
        self.error = self._uncaught = self.variable(self.word(0))
        value = build()
        finished, self.error, self.active = self.active, error, active
        self.doubt(self.negate(finished))
        if value.type is Type.WORD:
            self.doubt(self.lt(BLANK, value))
            return self.op("as_real", self.select(self.eq(value, BLANK), self.word(0), value))
        if value.type is Type.MASK:
            self.doubt(self.true)
            return self.const(0.0)
        return value

    def doubt_subnormal(self, number: Node) -> None:
        self.doubt(self.both(self.lt(self.op("fabs", number), SMALLEST_NORMAL), self.ne(number, 0.0)))

    def storable(self, number: Node) -> Node:
        if not self.hoping:
            return super().storable(number)
        self.doubt(self.negate(self.le(self.op("fabs", number), LARGEST)))
        self.doubt_subnormal(number)
        return self.add(number, 0.0) if _may_be_minus_zero(number) else number


def _may_be_minus_zero(number: Node, depth: int = 4) -> bool:
    """A cell never holds it, and it shows in ATAN2 and in what is returned."""
    if number.op == "const":
        return repr(number.attribute) == "-0.0"
    if not depth or number.op not in ("add", "sub", "mul", "div", "select"):
        return number.op not in ("fabs", "exp")
    first, last = number.args[-2:]
    if number.op == "add":
        return _may_be_minus_zero(first, depth - 1) and _may_be_minus_zero(last, depth - 1)
    if number.op == "select":
        return _may_be_minus_zero(first, depth - 1) or _may_be_minus_zero(last, depth - 1)
    keeps_sign = number.op == "sub" or _SAFE_FACTORS[0] < (last.constant or 0) < _SAFE_FACTORS[1]
    return not keeps_sign or _may_be_minus_zero(first, depth - 1)


class KnownNumbers(Coercions):
    def is_number(self, box: Node) -> Node:
        return self._b.true if box.op == "as_word" else super().is_number(box)
