"""Proves that only the records which pass some of an array's tests can make one lane differ from another.

In `(keys=A2)*(days-B2)`, the others give 0 whatever B2 is, provided that it is a number of moderate size.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from formulacl.formula.nodes import OMITTED, BoundName, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import Function, form_of
from formulacl.functions.core.traits import Form
from formulacl.functions.maths.elementary import abs_, sign
from formulacl.records import NamedTuple

MODERATE = 1e15  # no product of _HIGHEST_DEGREE such numbers overflows
_HIGHEST_DEGREE = 12
_EVERY_RECORD = (frozenset[Node](),)
_ZEROS = (OMITTED, Literal(0.0), Literal(False))


class NotKeyed(Exception):
    """The lanes of an array expression differ in more than the records that they select."""


class Cover(NamedTuple):
    """Where each alternative has a test that fails, an expression is the same in every lane."""

    alternatives: tuple[frozenset[Node], ...] = _EVERY_RECORD
    is_zero: bool = False  # there it is 0, FALSE or an error

    @property
    def narrows(self) -> bool:
        return all(self.alternatives)


class Proof:
    """`tests` and `scalars` are variables. A scalar has a value for each lane.

    The proof holds if the `operands` are moderate numbers, and so are the inverses of the `divisors`.
    """

    def __init__(
        self, functions: Mapping[str, Function], tests: Collection[Node], scalars: Collection[Node]
    ) -> None:
        self._functions, self._tests, self._scalars = functions, tests, scalars
        self.operands: set[Node] = set()
        self.divisors: set[Node] = set()

    def cover(self, node: Node) -> Cover:
        if node in self._tests:
            return Cover((frozenset({node}),), True)
        match node:
            case Operation("()" | "+" | "-", (only,)):
                return self.cover(only)
            case Operation(">" | "<>", (left, Literal(0.0))) if _is_sum(left):
                return self.cover(left)
            case Operation("*" | "/" as symbol, (left, right)) if (
                not self.cover(right).narrows or symbol == "*"
            ):
                factors = [found for found in (self.cover(left), self.cover(right)) if found.narrows]
                is_zero = all(factor.is_zero for factor in factors)
                if not factors or (self._varies(node) and not (is_zero and self._is_bounded(node))):
                    return Cover()
                first, last = factors[0].alternatives, factors[-1].alternatives
                both = (one | other for one in first for other in last) if factors[1:] else first
                return Cover(tuple(dict.fromkeys(both)), is_zero)
            case Operation("+" | "-", (left, right)) if Literal not in (type(left), type(right)):
                one, other = self.cover(left), self.cover(right)
                return Cover(one.alternatives + other.alternatives, one.is_zero and other.is_zero)
            case Call(_, (condition, _, *otherwise)) if form_of(node, self._functions) is Form.IF:
                if (found := self.cover(condition)).is_zero and not any(map(self._varies, otherwise)):
                    return Cover(found.alternatives, all(each in _ZEROS for each in otherwise))
        varying = [child for child in node.children if self._varies(child)]
        covers = [self.cover(child) for child in varying or node.children]
        narrowing = [found for found in covers if found.narrows]
        return Cover(narrowing[0].alternatives) if narrowing and len(varying) <= 1 else Cover()

    def _varies(self, node: Node) -> bool:
        return any(each in self._scalars for each in walk(node) if type(each) is BoundName)

    def _is_bounded(self, node: Node) -> bool:
        return self._degree(node) <= _HIGHEST_DEGREE

    def _degree(self, node: Node) -> float:
        """Of a polynomial that bounds it. It is infinite if some lanes could get an error and others none."""
        match node:
            case BoundName():
                if node not in self._tests:
                    self.operands.add(node)
                return node not in self._tests
            case Literal(float(number)) if abs(number) <= MODERATE:
                return 1
            case Operation("/", (left, BoundName() as right)) if right not in self._tests:
                self.divisors.add(right)
                return self._degree(left) + self._degree(right)
            case Operation("/", (left, Literal(float(number)))) if abs(number) * MODERATE >= 1:
                return self._degree(left) + 1
            case Operation("*", operands):
                return sum(map(self._degree, operands))
            case Operation("^", (base, Literal(2.0))):
                return 2 * self._degree(base)
            case Call(name, operands) if self._functions[name].body in (abs_, sign):
                return self._degree(operands[0])
            case Operation(symbol, operands) if symbol[0] in "(+-%<=>":
                return max(map(self._degree, operands))
        return float("inf")


def _is_sum(node: Node) -> bool:
    """So it is a number, where a test alone would be a logical, which is greater than any."""
    if type(node) is not Operation:
        return False
    return _is_sum(node.operands[0]) if node.operator == "()" else node.operator in "+*"
