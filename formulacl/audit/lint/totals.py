"""Totals that miss numbers: beyond the end of their range, or stored as text within it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from formulacl.access.dates import shows_dates
from formulacl.audit.formulas import Formulas, Knowledge
from formulacl.audit.lint.findings import Finding
from formulacl.audit.regions import Region, stored_part, union
from formulacl.formula.nodes import Area, Call
from formulacl.formula.reads import covered
from formulacl.functions.core.numerals import parse_number
from formulacl.functions.core.traits import Fold, Form
from formulacl.plan.staleness import Place
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.values import Value, is_text

_YEARS = frozenset(range(1900, 2101))
_FARTHEST = 3  # cells between a range and the total at its end


def faulty_totals(knowledge: Knowledge) -> Iterator[Finding]:
    totals = [
        (formulas, call, area)
        for formulas, calls in knowledge.calls_on_ranges.items()
        for call in calls
        for area in _summed(knowledge, call)
    ]
    summed: dict[Place, tuple[Formulas, Call]] = {}
    for formulas, call, area in totals:
        summed.setdefault(
            (area.sheet, covered(area.corners, formulas.origin(formulas.group.rect))), (formulas, call)
        )
    ends = {(1, sheet, rect.top, rect.left) for sheet, rect in summed}
    ends |= {(-1, sheet, rect.bottom - 1, rect.right - 1) for sheet, rect in summed}
    for formulas, call, area in totals:
        total, own = _Total(knowledge, formulas, area), knowledge.book.sheets[formulas.sheet]
        is_alone = len(_summed(knowledge, call)) == 1 and not any(
            type(node) is Area and node.corners.is_cell
            for node in call.arguments
            if not knowledge.functions[call.name].criteria
        )
        for missed in total.missed(ends, is_alone):
            where = missed if total.sheet is own else total.sheet.label(missed)
            message = f"{call.name} over {total.rect} leaves out {where}"
            yield Finding.at(own, formulas.group.rect, "short-total", message)
    yield from _texts(knowledge, summed)


def _summed(knowledge: Knowledge, call: Call) -> list[Area]:
    """The ranges whose numbers it adds up or averages."""
    function, arguments = knowledge.functions[call.name], call.arguments
    if function.form is Form.CRITERIA and function.fold is not Fold.COUNT:
        arguments = arguments[2:] or arguments[:1] if function.resizes else arguments[:1]
    elif function.form is not Form.SUBTOTAL and function.fold not in (Fold.SUM, Fold.AVERAGE):
        return []
    return [node for node in arguments if type(node) is Area and not node.corners.is_cell]


class _Total:
    """A total over one row or column, as the first cell of its group has it."""

    def __init__(self, knowledge: Knowledge, formulas: Formulas, area: Area) -> None:
        self._knowledge, self._formulas, self._area = knowledge, formulas, area
        self.sheet, self.rect = knowledge.book.sheets[area.sheet], area.corners.at(*formulas.group.rect.first)
        self._down = self.rect.height > self.rect.width

    def missed(self, ends: set[tuple[int, int, int, int]], is_alone: bool) -> Iterator[Rect]:
        """`ends` are the first (1) and last (-1) cells of all totals' ranges.

        A range that is not alone in its call was picked by hand.
        """
        cells, rect, down = self._formulas.group.rect, self.rect, self._down
        if min(rect.height, rect.width) > 1 or rect.size < 2 or rect.height == ROWS or rect.width == COLUMNS:
            return
        # A window that slides along its data, or a running total, is meant to stop short.
        if (cells.height if down else cells.width) > 1 and not all(self._area.corners[5 - down :: 2]):
            return
        start, stop = rect[not down :: 2]
        in_line = self.sheet.index == self._formulas.sheet and cells[down] == rect[down]
        for edge, step in ((stop - 1, 1), (start, -1)):
            if not self._is_left_out(edge + step) or (step < 0 and self._is_heading(edge - 1)):
                continue
            if in_line and 1 < (cells[not down] - edge) * step <= min(_FARTHEST, rect.size - 1) + 1:
                yield self._cell(edge + step)
            elif (
                is_alone
                and rect.size > 2
                and (step, self.sheet.index, *self._cell(edge + step)[:2]) not in ends
            ):
                yield from self._rest_of_block(edge, step)

    def _rest_of_block(self, edge: int, step: int) -> Iterator[Rect]:
        """The few numbers of the same kind with which the data ends."""
        end = edge
        while self._is_left_out(end + step):
            end += step
            if not self._are_alike(end - step, end) or abs(end - edge) > max(self.rect.size // 2 - 1, 1):
                return
        yield self._cell(edge + step).hull(self._cell(end))

    def _cell(self, place: int, aside: int = 0) -> Rect:
        top, left, _, _ = self.rect
        return Rect.cell(place, left + aside) if self._down else Rect.cell(top + aside, place)

    def _value(self, place: int, aside: int = 0) -> Value:
        row, column, _, _ = self._cell(place, aside)
        return self.sheet.peek(row, column) if min(row, column) >= 0 else None

    def _is_left_out(self, place: int) -> bool:
        """Whether it holds a number that is no total of this range, and that the formula reads nowhere."""
        knowledge, cell, index = self._knowledge, self._cell(place), self.sheet.index
        if not isinstance(self._value(place), float):
            return False
        own = self._formulas.group.rect.first
        read = (area.corners.at(*own) for area in knowledge.reads(self._formulas) if area.sheet == index)
        return not any(map(cell.overlap, read)) and not any(
            area.sheet == index
            and (shared := area.corners.at(*cell[:2]).overlap(self.rect))
            and shared.size > 1
            for formulas in knowledge.within(index, cell)
            for area in knowledge.reads(formulas)
        )

    def _is_heading(self, place: int) -> bool:
        """A date, a year, or one of a count such as 1, 2, 3."""
        value, book = self._value(place), self._knowledge.book
        if shows_dates(book.number_format(self.sheet, *self._cell(place)[:2])):
            return True
        counted = isinstance(value, float) and (
            value - 1 == self._value(place, -1) or value + 1 == self._value(place, 1)
        )
        return counted or value in _YEARS

    def _are_alike(self, *places: int) -> bool:
        """By one formula, or typed in one number format."""
        cells = [self._cell(place)[:2] for place in places]
        one, other = (self.sheet.groups.at(*cell) for cell in cells)
        if one or other:
            return bool(one and other and one.formula == other.formula)
        return len({self._knowledge.book.number_format(self.sheet, *cell) for cell in cells}) == 1


def _texts(knowledge: Knowledge, summed: dict[Place, tuple[Formulas, Call]]) -> Iterator[Finding]:
    book = knowledge.book
    for index, whole in union(summed):
        sheet = book.sheets[index]
        if not (rect := stored_part(sheet, whole)) or not (texts := is_text(boxes := sheet.read(rect))).any():
            continue
        numeric = [
            box
            for box in np.unique(boxes[texts]).tolist()
            if parse_number(str(book.strings.unbox(box)), book.settings) is not None
        ]
        region = Region.of(index, rect, np.isin(boxes, numeric)) if numeric else None
        for piece in region.pieces() if region else ():
            cell = Rect.cell(*piece.first)
            formulas, call = next(
                total for (at, read), total in summed.items() if at == index and read.overlap(cell)
            )
            total = book.sheets[formulas.sheet].label(formulas.group.rect)
            message = f'"{sheet.peek(*piece.first)}" is text, which {call.name} in {total} skips'
            yield Finding.at(sheet, piece.rect, "number-as-text", message)
