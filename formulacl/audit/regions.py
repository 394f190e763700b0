"""Sets of cells: a rectangle with a mask, and the fewest rectangles that cover some places."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from formulacl.formula.nodes import Corners
from formulacl.plan.staleness import Place
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import Boxes, Mask

_MOST_PIECES = 8


class Region(NamedTuple):
    sheet: int
    rect: Rect
    mask: Mask | None = None  # None is all of the rectangle

    @staticmethod
    def of(sheet: int, rect: Rect, mask: Mask) -> Region | None:
        """Cut down to the chosen cells. None if there are none."""
        count = np.count_nonzero(mask)
        if count in (0, mask.size):
            return Region(sheet, rect) if count else None
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        top, left, bottom, right = int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1
        tight = Rect(rect.top + top, rect.left + left, rect.top + bottom, rect.left + right)
        return Region(sheet, tight, None if count == tight.size else mask[top:bottom, left:right])

    @property
    def size(self) -> int:
        return self.rect.size if self.mask is None else int(np.count_nonzero(self.mask))

    @property
    def first(self) -> tuple[int, int]:
        return self.rect.top, self.rect.left + (0 if self.mask is None else int(self.mask[0].argmax()))

    def rects(self) -> list[Rect]:
        if self.mask is None:
            return [self.rect]
        columns, rows = np.nonzero(np.diff(self.mask.T, prepend=False, append=False))
        lefts, edges = (columns[::2] + self.rect.left).tolist(), (rows + self.rect.top).tolist()
        return _joined(zip(lefts, edges[::2], edges[1::2], strict=True))

    def pieces(self) -> list[Region]:
        """Its rectangles if they are few, and otherwise itself, so that a list of them stays short."""
        rects = self.rects()
        return [Region(self.sheet, rect) for rect in rects] if len(rects) <= _MOST_PIECES else [self]

    def read_by(self, corners: Corners, cells: Rect) -> Mask:
        """Which of the formulas in `cells` have one of these cells within their reference."""
        top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed = corners
        rows, columns = np.arange(cells.top, cells.bottom), np.arange(cells.left, cells.right)
        rect = self.rect
        up, low = _window(rows, (top, top_fixed), (bottom, bottom_fixed), ROWS, rect.top, rect.bottom)
        near, far = _window(columns, (left, left_fixed), (right, right_fixed), COLUMNS, rect.left, rect.right)
        if self.mask is None:
            return np.outer(low > up, far > near)
        totals = np.zeros((rect.height + 1, rect.width + 1), np.int32)
        totals[1:, 1:] = self.mask.cumsum(axis=0, dtype=np.int32).cumsum(axis=1)
        up, low = up[:, None], low[:, None]
        met: Mask = totals[low, far] - totals[up, far] - totals[low, near] + totals[up, near] > 0
        return met


def _window(
    lines: Boxes, one: tuple[int, bool], other: tuple[int, bool], size: int, start: int, stop: int
) -> tuple[Boxes, Boxes]:
    """For each line, where a reference between these ends begins and ends within `start` to `stop`."""
    first, last = (np.full_like(lines, end) if fixed else (lines + end) % size for end, fixed in (one, other))
    return np.minimum(first, last).clip(start, stop) - start, (np.maximum(first, last) + 1).clip(
        start, stop
    ) - start


def slices(part: Rect, whole: Rect) -> tuple[slice, slice]:
    """Where a part lies in the array of the whole."""
    return (
        slice(part.top - whole.top, part.bottom - whole.top),
        slice(part.left - whole.left, part.right - whole.left),
    )


def stored_part(sheet: Sheet, rect: Rect) -> Rect | None:
    """The part of a rectangle outside which it is blank."""
    if rect.size == 1:
        return rect
    parts = [
        part
        for number, column in sheet.columns_in(rect)
        if (part := rect.overlap(Rect(column.top, number, column.bottom, number + 1)))
    ]
    if not parts:
        return None
    return Rect(min(p.top for p in parts), parts[0].left, max(p.bottom for p in parts), parts[-1].right)


def formula_mask(sheet: Sheet, rect: Rect) -> Mask:
    mask = np.zeros((rect.height, rect.width), np.bool_)
    for group in sheet.groups.overlapping(rect):
        if part := group.rect.overlap(rect):
            mask[slices(part, rect)] = True
    return mask


def union(places: Iterable[Place]) -> list[Place]:
    """The same cells in rectangles that do not overlap, in the order of sheets and rows."""
    found: list[Place] = []
    for sheet, own in itertools.groupby(sorted(set(places)), key=lambda place: place[0]):
        runs: list[tuple[int, int, int]] = []
        for column, top, bottom in sorted(
            (column, rect.top, rect.bottom) for _, rect in own for column in range(rect.left, rect.right)
        ):
            if runs and runs[-1][0] == column and top <= runs[-1][2]:
                runs[-1] = column, runs[-1][1], max(bottom, runs[-1][2])
            else:
                runs.append((column, top, bottom))
        found += [(sheet, rect) for rect in _joined(runs)]
    return found


def _joined(runs: Iterable[tuple[int, int, int]]) -> list[Rect]:
    """Runs of a column, from left to right, with neighbours over the same rows made one."""
    lefts: dict[tuple[int, int, int], int] = {}  # by the column after each rectangle, and its rows
    for column, top, bottom in runs:
        lefts[column + 1, top, bottom] = lefts.pop((column, top, bottom), column)
    return sorted(Rect(top, left, bottom, right) for (right, top, bottom), left in lefts.items())
