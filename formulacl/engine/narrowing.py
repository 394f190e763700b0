"""Cuts costly steps down to the cells that an edit can really change, as the steps before them reveal."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from formulacl.engine.changes import Alteration, Alterations
from formulacl.formula.nodes import Area, Node
from formulacl.formula.reads import covered, readers
from formulacl.functions.core.criteria import read_criterion
from formulacl.functions.core.indexes import Index, Window
from formulacl.plan.selections import Selection, is_same_in_each_row, selections
from formulacl.plan.staleness import Place
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.runtime.reference.operands import dereferenced
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.values import Value

_COSTLY = 2_000  # cells that a part calculates, or that one of its references covers


class _Records:
    """The records of some aligned ranges in which a cell changed, each as it was and as it is."""

    def __init__(self, book: Book, ranges: Sequence[Place], changes: Sequence[list[Alteration]]) -> None:
        befores = [
            {(cell.top - rect.top, cell.left - rect.left): box for cell, box in each}
            for (_, rect), each in zip(ranges, changes, strict=True)
        ]
        offsets = list(set().union(*befores))
        self._book, self._positions = book, np.arange(2 * len(offsets))
        self.all = -1 if offsets else 0  # every record's bit
        self._boxes = []
        for (sheet, rect), before in zip(ranges, befores, strict=True):
            read = book.sheets[sheet].read
            now = [read(Rect.cell(rect.top + row, rect.left + column)).item() for row, column in offsets]
            self._boxes.append(np.array([*map(before.get, offsets, now), *now], np.int64))
        self._windows: dict[int, Window] = {}
        self._met: dict[object, int] = {}

    def meeting(self, place: int, value: Value) -> int:
        """A bit for each record whose cell in one of the ranges meets a criterion."""
        key = place, value, type(value)
        if key not in self._met:
            if place not in self._windows:
                self._windows[place] = Window(Index(self._boxes[place], self._book), 0, len(self._positions))
            criterion = read_criterion(value, self._book.settings)
            self._met[key] = int.from_bytes(criterion.test(self._windows[place], self._positions).tobytes())
        return self._met[key]


class Narrowing:
    """One round after values were set. `replaced` has the box that each of those cells held before."""

    def __init__(self, evaluator: Evaluator, replaced: Mapping[Place, int], in_kernels: bool) -> None:
        self._book, self._evaluator = evaluator.context.book, evaluator
        self._functions, self._in_kernels = evaluator.functions, in_kernels
        self._records: dict[tuple[Place, ...], _Records | None] = {}
        self._changes = Alterations(self._book)
        self.watching = self._changes.watching
        for (sheet, cell), box in replaced.items():
            if self._book.sheets[sheet].read(cell).item() != box:
                self._changes.add(sheet, Alteration(cell, box))

    def narrowed(self, step: Step) -> Step:
        """All that was calculated before it must have been under `watching`."""
        parts, changes = [], self._changes.copy()
        for part in step.parts:
            if rect := self._affected(part, changes):
                parts.append(Part(part.unit, rect))
                changes.add(part.unit.sheet, Alteration(rect))  # the later parts of a band may read it
        return step._replace(parts=parts)

    def _affected(self, part: Part, changes: Alterations) -> Rect | None:
        unit, rect = part
        if not unit.filled or unit.analysis.always_stale or unit.analysis.problem or unit.analysis.uncertain:
            return rect
        # Too many cells are not asked one by one. A kernel adds a span of values from a tree, whose shape,
        # and so the last digits, the other records have a part in.
        calls = selections(unit.analysis, self._functions) if rect.size < _COSTLY else []
        calls = [call for call in calls if not (self._in_kernels and call.joins_comparison)]
        others = list(unit.analysis.reads)
        for area in (area for call in calls for area in call.ranges):
            others.remove(area)
        found = _readers(others, rect, changes)
        for call, strip in itertools.product(calls, part.strips(down=True) if calls else ()):
            # A cell that is found already may have criteria that are still to be calculated.
            rows = [row for row, column in strip.rect.cells() if not (found and found.holds(row, column))]
            if rows := rows and self._selecting(call, strip, rows, changes):
                cells = strip.rect._replace(top=rows[0], bottom=rows[-1] + 1)
                found = cells.hull(found or cells)
        return found

    def _selecting(self, call: Selection, strip: Part, rows: list[int], changes: Alterations) -> list[int]:
        """Those of the rows whose criteria pick a changed record."""
        sheet, column = self._book.sheets[strip.unit.sheet], strip.rect.left
        ranges, last = (
            tuple((area.sheet, area.corners.at(row, column)) for area in call.ranges)
            for row in (rows[0], rows[-1])
        )
        if ranges != last:
            found = _readers(call.ranges, strip.rect, changes)
            return [row for row in rows if found and found.holds(row, column)]
        records = self._changed_records(ranges, changes)
        if records is None:
            return rows

        def meeting(place: int, criterion: Node) -> Callable[[int], int]:
            closure = self._evaluator.operand(criterion)

            def in_row(row: int) -> int:
                self._evaluator.context.move(sheet, row, column)
                return records.meeting(place, dereferenced(closure()))

            return in_row

        met, varying = records.all, []
        for place, criterion in enumerate(call.criteria):
            if not is_same_in_each_row(criterion):
                varying.append((place, criterion))
            elif not (met := met and met & meeting(place, criterion)(rows[0])):
                return []
        picked = dict.fromkeys(rows, met)
        for test in itertools.starmap(meeting, varying):
            picked = {row: both for row, bits in picked.items() if (both := bits and bits & test(row))}
        return list(picked)

    def _changed_records(self, ranges: tuple[Place, ...], changes: Alterations) -> _Records | None:
        """None if they are not known one by one."""
        if ranges not in self._records:
            found = [changes.within(*place) for place in ranges]
            known = all(change.before is not None for each in found for change in each)
            aligned = len({(rect.height, rect.width) for _, rect in ranges}) == 1
            self._records[ranges] = _Records(self._book, ranges, found) if known and aligned else None
        return self._records[ranges]


def is_costly(step: Step) -> bool:
    return step.order is Order.PARALLEL and any(
        rect.size >= _COSTLY
        or any(covered(area.corners, rect).size >= _COSTLY for area in unit.analysis.reads)
        for unit, rect in step.parts
    )


def _readers(areas: Sequence[Area], cells: Rect, changes: Alterations) -> Rect | None:
    """A rectangle round those of the cells whose references meet a change."""
    found = None
    for area in areas:
        for change in changes.within(area.sheet, covered(area.corners, cells)):
            if rect := readers(area.corners, cells, change.rect):
                found = rect.hull(found or rect)
                if found == cells:
                    return found
    return found
