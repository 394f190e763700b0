"""Turns the references that OFFSET, INDIRECT, `:` and `#` calculate into plain ones, as they stand today."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from formulacl.formula.nodes import Area, BoundName, Call, Corners, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import Function, form_of
from formulacl.functions.core.ranges import Range, Reference
from formulacl.functions.core.traits import Form
from formulacl.model.extract import draws
from formulacl.plan.analysis import Analysis, analyse_tree
from formulacl.plan.planner import Plan
from formulacl.plan.steps import Order
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import CellError

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine

_MOST_CELLS = 100_000  # of one group
_MOST_APART = 2_000  # cells of one group that each get a formula of their own


class _Irregular(Exception):
    """No one reference serves all the cells."""


class Pinned:
    """A plan of the engine's book, some of whose groups it takes apart into cells.

    A pinned formula holds for as long as its `guards` do: the cells that its references were worked out from.
    """

    def __init__(self, engine: Engine) -> None:
        self._book, self._functions = engine.book, engine.registry.functions
        self._evaluator = engine.cells.evaluator
        self.guards: dict[Analysis, list[Area]] = {}
        # Of spills: a scenario in which one changes size is recalculated.
        self._anchors: dict[Analysis, list[Area]] = {}
        self._analyses: dict[tuple[int, Group], Analysis] = {}
        self.plan = engine.plan
        self._engine, self._pins_parts = engine, False
        self._pin_all([unit for unit in self.plan.units if _calculates_references(unit, self._functions)])
        if not self._book.settings.iterate:
            # An INDEX reads one part of its range, and a cycle may run only through the others.
            cycles = (step for step in self.plan.steps if step.order is Order.CYCLE)
            self._pins_parts = True
            self._pin_all(
                dict.fromkeys(unit for step in cycles for unit, _ in step.parts if self._takes_a_part(unit))
            )

    def _takes_a_part(self, unit: Unit) -> bool:
        tree = None if unit.analysis.problem else unit.analysis.tree
        return tree is not None and any(form_of(node, self._functions) is Form.INDEX for node in walk(tree))

    def _pin_all(self, units: Collection[Unit]) -> None:
        for unit in units:
            for group in self._book.sheets[unit.sheet].groups.overlapping(unit.rect):
                self._pin_group(unit, group)
        if units:
            self.plan = Plan(
                self._book,
                lambda sheet, group: (
                    self._analyses.get((sheet, group)) or self._engine.analysis(sheet, group)
                ),
            )

    def _pin_group(self, unit: Unit, group: Group) -> None:
        sheet = self._book.sheets[unit.sheet]
        origin = Part(unit, group.rect).origin
        if origin.size > _MOST_CELLS or self._pin(unit, group, origin) or not 1 < origin.size <= _MOST_APART:
            return
        cells = [group._replace(rect=Rect.cell(*cell)) for cell in origin.cells()]
        sheet.remove_group(group)
        sheet.add_groups(cells)
        for cell in cells:
            if not self._pin(unit, cell, cell.rect) and unit.analysis in self.guards:
                self._analyses[unit.sheet, cell] = unit.analysis

    def _pin(self, unit: Unit, group: Group, origin: Rect) -> bool:
        guards, anchors = list(self.guards.get(unit.analysis, ())), list(self._anchors.get(unit.analysis, ()))

        def pin(node: Node) -> Node:
            node = node.with_children(tuple(map(pin, node.children)))
            is_part = self._pins_parts and form_of(node, self._functions) is Form.INDEX
            if not (type(node.children[0]) is Area if is_part else _makes_reference(node, self._functions)):
                return node
            guards.extend(self._analysed(unit, _deciding(node, self._functions)).reads)
            pinned = self._reference(unit, node, origin)
            if form_of(node, self._functions) is Form.ANCHORARRAY:
                (anchors if type(pinned) is Area else guards).extend(self._analysed(unit, node).reads)
            return pinned

        assert unit.analysis.tree is not None
        try:
            found = self._analyses[unit.sheet, group] = self._analysed(unit, pin(unit.analysis.tree))
        except (_Irregular, NoValue, RecursionError):
            return False
        found.reads += guards + anchors
        self.guards[found], self._anchors[found] = guards, anchors
        return True

    def _analysed(self, unit: Unit, tree: Node) -> Analysis:
        return analyse_tree(tree, unit.sheet, self._book, self._functions)

    def _reference(self, unit: Unit, node: Node, origin: Rect) -> Node:
        if any(type(each) is BoundName for each in walk(node)):
            raise _Irregular
        if draws(node, unit.sheet, self._book, self._functions):
            raise _Irregular
        closure, results = self._evaluator.operand(node, not unit.filled), []
        for cell in origin.cells():
            self._evaluator.context.move(self._book.sheets[unit.sheet], *cell)
            results.append(closure())
        # Inside SUMPRODUCT, `OFFSET(A1,ROW(1:9),0)` is nine references, even in a plain formula.
        as_array = self._evaluator.operand(node, True)()
        if isinstance(as_array, Range) and type(as_array) is not Reference and as_array.shape != (1, 1):
            raise _Irregular
        first = results[0]
        if isinstance(first, CellError) and all(first == result for result in results):
            return Literal(first)
        if not all(type(result) is Reference and result.sheet is first.sheet for result in results):
            raise _Irregular
        return Area(first.sheet.index, _corners([result.rect for result in results], list(origin.cells())))


def _makes_reference(node: Node, functions: Mapping[str, Function]) -> bool:
    if type(node) is Call:
        return functions[node.name].makes_reference
    return type(node) is Operation and node.operator == ":"


def _calculates_references(unit: Unit, functions: Mapping[str, Function]) -> bool:
    tree = unit.analysis.tree
    return (
        tree is not None
        and not unit.analysis.problem
        and any(_makes_reference(node, functions) for node in walk(tree))
    )


def _deciding(node: Node, functions: Mapping[str, Function]) -> Node:
    """What decides where a calculated reference points: not the values of the cells that it counts from."""
    is_index = form_of(node, functions) in (Form.INDEX, Form.OFFSET, Form.ANCHORARRAY)
    if is_index and type(node.children[0]) is Area:
        return Operation(",", node.children[1:])
    if type(node) is Operation and node.operator == ":":
        return Operation(
            ",", tuple(_deciding(end, functions) for end in node.operands if type(end) is not Area)
        )
    return Operation(",", node.children)


def _corners(rects: Sequence[Rect], cells: Sequence[tuple[int, int]]) -> Corners:
    coordinates, fixed = [], []
    for side in range(4):
        positions = [rect[side] - side // 2 for rect in rects]
        offsets = [position - cell[side % 2] for position, cell in zip(positions, cells, strict=True)]
        fixed.append(len(set(positions)) == 1)
        if not fixed[-1] and len(set(offsets)) > 1:
            raise _Irregular
        coordinates.append(positions[0] if fixed[-1] else offsets[0])
    return Corners._make((*coordinates, *fixed))
