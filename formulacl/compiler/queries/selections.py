"""For every lane at once: the records that pass its tests, and what they add up to."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from formulacl.compiler.costs import MOST_IN_ORDER
from formulacl.compiler.queries.records import CANCELLED, is_exact_in_any_order, running_sums
from formulacl.functions.core.pooled import BLOCK
from formulacl.sheet.distinct import coded, distinct_rows
from formulacl.sheet.values import Boxes, Floats, Mask, Positions

_SIDES = {"=": ("left", "right"), "<>": ("left", "right"), ">": ("right", ""), ">=": ("left", "")}
_SIDES |= {"<": ("", "left"), "<=": ("", "right")}


class RankBound(NamedTuple):
    """A record passes if its rank is from the lane's `low` to below its `high`; with "<>", if it is not."""

    operator: str
    ranks: Positions
    low: Positions
    high: Positions

    @staticmethod
    def of(operator: str, words: Boxes, keys: Boxes) -> RankBound:
        steps, ranks = coded(words)
        low, high = (
            steps.searchsorted(keys, side) if side else np.full(len(keys), end)  # type: ignore[call-overload]
            for side, end in zip(_SIDES[operator], (0, len(steps)), strict=True)
        )
        return RankBound(operator, ranks, low, high)

    def passes(self, records: Positions, lane: int) -> Mask:
        ranks = self.ranks[records]
        inside: Mask = (ranks >= self.low[lane]) & (ranks < self.high[lane])
        return ~inside if self.operator == "<>" else inside

    @property
    def is_one_sided(self) -> bool:
        return self.operator != "<>" and (not self.low.any() or self.high.min() > self.ranks.max())


class Candidates(NamedTuple):
    """Each lane has the records in `order` from its `low` to below its `high`."""

    order: Positions
    low: Positions
    high: Positions

    def pairs(self, lanes: Positions) -> Positions:
        """A word for each record of these lanes. Its upper half is the lane's place among them."""
        lengths = self.high[lanes] - self.low[lanes]
        owners = np.arange(len(lanes)).repeat(lengths)
        places = np.arange(len(owners)) + (self.high[lanes] - lengths.cumsum())[owners]
        words: Positions = owners << 32 | self.order[places]
        return words


def _merged(bounds: Sequence[RankBound]) -> list[RankBound]:
    """Two comparisons of one column are one interval. Those with two ends come first, and "<>" last."""
    merged: list[RankBound] = []
    for bound in bounds:
        for place, other in enumerate(merged):
            if "<>" not in (bound.operator, other.operator) and np.array_equal(bound.ranks, other.ranks):
                low, high = np.maximum(bound.low, other.low), np.minimum(bound.high, other.high)
                merged[place] = other._replace(low=low, high=high)
                break
        else:
            merged.append(bound)
    return sorted(merged, key=lambda bound: (bound.operator == "<>", bound.is_one_sided))


class Selections:
    """Equalities pick a group, and one comparison cuts a run from it. The others thin that run out.

    `starts` are the records from which each lane counts its blocks of addition. `askers` are the
    lanes' numbers in their strip. `places` are those of the records in the array, if it has others too.
    """

    def __init__(
        self,
        size: int,
        bounds: Sequence[RankBound],
        starts: Positions,
        askers: Positions,
        places: Positions | None = None,
    ) -> None:
        self._given, self.places = bounds, np.arange(size) if places is None else places
        self.lanes, self.starts, self.askers = len(starts), starts, askers
        keys = [bound for bound in bounds if bound.operator == "="]
        _, groups = distinct_rows(
            [np.append(key.ranks, np.where(key.low < key.high, key.low, -1)) for key in keys],
            size + self.lanes,
        )
        self._groups, self._asked = groups[:size], groups[size:]
        self._bounds = self._others = _merged([bound for bound in bounds if bound.operator != "="])
        words, low, high = self._groups, self._asked, self._asked + 1
        if self._bounds and self._bounds[0].operator != "<>":
            cut, *self._others = self._bounds
            words, low = words * (size + 1) + cut.ranks, low * (size + 1)
            low, high = low + cut.low, low + np.maximum(cut.low, cut.high)
        self._order = words.argsort(kind="stable")
        self._low, self._high = words[self._order].searchsorted([low, high])
        self._edges = np.append(0, np.bincount(self._groups, minlength=groups.max() + 1).cumsum())

    @property
    def candidates(self) -> Candidates:
        """Before they are thinned out."""
        return Candidates(self._order, self._low, self._high)

    def each(self) -> tuple[Iterator[tuple[int, Positions]], Positions]:
        """A lane and its records in order, for each distinct question; and each lane's question."""
        ends = [end for bound in self._others for end in (bound.low, bound.high)]
        examples, questions = distinct_rows([self._low, self._high, self.starts, *ends], self.lanes)
        return ((lane, self._records(lane)) for lane in examples.tolist()), questions

    @functools.cached_property
    def _by_group(self) -> Positions:
        return self._groups.argsort(kind="stable")

    def _records(self, lane: int) -> Positions:
        found, bounds = self._order[self._low[lane] : self._high[lane]], self._others
        if not self._bounds:
            return found
        group = self._by_group[self._edges[self._asked[lane]] : self._edges[self._asked[lane] + 1]]
        wide = len(found) * 4 > len(group) > 256  # testing the group beats sorting the run
        if wide:
            found, bounds = group, self._bounds
        for bound in bounds:
            found = found[bound.passes(found, lane)]
        return found if wide else np.sort(found)

    @property
    def _climbs(self) -> bool:
        return len(self._others) <= 1 and all(bound.is_one_sided for bound in self._others)

    @property
    def _is_vast(self) -> bool:
        return bool(self._bounds and (self._high - self._low).sum() > MOST_IN_ORDER)

    @functools.cached_property
    def _halves(self) -> list[Selections]:
        """The records on either side of what one "<>" leaves out, if trees can serve those."""
        unequal = [bound for bound in self._given if bound.operator == "<>"]
        if len(unequal) != 1:
            return []
        (_, ranks, low, high), size = unequal[0], len(self._groups)
        rest = [bound for bound in self._given if bound.operator != "<>"]
        sides = RankBound("<", ranks, 0 * low, low), RankBound(">", ranks, high, np.full(self.lanes, size))
        halves = [Selections(size, [*rest, side], self.starts, self.askers) for side in sides]
        return halves if all(half._climbs for half in halves) else []

    def ascending(self, numbers: Floats) -> tuple[Floats, Positions]:
        """Where all tests are equalities: the numbers in order within groups, and where each lane's begin."""
        return numbers[np.lexsort((numbers, self._groups))], self._low

    def reduce(self, join: np.ufunc, numbers: Floats, empty: float) -> Floats:
        """In any order."""
        if not self._bounds:
            results = np.full(len(self._edges), empty)
            join.at(results, self._groups, numbers)
            return results[self._asked]
        if not self._others and join is np.add:
            running = np.append(0.0, numbers[self._order].cumsum())
            totals: Floats = running[self._high] - running[self._low]
            return totals
        if self._climbs:
            return self._climbed(join, numbers, empty)
        if self._is_vast and (halves := self._halves):
            found: Floats = join(*(half.reduce(join, numbers, empty) for half in halves))
            return found
        selections, questions = self.each()
        return np.array([join.reduce(numbers[found], initial=empty) for _, found in selections])[questions]

    def count(self, met: Mask) -> Floats:
        return self.reduce(np.add, met.astype(np.float64), 0.0)

    def first(self, met: Mask) -> Floats:
        """Infinite where there is none."""
        return self.reduce(np.minimum, np.where(met, np.arange(len(met)), np.inf), np.inf)

    def _climbed(self, join: np.ufunc, numbers: Floats, empty: float) -> Floats:
        """A run is made of the nodes of a segment tree, and each node is sorted by the second comparison."""
        size, results = len(numbers), np.full(self.lanes, empty)
        ranks, edges = np.zeros(size, np.intp), np.ones(self.lanes, np.intp)
        for _, own, low, high in self._others:
            ranks, edges = (size - 1 - own, size - low) if low.any() else (own, high)
        padding = 0, (1 << (size - 1).bit_length()) - size
        ranks, numbers = np.pad(ranks[self._order], padding), np.pad(numbers[self._order], padding)
        low, high, level = self._low, self._high, 0
        while (left := low < high).any():
            words = (np.arange(len(ranks)) >> level) * (size + 1) + ranks
            order = words.argsort(kind="stable")
            words, ranks, numbers = words[order], ranks[order], numbers[order]
            running = join.accumulate(numbers.reshape(-1, 1 << level), axis=1).ravel()
            for end, nodes in ((low, low), (high, high - 1)):
                lanes = np.flatnonzero(left & (end % 2 == 1))
                nodes = nodes[lanes]
                stops = (
                    words.searchsorted(nodes * (size + 1) + edges[lanes])
                    if self._others
                    else (nodes + 1) << level
                )
                results[lanes] = join(
                    results[lanes], np.where(stops > nodes << level, running[stops - 1], empty)
                )
            low, high, level = (low + 1) >> 1, high >> 1, level + 1
        return results

    def total(self, numbers: Floats) -> Floats:
        """In the order of `blocked_total`, unless that would take long and the numbers do not cancel."""
        if is_exact_in_any_order(numbers):
            return self.reduce(np.add, numbers, 0.0)
        order, filled = self._order, self._low < self._high
        firsts = np.diff(self._groups[order], prepend=-1) != 0
        in_row_order = (firsts | (np.diff(order, prepend=-1) > 0)).all()
        if in_row_order and not self._others and not self.starts.any() and firsts[self._low[filled]].all():
            running = _running_in_blocks(numbers[order], self.places[order], firsts)
            return np.where(filled, running[self._high - 1], 0.0)

        def in_order(lane: int, found: Positions) -> Any:
            return np.bincount((self.places[found] - self.starts[lane]) // BLOCK, numbers[found], 1).cumsum()[
                -1
            ]

        if self._is_vast and (trees := [self] if self._climbs else self._halves):
            totals, sizes = (
                np.sum([tree._climbed(np.add, terms, 0.0) for tree in trees], 0)
                for terms in (numbers, np.abs(numbers))
            )
            for lane in np.flatnonzero(np.abs(totals) < sizes * CANCELLED).tolist():
                totals[lane] = in_order(lane, self._records(lane))
            return cast(Floats, totals)
        selections, questions = self.each()
        return np.array(list(itertools.starmap(in_order, selections)), np.float64)[questions]


def _running_in_blocks(numbers: Floats, rows: Positions, firsts: Mask) -> Floats:
    """The total of each group up to each of its records. `firsts` marks where a group begins."""
    opens = firsts | (np.diff(rows // BLOCK, prepend=-1) != 0)
    edges = np.flatnonzero(np.append(opens, True))
    within = running_sums(numbers, edges)
    firsts = firsts[opens]
    through = running_sums(within[edges[1:] - 1], np.flatnonzero(np.append(firsts, True)))
    before: Floats = np.where(firsts, 0.0, np.roll(through, 1))[opens.cumsum() - 1]
    return before + within
