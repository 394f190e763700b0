"""The searches behind the lookup functions. Each gives a position from 0, or -1."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from formulacl.functions.core.criteria import matching_keys, type_bounds
from formulacl.functions.core.indexes import Index, Window
from formulacl.functions.core.wildcards import has_wildcards
from formulacl.records import NamedTuple
from formulacl.sheet.values import ERROR, Boxes, Positions, Value


def find_equal(cells: Window, value: Value, last: bool = False) -> int:
    index, start, stop = cells
    key = index.key(value)
    if cells.stored < stop - start and key == index.keys.words[-1]:
        found = -1 if last else index.keys.find(key, start, stop)
        return stop - start - 1 if last else cells.stored if found < 0 else found
    return index.keys.find(key, start, stop, last)


def find_collated(cells: Window, value: Value, last: bool) -> int:
    """As `find_equal`, but text is equal where `=` says so, as "ß" and "ss" are."""
    index, start, stop = cells
    if isinstance(value, str) and not (value.isascii() and index.texts.are_ascii):
        return index.ranks.find(index.rank(value), start, stop, last)
    return find_equal(cells, value, last)


def find_any(cells: Window, keys: Sequence[int], last: bool) -> int:
    index, start, stop = cells
    if len(keys) * 64 > cells.stored:
        found = np.isin(index.keys.words[start:stop], keys).nonzero()[0]
        if last and len(found) and start + found[-1] == index.size:
            return stop - start - 1
        return int(found[-last]) if len(found) else -1
    places = [place for key in keys if (place := index.keys.find(key, start, stop, last)) >= 0]
    return (max if last else min)(places, default=-1)


def find_like(cells: Window, value: Value, last: bool = False) -> int:
    """As `find_equal`, but text is a wildcard pattern."""
    if not isinstance(value, str) or not has_wildcards(value):
        return find_equal(cells, value, last)
    return cells.cells.remember(
        ("like", value, last, *cells[1:]), lambda: find_any(cells, matching_keys(cells.cells, value), last)
    )


def find_nearest(cells: Window, value: Value, larger: bool, last: bool) -> int:
    """The value, or else the next smaller or larger one, in cells of any order."""
    index, start, stop = cells
    ranks, rank = index.ranks, min(index.rank(value), ERROR - 1)  # a blank is above all other values
    if ranks.worth_sorting():
        place = bisect_left(ranks.ascending.data, rank + (not larger)) - (not larger)
        if place < 0 or place > index.size or ranks.ascending[place] >= ERROR:
            return -1
        if (found := ranks.find(int(ranks.ascending[place]), start, stop, last)) >= 0:
            return found
    words = ranks.words[start:stop]
    words = words[(words >= rank) & (words < ERROR) if larger else words <= rank]
    return ranks.find(int(words.min() if larger else words.max()), start, stop, last) if len(words) else -1


class OfOneType(NamedTuple):
    """The cells of one type, in their order. The last may be the one that stands for all past the end."""

    positions: Positions
    ranks: Boxes
    run_ends: Positions  # for each, the last of the equal ones that follow it


def cells_of_type(index: Index, bounds: tuple[int, int]) -> OfOneType:
    def build() -> OfOneType:
        words = index.ranks.words
        positions = ((words >= bounds[0]) & (words < bounds[1])).nonzero()[0]
        ranks = words[positions]
        ends = np.append((ranks[1:] != ranks[:-1]).nonzero()[0], len(ranks) - 1)
        return OfOneType(positions, ranks, ends.repeat(np.diff(ends, prepend=-1)))

    return index.remember(("typed", bounds), build)


def bisect(cells: Window, rank: int) -> int:
    """Excel's approximate match: the last cell not above a rank, if the cells ascend.

    If they do not, it is whatever the halving lands on. Cells of other types are stepped over.
    """
    index, start, stop = cells
    typed = cells_of_type(index, type_bounds(rank))
    positions, ranks = typed.positions.data, typed.ranks.data
    low, high, found = start, stop - 1, start - 1
    while low <= high:
        middle = (low + high) // 2
        place = bisect_left(positions, min(middle, index.size))
        if place == len(positions) or positions[place] > high or ranks[place] > rank:
            high = middle - 1
        elif ranks[place] == rank:
            found = positions[min(typed.run_ends[place], bisect_left(positions, high + 1) - 1)]
            return (high if found == index.size else found) - start
        else:
            found = max(positions[place], middle)
            low = found + 1
    return found - start


def descend(index: Index, value: Value, length: int) -> int:
    """MATCH's -1, which reads on until a cell of the value's type is no longer above it."""
    rank = index.rank(value)
    typed = cells_of_type(index, bounds := type_bounds(rank))
    lowest = index.remember(("lowest", bounds), lambda: -np.minimum.accumulate(typed.ranks))
    place = bisect_left(lowest.data, -rank)
    if place == len(lowest) or lowest[place] != -rank:
        place -= 1
        if place >= 0 and typed.positions[place] == index.size:
            return length - 1
    return int(typed.positions[place]) if place >= 0 else -1


def bisect_all_types(cells: Window, value: Value, match_mode: int, descending: bool) -> int:
    """XLOOKUP's binary search, which orders the types as sorting does."""
    index, start, stop = cells
    words, rank = index.ranks.words, index.rank(value)
    low, high = 0, stop - start - 1
    while low <= high:
        middle = (low + high) // 2
        met = words.item(min(start + middle, index.size))
        if met == rank:
            # Of equal cells, it takes the first if they ascend, and the last if they descend.
            if start + middle >= index.size:
                return high if descending else middle
            edges = index.remember("runs", lambda: np.r_[True, words[1:] != words[:-1], True].nonzero()[0])
            place = bisect_right(edges.data, start + middle)
            return (
                min(high, int(edges[place]) - 1 - start)
                if descending
                else max(low, int(edges[place - 1]) - start)
            )
        low, high = (middle + 1, high) if (met < rank) != descending else (low, middle - 1)
    nearest = low if (match_mode > 0) != descending else high
    return nearest if match_mode and nearest < stop - start else -1


def find_text(cells: Window, boxes: Sequence[int], last: bool) -> int:
    """A cell that holds one of these very texts, in the same case."""
    found = np.isin(cells.cells.boxes[cells.start : cells.stop], boxes).nonzero()[0]
    return int(found[-last]) if len(found) else -1
