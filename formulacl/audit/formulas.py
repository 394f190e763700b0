"""What the engine knows of each group's formula. Nothing else in this package asks it."""

from __future__ import annotations

import copy
import functools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from formulacl.engine.engine import Engine
from formulacl.engine.schedule import Schedule
from formulacl.formula.nodes import Area, Call, Named, Node, Operation, walk
from formulacl.functions.core.declaration import Function, Operand, declared
from formulacl.functions.core.ranges import Reference
from formulacl.native.machine import Machine
from formulacl.plan.staleness import Place
from formulacl.plugin.builtin import formulacl_functions
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import NoValue

_SPILL = "ANCHORARRAY("
_SPAN = ":"  # no formula can call a function of this name


class Formulas(NamedTuple):
    """A group, and its sheet."""

    sheet: int
    group: Group

    def __hash__(self) -> int:
        return hash((self.sheet, self.group.rect))

    def origin(self, cells: Rect) -> Rect:
        """The cells from which the relative references of these count."""
        return cells if self.group.kind.is_filled else Rect.cell(*self.group.rect.first)


class Knowledge:
    """Of a workbook in which nothing is stale."""

    def __init__(self, engine: Engine) -> None:
        self.book, self.functions, self._engine = engine.book, engine.registry.functions, engine
        self._met: list[Place] = []
        self._names_a_spill = any(_SPILL in defined.text for defined in self.book.names.values())

    def __iter__(self) -> Iterator[Formulas]:
        return (Formulas(sheet.index, group) for sheet in self.book.sheets for group in sheet.groups)

    def within(self, sheet: int, rect: Rect) -> list[Formulas]:
        return [Formulas(sheet, group) for group in self.book.sheets[sheet].groups.overlapping(rect)]

    def possible_readers(self, place: Place) -> list[Formulas]:
        """The groups that name its cells or read them as they ran, and those whose reads are not known."""
        spills = [(sheet, group.rect) for sheet, group in self.within(*place) if group.kind is Kind.SPILL]
        return self._numbered([number for each in (place, *spills) for number in self._machine.readers(each)])

    def _numbered(self, numbers: Sequence[int]) -> list[Formulas]:
        return [Formulas(self._machine.sheet_of(number), self._machine.groups[number]) for number in numbers]

    @functools.cached_property
    def _schedule(self) -> Schedule:
        return self._engine.scheduled()[0]

    @property
    def _machine(self) -> Machine:
        return self._schedule.machine

    @functools.cached_property
    def calls_on_ranges(self) -> dict[Formulas, list[Call]]:
        """Of each group that names a range, the calls that have one among their arguments."""
        return {
            formulas: [
                node for node in walk(tree) if type(node) is Call and any(map(_is_range, node.arguments))
            ]
            for formulas in self._numbered(self._machine.naming_ranges())
            if any(map(_is_range, self.reads(formulas))) and (tree := self.tree(formulas))
        }

    def can_compute(self, formulas: Formulas) -> bool:
        return self._machine.at(formulas.sheet, *formulas.group.rect.first) not in self._schedule.problems

    def tree(self, formulas: Formulas) -> Node | None:
        """Resolved. None if the formula cannot be computed."""
        analysis = self._engine.analysis(*formulas)
        return None if analysis.problem else analysis.tree

    def reads(self, formulas: Formulas) -> Sequence[Area]:
        """What its text names."""
        return self._engine.analysis(*formulas).reads

    def value(self, node: Node, sheet: int, row: int, column: int) -> Any:
        """Of a part of a plain formula, or None if it has none."""
        self._evaluator.context.move(self.book.sheets[sheet], row, column)
        with suppress(NoValue):
            return self._evaluator.cell(node)()
        return None

    def found(self, formulas: Formulas, cells: Rect) -> Iterator[tuple[Rect, Place]]:
        """The places that INDIRECT, OFFSET, `#` and `:` give in these cells, each with its readers."""
        may_read_spill = self._names_a_spill or _SPILL in formulas.group.formula.text
        if (
            not (may_read_spill or self._engine.analysis(*formulas).dynamic)
            or (tree := self.tree(formulas)) is None
        ):
            return
        if may_read_spill and not any(self._works_out_a_reference(node) for node in walk(tree)):
            return
        evaluator, (sheet, group) = self._evaluator, formulas
        closure = (evaluator.cell if group.kind.is_filled else evaluator.array)(_noting_spans(tree))
        shape = (group.rect.height, group.rect.width) if group.kind is Kind.ARRAY else (1, 1)
        for row, column in formulas.origin(cells).cells():
            self._met = []
            evaluator.context.move(self.book.sheets[sheet], row, column, shape)
            with suppress(NoValue):
                closure()
            reader = Rect.cell(row, column) if group.kind.is_filled else group.rect
            yield from [(reader, place) for place in dict.fromkeys(self._met)]

    def _works_out_a_reference(self, node: Node) -> bool:
        if type(node) is Call:
            return self.functions[node.name].makes_reference
        return type(node) is Named or (type(node) is Operation and node.operator == ":")

    @functools.cached_property
    def _evaluator(self) -> Evaluator:
        """One whose functions note each reference that they work out."""

        def span(reference: Operand) -> Operand:
            return reference

        builtins = filter(None, map(declared, formulacl_functions()))
        makers = {
            each.name: self._noting(self.functions[each.name]) for each in builtins if each.makes_reference
        }
        functions = ChainMap(makers | {_SPAN: self._noting(Function(span))}, self.functions)  # type: ignore[arg-type]
        context = self._engine.cells.evaluator.context
        return Evaluator(self.book, functions, context.now, context.seed)

    def _noting(self, function: Function) -> Function:
        @functools.wraps(function.body)
        def body(*arguments: Any) -> Any:
            if type(result := function.body(*arguments)) is Reference:
                self._met.append((result.sheet.index, result.rect))
            return result

        twin = copy.copy(function)
        twin.body = body
        return twin


def _is_range(node: Node) -> bool:
    return type(node) is Area and not node.corners.is_cell


def _noting_spans(node: Node) -> Node:
    node = node.with_children(tuple([_noting_spans(child) for child in node.children]))
    return Call(_SPAN, (node,)) if type(node) is Operation and node.operator == ":" else node
