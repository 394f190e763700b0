"""The host's side of a criteria function: its records in groups, and what each group or run adds up to."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formulacl.compiler.queries.probes import hash_table, reals
from formulacl.functions.core.ranges import number_boxes
from formulacl.functions.core.traits import Fold
from formulacl.sheet.column import Span
from formulacl.sheet.distinct import coded
from formulacl.sheet.values import BLANK, ERROR, Boxes, CellError, Floats, Mask, Positions, error_box

_SHORT_RUN = 64
# A sum from a tree is not added in the order of the rows. Where it cancels this far, it is added again.
CANCELLED = 1e-6

# The measures of some records. "error" is the position of the first one, and "doubt" the sum of their sizes.
EMPTY = {"total": 0.0, "doubt": 0.0, "count": 0.0, "least": np.inf, "greatest": -np.inf, "error": np.inf}
JOINS: dict[str, np.ufunc] = {"least": np.minimum, "error": np.minimum, "greatest": np.maximum}  # else np.add


class Codes:
    """A number from 0 for each distinct word, and each record's number."""

    def __init__(self, keys: Boxes, of_records: Positions) -> None:
        self._keys, self.of_records, self.count = keys, of_records, len(keys)

    @staticmethod
    def of(words: Boxes) -> Codes:
        return Codes(*coded(words))

    @cached_property
    def table(self) -> Span:
        return hash_table(self._keys, reals(np.arange(self.count)))

    def paired(self, other: Codes) -> Codes:
        """The words are the bits of `own code * other.count + other code`."""
        return Codes.of(reals(self.of_records * other.count + other.of_records))


def per_group(fold: Fold, codes: Codes, kept: Mask | None, values: Boxes) -> Span:
    """The result for each group, and last for no group. `bincount` adds in the order of the rows."""
    groups, size = codes.of_records, codes.count + 1
    if kept is not None:
        rows = kept.nonzero()[0]
        groups, values = groups[rows], values[rows]
    if fold is Fold.COUNT:
        return Span.of(reals(np.bincount(groups, minlength=size)))
    errors = (values >= ERROR).nonzero()[0][::-1]
    failed, failures = groups[errors], values[errors]
    if not (counts := values < BLANK).all():
        groups, values = groups[counts], values[counts]
    numbers = values.view(np.float64)
    results: NDArray[Any]
    with np.errstate(all="ignore"):
        if fold in (Fold.SUM, Fold.AVERAGE):
            results = np.bincount(groups, numbers, size)
        else:
            results = np.full(size, np.inf if fold is Fold.MIN else -np.inf)
            (np.minimum if fold is Fold.MIN else np.maximum).at(results, groups, numbers)
            results[np.isinf(results)] = 0
        if fold is Fold.AVERAGE:
            sizes = np.bincount(groups, minlength=size)
            boxes = np.where(sizes, number_boxes(results / sizes), error_box(CellError.DIV0))
        else:
            boxes = number_boxes(results.astype(np.float64))
    boxes[failed] = failures  # the first in each group is written last
    return Span.of(boxes)


class Runs:
    """The records group by group, and within a group by rank, or else in the order of the rows."""

    def __init__(self, order: Positions, starts: Positions, ranks: Boxes | None) -> None:
        self.order, self._starts, self._ranks = order, starts, ranks

    @staticmethod
    def of(codes: Codes, kept: Mask | None, ranks: Boxes | None) -> Runs:
        order = np.arange(len(codes.of_records)) if kept is None else kept.nonzero()[0]
        if ranks is not None:
            order = order[ranks[order].argsort(kind="stable")]
        groups = codes.of_records[order]
        starts = np.append(0, np.bincount(groups, minlength=codes.count).cumsum())
        # NumPy sorts 16-bit integers by radix.
        return Runs(
            order[(groups.astype(np.uint16) if codes.count < 1 << 16 else groups).argsort(kind="stable")],
            starts,
            ranks,
        )

    @cached_property
    def longest(self) -> int:
        return int(np.diff(self._starts).max())

    @cached_property
    def starts(self) -> Span:
        return Span.of(reals(self._starts))

    @cached_property
    def positions(self) -> Span:
        """Their bits ascend as the numbers do, so they can be searched."""
        return Span.of(reals(self.order))

    @cached_property
    def ranks(self) -> Span:
        assert self._ranks is not None
        return Span.of(self._ranks[self.order])

    def running_totals(self, values: Boxes) -> Span:
        """The sum of each group up to each of its records, added from the first."""
        return Span.of(running_sums(_numbers(values[self.order], 0.0), self._starts).view(np.int64))

    def running_counts(self, values: Boxes) -> Span:
        """How many numbers come before each place."""
        return Span.of(reals(np.append(0, (values[self.order] < BLANK).cumsum())))

    def leaves(self, values: Boxes, measure: str) -> Floats:
        """A measure of each record. Those of "error" or "doubt" are none if there is nothing to find."""
        boxes = values[self.order]
        if measure == "error":
            failed = boxes >= ERROR
            return np.where(failed, self.order, np.inf) if failed.any() else np.empty(0)
        if measure == "doubt":
            numbers = _numbers(boxes, 0.0)
            return np.abs(numbers) if _may_cancel(numbers) else np.empty(0)
        return (boxes < BLANK).astype(np.float64) if measure == "count" else _numbers(boxes, EMPTY[measure])

    def tree(self, values: Boxes, measure: str) -> Span:
        """A segment tree of a measure."""
        leaves, join = self.leaves(values, measure), JOINS.get(measure, np.add)
        nodes, stop = np.concatenate([leaves, leaves]), len(leaves)
        with np.errstate(all="ignore"):
            while stop > 1:
                start = (stop + 1) // 2
                nodes[start:stop] = join(nodes[2 * start : 2 * stop : 2], nodes[2 * start + 1 : 2 * stop : 2])
                stop = start
        return Span.of(nodes.view(np.int64))


def running_sums(numbers: Floats, edges: Positions) -> Floats:
    """Added from left to right, and afresh from each edge. The last edge is the end."""
    totals, firsts, lengths = numbers.copy(), edges[:-1], np.diff(edges)
    long = lengths > _SHORT_RUN
    with np.errstate(all="ignore"):
        for first, length in zip(firsts[long].tolist(), lengths[long].tolist(), strict=True):
            totals[first : first + length] = totals[first : first + length].cumsum()
        for step in range(1, _SHORT_RUN):
            left = (lengths > step) & (lengths <= _SHORT_RUN)
            firsts, lengths = firsts[left], lengths[left]
            totals[firsts + step] += totals[firsts + step - 1]
    return totals


def is_exact_in_any_order(numbers: Floats) -> bool:
    return bool((numbers == np.floor(numbers)).all() and np.abs(numbers * 2.0**-53).sum() < 1)


def _may_cancel(numbers: Floats) -> bool:
    """Whether the order of addition can matter beyond the last digits."""
    return not ((numbers >= 0).all() or (numbers <= 0).all() or is_exact_in_any_order(numbers))


def _numbers(boxes: Boxes, otherwise: float) -> Floats:
    return np.where(boxes < BLANK, boxes.view(np.float64), otherwise)
