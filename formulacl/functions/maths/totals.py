"""Totals over samples and pairs of samples: NumPy on the host, and loops in kernels.

A `term` holds arithmetic only, so that it takes floats in a kernel and whole arrays on the host.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from formulacl.functions.core.pooled import BLOCK, Numbers, blocked_total
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.twins import compiled_as, leave_to_host
from formulacl.sheet.values import BLANK, ERROR, Boxes, CellError, Floats, Value, raise_first_error

T = TypeVar("T")

Pairs: TypeAlias = tuple[Floats, Floats]

# Below this many cells, working a result out again is cheaper than keeping it.
_WORTH_KEEPING = 256
# Above this many, the host's sorting and keeping beat a kernel, which starts afresh in every row.
LONGEST_IN_KERNEL = 1024


def cell_count(cells: Range) -> int:
    height, width = cells.shape
    return height * width


def cell_at(cells: Range, index: int) -> Value:
    """The cell at a position in row order. An error there is raised."""
    width = cells.shape[1]
    value = cells[index // width, index % width]
    if isinstance(value, CellError):
        raise value
    return value


def total_in_blocks(terms: Iterable[float]) -> float:
    """`blocked_total` for kernels."""
    total = block = 0.0
    filled = 0
    for term in terms:
        if filled == BLOCK:
            total, block, filled = total + block, 0.0, 0
        block += term
        filled += 1
    return total + block


def _built_afresh(build: Callable[..., T], *ranges: Range) -> T:
    if cell_count(ranges[0]) > LONGEST_IN_KERNEL:
        leave_to_host()
    return build(*ranges)


@compiled_as(_built_afresh)
def kept(build: Callable[..., T], *ranges: Range) -> T:
    """`build(*ranges)`, worked out once for all the formulas that read the same long ranges."""
    if len(ranges[0].areas) > 1 or cell_count(ranges[0]) < _WORTH_KEEPING:
        return build(*ranges)
    # A marker is replaced when its range changes, and the key with it.
    markers = [cells.derived("marker", object) for cells in ranges[1:]]
    return ranges[0].derived((build, *markers), lambda: build(*ranges))


@compiled_as(lambda cells: cells.numbers())
def numbers_in(cells: Range) -> Numbers:
    """The numbers of a range. Only `len`, iteration and `total_of` compile for them."""
    return Numbers([cells])


@compiled_as(lambda numbers, term: total_in_blocks(term(number) for number in numbers))
def total_of(numbers: Numbers, term: Callable[[Any], Any]) -> float:
    with np.errstate(all="ignore"):
        return blocked_total(term(numbers.array()))


def _flat_boxes(cells: Range) -> Boxes:
    """In row order, without the blank rows at the end."""
    height, width = cells.shape
    return cells.boxes(shape=(cells.used_shape[0] if cells.fill is None else height, width)).ravel()


def _first_error(boxes: Boxes) -> Boxes:
    """Its position, if there is one."""
    return np.flatnonzero(boxes >= ERROR)[:1]


def raise_lone_error(cells: Range) -> None:
    """An error in place of a range, as a deleted reference leaves, comes before any complaint of its size."""
    if cell_count(cells) == 1:
        cell_at(cells, 0)


def _check_sizes(first: Range, second: Range) -> None:
    raise_lone_error(first)
    raise_lone_error(second)
    if cell_count(first) != cell_count(second):
        raise CellError.NA


def _checked_ranges(first: Range, second: Range) -> tuple[Range, Range]:
    _check_sizes(first, second)
    for index in range(cell_count(first)):
        cell_at(first, index)
        cell_at(second, index)
    return first, second


@compiled_as(_checked_ranges)
def paired(first: Range, second: Range) -> Pairs:
    """The positions at which both ranges hold a number, for `pair_count` and `pair_total`."""
    _check_sizes(first, second)
    left, right = _flat_boxes(first), _flat_boxes(second)
    # Errors are met pair by pair.
    faults = [(int(at), side) for side, boxes in enumerate((left, right)) for at in _first_error(boxes)]
    if faults:
        at, side = min(faults)
        raise_first_error((left, right)[side][at:])
    left, right = left[: len(right)], right[: len(left)]
    both = (left < BLANK) & (right < BLANK)
    return left[both].view(np.float64), right[both].view(np.float64)


def _each_pair(ranges: tuple[Range, Range]) -> Iterator[tuple[float, float]]:
    first, second = ranges
    for index in range(cell_count(first)):
        left, right = cell_at(first, index), cell_at(second, index)
        if isinstance(left, float) and isinstance(right, float):
            yield left, right


@compiled_as(lambda ranges: sum(1 for _ in _each_pair(ranges)))
def pair_count(pairs: Pairs) -> int:
    return len(pairs[0])


@compiled_as(lambda ranges, term: total_in_blocks(term(left, right) for left, right in _each_pair(ranges)))
def pair_total(pairs: Pairs, term: Callable[[Any, Any], Any]) -> float:
    with np.errstate(all="ignore"):
        return blocked_total(term(*pairs))
