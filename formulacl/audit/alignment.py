"""Which rows and columns of a sheet became which in its next version."""

from __future__ import annotations

import difflib
import functools
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulacl.formula.text import without_addresses
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, TEXT, is_text

_Integers = NDArray[np.int64]

_MOST_RUNS = 1_000
_MOST_COMPARED = 2_000  # lines, by a method that is quadratic


class Stretch(NamedTuple):
    old: int
    new: int
    length: int


class Lines:
    """The rows, or the columns, that both versions have. Those between the runs were deleted or inserted."""

    def __init__(self, runs: list[Stretch]) -> None:
        self.runs: list[Stretch] = []
        for run in (run for run in runs if run.length > 0):
            last = self.runs[-1] if self.runs else None
            if last and (last.old + last.length, last.new + last.length) == run[:2]:
                self.runs[-1] = last._replace(length=last.length + run.length)
            else:
                self.runs.append(run)
        self._starts = [run.old for run in self.runs]

    @functools.cached_property
    def reverse(self) -> Lines:
        return Lines([Stretch(new, old, length) for old, new, length in self.runs])

    @property
    def is_identity(self) -> bool:
        return len(self.runs) == 1 and self.runs[0][:2] == (0, 0)

    def become(self, line: int) -> int | None:
        old, new, length = self.runs[max(bisect_right(self._starts, line) - 1, 0)]
        return new + line - old if old <= line < old + length else None

    def become_all(self, lines: _Integers) -> _Integers:
        """-1 for a line that was deleted."""
        old, new, length = np.array(self.runs)[(np.searchsorted(self._starts, lines, "right") - 1).clip(0)].T
        return np.where((old <= lines) & (lines < old + length), new + lines - old, -1)

    def within(self, start: int, stop: int) -> Iterator[Stretch]:
        for old, new, length in self.runs:
            if (first := max(start, old)) < (end := min(stop, old + length)):
                yield Stretch(first, new + first - old, end - first)

    def lost(self) -> list[range]:
        ends = [0, *(run.old + run.length for run in self.runs)]
        return [range(end, run.old) for end, run in zip(ends, self.runs, strict=False) if end < run.old]


class Alignment(NamedTuple):
    rows: Lines
    columns: Lines

    @property
    def is_identity(self) -> bool:
        return self.rows.is_identity and self.columns.is_identity

    @property
    def reverse(self) -> Alignment:
        return Alignment(self.rows.reverse, self.columns.reverse)

    def pieces(self, rect: Rect) -> Iterator[tuple[Rect, Rect]]:
        """The parts of a rectangle that remain, each with where it now lies."""
        for top, new_top, height in self.rows.within(rect.top, rect.bottom):
            for left, new_left, width in self.columns.within(rect.left, rect.right):
                yield (
                    Rect(top, left, top + height, left + width),
                    Rect(new_top, new_left, new_top + height, new_left + width),
                )


UNMOVED = Alignment(Lines([Stretch(0, 0, ROWS)]), Lines([Stretch(0, 0, COLUMNS)]))


class Occupied(NamedTuple):
    """The cells that hold something, column by column. A formula's mark does not depend on its addresses."""

    rows: _Integers
    columns: _Integers
    marks: _Integers

    @staticmethod
    def of(sheet: Sheet) -> Occupied:
        marks, texts = {}, sheet.strings.texts
        for number, column in sorted(sheet.columns.items()):
            boxes = marks[number] = column.current().copy()
            distinct, places = np.unique(boxes[chosen := is_text(boxes)], return_inverse=True)
            boxes[chosen] = np.array([hash(texts[box - TEXT]) for box in distinct.tolist()], np.int64)[places]
        for group in sheet.groups:
            (top, left, bottom, right), mark = group.rect, hash(without_addresses(group.formula.text) + "=")
            for number in range(left, right):
                start = sheet.columns[number].top
                marks[number][top - start : bottom - start] = mark
        parts = [np.empty((3, 0), np.int64)]
        for number, boxes in marks.items():
            rows = np.flatnonzero(boxes != BLANK)
            parts.append(
                np.stack([rows + sheet.columns[number].top, np.full_like(rows, number), boxes[rows]])
            )
        return Occupied(*np.concatenate(parts, axis=1))

    def kept(self, new: Occupied, alignment: Alignment) -> int:
        """How many cells hold the same in both."""
        if not len(self.marks) or not len(new.marks):
            return 0
        rows, columns = alignment.rows.become_all(self.rows), alignment.columns.become_all(self.columns)
        wanted, keys = columns << 32 | rows, new.columns << 32 | new.rows
        places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return int(np.count_nonzero((keys[places] == wanted) & (new.marks[places] == self.marks)))


def align(old: Occupied, new: Occupied) -> Alignment:
    """Cells that occur once in both versions tie lines together, and the lines between are compared whole."""
    unmoved = old.kept(new, UNMOVED)
    if unmoved == min(len(old.marks), len(new.marks)) and unmoved == max(len(old.marks), len(new.marks)):
        return UNMOVED
    (old_marks, old_places), (new_marks, new_places) = _occurring_once(old), _occurring_once(new)
    _, before, after = np.intersect1d(old_marks, new_marks, assume_unique=True, return_indices=True)
    before, after = old_places[before], new_places[after]
    signatures = [_signatures(each.columns, each.marks) for each in (old, new)]
    columns = _lines(_anchors(old.columns[before], new.columns[after]), *signatures, size=COLUMNS)
    shared = columns.become_all(old.columns) >= 0, columns.reverse.become_all(new.columns) >= 0
    signatures = [
        _signatures(each.rows[kept], each.marks[kept]) for each, kept in zip((old, new), shared, strict=True)
    ]
    rows = _lines(_anchors(old.rows[before], new.rows[after]), *signatures, size=ROWS)
    options = [
        UNMOVED,
        UNMOVED._replace(rows=rows),
        UNMOVED._replace(columns=columns),
        Alignment(rows, columns),
    ]

    def merit(option: Alignment) -> int:
        # One cell that moved is no reason to say that a row was inserted.
        return old.kept(new, option) - len(option.rows.runs) - len(option.columns.runs)

    return max(options, key=merit)


def _occurring_once(contents: Occupied) -> tuple[_Integers, _Integers]:
    marks, places, counts = np.unique(contents.marks, return_index=True, return_counts=True)
    return marks[counts == 1], places[counts == 1]


def _signatures(lines: _Integers, marks: _Integers) -> list[int]:
    """Of each line, whatever the order of its cells."""
    sums = np.zeros(int(lines.max(initial=-1)) + 1, np.int64)
    np.add.at(sums, lines, (marks ^ marks >> 29) * 0x2545F4914F6CDD1D)
    signatures: list[int] = sums.tolist()
    return signatures


def _anchors(old: _Integers, new: _Integers) -> list[Stretch]:
    """Of these pairs of lines, the runs that keep their order and tie the most cells."""
    if not len(old):
        return []
    pairs, votes = np.unique(old << 32 | new, return_counts=True)
    best = np.lexsort((-votes, pairs >> 32))
    best = best[np.diff(pairs[best] >> 32, prepend=-1) > 0]
    lines, shifts = pairs[best] >> 32, (pairs[best] & 0xFFFFFFFF) - (pairs[best] >> 32)
    starts = np.flatnonzero(np.diff(shifts, prepend=shifts[0] - 1))
    weights, lasts = np.add.reduceat(votes[best], starts), np.append(starts[1:], len(lines)) - 1
    chosen = np.sort(np.argsort(-weights, kind="stable")[:_MOST_RUNS])
    first, last, shift = lines[starts[chosen]], lines[lasts[chosen]], shifts[starts[chosen]]
    totals, previous = weights[chosen], np.full(len(chosen), -1)
    for run in range(1, len(chosen)):
        earlier = np.where((last + shift)[:run] < first[run] + shift[run], totals[:run], 0)
        if earlier.any():
            previous[run] = earlier.argmax()
            totals[run] += earlier.max()
    runs, run = [], int(totals.argmax())
    while run >= 0:
        runs.append(Stretch(int(first[run]), int(first[run] + shift[run]), int(last[run] - first[run]) + 1))
        run = int(previous[run])
    return runs[::-1]


def _lines(anchors: list[Stretch], *signatures: list[int], size: int) -> Lines:
    old, new = signatures
    runs, before, after = [], 0, 0
    for anchor in anchors:
        runs += [*_between(old[before : anchor.old], new[after : anchor.new], before, after), anchor]
        before, after = anchor.old + anchor.length, anchor.new + anchor.length
    runs += _between(old[before:], new[after:], before, after)
    last = next((run for run in reversed(runs) if run.length), Stretch(0, 0, 0))
    # Lines that were added or cleared at the end are cells that changed, and move nothing.
    return Lines(
        [*runs, Stretch(last.old + last.length, last.new + last.length, size - last.old - last.length)]
    )


def _between(old: list[int], new: list[int], before: int, after: int) -> list[Stretch]:
    common = min(len(old), len(new))
    if len(old) == len(new) or not common:
        return [Stretch(before, after, common)]
    head = next((place for place in range(common) if old[place] != new[place]), common)
    tail = next((place for place in range(common - head) if old[~place] != new[~place]), common - head)
    runs = [Stretch(before, after, head)]
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(map(len, middles)) > _MOST_COMPARED:
        runs.append(Stretch(before + head, after + head, common - head - tail))
    else:
        for _, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, *middles).get_opcodes():
            length = min(stop - start, new_stop - new_start)
            runs.append(Stretch(before + head + start, after + head + new_start, length))
    return [*runs, Stretch(before + len(old) - tail, after + len(new) - tail, tail)]
