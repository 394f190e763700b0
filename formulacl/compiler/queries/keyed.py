"""Finds array expressions that differ from lane to lane only at the records that their tests select."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import array_operands, is_branching, lifted_operands, replaced
from formulacl.compiler.queries.covers import Cover, NotKeyed, Proof
from formulacl.formula.nodes import OMITTED, Area, BoundName, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import SCALARS, Function, form_of
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.functions.information.kinds import isnumber
from formulacl.functions.text.editing import exact
from formulacl.functions.text.slicing import find, search

KEY = BoundName("key")
IDENTICAL, CONTAINS = "identical", "contains"  # operators on texts
_LARGEST_PROOF = 60  # nodes
_TURNED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MOST_TESTS = 5  # the expression is calculated for every combination of their outcomes


class Test(NamedTuple):
    """`cells operator key`, such as `$A$2:$A$999=A2`. In the test as `written`, the key is KEY."""

    cells: Node
    operator: str
    key: Node
    written: Node

    def against(self, key: Node) -> Node:
        return replaced(self.written, KEY, key)


class Keyed:
    """`arrays` are the expressions, with a variable for each of their `leaves`, `tests` and `scalars`.

    A leaf is the same in every lane, or else a range that slides. A scalar is a lane's value outside a test.
    What is left works element by element. There are `alternatives` unless it is a mere product of tests.
    """

    def __init__(
        self, arrays: Sequence[Node], functions: Mapping[str, Function], down: bool, forced: bool
    ) -> None:
        """`forced` says that a plain formula calculates them as arrays. Raises NotKeyed."""
        self._functions, self._down = functions, down
        self.leaves: dict[Node, BoundName] = {}
        self.tests: dict[Test, BoundName] = {}
        self.scalars: dict[Node, BoundName] = {}
        bare = [peeled(array, forced, functions) for array in arrays]
        self.as_array_formula = any(branches for _, branches in bare)
        if any(branches != self.as_array_formula and type(node) is not Area for node, branches in bare):
            raise NotKeyed
        self.arrays = [self._with_variables(node, True) for node, _ in bare]
        if len(self.tests) > _MOST_TESTS:
            raise NotKeyed
        self.proof = Proof(functions, set(self.tests.values()), set(self.scalars.values()))
        product = functools.reduce(lambda left, right: Operation("*", (left, right)), self.arrays)
        self.alternatives: Sequence[frozenset[Node]] = ()
        if self.scalars or self._adds_tests(product) or any(test.operator == CONTAINS for test in self.tests):
            cover = self.proof.cover(product) if len(walk(product)) <= _LARGEST_PROOF else Cover()
            if not cover.narrows:
                raise NotKeyed
            self.alternatives = cover.alternatives

    @property
    def names(self) -> list[BoundName]:
        return [*self.leaves.values(), *self.tests.values(), *self.scalars.values()]

    def _adds_tests(self, tree: Node) -> bool:
        """A sum admits records that fail some of its tests."""
        sums = [each for each in walk(tree) if type(each) is Operation and each.operator in "+-"]
        terms = (node for each in sums if len(each.operands) == 2 for node in walk(each))
        return any(node in self.tests.values() for node in terms)

    def _with_variables(self, node: Node, may_test: bool) -> Node:
        if type(node) is Literal:
            return node
        if not moves(node, self._down, self._functions) or _is_range(node) or self._numbers_a_range(node):
            return self.leaves.setdefault(node, BoundName(f"leaf {len(self.leaves)}"))
        if may_test and self._is_scalar(node):
            return self.scalars.setdefault(self._own(node), BoundName(f"scalar {len(self.scalars)}"))
        if may_test and (test := self._test(node)):
            return self.tests.setdefault(test, BoundName(f"test {len(self.tests)}"))
        if type(node) is Call and not self._functions[node.name].builtin:
            raise NotKeyed
        if not 0 < len(lifted_operands(node, self._functions, self.as_array_formula)) == len(node.children):
            raise NotKeyed
        if is_branching(node, self._functions) and self._is_scalar(node.arguments[0]):
            raise NotKeyed  # it is an array in some lanes only
        return node.with_children(tuple(self._with_variables(child, may_test) for child in node.children))

    def _is_scalar(self, node: Node) -> bool:
        """Whether it is one value, which differs between lanes."""
        is_array = array_operands(node, self._functions, True) or any(map(self._numbers_a_range, walk(node)))
        return not is_array and moves(node, self._down, self._functions)

    def _own(self, scalar: Node) -> Node:
        """So that it means the same outside the array."""
        return (
            Operation("{}", (scalar,))
            if any(map(_is_range, walk(scalar))) and self.as_array_formula
            else scalar
        )

    def _numbers_a_range(self, node: Node) -> bool:
        return form_of(node, self._functions) in POSITIONS and any(map(_is_range, node.children))

    def _test(self, node: Node) -> Test | None:
        for cells, operator, key in _as_tests(node, self._functions):
            if self._is_scalar(key) and any(map(_is_range, walk(cells))) and not self._is_scalar(cells):
                tested = self._with_variables(cells, False)
                written, key = replaced(replaced(node, key, KEY), cells, tested), self._own(key)
                if operator not in _TURNED:
                    tested, key = (Operation("&", (side, Literal(""))) for side in (tested, key))
                return Test(tested, operator, key, written)
        return None


def _as_tests(node: Node, functions: Mapping[str, Function]) -> list[tuple[Node, str, Node]]:
    """The ways of reading it as `cells operator key`."""
    match node:
        case Operation(symbol, (left, right)) if symbol in _TURNED:
            return [(left, symbol, right), (right, _TURNED[symbol], left)]
        case Call(name, (left, right)) if functions[name].body is exact:
            return [(left, IDENTICAL, right), (right, IDENTICAL, left)]
        case Call(name, (Call(inner, (sought, texts)),)) if functions[name].body is isnumber:
            return [(texts, CONTAINS, sought)] if functions[inner].body in (find, search) else []
    return []


def compares_a_range(call: Call, functions: Mapping[str, Function]) -> bool:
    """Whether an argument that takes arrays holds a comparison, and a range."""
    for position, argument in enumerate(call.arguments):
        if argument.children and functions[call.name].parameter_at(position).takes not in SCALARS:
            nodes = walk(argument)
            if any(_as_tests(node, functions) for node in nodes):
                return any(map(_is_range, nodes))
    return False


def _is_range(node: Node) -> bool:
    return type(node) is Area and not node.corners.is_cell


def peeled(node: Node, forced: bool, functions: Mapping[str, Function]) -> tuple[Node, bool]:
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
