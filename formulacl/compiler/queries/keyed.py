"""Finds array expressions that differ from lane to lane only in the values that they compare with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import array_operands, lifted_operands
from formulacl.formula.nodes import OMITTED, Area, BoundName, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import Function, form_of
from formulacl.functions.core.traits import POSITIONS, Form

_TURNED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MOST_TESTS = 5  # the expression is calculated for every combination of their outcomes


class NotKeyed(Exception):
    pass


class Test(NamedTuple):
    """`cells operator key`, such as `$A$2:$A$999=A2`. `turned` says that the key is written first."""

    cells: Node
    operator: str
    key: Node
    turned: bool

    def against(self, key: Node) -> Node:
        if self.turned:
            return Operation(_TURNED[self.operator], (key, self.cells))
        return Operation(self.operator, (self.cells, key))


class Keyed:
    """`arrays` are the expressions, with a variable for each of their `tests` and `leaves`.

    A leaf is the same in every lane, or else a range that slides. What is left works element by element.
    """

    def __init__(
        self, arrays: Sequence[Node], functions: Mapping[str, Function], down: bool, forced: bool
    ) -> None:
        """`forced` says that a plain formula calculates them as arrays. Raises NotKeyed."""
        self._functions, self._down = functions, down
        self.leaves: dict[Node, BoundName] = {}
        self.tests: dict[Test, BoundName] = {}
        peeled = [_peeled(array, forced, functions) for array in arrays]
        self.as_array_formula = any(branches for _, branches in peeled)
        if any(branches != self.as_array_formula and type(node) is not Area for node, branches in peeled):
            raise NotKeyed
        self.arrays = [self._with_variables(node, True) for node, _ in peeled]
        if len(self.tests) > _MOST_TESTS:
            raise NotKeyed

    def _with_variables(self, node: Node, may_test: bool) -> Node:
        if type(node) is Literal:
            return node
        if not moves(node, self._down, self._functions) or _is_range(node) or self._numbers_a_range(node):
            return self.leaves.setdefault(node, BoundName(f"leaf {len(self.leaves)}"))
        if may_test and (test := self._test(node)):
            return self.tests.setdefault(test, BoundName(f"test {len(self.tests)}"))
        if type(node) is Call and not self._functions[node.name].builtin:
            raise NotKeyed
        if not 0 < len(lifted_operands(node, self._functions, self.as_array_formula)) == len(node.children):
            raise NotKeyed
        # A sum of tests admits records that fail some of them.
        may_test &= not (type(node) is Operation and node.operator in "+-" and len(node.operands) == 2)
        return node.with_children(tuple(self._with_variables(child, may_test) for child in node.children))

    def _numbers_a_range(self, node: Node) -> bool:
        return form_of(node, self._functions) in POSITIONS and any(map(_is_range, node.children))

    def _test(self, node: Node) -> Test | None:
        if type(node) is not Operation or node.operator not in _TURNED:
            return None
        for turned in (False, True):
            cells, key = node.operands[::-1] if turned else node.operands
            is_array = array_operands(key, self._functions, True) or any(
                map(self._numbers_a_range, walk(key))
            )
            if moves(key, self._down, self._functions) and not is_array and any(map(_is_range, walk(cells))):
                operator = _TURNED[node.operator] if turned else node.operator
                return Test(self._with_variables(cells, False), operator, key, turned)
        return None


def _is_range(node: Node) -> bool:
    return type(node) is Area and not node.corners.is_cell


def _peeled(node: Node, forced: bool, functions: Mapping[str, Function]) -> tuple[Node, bool]:
    """Without what only makes it an array, and whether IF and its kin take arrays inside it."""
    branches = False
    while True:
        if type(node) is Operation and node.operator in ("()", "{}"):
            branches |= node.operator == "{}"
        elif form_of(node, functions) is Form.INDEX and _takes_all(node.children[1:]):
            forced = True
        elif forced or branches:
            return node, branches
        else:
            raise NotKeyed
        node = node.children[0]


def _takes_all(places: Sequence[Node]) -> bool:
    return len(places) <= 2 and all(place in (OMITTED, Literal(0.0)) for place in places)
