"""Samples in order. The host sorts them once; a kernel has no room to, and counts instead."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from formulacl.functions.core.cells import cell_count
from formulacl.functions.core.coercion import to_number
from formulacl.functions.core.keeping import LONGEST_IN_KERNEL, kept
from formulacl.functions.core.pooled import Numbers, blocked_total
from formulacl.functions.core.ranges import Array, Range
from formulacl.functions.core.twins import compiled_as, leave_to_host
from formulacl.records import NamedTuple
from formulacl.sheet.values import Floats


class Neighbours(NamedTuple):
    """Where a number stands in a sample."""

    smaller: int
    equal: int
    below: float  # the nearest smaller number, or minus infinity
    above: float


def _unless_coerced(cells: Range) -> list[float]:
    if cell_count(cells) == 1 and isinstance(cells[0, 0], str | bool):
        leave_to_host()
    return cells.numbers()


@compiled_as(_unless_coerced)
def _sorted_range(cells: Range) -> Floats:
    if isinstance(cells, Array) and cells.shape == (1, 1) and cells[0, 0] is not None:
        return np.array([to_number(cells[0, 0])])  # as in SMALL("3", 1)
    return np.sort(cells.number_array())


def in_order(cells: Range) -> Floats:
    """A sample for `len` and the other functions of this module."""
    return kept(_sorted_range, cells)


def _if_short(numbers: Numbers) -> Numbers:
    if len(numbers) > LONGEST_IN_KERNEL:
        leave_to_host()
    return numbers


@compiled_as(_if_short)
def pooled_in_order(numbers: Numbers) -> Floats:
    return np.sort(numbers.array())


def _neighbours_by_counting(sample: Iterable[float], x: float) -> Neighbours:
    smaller, equal, below, above = 0, 0, -math.inf, math.inf
    for number in sample:
        if number < x:
            smaller, below = smaller + 1, max(below, number)
        elif number > x:
            above = min(above, number)
        else:
            equal += 1
    return Neighbours(smaller, equal, below, above)


@compiled_as(_neighbours_by_counting)
def neighbours(sample: Floats, x: float) -> Neighbours:
    start, stop = int(sample.searchsorted(x)), int(sample.searchsorted(x, "right"))
    below = sample.item(start - 1) if start else -math.inf
    return Neighbours(start, stop - start, below, sample.item(stop) if stop < len(sample) else math.inf)


def _nth_by_bisection(sample: Iterable[float], index: int) -> float:
    """Halves the interval of values, and moves its ends in to the nearest members each time."""
    low, high = math.inf, -math.inf
    for number in sample:
        low, high = min(low, number), max(high, number)
    while low < high:
        middle = min(max(low / 2 + high / 2, low), high)
        around = _neighbours_by_counting(sample, middle)
        if index < around.smaller:
            high = around.below
        elif index >= around.smaller + around.equal:
            low = around.above
        else:
            return middle
    return low


@compiled_as(_nth_by_bisection)
def nth(sample: Floats, index: int) -> float:
    """The number at a position from 0, which must exist."""
    return sample.item(index)


def _pair_by_counting(sample: Iterable[float], index: int) -> tuple[float, float]:
    number = _nth_by_bisection(sample, index)
    around = _neighbours_by_counting(sample, number)
    is_repeated = index + 1 < around.smaller + around.equal
    return number, number if is_repeated or around.above == math.inf else around.above


@compiled_as(_pair_by_counting)
def nth_and_next(sample: Floats, index: int) -> tuple[float, float]:
    """The last number is its own successor."""
    return sample.item(index), sample.item(min(index + 1, len(sample) - 1))


def _total_by_counting(sample: Iterable[float], first: int, last: int) -> float:
    low, high = _nth_by_bisection(sample, first), _nth_by_bisection(sample, last)
    if low == high:
        return low * (last - first + 1)
    total, up_to_low, below_high = 0.0, 0, 0
    for number in sample:
        total += number if low < number < high else 0.0
        up_to_low += number <= low
        below_high += number < high
    return total + low * (up_to_low - first) + high * (last + 1 - below_high)


@compiled_as(_total_by_counting)
def total_between(sample: Floats, first: int, last: int) -> float:
    """The sum of the numbers at these positions and all between."""
    return blocked_total(sample[first : last + 1])
