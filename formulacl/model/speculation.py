"""Code for the usual case: a cell that holds a number in the workbook holds one in every scenario.

Such code keeps no error boxes, and only notes the lanes in which the assumption fails. They are run again.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

from formulacl.compiler.formulas.coercions import Coercions
from formulacl.compiler.ir import Node, Op, Type, Variable
from formulacl.compiler.ir.builder import Builder
from formulacl.sheet.values import BLANK, LARGEST

# Every larger number is a multiple of the least normal one, so no sum of such numbers is subnormal.
_TINY = 2.0**-970
_EXPONENT = 0x7FF << 52
_SAFE_FACTORS = 1e-15, 1e15  # these take no number above _TINY to zero
_DEPTH = 6  # of the search for what is known of a value


class SpeculativeBuilder(Builder):
    """A *plain* number is finite, not tiny, and not -0. A cell that is assumed to be a number is plain."""

    def __init__(self) -> None:
        super().__init__()
        self._uncaught: Variable | None = None
        # Each with the lanes in which that was checked.
        self._plain: dict[Node, Node] = {}
        self._not_tiny: dict[Node, Node] = {}

    @property
    def speculating(self) -> bool:
        """Whether an error here would be the result of a cell that is assumed to be a number."""
        return self.error is self._uncaught

    def doubt(self, mask: Node) -> None:
        """As `defer`, but the lanes go on, so that nothing waits for the test."""
        if (mask := self.both(self.active, mask)) is not self.false:
            self.write(self.deferred, self.either(self.read(self.deferred), mask))

    def kept(self, key: Hashable) -> Any:
        """What `once` made, if it is still in scope."""
        return self._known.get(key)

    def trust(self, number: Node) -> Node:
        """Take note that it is plain."""
        self._plain[number] = self.active
        return number

    def number(self, build: Callable[[], Node]) -> Node:
        """The REAL of a cell. Lanes in which it is anything but a plain number are deferred."""
        error, active = self.error, self.active
        self.error = self._uncaught = self.variable(self.word(0))
        value = build()
        if value.type is Type.WORD:
            self.doubt(self.lt(BLANK, value))
            value = self.op(Op.AS_REAL, self.select(self.eq(value, BLANK), self.word(0), value))
        elif value.type is Type.MASK:
            self.doubt(self.true)
            value = self.const(0.0)
        self.doubt_tiny(value)
        finished, self.error, self.active = self.active, error, active
        self.doubt(self.negate(finished))
        return self.trust(value)

    def doubt_tiny(self, number: Node) -> None:
        if not self._is_coarse(number):
            self.doubt(self.both(self.lt(self.op(Op.FABS, number), _TINY), self.ne(number, 0.0)))
            self._not_tiny[number] = self.active

    def snapped(self, result: Node, left: Node) -> Node:
        """As `operators.snap`, where `left` is not subnormal."""
        power = self.op(Op.AS_REAL, self.op(Op.AND, self.op(Op.AS_WORD, left), _EXPONENT))
        return self.flushed(self.lt(self.op(Op.FABS, result), self.mul(power, 8 * math.ulp(1.0))), result)

    def storable(self, number: Node) -> Node:
        if not self.speculating:
            return super().storable(number)
        if self._is_plain(number):
            return number
        self.doubt(self.negate(self.le(self.op(Op.FABS, number), LARGEST)))
        self.doubt_tiny(number)
        return self.trust(self.add(number, 0.0) if self._may_be_minus_zero(number) else number)

    def _noted(self, checks: dict[Node, Node], number: Node) -> bool:
        return checks.get(number) in (self.true, self.active)

    def _is_plain(self, number: Node, depth: int = _DEPTH) -> bool:
        if number.constant is not None:
            return repr(number.constant) == "0.0" or _TINY <= abs(number.constant) <= LARGEST
        if number.op is Op.SELECT and depth and not self._noted(self._plain, number):
            return all(self._is_plain(choice, depth - 1) for choice in number.args[1:])
        return self._noted(self._plain, number)

    def _is_coarse(self, number: Node, depth: int = _DEPTH) -> bool:
        """Whether it is a multiple of the least normal number."""
        if self._is_plain(number, 0) or self._noted(self._not_tiny, number):
            return True
        is_sum = number.op in (Op.ADD, Op.SUB, Op.SELECT) and depth > 0
        return is_sum and all(self._is_coarse(operand, depth - 1) for operand in number.args[-2:])

    def _may_be_minus_zero(self, number: Node, depth: int = _DEPTH) -> bool:
        """It would show in ATAN2, and in what is returned."""
        if self._is_plain(number, 0):
            return False
        if not depth or number.op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SELECT):
            return True
        first, last = (self._may_be_minus_zero(operand, depth - 1) for operand in number.args[-2:])
        if number.op in (Op.ADD, Op.SELECT):
            return (first and last) if number.op is Op.ADD else (first or last)
        factors = number.args[number.op is Op.DIV :]
        is_scaled = any(_SAFE_FACTORS[0] < (each.constant or 0) < _SAFE_FACTORS[1] for each in factors)
        return first if number.op is Op.SUB else first or last or not is_scaled


class KnownNumbers(Coercions):
    def is_number(self, box: Node) -> Node:
        return self._b.true if box.op is Op.AS_WORD else super().is_number(box)
