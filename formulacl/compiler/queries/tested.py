"""The ranges of a criteria function at one launch, and the tables that are made from them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.queries import words
from formulacl.compiler.queries.arguments import KnownRange
from formulacl.compiler.queries.conditions import fixed_criterion
from formulacl.compiler.queries.nests import Nest
from formulacl.compiler.queries.records import Codes, Runs, per_group
from formulacl.formula import nodes as syntax
from formulacl.functions.core.criteria import Criterion, aligned
from formulacl.functions.core.indexes import Index, Window, number_ranks, remember
from formulacl.functions.core.traits import Fold
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Boxes, CellError, Mask

T = TypeVar("T")


class Tested:
    """Its tables are kept for as long as the indexes of the ranges are."""

    def __init__(
        self,
        launch: Launch,
        sources: Sequence[KnownRange],
        fixed: dict[int, syntax.Node],
        tested: int,
        slides: bool,
    ) -> None:
        self._book = launch.book
        try:
            self._windows = aligned([source.read(launch) for source in sources], launch.book)
        except CellError:
            raise Unsuitable from None
        length = self._windows[0].stop - self._windows[0].start
        self._size = length if slides else max(1, *(cells.stored for cells in self._windows))
        self._unstored = length - self._size
        self._windows[:tested] = [cells.rounded for cells in self._windows[:tested]]
        self._fixed = {place: fixed_criterion(launch, node) for place, node in fixed.items()}

    def _kept(self, key: Hashable, places: Sequence[int], build: Callable[[], T], weight: int = 1) -> T:
        windows = [self._windows[place] for place in places or [0]]
        return remember(windows, (key, self._size), build, weight * self._size)

    def _thinned(self, key: Hashable, places: Sequence[int], build: Callable[[], T], weight: int = 1) -> T:
        """For what also depends on the fixed criteria."""
        criteria = tuple(criterion.identity for criterion in self._fixed.values())
        return self._kept((key, criteria), [*places, *self._fixed], build, weight)

    def index(self, place: int) -> Index:
        return self._windows[place].cells

    def _along(self, place: int, words: Boxes) -> Boxes:
        cells = self._windows[place]
        if cells.stored == self._size:
            return words[cells.start : cells.start + self._size]
        return cells.take(words, np.arange(self._size))

    def boxes(self, place: int) -> Boxes:
        return self._along(place, self.index(place).boxes)

    def span(self, place: int) -> Span:
        return self._kept(Span, [place], lambda: Span.of(self.boxes(place)))

    def _mask(self) -> Mask | None:
        masks = [
            self._kept(test.identity, [place], functools.partial(self._met, self._windows[place], test))
            for place, test in self._fixed.items()
        ]
        return functools.reduce(np.logical_and, masks) if masks else None

    def _met(self, cells: Window, test: Criterion) -> Mask:
        return test.test(cells, np.arange(self._size))

    def unstored(self) -> int:
        """How many records lie past the stored cells, all blank, and meet the fixed criteria."""
        past = np.array([self._size])
        met = self._unstored and all(
            test.test(self._windows[place], past)[0] for place, test in self._fixed.items()
        )
        return self._unstored if met else 0

    def codes(self, places: Sequence[int]) -> Codes:
        def build() -> Codes:
            if len(places) > 1:
                return self.codes(places[:-1]).paired(self.codes(places[-1:]))
            if places:
                return Codes.of(words.LOOSE.words(self._book, self.boxes(places[0])))
            return Codes(np.zeros(1, np.int64), np.zeros(self._size, np.intp))

        return self._kept((Codes, len(places)), places, build, 2)

    def results(self, fold: Fold, keys: Sequence[int], values: int) -> Span:
        def build() -> Span:
            return per_group(fold, self.codes(keys), self._mask(), self.boxes(values))

        return self._thinned((fold, len(keys)), [*keys, values], build)

    def runs(self, keys: Sequence[int], ranked: Sequence[int]) -> Runs:
        def build() -> Runs:
            ranks = self._along(ranked[0], self.index(ranked[0]).ranks.words) if ranked else None
            return Runs.of(self.codes(keys), self._mask(), ranks)

        return self._thinned((Runs, len(keys), len(ranked)), [*keys, *ranked], build, 3)

    def measures(self, keys: Sequence[int], ranked: Sequence[int], values: int, name: str) -> Span:
        def build() -> Span:
            runs, boxes = self.runs(keys, ranked), self.boxes(values)
            if name == "running":
                return runs.running_totals(boxes)
            return runs.running_counts(boxes) if name == "count" else runs.tree(boxes, name)

        return self._thinned((name, len(keys), len(ranked)), [*keys, *ranked, values], build, 2)

    def nest(self, keys: Sequence[int], ranked: Sequence[int], place: int, ordered: bool) -> Nest:
        """It is too large to keep."""
        boxes = self.boxes(place)
        if ordered:
            return Nest(self.runs(keys, ranked), number_ranks(boxes), boxes < BLANK)
        return Nest(self.runs(keys, ranked), words.EXACT.words(self._book, boxes), np.full(len(boxes), True))
