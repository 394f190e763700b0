"""What-if data tables: the cells that feed the table's formulas, calculated again for each input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from formulacl.engine.calculation import Calculation
from formulacl.plan.units import Unit
from formulacl.sheet.address import Rect
from formulacl.sheet.sheet import Pending, Sheet
from formulacl.sheet.values import BLANK, PENDING, Boxes

Cell = tuple[int, int]


def fill_table(calculation: Calculation, number: int, unit: Unit) -> None:
    schedule = calculation.schedule
    sheet, (top, left, bottom, right) = schedule.book.sheets[unit.sheet], unit.rect
    assert unit.group.data_table is not None
    row_input, column_input = unit.group.data_table
    above, beside = Rect(top - 1, left, top, right), Rect(top, left - 1, bottom, left)
    across = _read(sheet, above).ravel().tolist() if row_input else []
    along = _read(sheet, beside).ravel().tolist() if column_input else []
    boxes = np.zeros((bottom - top, right - left), np.int64)
    supposing = _Supposing(calculation, number, sheet, [cell for cell in (row_input, column_input) if cell])
    with supposing.undone_afterwards(unit):
        if row_input and column_input:
            for row, column in np.ndindex(boxes.shape):
                boxes[row, column] = supposing.results(
                    [across[column], along[row]], Rect.cell(top - 1, left - 1)
                ).item()
        for column, box in enumerate(across if not column_input else ()):
            boxes[:, column] = supposing.results([box], beside).ravel()
        for row, box in enumerate(along if not row_input else ()):
            boxes[row] = supposing.results([box], above).ravel()
    sheet.write_results(unit.rect, np.where(boxes == BLANK, 0, boxes))


def _read(sheet: Sheet, rect: Rect) -> Boxes:
    boxes = sheet.read(rect)
    if boxes.max() == PENDING:
        raise Pending(sheet, rect)
    return boxes


class _Supposing:
    def __init__(self, outer: Calculation, table: int, sheet: Sheet, inputs: Sequence[Cell]) -> None:
        self._calculation, self._schedule, self._sheet = outer.inner(), outer.schedule, sheet
        self._machine = machine = outer.schedule.machine
        self._inputs = [(sheet.index, Rect.cell(*cell)) for cell in inputs]
        self._original = [_read(sheet, rect).item() for _, rect in self._inputs]
        self._between = machine.between(self._inputs, table)
        # Only the tape can leave one cell of a group as it is.
        self._holds_formulas = any(machine.at(sheet.index, *cell) >= 0 for cell in inputs)
        is_planned = not (self._holds_formulas or self._between.is_dynamic)
        self._steps = outer.wide.stale_steps(self._between) if is_planned else {}

    def _put(self, boxes: Sequence[int]) -> None:
        for (_, rect), box in zip(self._inputs, boxes, strict=True):
            self._sheet.write(rect, box)
        self._schedule.book.next_epoch()

    def results(self, given: Sequence[int], wanted: Rect) -> Boxes:
        self._put(given)
        if self._holds_formulas:
            self._machine.hold(self._inputs, given)
        if self._between.is_dynamic:
            self._between.resume()
            self._machine.suspend(self._between, 0)
            self._machine.settle([(self._sheet.index, wanted)])
        else:
            self._calculation.run(self._between, self._steps)
        return _read(self._sheet, wanted)

    @contextmanager
    def undone_afterwards(self, table: Unit) -> Iterator[None]:
        schedule, cells = self._schedule, self._schedule.cells
        given_up, cycles = cells.given_up.copy(), len(schedule.cycles)
        self._machine.save(self._between)
        try:
            yield
            if cells.arrays.resized:  # a spill goes back to its size only by being calculated
                self.results(
                    self._original, table.rect._replace(top=table.rect.top - 1, bottom=table.rect.top)
                )
        finally:
            self._machine.hold([], [])
            self._machine.restore(self._between)
            self._put(self._original)
            cells.given_up, supposed = given_up, cells.given_up
            schedule.cycles[cycles:] = [cycle for cycle in schedule.cycles[cycles:] if cycle.iterated]
        if reason := next((reason for place, reason in supposed.items() if place not in given_up), None):
            given_up[table.sheet, table.rect] = reason
