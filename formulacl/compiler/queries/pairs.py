"""The elements of a keyed array whose tests are alternatives, or that uses a lane's values outside them.

The array is calculated only for the pairs of a lane and a record that its cover leaves.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from formulacl.compiler.costs import ELEMENTS_PER_PAIR, PAIRS_PER_LANE
from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.queries.covers import MODERATE
from formulacl.compiler.queries.elements import Elements, unselected
from formulacl.compiler.queries.keyed import CONTAINS, IDENTICAL, KEY, Keyed
from formulacl.compiler.queries.reducers import Reducer, Strip
from formulacl.compiler.queries.selections import Candidates, RankBound, Selections
from formulacl.formula.nodes import Literal, Node, Operation
from formulacl.functions.core.indexes import Index
from formulacl.functions.core.ranges import BoxArray, Range
from formulacl.sheet.distinct import coded
from formulacl.sheet.values import BLANK, ERROR, PENDING, TEXT, Boxes, Mask, Positions

_AT_ONCE = 1 << 18  # pairs


def elements_of(launch: Strip, reducer: Reducer, keyed: Keyed) -> Elements:
    return (Pairs if keyed.alternatives else Elements)(launch, reducer, keyed)


class Pairs(Elements):
    def _answer(self, lanes: Positions, odd_keys: Sequence[int]) -> Boxes:
        results, usual = np.full(len(lanes), PENDING), self._moderate_lanes()[lanes]
        if any(odd_keys) or not usual.any():
            return results
        lanes, same = self.distinct(lanes[usual])
        always, background = self._outside_the_cover(int(lanes[0]))
        starts, stops = (ends[lanes] for ends in self._stretch or self._whole())
        alternatives = [self._runs(tests, lanes, starts, stops) for tests in self._keyed.alternatives]
        # Each lane also gets the first of the errors that all share, or else any record, so as to have one.
        errors = np.append(np.flatnonzero(always), len(always))
        firsts = errors[errors.searchsorted(starts)]
        each = np.arange(len(lanes))
        alternatives.append(Candidates(np.where(firsts < stops, firsts, starts), each, each + 1))
        ends = np.sum([runs.high - runs.low for runs in alternatives], 0).cumsum()
        if ends[-1] > len(lanes) * (len(always) // ELEMENTS_PER_PAIR + PAIRS_PER_LANE):
            raise Unsuitable
        found = []
        for some in np.split(each, np.flatnonzero(np.diff(ends // _AT_ONCE)) + 1):
            words = np.sort(np.concatenate([runs.pairs(some) for runs in alternatives]))
            owners, records = np.divmod(words[np.diff(words, prepend=-1) != 0], 1 << 32)
            inside = (records >= starts[some][owners]) & (records < stops[some][owners])
            owners, records = owners[inside], records[inside]
            numbers = np.arange(len(some))
            selections = Selections(
                len(records),
                [RankBound("=", owners, numbers, numbers + 1)],
                0 * numbers,
                lanes[some],
                records - starts[some][owners],
            )
            has_all = np.bincount(owners) == (stops - starts)[some]
            terms = self._terms_of_pairs(lanes[some][owners], records)
            answers = self._reduced_pairs(selections, terms, np.where(has_all, BLANK, background))
            # Where a lane's own tests put that error right, it cannot be told which comes first.
            answers[owners[(records == firsts[some][owners]) & (terms < ERROR)]] = PENDING
            found.append(answers)
        results[usual] = np.concatenate(found)[same]
        return results

    def _whole(self) -> tuple[Positions, Positions]:
        lanes = self._launch.rect.size
        return np.zeros(lanes, np.intp), np.full(lanes, self._tested_rows * self._shape[1])

    def _moderate_lanes(self) -> Mask:
        """Those for which the proof of the cover holds."""
        keyed, usual = self._keyed, np.full(self._launch.rect.size, True)
        for name, boxes in zip(keyed.scalars.values(), self._scalars, strict=True):
            if name in keyed.proof.operands:
                sizes = np.abs(np.where(boxes == BLANK, 0, boxes).view(np.float64))
                usual &= (sizes <= MODERATE) & ((sizes >= 1 / MODERATE) | (name not in keyed.proof.divisors))
        for leaf in keyed.proof.operands.intersection(keyed.leaves.values()):
            power = Literal(-1.0 if leaf in keyed.proof.divisors else 1.0)
            found = self._called(Operation("^", (leaf, power)), self._leaves)
            boxes = (
                self._boxes(found, self._rows) if isinstance(found, Range) else self._strings.box_all([found])
            )
            usual &= not (np.abs(boxes.view(np.float64)) > MODERATE).any()
        return usual

    def _outside_the_cover(self, lane: int) -> tuple[Mask, int]:
        """As `unselected`. Any lane's values will do there."""
        names = list(self._keyed.tests.values())
        scalars = [self._strings.unbox(int(boxes[lane])) for boxes in self._scalars]
        outcomes = [self._outcomes(place, 0) for place in range(len(names))]
        others = [
            self._terms([each[fails] for each, fails in zip(outcomes, failing, strict=True)], scalars)
            for failing in itertools.product((False, True), repeat=len(names))
            if all(
                tests.intersection(itertools.compress(names, failing)) for tests in self._keyed.alternatives
            )
        ]
        always, background = unselected(others[0], others)
        size = self._tested_rows * self._shape[1]
        if always[size:].any() or (background != BLANK and not self._reducer.takes_background):
            raise Unsuitable
        return always[:size], background

    def _runs(
        self, tests: frozenset[Node], lanes: Positions, starts: Positions, stops: Positions
    ) -> Candidates:
        """At least the records that pass these tests."""
        places = [place for place, name in enumerate(self._keyed.tests.values()) if name in tests]
        searches = [place for place in places if self._tests[place].operator == CONTAINS]
        if searches and all(self._tests[place].operator not in ("=", IDENTICAL) for place in places):
            return self._containing(searches[0], lanes)
        size = self._tested_rows * self._shape[1]
        bounds = [RankBound("<", np.arange(size), starts, stops)] if self._stretch else []
        bounds += [self._bound(place, lanes) for place in places if place not in searches]
        return Selections(size, bounds, starts, lanes).candidates

    def _containing(self, place: int, lanes: Positions) -> Candidates:
        cells = self._boxes(self._cells[place], self._tested_rows)
        index = Index(np.broadcast_to(cells, (self._tested_rows, self._shape[1])), self._launch.book)
        keys, numbers = coded(self._keys[place][lanes])
        found = [index.texts.containing(self._strings.texts[key - TEXT]) for key in keys.tolist()]
        if sum(map(len, found)) > len(keys) * (index.size // ELEMENTS_PER_PAIR + PAIRS_PER_LANE):
            raise Unsuitable
        words = np.fromiter(itertools.chain.from_iterable(found), np.int64)
        texts = Candidates(index.keys.order, *index.keys.ascending.searchsorted([words, words + 1]))
        if (ends := np.append(0, (texts.high - texts.low).cumsum()))[-1] > 256 * _AT_ONCE:
            raise Unsuitable
        edges = ends[np.cumsum([0, *map(len, found)])]
        return Candidates(texts.pairs(np.arange(len(words))) % (1 << 32), edges[numbers], edges[numbers + 1])

    def _terms_of_pairs(self, lanes: Positions, records: Positions) -> Boxes:
        def at_records(leaf: Any) -> Any:
            if not isinstance(leaf, Range):
                return leaf
            boxes = np.broadcast_to(self._boxes(leaf, self._rows), (self._rows, self._shape[1]))
            return BoxArray(boxes.ravel()[records, None], self._strings)

        def in_lanes(boxes: Boxes) -> Range:
            return BoxArray(boxes[lanes, None], self._strings)

        def boxes_of(found: Any) -> Boxes:
            if not isinstance(found, Range) or found.shape != (len(records), 1):
                raise Unsuitable
            return found.boxes(self._strings, found.shape).ravel()

        operands = list(map(at_records, self._leaves))
        operands += [
            self._called(test.against(KEY), operands[: len(self._leaves)], in_lanes(keys))
            for test, keys in zip(self._tests, self._keys, strict=True)
        ]
        operands += map(in_lanes, self._scalars)
        return self._reducer.terms(
            self._launch, [boxes_of(self._called(body, operands)) for body in self._keyed.arrays]
        )

    def _reduced_pairs(self, selections: Selections, terms: Boxes, backgrounds: Boxes) -> Boxes:
        errors = terms >= ERROR
        results = self._reduced(selections, np.where(errors, BLANK, terms), backgrounds)
        return self._with_errors(results, terms, selections.first(errors)) if errors.any() else results
