"""Finds the words, or the rows of some columns, that differ, so that work is done once for each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from formulacl.sheet.values import Boxes, Positions


def distinct(words: Boxes) -> Boxes:
    """In order. `np.unique` would first import NumPy's masked arrays, which takes 15 ms."""
    ascending = np.sort(words, axis=None)
    return ascending[np.append(True, ascending[1:] != ascending[:-1])] if words.size else ascending


def coded(words: Boxes) -> tuple[Boxes, Positions]:
    """The distinct words in order, and which of them each word is."""
    if not len(words):
        return words, np.empty(0, np.intp)
    low = int(words.min())
    if (spread := int(words.max()) - low + 1) <= 8 * len(words):  # as texts are, which are small indexes
        slots, is_present = words - low, np.zeros(spread, bool)
        is_present[slots] = True
        used = np.flatnonzero(is_present)
        return used + low, _codes(used, spread)[slots]
    if len(words) >= 4096 and len(found := distinct(words)) <= 256:
        # So few that some multiplier gives each its own slot, which is far quicker than sorting positions.
        for power in range(1, 64):
            multiplier, shift = np.uint64(pow(0x9E3779B97F4A7C15, power, 2**64)), np.uint64(48)
            own = found.view(np.uint64) * multiplier >> shift
            if len(set(own.tolist())) == len(found):
                slots = (words.view(np.uint64) * multiplier >> shift).view(np.int64)
                return found, _codes(own.view(np.int64), 1 << 16)[slots]
    return np.unique(words, return_inverse=True)


def _codes(used: Positions, size: int) -> Positions:
    codes = np.empty(size, np.intp)
    codes[used] = np.arange(len(used))
    return codes


def distinct_rows(columns: Sequence[Boxes], length: int) -> tuple[Positions, Positions]:
    """One row for each distinct combination, and for every row the number of its combination."""
    count, numbers = 1, np.zeros(length, np.intp)
    for column in columns:
        found, own = coded(column)
        if len(found) > 1:
            found, numbers = coded(numbers * len(found) + own) if count > 1 else (found, own)
            count = len(found)
    rows = np.zeros(count, np.intp)
    rows[numbers] = np.arange(length)
    return rows, numbers
