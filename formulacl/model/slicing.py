"""Finds the live cells: those that an input or a random draw reaches, and that an output needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

import numpy as np

from formulacl.engine.labels import step_label
from formulacl.engine.unknown import could_meet_unknown
from formulacl.errors import UnsupportedError
from formulacl.formula.nodes import Area
from formulacl.formula.reads import covered, readers
from formulacl.model.extract import Extract, draws
from formulacl.model.pinning import Pinned
from formulacl.plan.staleness import Place
from formulacl.plan.steps import Order, Step, extent, with_extent
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import Rect
from formulacl.sheet.values import BLANK, PENDING

_REACHED, _NEEDED = PENDING, PENDING + 1


class Slice:
    """`steps` hold the live cells, and may hold a few more. `obstacles` keep any from running as programs."""

    def __init__(self, extract: Extract) -> None:
        self.engine = extract.engine()
        self._pinned = Pinned(self.engine)
        self._marks = extract.book.copy().sheets  # the values, or a mark in their place
        self.plan, self.guards = self._pinned.plan, self._pinned.guards
        plan, functions = self.plan, extract.registry.functions
        self._drawing = {
            unit for unit in plan.units if draws(unit.analysis.tree, unit.sheet, extract.book, functions)
        }
        self._outputs, self._blocked = extract.outputs, extract.blocked
        for sheet, rect in extract.inputs:
            self._marks[sheet].write(rect, _REACHED)
        reached = [step for whole in plan.steps for step in self._forward(whole)]
        for place in extract.outputs:
            self._need(*place)
        kept = [step._replace(parts=parts) for step in reversed(reached) if (parts := self._needed(step))]
        self.steps = kept[::-1]
        parts = [part for step in self.steps for part in step.parts]
        self.drawing = [(unit.sheet, rect) for unit, rect in parts if unit in self._drawing]
        self.spills = any(unit.spills or unit.may_outgrow for unit, _ in parts)
        self.guarded: list[Place] = []  # what decides the references that move with the inputs
        self.obstacles = list(self._obstacles(extract.circular))
        if self.obstacles:
            self.drawing = [(unit.sheet, unit.rect) for unit in self._drawing]

    def needs(self, place: Place) -> bool:
        return self._marked(*place, _NEEDED) is not None

    def _marked(self, sheet: int, rect: Rect, mark: int) -> Rect | None:
        """A rectangle round the cells that have come at least as far as this mark."""
        cells = self._marks[sheet]
        if rect.size == 1:
            return rect if self._mark_at(sheet, *rect[:2]) >= mark else None
        found = None
        for number, column in cells.columns_in(rect):
            top = max(rect.top, column.top)
            rows = np.flatnonzero(column.array[top - column.top : max(rect.bottom - column.top, 0)] >= mark)
            if len(rows):
                part = Rect(top + int(rows[0]), number, top + int(rows[-1]) + 1, number + 1)
                found = part.hull(found or part)
        return found

    def _mark_at(self, sheet: int, row: int, number: int) -> int:
        column = self._marks[sheet].columns.get(number)
        return column.words[row - column.top] if column and column.top <= row < column.bottom else BLANK

    def _readers(self, part: Part, areas: Sequence[Area]) -> Rect | None:
        """The cells of a part for which one of these references meets a reached cell."""
        if part.rect.size == 1:
            cell = part.rect[:2]
            return (
                part.rect
                if any(self._marked(each.sheet, each.corners.at(*cell), _REACHED) for each in areas)
                else None
            )
        found = None
        for area in areas:
            changed = self._marked(area.sheet, covered(area.corners, part.origin), _REACHED)
            if changed and (cells := readers(area.corners, part.origin, changed)):
                found = cells.hull(found or cells) if part.unit.filled else part.rect
                if found == part.rect:
                    break
        return found

    def _reached(self, part: Part) -> Rect | None:
        unit = part.unit
        if unit in self._drawing or (unit.analysis.dynamic and not unit.analysis.problem):
            return part.rect
        room = self._blocked.get((unit.sheet, unit.rect))
        if room and self._marked(unit.sheet, room, _REACHED):  # an input may get out of the spill's way
            return part.rect
        return self._readers(part, unit.analysis.reads)

    def _reach(self, part: Part) -> None:
        sheet = self._marks[part.unit.sheet]
        if part.rect.size == 1 and not part.unit.holes:
            column = sheet.columns[part.rect.left]
            column.words[part.rect.top - column.top] = _REACHED
            return
        for piece in part.pieces():
            sheet.write(piece, _REACHED)

    def _forward(self, step: Step) -> Iterator[Step]:
        if step.order in (Order.PARALLEL, Order.CELLS):
            for part in step.parts:
                if rect := self._reached(part):
                    self._reach(Part(part.unit, rect))
                    yield Step([Part(part.unit, rect)], down=step.down)
            return
        # Strips that feed each other are taken whole, which keeps them in one loop.
        if found := _closure(step.parts, self._reached, self._reach):
            yield step._replace(parts=found)

    def _need(self, sheet: int, rect: Rect) -> None:
        if rect.size == 1:
            if self._mark_at(sheet, *rect[:2]) == _REACHED:
                column = self._marks[sheet].columns[rect.left]
                column.words[rect.top - column.top] = _NEEDED
            return
        for _, column in self._marks[sheet].columns_in(rect):
            marks = column.array[max(rect.top - column.top, 0) : max(rect.bottom - column.top, 0)]
            marks[marks == _REACHED] = _NEEDED

    def _need_precedents(self, part: Part) -> None:
        for area in part.unit.analysis.reads:
            self._need(area.sheet, covered(area.corners, part.origin))

    @functools.cached_property
    def _with_blanks(self) -> list[Place]:
        """The outputs, and the ranges that any formula reads, which a spill has room to grow into."""
        places = set(self._outputs)
        for unit, rect in self._pinned.plan.graph.parts:
            origin = Part(unit, rect).origin
            places.update((area.sheet, covered(area.corners, origin)) for area in unit.analysis.reads)
        return [
            (sheet, rect)
            for sheet, rect in places
            if self._marks[sheet].used_part(rect) != rect or (self._marks[sheet].read(rect) == BLANK).any()
        ]

    def _could_grow(self, unit: Unit) -> bool:
        return ((unit.spills or unit.may_outgrow) and not unit.analysis.problem) and any(
            sheet == unit.sheet and rect.bottom > unit.rect.top and rect.right > unit.rect.left
            for sheet, rect in self._with_blanks
        )

    def _needed(self, step: Step) -> list[Part]:
        if step.order is Order.PARALLEL:
            ((unit, whole),) = step.parts
            rect = whole if self._could_grow(unit) else self._marked(unit.sheet, whole, _NEEDED)
            if rect is None:
                return []
            part = Part(unit, rect if unit.filled else whole)
            self._need_precedents(part)
            return [part]
        wanted = [rect for unit, whole in step.parts if (rect := self._marked(unit.sheet, whole, _NEEDED))]
        if not wanted:
            return []
        if step.order is Order.CYCLE:  # any of its cells may be the one that keeps it iterating
            for part in step.parts:
                self._need_precedents(part)
            return list(step.parts)
        return _closure(
            _up_to(step, wanted)[::-1],
            lambda part: self._marked(part.unit.sheet, part.rect, _NEEDED),
            self._need_precedents,
        )[::-1]

    def _obstacles(self, circular: Sequence[Place]) -> Iterator[tuple[Sequence[Part], str]]:
        book = self.engine.book
        on_cycles = {(sheet, cell) for sheet, rect in circular for cell in rect.cells()}

        def refuse(parts: Sequence[Part], reason: str) -> NoReturn:
            raise UnsupportedError(f"an input reaches an output through {step_label(book, parts)}: {reason}")

        for step in self.steps:
            if step.order is Order.CYCLE and not book.settings.iterate:
                if all((unit.sheet, rect[:2]) not in on_cycles for unit, rect in step.parts):
                    yield step.parts, "its cells may refer to each other, and the workbook does not iterate"
                else:
                    refuse(step.parts, "a circular reference")
            for part in step.parts:
                analysis = part.unit.analysis
                if analysis.problem:
                    refuse([part], analysis.problem)
                if part.unit.group.data_table:
                    yield [part], "it is a what-if data table"
                elif could_meet_unknown(book, part):
                    yield [part], "it may read a cell that cannot be computed"
                elif analysis.dynamic or self._readers(part, self._pinned.guards.get(analysis, ())):
                    guards = self._pinned.guards.get(analysis, ())
                    self.guarded += [(area.sheet, covered(area.corners, part.origin)) for area in guards]
                    yield [part], "it finds the cells that it reads only as it runs"


def _closure(
    parts: Sequence[Part], is_due: Callable[[Part], object], take: Callable[[Part], None]
) -> list[Part]:
    """The parts that are due, in their order. Taking one may make others due."""
    taken: set[Part] = set()
    known = -1
    while known < len(taken):
        known = len(taken)
        for part in parts:
            if part not in taken and is_due(part):
                taken.add(part)
                take(part)
    return [part for part in parts if part in taken]


def _up_to(recurrence: Step, wanted: Sequence[Rect]) -> list[Part]:
    """The strips of a recurrence, as far as the last line that is wanted."""
    ends = [end for rect in wanted for end in extent(rect, recurrence.down)]
    parts = []
    for unit, rect in recurrence.parts:
        start, stop = extent(rect, recurrence.down)
        start, stop = (max(start, min(ends)), stop) if recurrence.backward else (start, min(stop, max(ends)))
        if start < stop:
            parts.append(Part(unit, with_extent(rect, recurrence.down, start, stop)))
    return parts
