"""A criteria function over ranges that the host knows.

Criteria that are the same in every lane thin the records out beforehand. Those of equality pick a group.
One ordering, or the stretch of a range that slides, cuts a run from it. Any others are tested in a loop.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from formulacl.compiler.ir import Node
from formulacl.compiler.lowering.feeds import Site, Unsuitable
from formulacl.compiler.queries import words
from formulacl.compiler.queries.arguments import Source, stretch
from formulacl.compiler.queries.conditions import Condition, condition, fixed_criterion, varies
from formulacl.compiler.queries.records import Codes, Kind, Runs, per_group
from formulacl.compiler.queries.tables import Table
from formulacl.compiler.queries.tallies import Tally, from_tree, result
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area
from formulacl.functions.core.criteria import ORDERINGS, Criterion, aligned
from formulacl.functions.core.indexes import Index, Mask, Window, remember
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Boxes, CellError

if TYPE_CHECKING:
    from formulacl.compiler.lowering.expressions import Lowering

T = TypeVar("T")

# A sum from a tree is not added in the order of the rows. Where it cancels this far, the host adds it.
_CANCELLED = 1e-6


class _Records:
    """The ranges at one launch. Everything made from them is kept for as long as their indexes are."""

    def __init__(
        self, site: Site, sources: Sequence[Source], fixed: dict[int, syntax.Node], tested: int, slides: bool
    ) -> None:
        self._book = site.book
        try:
            self._windows = aligned([source.read(site) for source in sources], site.book)
        except CellError:
            raise Unsuitable from None
        length = self._windows[0].stop - self._windows[0].start
        self._size = length if slides else max(1, *(cells.stored for cells in self._windows))
        self._unstored = length - self._size
        self._windows[:tested] = [cells.rounded for cells in self._windows[:tested]]
        self._fixed = {place: fixed_criterion(site, node) for place, node in fixed.items()}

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

    def results(self, kind: Kind, keys: Sequence[int], values: int) -> Span:
        def build() -> Span:
            return per_group(kind, self.codes(keys), self._mask(), self.boxes(values))

        return self._thinned((kind, len(keys)), [*keys, values], build)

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


class Grouped:
    """The last of `ranges` holds the values. For a count, it is the last that is tested."""

    def __init__(
        self, lowering: Lowering, kind: Kind, ranges: Sequence[syntax.Node], criteria: Sequence[syntax.Node]
    ) -> None:
        self._lowering, self._b, self._frame, self._kind = lowering, lowering.b, lowering.frame, kind
        self._ranges, self._values, self._tested = ranges, len(ranges) - 1, len(criteria)
        self._key = (Grouped, kind, *ranges, *criteria, lowering.element is None)
        self._sources = [Source.of(lowering, node) for node in ranges]
        self._slides = self._frame.varies(ranges[0])
        self._fixed = {place: node for place, node in enumerate(criteria) if not varies(lowering, node)}
        for node in self._fixed.values():
            self._frame.claim(node)
        self._conditions = {
            place: condition(lowering, node)
            for place, node in enumerate(criteria)
            if place not in self._fixed
        }
        self._keys = [place for place, test in self._conditions.items() if test.operator == "="]
        orderings = [place for place, test in self._conditions.items() if test.operator in ORDERINGS]
        self._ranked = (
            [] if self._slides else [place for place in orderings if ranges[place] == ranges[orderings[0]]]
        )
        self._others = {
            place: test for place, test in self._conditions.items() if place not in self._keys + self._ranked
        }

    def _records(self, site: Site) -> _Records:
        return site.remember(
            self._key, lambda: _Records(site, self._sources, self._fixed, self._tested, self._slides)
        )

    def _table(self, name: Hashable, supply: Callable[[_Records], Span]) -> Table:
        return Table(self._frame, (self._key, name), lambda site: supply(self._records(site)))

    def build(self) -> Node:
        b, kind, group = self._b, self._kind, self._group()
        if self._slides or self._ranked or self._others:
            low, high = self._run(group)
            found = result(b, kind, self._looped(low, high) if self._others else self._at_once(low, high))
        else:
            results = self._table("results", lambda records: records.results(kind, self._keys, self._values))
            found = results.word(b.select(b.eq(group, group), group, b.sub(results.length, 1.0)))
            found = b.op("as_real", found if kind is Kind.COUNT else self._lowering.coerce.checked(found))
        if kind is not Kind.COUNT or self._slides:
            return found
        unstored = self._frame.feeds.real(
            (self._key, "unstored"), lambda site: self._records(site).unstored()
        )
        blank_meets = b.both(*map(self._met_by_blank, self._conditions.values()))
        return b.add(found, b.select(blank_meets, unstored, 0.0))

    def _met_by_blank(self, test: Condition) -> Node:
        if test.operator == "=":
            return self._b.eq(test.operand, words.LOOSE.blank)
        return self._b.const(test.operator == "<>")

    def _code(self, places: Sequence[int], word: Node) -> Node:
        table = self._table(tuple(places), lambda records: records.codes(places).table)
        return self._b.op("as_real", table.probe(word))

    def _code_count(self, place: int) -> Node:
        return self._frame.feeds.real(
            (self._key, place), lambda site: self._records(site).codes([place]).count
        )

    def _group(self) -> Node:
        """NaN if no record has these keys."""
        b, group = self._b, self._b.const(0.0)
        for number, place in enumerate(self._keys):
            code = self._code([place], self._conditions[place].operand)
            if number:
                pair = b.add(b.mul(group, self._code_count(place)), code)
                code = self._code(
                    self._keys[: number + 1], b.op("as_word", b.select(b.eq(pair, pair), pair, -1.0))
                )
            group = code
        return group

    def _of_runs(self, name: str) -> Table:
        return self._table(name, lambda records: getattr(records.runs(self._keys, self._ranked[:1]), name))

    def _run(self, group: Node) -> tuple[Node, Node]:
        b, starts = self._b, self._of_runs("starts")
        low, high = (b.select(b.eq(group, group), starts.real(at), 0.0) for at in (group, b.add(group, 1.0)))
        if self._slides:
            positions = self._of_runs("positions")
            start, stop = stretch(self._lowering, self._ranges)
            if self._grows():
                b.defer(b.ne(start, 0.0))
            else:
                low = positions.search(b.op("as_word", start), low, high)
            return low, positions.search(b.op("as_word", stop), low, high)
        for place in self._ranked:
            test, ranks = self._conditions[place], self._of_runs("ranks")
            text_rank = words.translated(self._frame, test.box, (self._key, "ranks"), self._text_ranks)
            first, last = test.interval(self._frame, text_rank)
            low = low if first.constant is not None else ranks.search(first, low, high)
            high = ranks.search(last, low, high)
        return low, high

    def _text_ranks(self, site: Site) -> Span:
        return words.text_ranks(self._records(site).index(self._ranked[0]))

    def _grows(self) -> bool:
        """Whether the range is written with a fixed start and a moving end."""
        area = self._ranges[0]
        if not self._slides or type(area) is not Area or self._frame.shape(area):
            return False
        top, left, bottom, right = area.corners[4:]
        return top > bottom or (top == bottom and left > right)

    def _looped(self, low: Node, high: Node) -> Callable[[str], Node]:
        b, tally = self._b, Tally(self._b)
        positions = self._of_runs("positions")

        def cell(place: int, position: Node) -> Node:
            return self._table(("cells", place), lambda records: records.span(place)).word(position)

        def visit(step: Node) -> None:
            position = positions.real(b.add(low, step))
            met = b.both(
                *(test.test(self._frame, cell(place, position)) for place, test in self._others.items())
            )
            tally.add(met, None if self._kind is Kind.COUNT else cell(self._values, position))

        b.repeat(lambda step: b.lt(b.add(low, step), high), visit)
        return tally.measure

    def _at_once(self, low: Node, high: Node) -> Callable[[str], Node]:
        b = self._b
        if self._kind is Kind.COUNT:
            return lambda _: b.sub(high, low)

        def table(name: str) -> Table:
            return self._table(
                name, lambda records: records.measures(self._keys, self._ranked[:1], self._values, name)
            )

        def measure(name: str) -> Node:
            if name == "count":
                return b.sub(table(name).real(high), table(name).real(low))
            if name == "total" and self._grows():
                return b.select(b.lt(low, high), table("running").real(b.sub(high, 1.0)), 0.0)
            found = from_tree(b, table(name), name, low, high)
            if name == "total":
                b.defer(b.lt(b.op("fabs", found), b.mul(measure("doubt"), _CANCELLED)))
            return found

        error = self._table(("cells", self._values), lambda records: records.span(self._values)).word(
            measure("error")
        )
        b.fail(b.ne(error, BLANK), error)
        return measure
