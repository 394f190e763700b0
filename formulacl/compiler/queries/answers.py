"""The host's side of a lookup: what it gives for every key, as tables."""

from __future__ import annotations

import enum
from typing import NamedTuple

import numpy as np

from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.queries.probes import hash_table, reals
from formulacl.compiler.queries.words import Reading
from formulacl.functions.core.criteria import type_bounds
from formulacl.functions.core.indexes import ABSENT, BLANK_RANK, Window
from formulacl.functions.lookup import searching
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.distinct import distinct
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, TEXT, Boxes, Positions


class Strategy(enum.Enum):
    LIKE = enum.auto()  # exact, with wildcards
    EQUAL = enum.auto()  # exact, as XMATCH has it
    ASCENDING = enum.auto()
    DESCENDING = enum.auto()
    NEAREST = enum.auto()
    BINARY = enum.auto()


class Search(NamedTuple):
    method: Strategy
    side: int = 0  # where the nearest value is taken from: -1 below, 1 above
    backward: bool = False
    finds_blanks: bool = False  # otherwise a blank key is 0


def exact_positions(book: Book, cells: Window, reading: Reading, backward: bool) -> Span:
    """A hash table from each word to its first or last position."""
    index, _, length = cells
    words, positions = reading.words(book, index.boxes[:length]), np.arange(min(length, index.size + 1))
    if backward:
        positions[-1] = length - 1
        words, positions = words[::-1], positions[::-1]
    keys, firsts = np.unique(words, return_index=True)
    return hash_table(keys, reals(positions[firsts]))


def stepped_positions(cells: Window, search: Search, lanes: int) -> tuple[Span, Span]:
    """An inexact search gives the same for all keys between two neighbouring ranks, on sorted cells or not.

    These are the ranks, and for each the position for keys just below it and the position for itself.
    """
    steps = distinct(np.append(cells.cells.ranks.words, [BLANK, TEXT, LOGICAL, ERROR, BLANK_RANK, ABSENT]))
    keys = np.stack([steps - 1, steps], axis=1).ravel()
    if search.method is Strategy.NEAREST:
        found = _nearest(cells, keys, search)
    elif search.method is Strategy.BINARY:
        found = _binary(cells, keys, search)
    else:
        found = np.full(len(keys), -1)
        for bounds in map(type_bounds, (0, TEXT, LOGICAL)):
            typed = (keys >= bounds[0]) & (keys < bounds[1])
            found[typed] = _within_type(cells, bounds, keys[typed], search, lanes)
    return Span.of(steps), Span.of(np.where(found < 0, BLANK, reals(found)))


def _within_type(
    cells: Window, bounds: tuple[int, int], keys: Boxes, search: Search, lanes: int
) -> Positions:
    positions, ranks, _ = searching.cells_of_type(cells.cells, bounds)
    firsts = np.append(positions, -1)
    lasts = np.where(firsts == cells.cells.size, cells.stop - 1, firsts)
    if search.method is Strategy.DESCENDING:
        lowest = np.append(-np.minimum.accumulate(ranks), ABSENT)
        places = lowest.searchsorted(-keys)
        return np.where(lowest[places] == -keys, firsts[places], lasts[places - 1])
    if (ranks[1:] >= ranks[:-1]).all():
        return lasts[ranks.searchsorted(keys, "right") - 1]
    if len(keys) > 4 * lanes + 1024:
        raise Unsuitable
    return np.array([searching.bisect(cells, key) for key in keys.tolist()])


def _nearest(cells: Window, keys: Boxes, search: Search) -> Positions:
    index, _, length = cells
    words = index.ranks.words[:length]
    order = words.argsort(kind="stable")
    ranks = np.append(words[order], ABSENT)
    nearest = ranks[ranks.searchsorted(keys) if search.side > 0 else ranks.searchsorted(keys, "right") - 1]
    places = ranks.searchsorted(nearest, "right") - 1 if search.backward else ranks.searchsorted(nearest)
    found = np.where(nearest < ERROR, np.append(order, -1)[places], -1)
    if search.backward:
        found[found == index.size] = length - 1
    blank = searching.find_equal(cells, None, search.backward)
    if blank < 0:
        blank = searching.find_nearest(cells, None, search.side > 0, search.backward)
    found[keys == BLANK_RANK] = blank
    return found


def _binary(cells: Window, keys: Boxes, search: Search) -> Positions:
    index, _, length = cells
    words = index.ranks.words[:length]
    sign = -1 if search.backward else 1
    words, keys = sign * words, sign * keys
    if (words[1:] < words[:-1]).any() or (search.backward and length > index.size):
        raise Unsuitable
    low, high = words.searchsorted(keys), words.searchsorted(keys, "right")
    nearest = low if search.side * sign > 0 else low - 1
    found = np.where(low < high, high - 1 if search.backward else low, nearest if search.side else -1)
    return np.where(found < len(words), found, -1)
