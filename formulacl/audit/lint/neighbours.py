"""Cells that break a run of one formula: a number typed over it, or a formula unlike the rest."""

from __future__ import annotations

import functools
import itertools
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from formulacl.access.formulas import typed_formula
from formulacl.audit.formulas import Knowledge
from formulacl.audit.lint.findings import Finding
from formulacl.audit.regions import formula_mask, union
from formulacl.formula.text import shifted, to_typed, without_addresses
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK

_LONGEST_BREAK = 3  # cells along the run
_LONG = 8  # a run of this many cells is filled on purpose


class _Stretch(NamedTuple):
    """A group, along one line. Alike formulas of a sheet that was just read are equal."""

    start: int
    stop: int
    group: Group

    @property
    def length(self) -> int:
        return self.stop - self.start


class _Break(NamedTuple):
    rect: Rect
    usual: Formula
    down: bool


def odd_cells(knowledge: Knowledge) -> Iterator[Finding]:
    for sheet in knowledge.book.sheets:
        breaks = {each.rect: each for down in (False, True) for each in _breaks(sheet, down)}
        by_corner = {rect.first: found for rect, found in breaks.items()}
        typed = {rect for rect in breaks if not sheet.groups.at(*rect.first)}
        blocks = [rect for _, rect in union((0, rect) for rect in typed)]
        for rect in sorted([*blocks, *(breaks.keys() - typed)]):
            if found := by_corner.get(rect.first):
                yield _described(knowledge.book, sheet, found._replace(rect=rect))


def _described(book: Book, sheet: Sheet, found: _Break) -> Finding:
    row, column = found.rect.first
    usual = f"={to_typed(shifted(found.usual, row, column))}"
    others = f"the cells {'above and below' if found.down else 'beside it'} would give {usual}"
    if own := typed_formula(book, sheet, row, column):
        return Finding.at(sheet, found.rect, "inconsistent-formula", f"holds {own}, where {others}")
    message = f"holds the number {sheet.peek(row, column):.10g}, where {others}"
    return Finding.at(sheet, found.rect, "overwritten-formula", message)


def _bands(sheet: Sheet, down: bool) -> Iterator[tuple[range, list[_Stretch]]]:
    """Runs of columns, or of rows, that meet the same groups."""
    groups = [group for group in sheet.groups if group.kind.is_filled or group.rect.size == 1]
    edges = sorted({edge for group in groups for edge in group.rect[down::2]})
    bands: list[list[_Stretch]] = [[] for _ in edges]
    for group in groups:
        first, last = group.rect[down::2]
        start, stop = group.rect[not down :: 2]
        stretch = _Stretch(start, stop, group)
        for band in bands[bisect_left(edges, first) : bisect_left(edges, last)]:
            band.append(stretch)
    for (first, last), band in zip(itertools.pairwise(edges), bands, strict=False):
        yield range(first, last), _joined(sorted(band, key=lambda each: each.start))


def _joined(stretches: list[_Stretch]) -> list[_Stretch]:
    joined: list[_Stretch] = []
    for each in stretches:
        if joined and joined[-1].stop == each.start and joined[-1].group.formula == each.group.formula:
            joined[-1] = joined[-1]._replace(stop=each.stop)
        else:
            joined.append(each)
    return joined


def _breaks(sheet: Sheet, down: bool) -> Iterator[_Break]:
    for lines, stretches in _bands(sheet, down):
        if len(lines) <= _LONGEST_BREAK:  # what many lines share is the sheet's design
            for line in (_Line(sheet, down, each, stretches) for each in lines):
                yield from line.inner_breaks() if len(stretches) > 1 else ()
                yield from line.end_breaks()


class _Line:
    def __init__(self, sheet: Sheet, down: bool, line: int, stretches: list[_Stretch]) -> None:
        self._sheet, self._down, self._line, self._stretches = sheet, down, line, stretches

    @functools.cached_property
    def _uses(self) -> Counter[Formula]:
        return Counter(each.group.formula for each in self._stretches)

    def _rect(self, start: int, stop: int, aside: int = 0) -> Rect:
        line = self._line + aside
        return Rect(start, line, stop, line + 1) if self._down else Rect(line, start, line + 1, stop)

    def _formula(self, place: int, aside: int = 0) -> Formula | None:
        group = self._sheet.groups.at(*self._rect(place, place + 1, aside)[:2])
        return group.formula if group else None

    def _holds_number(self, place: int) -> bool:
        return type(self._sheet.peek(*self._rect(place, place + 1)[:2])) is float

    def _is_typed_number(self, start: int, stop: int, aside: int = 0) -> bool:
        rect = self._rect(start, stop, aside)
        if min(rect) < 0:
            return False
        return bool((self._sheet.read(rect) < BLANK).all()) and not formula_mask(self._sheet, rect).any()

    def inner_breaks(self) -> Iterator[_Break]:
        """Between two stretches of one formula, unless they come so often as to be a pattern."""
        stretches, found, cells = self._stretches, [], Counter[Formula]()
        for place, before in enumerate(stretches):
            usual, following = before.group.formula, stretches[place + 1 : place + 3]
            cells[usual] += before.length
            after = next((each for each in following if each.group.formula == usual), None)
            if after and self._is_break(before, None if after is following[0] else following[0], after):
                found.append(_Break(self._rect(before.stop, after.start), usual, self._down))
        counts = Counter(each.usual for each in found)
        return (
            each
            for each in found
            if counts[each.usual] == 1 or counts[each.usual] * _LONG < cells[each.usual]
        )

    def _is_break(self, before: _Stretch, odd: _Stretch | None, after: _Stretch) -> bool:
        start, stop, usual = before.stop, after.start, before.group.formula
        around = before.length + after.length
        if stop - start > min(_LONGEST_BREAK, around - 1):
            return False
        # Two lone cells are alike by chance, if they belong to runs that cross this line.
        if around == 2 and any(self._formula(before.start, aside) == usual for aside in (-1, 1)):
            return False
        if odd:
            return odd[:2] == (start, stop) and self._is_odd_formula(odd)
        in_line_of_inputs = any(
            self._is_typed_number(start, stop, aside) and self._formula(start - 1, aside) for aside in (-1, 1)
        )
        if in_line_of_inputs and (around < _LONG or self._is_counted(start)):
            return False
        return self._is_typed_number(start, stop)

    def _is_counted(self, place: int) -> bool:
        """Whether it is one of a line of headings such as 2024, 2025."""
        first, own, last = (
            self._sheet.peek(*self._rect(place, place + 1, aside)[:2]) for aside in (-1, 0, 1)
        )
        return isinstance(own, float) and (own - 1 == first or own + 1 == last)

    def _is_odd_formula(self, odd: _Stretch) -> bool:
        """Not one that its line repeats, nor part of a run that crosses it, nor a subtotal."""
        own, previous = odd.group.formula, self._rect(max(odd.start - 1, 0), max(odd.start, 1))
        if f":{previous})" in shifted(own, *self._rect(odd.start, odd.stop)[:2]).replace("$", ""):
            return False
        crossing = any(self._formula(odd.start, aside) == own for aside in (-1, 1))
        return odd.length == 1 and self._uses[own] == 1 and not crossing

    def end_breaks(self) -> Iterator[_Break]:
        """Right after a long stretch, where the lines beside it go on as they were."""
        for stretch, after in itertools.zip_longest(self._stretches, self._stretches[1:]):
            usual, place = stretch.group.formula, stretch.stop
            if stretch.length < 3 or not (
                after.length == 1 if after and after.start == place else self._holds_number(place)
            ):
                continue
            if self._formula(place + 1) or self._is_typed_number(place + 1, place + 2):
                continue
            goes_on = [
                formula == self._formula(place, aside)
                for aside in (-1, 1)
                if (formula := self._formula(place - 1, aside))
            ]
            if not goes_on or not all(goes_on):
                continue
            if after and after.start == place:
                is_odd = self._is_odd_formula(after) and _look_alike(after.group.formula, usual)
            else:
                is_odd = self._is_typed_number(place, place + 1)
            if is_odd:
                yield _Break(self._rect(place, place + 1), usual, self._down)


def _look_alike(one: Formula, other: Formula) -> bool:
    return without_addresses(one.text) == without_addresses(other.text)
