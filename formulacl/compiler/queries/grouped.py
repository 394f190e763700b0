"""A criteria function over ranges that the host knows.

Criteria that are the same in every lane thin the records out beforehand. Those of equality pick a group.
One ordering, or the stretch of a range that slides, cuts a run from it. A nest answers one more comparison,
and any beyond that are tested in a loop.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from formulacl.compiler.costs import LOOPED_RECORDS
from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.queries import words
from formulacl.compiler.queries.arguments import KnownRange, stretch
from formulacl.compiler.queries.conditions import Condition, condition, varies
from formulacl.compiler.queries.nests import Nest, from_nest
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.queries.records import CANCELLED
from formulacl.compiler.queries.tallies import Tally, from_tree, joined, result
from formulacl.compiler.queries.tested import Tested
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area
from formulacl.functions.core.criteria import ORDERINGS
from formulacl.functions.core.traits import Fold
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


class Grouped:
    """The last of `ranges` holds the values. For a count, it is the last that is tested."""

    def __init__(
        self, lowering: Lowering, fold: Fold, ranges: Sequence[syntax.Node], criteria: Sequence[syntax.Node]
    ) -> None:
        self._lowering, self._b, self._frame, self._kind = lowering, lowering.b, lowering.frame, fold
        self._ranges, self._values, self._tested = ranges, len(ranges) - 1, len(criteria)
        self._key = (Grouped, fold, *ranges, *criteria, lowering.element is None)
        self._sources = [KnownRange.of(lowering, node) for node in ranges]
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
        columns = [[other for other in orderings if ranges[other] == ranges[place]] for place in orderings]
        self._ranked = [] if self._slides else max(columns, key=len, default=[])
        self._others = {
            place: test for place, test in self._conditions.items() if place not in self._keys + self._ranked
        }

    def _records(self, launch: Launch) -> Tested:
        return launch.remember(
            self._key, lambda: Tested(launch, self._sources, self._fixed, self._tested, self._slides)
        )

    def _table(self, name: Hashable, supply: Callable[[Tested], Span]) -> FedTable:
        return FedTable(self._frame, (self._key, name), lambda launch: supply(self._records(launch)))

    def build(self) -> Expr:
        b, fold, group = self._b, self._kind, self._group()
        if self._slides or self._ranked or self._others:
            low, high = self._run(group)
            tally = (self._at_once, self._nested, self._looped)[min(len(self._others), 2)]
            found = result(b, fold, tally(low, high))
        else:
            results = self._table("results", lambda records: records.results(fold, self._keys, self._values))
            found = results.word(b.select(b.eq(group, group), group, b.sub(results.length, 1.0)))
            found = b.op(Op.AS_REAL, found if fold is Fold.COUNT else self._lowering.coerce.checked(found))
        if fold is not Fold.COUNT or self._slides:
            return found
        unstored = self._frame.feeds.real(
            (self._key, "unstored"), lambda launch: self._records(launch).unstored()
        )
        blank_meets = b.both(*map(self._met_by_blank, self._conditions.values()))
        return b.add(found, b.select(blank_meets, unstored, 0.0))

    def _met_by_blank(self, test: Condition) -> Expr:
        if test.operator == "=":
            return self._b.eq(test.operand, words.LOOSE.blank)
        return self._b.const(test.operator == "<>")

    def _code(self, places: Sequence[int], word: Expr) -> Expr:
        table = self._table(tuple(places), lambda records: records.codes(places).table)
        return self._b.op(Op.AS_REAL, table.probe(word))

    def _code_count(self, place: int) -> Expr:
        return self._frame.feeds.real(
            (self._key, place), lambda launch: self._records(launch).codes([place]).count
        )

    def _group(self) -> Expr:
        """NaN if no record has these keys."""
        b, group = self._b, self._b.const(0.0)
        for number, place in enumerate(self._keys):
            code = self._code([place], self._conditions[place].operand)
            if number:
                pair = b.add(b.mul(group, self._code_count(place)), code)
                code = self._code(
                    self._keys[: number + 1], b.op(Op.AS_WORD, b.select(b.eq(pair, pair), pair, -1.0))
                )
            group = code
        return group

    def _of_runs(self, name: str) -> FedTable:
        return self._table(name, lambda records: getattr(records.runs(self._keys, self._ranked[:1]), name))

    def _run(self, group: Expr) -> tuple[Expr, Expr]:
        b, starts = self._b, self._of_runs("starts")
        low, high = (b.select(b.eq(group, group), starts.real(at), 0.0) for at in (group, b.add(group, 1.0)))
        if self._slides:
            positions = self._of_runs("positions")
            start, stop = stretch(self._lowering, self._ranges)
            if self._grows():
                b.defer(b.ne(start, 0.0))
            else:
                low = positions.search(b.op(Op.AS_WORD, start), low, high)
            return low, positions.search(b.op(Op.AS_WORD, stop), low, high)
        for place in self._ranked:
            test, ranks = self._conditions[place], self._of_runs("ranks")
            text_rank = words.translated(self._frame, test.box, (self._key, "ranks"), self._text_ranks)
            first, last = test.interval(self._frame, text_rank)
            low = low if first.constant is not None else ranks.search(first, low, high)
            high = ranks.search(last, low, high)
        return low, high

    def _text_ranks(self, launch: Launch) -> Span:
        return words.text_ranks(self._records(launch).index(self._ranked[0]))

    def _grows(self) -> bool:
        """Whether the range is written with a fixed start and a moving end."""
        area = self._ranges[0]
        if not self._slides or type(area) is not Area or self._frame.shape(area):
            return False
        top, left, bottom, right = area.corners.flags
        return top > bottom or (top == bottom and left > right)

    def _looped(self, low: Expr, high: Expr) -> Callable[[str], Expr]:
        b, tally = self._b, Tally(self._b)
        positions = self._of_runs("positions")

        def cell(place: int, position: Expr) -> Expr:
            return self._table(("cells", place), lambda records: records.span(place)).word(position)

        def visit(step: Expr) -> None:
            position = positions.real(b.add(low, step))
            met = b.both(
                *(test.test(self._frame, cell(place, position)) for place, test in self._others.items())
            )
            tally.add(met, None if self._kind is Fold.COUNT else cell(self._values, position))

        b.repeat(lambda step: b.lt(b.add(low, step), high), visit)
        return tally.measure

    def _at_once(self, low: Expr, high: Expr) -> Callable[[str], Expr]:
        b = self._b
        if self._kind is Fold.COUNT:
            return lambda _: b.sub(high, low)

        def table(name: str) -> FedTable:
            return self._table(
                name, lambda records: records.measures(self._keys, self._ranked[:1], self._values, name)
            )

        def measure(name: str) -> Expr:
            if name == "count":
                return b.sub(table(name).real(high), table(name).real(low))
            if name == "total" and self._grows():
                return b.select(b.lt(low, high), table("running").real(b.sub(high, 1.0)), 0.0)
            return from_tree(b, table(name), name, low, high)

        return self._checked(measure, self._grows())

    def _nested(self, low: Expr, high: Expr) -> Callable[[str], Expr]:
        b, counts = self._b, self._kind is Fold.COUNT
        ((place, test),) = self._others.items()
        if test.operator == "<>":
            edges = [(test.operand, False), (b.add(test.operand, 1), True)]
        else:
            upward = test.operator[0] == ">"
            edges = [(test.interval(self._frame)[not upward], upward)]

        def nest(launch: Launch) -> Nest:
            records, ordered = self._records(launch), test.operator != "<>"
            return launch.remember(
                (self._key, Nest), lambda: records.nest(self._keys, self._ranked[:1], place, ordered)
            )

        def running(name: str, upward: bool) -> FedTable:
            def supply(launch: Launch) -> Span:
                return nest(launch).running(
                    None if counts else self._records(launch).boxes(self._values), name, upward
                )

            return FedTable(self._frame, (self._key, name, upward), supply)

        sorted_words = FedTable(self._frame, (self._key, Nest), lambda launch: nest(launch).words)
        stride = self._frame.feeds.real((self._key, Nest), lambda launch: nest(launch).stride)
        parting = b.select(b.lt(LOOPED_RECORDS, b.sub(high, low)), low, high)  # the loop has all or nothing

        def measure(name: str) -> Expr:
            sides = [(edge, upward, running(name, upward)) for edge, upward in edges]
            return from_nest(b, sorted_words, stride, sides, name, (parting, high))

        looped, nested = self._looped(low, parting), measure if counts else self._checked(measure, False)
        return lambda name: joined(b, name, looped(name), nested(name))

    def _checked(self, measure: Callable[[str], Expr], in_order: bool) -> Callable[[str], Expr]:
        """Raises the first error among the values, and leaves a total that cancels to the host."""
        b = self._b
        values = self._table(("cells", self._values), lambda records: records.span(self._values))
        error = values.word(measure("error"))
        b.fail(b.ne(error, BLANK), error)

        def checked(name: str) -> Expr:
            found = measure(name)
            if name == "total" and not in_order:
                b.defer(b.lt(b.op(Op.FABS, found), b.mul(measure("doubt"), CANCELLED)))
            return found

        return checked
