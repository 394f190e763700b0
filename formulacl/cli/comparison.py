"""Stored values against recalculated ones, and the cells where differences begin.

A difference begins at a cell whose formula, given the stored values of its precedents, does not give its own
stored value. That also finds a second fault downstream of a first, and follows INDIRECT and names.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from formulacl.engine.engine import Engine
from formulacl.engine.report import Report
from formulacl.engine.schedule import Schedule
from formulacl.functions.core.formats import as_displayed
from formulacl.functions.core.ranges import Array, Range
from formulacl.functions.core.traits import Volatility
from formulacl.model.extract import draws
from formulacl.plan.units import Part, Unit
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Kind
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import BLANK, ERROR, Boxes, CellError, Mask, Value, error_box

_FIRST_RICH_ERROR = ERROR + CellError.SPILL.code  # a file stores these as #VALUE!


class Tolerance(NamedTuple):
    relative: float
    absolute: float

    def differ(self, stored: Boxes, computed: Boxes) -> Mask:
        with np.errstate(all="ignore"):
            then, now = stored.view(np.float64), computed.view(np.float64)
            allowed = np.maximum(self.relative * np.maximum(np.abs(then), np.abs(now)), self.absolute)
            close = np.abs(then - now) <= allowed
        rich = (stored == error_box(CellError.VALUE)) & (computed >= _FIRST_RICH_ERROR)
        differ: Mask = (stored != computed) & ~close & ~rich
        return differ


class Difference(NamedTuple):
    cell: str
    stored: Value
    computed: Value


@dataclass
class Comparison:
    report: Report
    compared: int = 0
    different: int = 0
    unstored: int = 0
    volatile: int = 0  # these differ, but only as RAND or the clock does
    origins: list[Difference] = field(default_factory=list)
    downstream: list[Difference] = field(default_factory=list)


class _Doubt(NamedTuple):
    """A unit with cells that differ. `rect` covers a spill's old extent and its new one."""

    unit: Unit
    rect: Rect
    differs: Mask

    def cells(self) -> Iterator[tuple[int, int]]:
        for row, column in np.argwhere(self.differs):
            yield self.rect.top + int(row), self.rect.left + int(column)


def compare(
    engine: Engine,
    tolerance: Tolerance,
    *,
    listed: int,
    clock_is_set: bool,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """The engine must not have calculated yet. Up to `listed` origins are found in each group."""
    stored, book = engine.book.copy(), engine.book
    found = Comparison(engine.calculate(progress=progress))
    stored.strings = book.strings  # it has only grown, so boxes of both books now compare
    for sheet in stored.sheets:
        sheet.strings = book.strings
    schedule, _ = engine.scheduled()
    units = _worth_a_survey(schedule, stored, tolerance)
    found.compared = schedule.machine.cells - sum(unit.rect.size for unit in units)
    doubts = [doubt for unit in units for doubt in _survey(unit, stored, book, tolerance, found)]
    if not doubts:
        return found

    # Excel calls OFFSET and INDIRECT volatile, but they give the same result every time.
    steady: list[Volatility] = ["precedents", "clock"] if clock_is_set else ["precedents"]
    functions = engine.registry.functions
    unsteady = {
        unit for unit, _, _ in doubts if draws(unit.analysis.tree, unit.sheet, book, functions, steady)
    }
    places = [(unit.sheet, unit.rect) for unit in unsteady]
    reached = schedule.machine.reached(places, places) if places else []
    unsettled = {schedule.unit(number) for number, *_ in reached}
    context = engine.cells.evaluator.context
    probe = Evaluator(stored, functions, context.now, context.seed)

    def describe(unit: Unit, row: int, column: int) -> Difference:
        then, now = stored.sheets[unit.sheet], book.sheets[unit.sheet]
        return Difference(now.label(Rect.cell(row, column)), then.peek(row, column), now.peek(row, column))

    for doubt in sorted(doubts, key=lambda doubt: (doubt.unit.sheet, doubt.rect)):
        unit, count = doubt.unit, int(doubt.differs.sum())
        is_probed = unit not in unsteady and not unit.analysis.problem
        origins: list[tuple[int, int]] = []
        if is_probed:
            with contextlib.suppress(NoValue):  # a cell without a result is listed as unsupported
                origins.extend(itertools.islice(_origins(doubt, stored, probe, tolerance), listed))
        found.origins += [describe(unit, *cell) for cell in origins]
        if unit in unsettled and not origins:
            found.volatile += count
            continue
        found.different += count
        if not origins and len(found.downstream) < listed:
            found.downstream.append(describe(unit, *next(doubt.cells())))
    return found


def _worth_a_survey(schedule: Schedule, stored: Book, tolerance: Tolerance) -> list[Unit]:
    """All but the groups that were computed, have a fixed size, and agree in every cell."""
    machine, groups = schedule.machine, schedule.machine.groups
    numbers = {number for number, *_ in machine.unforeseeable() if groups[number].kind is Kind.SPILL}
    numbers.update(schedule.problems)
    for then, now in zip(stored.sheets, schedule.book.sheets, strict=True):
        for left, column in now.columns.items():
            rect = Rect(column.top, left, column.bottom, left + 1)
            rows = np.flatnonzero(tolerance.differ(then.read(rect), now.read(rect))) + rect.top
            place = 0
            while place < len(rows):
                numbers.add(number := machine.at(now.index, int(rows[place]), left))
                place = place + 1 if number < 0 else int(rows.searchsorted(groups[number].rect.bottom))
    return [schedule.unit(number) for number in sorted(numbers - {-1})]


def _survey(
    unit: Unit, stored: Book, book: Book, tolerance: Tolerance, found: Comparison
) -> Iterator[_Doubt]:
    """Count the unit's cells, and put recalculated values where the stored book has none."""
    then, now = stored.sheets[unit.sheet], book.sheets[unit.sheet]
    before = then.groups.at(*unit.rect.first) if unit.spills else None
    rect = unit.rect.hull(before.rect) if before else unit.rect
    old, new = then.read(rect), now.read(rect)
    missing = (old == BLANK) & (unit.filled or old[0, 0] == BLANK) & (new != BLANK)
    unstored = int(missing.sum())
    found.unstored += unstored
    if not unit.analysis.problem:
        found.compared += max(Part(unit, unit.rect).size, before.rect.size if before else 0) - unstored
    if unstored:
        then.write(rect, np.where(missing, new, old))
    if not np.array_equal(old, new) and (differs := tolerance.differ(old, new) & ~missing).any():
        yield _Doubt(unit, rect, differs)


def _origins(
    doubt: _Doubt, stored: Book, probe: Evaluator, tolerance: Tolerance
) -> Iterator[tuple[int, int]]:
    unit, sheet = doubt.unit, stored.sheets[doubt.unit.sheet]
    if unit.analysis.tree is None:
        return
    if not unit.filled:
        probe.context.move(
            sheet, *unit.rect.first, (1, 1) if unit.spills else (unit.rect.height, unit.rect.width)
        )
        if _array_differs(doubt, probe.array(unit.analysis.tree)(), stored, tolerance):
            yield next(doubt.cells())
        return
    formula = probe.cell(unit.analysis.tree)
    for row, column in doubt.cells():
        probe.context.move(sheet, row, column)
        own, value = sheet.get(row, column), formula()
        if isinstance(value, float) and stored.settings.precision_as_displayed:
            value = as_displayed(value, stored.number_format(sheet, row, column))
        if type(own) is not type(value) or own != value:
            boxes = stored.strings.box_all((own, value))
            if tolerance.differ(boxes[:1], boxes[1:]).any():
                yield row, column


def _array_differs(doubt: _Doubt, result: Value | Range, stored: Book, tolerance: Tolerance) -> bool:
    sheet = stored.sheets[doubt.unit.sheet]
    group = sheet.groups.at(*doubt.rect.first)
    own = sheet.read(group.rect if group else doubt.rect)
    array = result if isinstance(result, Range) else Array([[result]])
    if doubt.unit.spills and array.shape != own.shape:
        return True
    height, width = map(min, array.shape, own.shape)
    boxes = array.boxes(stored.strings, (height, width))
    return bool(tolerance.differ(own[:height, :width], np.where(boxes == BLANK, 0, boxes)).any())
