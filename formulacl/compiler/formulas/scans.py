"""Measures of ranges that grow, shrink or slide, in time proportional to the cells that they cover.

No measure is a difference of running totals, which would lose a small range's digits to a large value.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from formulacl.compiler.executor import SUMMARISED
from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.rewriting import with_areas
from formulacl.formula.nodes import Area, Corners, Node, walk
from formulacl.formula.reads import covered
from formulacl.functions.core.pooled import Numbers, running_lasts, running_totals
from formulacl.functions.core.ranges import Range
from formulacl.plan.steps import extent
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, Boxes, Floats, Positions

# From the summaries of two neighbouring runs to that of both. A summary lies along the first axis.
Join = Callable[[Floats, Floats], Floats]

_FOLDS = {
    "total": (np.add, 0.0),
    "squares": (np.add, 0.0),
    "product": (np.multiply, 1.0),
    "least": (np.minimum, np.inf),
    "greatest": (np.maximum, -np.inf),
}


def _accumulated(join: Join, items: Floats) -> Floats:
    """Along the last axis, the summary up to each item."""
    if isinstance(join, np.ufunc):
        running: Floats = join.accumulate(items, axis=-1)
        return running
    running, length = items.copy(), items.shape[-1]
    if length > 1:
        pairs = running[..., 1::2] = _accumulated(join, join(items[..., :-1:2], items[..., 1::2]))
        running[..., 2::2] = join(pairs[..., : (length - 1) // 2], items[..., 2::2])
    return running


def _accumulated_backward(join: Join, items: Floats) -> Floats:
    turned = join if isinstance(join, np.ufunc) else lambda right, left: join(left, right)
    return _accumulated(turned, items[..., ::-1])[..., ::-1]


class Stretches(NamedTuple):
    """Each lane's part of a run of cells. They share their length, or else one end."""

    starts: Positions
    stops: Positions

    @staticmethod
    def of(area: Area, strip: Rect, down: bool) -> Stretches:
        """Within all that the reference meets, in row order. Its moving end may pass its fixed one."""
        side, whole, own = (
            area.corners.along(down),
            covered(area.corners, strip),
            np.arange(*extent(strip, down)),
        )
        ends = side.first + own * (not side.first_fixed), side.last + own * (not side.last_fixed)
        origin, breadth = extent(whole, down)[0], whole.width if down else 1
        return Stretches((np.minimum(*ends) - origin) * breadth, (np.maximum(*ends) + 1 - origin) * breadth)

    def joined(self, join: Join, items: Floats, empty: Sequence[float]) -> Floats:
        """Each lane's summary, from that of each cell. `empty` is the summary of no cells."""
        starts, stops = self
        if starts[0] == starts[-1] or np.ptp(stops - starts):
            # The ranges shrink towards their fixed end, and grow from there.
            turn, rest = starts.searchsorted(starts[-1]), items[:, starts[-1] :]
            running = running_totals(rest[0])[None] if join is np.add else _accumulated(join, rest)
            grown = running[:, stops[turn:] - 1 - starts[-1]]
            if not turn:
                return grown
            return np.hstack([_accumulated_backward(join, items[:, : stops[0]])[:, starts[:turn]], grown])
        # A window is the end of one block of its length, and the start of the next.
        length, nothing = int(stops[0] - starts[0]), np.array(empty)[:, None]
        padded = np.hstack([items, nothing.repeat(-items.shape[1] % length, axis=1)])
        blocks = padded.reshape(len(items), -1, length)
        heads, tails = _accumulated(join, blocks), _accumulated_backward(join, blocks)
        heads[..., -1] = nothing
        return join(tails.reshape(padded.shape)[:, starts], heads.reshape(padded.shape)[:, stops - 1])

    def folded(self, name: str, numbers: Floats) -> Floats:
        fold, empty = _FOLDS[name]
        found: Floats = self.joined(fold, numbers[None], [empty])[0]
        return found

    def first_errors(self, boxes: Boxes) -> Boxes:
        """0 where there is none."""
        places = np.append(np.flatnonzero(boxes >= ERROR), len(boxes))
        first = places[places.searchsorted(self.starts)]
        return np.where(first < self.stops, boxes.take(first, mode="clip"), 0)


def lone_moments(numbers: Floats, counts: Floats, order: int) -> Floats:
    """The count, an origin, the mean from there, and the sums of the deviations' powers from 2 to `order`."""
    return np.vstack([counts, numbers, np.zeros((order, len(numbers)))])


def gap_of_means(left: Floats, right: Floats) -> Floats:
    gap: Floats = np.where(left[0] * right[0] > 0, (right[1] - left[1]) + (right[2] - left[2]), 0.0)
    return gap


def joined_moments(left: Floats, right: Floats) -> Floats:
    """The pairwise formulas of Chan and of Pébay."""
    gap, count = gap_of_means(left, right), left[0] + right[0]
    one, other = left[0] / np.maximum(count, 1.0), right[0] / np.maximum(count, 1.0)
    between = gap * gap * left[0] * other
    origin, mean = np.where(left[0] > 0, left[1:3], right[1:3])
    found = [count, origin, mean + gap * other, left[3] + right[3] + between]
    if len(left) > len(found):
        squares, cubes = (one * right[power] - other * left[power] for power in (3, 4))
        spread = between * (1 - 3 * one * other) + 6 * (one * one * right[3] + other * other * left[3])
        found.append(left[4] + right[4] + gap * (between * (one - other) + 3 * squares))
        found.append(left[5] + right[5] + gap * (gap * spread + 4 * cubes))
    return np.array(found)


class Scan:
    """The numbers of a range in each lane."""

    def __init__(self, boxes: Boxes, stretches: Stretches, pool: type[Numbers]) -> None:
        self.boxes, self.stretches, self._pool = boxes, stretches, pool
        self._highest = int(boxes.max())
        self.numbers: Floats = boxes.view(np.float64)  # 0 where a cell does not count
        self.counts = np.broadcast_to(True, len(boxes))
        if self._highest >= BLANK:
            self.numbers, self.counts = pool.select(boxes)

    @staticmethod
    def of(launch: Launch, node: Node, pool: type[Numbers] = Numbers) -> Scan:
        """Of a range, or of an array that is calculated from ranges which move together."""

        def covering(area: Area) -> Area:
            return Area(area.sheet, Corners.fixed(launch.covered(area)[1]))

        def build() -> Scan:
            own = launch.node(node)
            ranges = [each for each in walk(own) if type(each) is Area and not each.corners.is_cell]
            first, *others = (Stretches.of(area, launch.rect, launch.down) for area in ranges)
            if type(node) is Area:
                sheet, rect = launch.covered(node)
                return Scan(sheet.read(rect).ravel(), first, pool)
            cells = launch.operand(with_areas(own, covering), True)
            if not isinstance(cells, Range) or not all(np.array_equal(first, other) for other in others):
                raise Unsuitable
            return Scan(cells.boxes(launch.book.strings, cells.shape).ravel(), first, pool)

        return launch.remember((node, pool.__name__), build)

    def measure(self, name: str) -> Boxes:
        """See `Run`."""
        if name == "error":
            return self.stretches.first_errors(self.boxes)
        with np.errstate(all="ignore"):
            if name == "count":
                found = self.count
            elif name == "last":
                lasts = self.numbers if self._highest < BLANK else running_lasts(self.numbers, self.counts)
                found = np.where(self.count > 0, lasts[self.stretches.stops - 1], 0.0)
            elif name == "squared_deviations":
                found = self.moments(2)[3]
            else:
                found = self.folded(name, np.square(self.numbers) if name == "squares" else self.numbers)
        return found.view(np.int64)

    @functools.cached_property
    def count(self) -> Floats:
        starts, stops = self.stretches
        if self._highest < BLANK:
            return (stops - starts).astype(np.float64)
        running = np.append(0.0, self.counts.cumsum(dtype=np.float64))
        counts: Floats = running[stops] - running[starts]
        return counts

    def folded(self, name: str, terms: Floats) -> Floats:
        """Over the terms of the cells that count."""
        terms = terms if self._highest < BLANK else np.where(self.counts, terms, _FOLDS[name][1])
        return self.stretches.folded(name, terms)

    def moments(self, order: int) -> Floats:
        """See `lone_moments`. The order is 2 or 4."""
        items = lone_moments(self.numbers, self.counts.astype(np.float64), order)
        return np.ascontiguousarray(self.stretches.joined(joined_moments, items, [0.0] * len(items)))


def measured(launch: Launch, node: Node, pool: type[Numbers], measure: str) -> Span:
    """One measure for each lane."""
    in_kernel = (
        type(node) is Area and pool is Numbers and measure in SUMMARISED and _in_kernel(launch, node, measure)
    )
    return in_kernel or Span.of(Scan.of(launch, node, pool).measure(measure))


def _in_kernel(launch: Launch, area: Area, measure: str) -> Span | None:
    """Only of one column, which grows by a cell in each lane."""
    (sheet, rect), lanes = launch.covered(area), launch.rect.size
    ends = launch.at(area), launch.at(area, lanes - 1)
    if rect.width > 1 or ends != (rect._replace(bottom=rect.bottom - lanes + 1), rect):
        return None
    running = launch.executor.running(sheet.span(rect), measure)
    return None if running is None else Span(running.buffer, running.length - lanes, lanes)
