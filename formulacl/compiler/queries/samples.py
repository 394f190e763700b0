"""Order statistics of a long range: the k-th number, and how many are smaller, without going through it.

A fixed range is sorted once. For one that grows or slides, a wavelet matrix answers of any stretch of its
line. Each level parts the numbers by one bit of their ranks, and a stretch is followed down through them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.costs import SCANNED_CELLS
from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.queries.arguments import KnownRange, slides, stretch
from formulacl.compiler.queries.probes import FedTable, reals
from formulacl.compiler.queries.selected import selected_sample
from formulacl.compiler.queries.words import ordered
from formulacl.compiler.symbolic import StandIn
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Area, Call, Literal, Operation
from formulacl.functions.core.declaration import Takes, declared
from formulacl.functions.core.indexes import number_ranks
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range, Reference
from formulacl.functions.core.traits import Form
from formulacl.functions.criteria.subtotals import WITH_K, Skips, visible
from formulacl.functions.statistics import ordering
from formulacl.plan.spilling import gives_one_value
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


class _Tables:
    """The host's side. A fixed range has no levels, so its bottom is in ascending order."""

    def __init__(self, cells: Range, moves: bool) -> None:
        boxes = cells.number_boxes().ravel()
        self.error = int(boxes[boxes >= ERROR][:1].sum())
        numbers = boxes[boxes < BLANK]
        order = numbers.view(np.float64).argsort()
        ascending, size = numbers[order], len(numbers)
        self.levels, self.size = size.bit_length() * moves, size
        ranks, zeros = np.arange(size), np.zeros((self.levels, size + 1))
        if moves:
            ranks[order] = np.arange(size)
        for level, before in enumerate(zeros):
            is_zero = ranks & (1 << (self.levels - 1 - level)) == 0
            np.cumsum(is_zero, out=before[1:])
            ranks = np.concatenate([ranks[is_zero], ranks[~is_zero]])
        self.spans = {
            "numbers before": Span.of(reals(np.append(0, np.cumsum(boxes < BLANK)))),
            "ascending words": Span.of(number_ranks(ascending)),
            "zeros before": Span.of(zeros.ravel().view(np.int64)),
            "bottom": Span.of(ascending[ranks]),
        }


class Sample:
    """The numbers of a range in each lane. The lanes in which it holds an error fail."""

    def __init__(self, lowering: Lowering, area: syntax.Node, skips: Skips | None = None) -> None:
        """With `skips` it is AGGREGATE's. Only a range may move."""
        b, frame = self.b, self._frame = lowering.b, lowering.frame
        self._source, self._moves = KnownRange.of(lowering, area, skips is not None), frame.varies(area)
        self._skips, self._key = skips, (Sample, self._source, skips)
        if self._moves:
            lowering.coerce.rethrow(lowering.run(area, Numbers).measure("error"))
        else:
            lowering.coerce.rethrow(
                frame.feeds.word((self._key, "error"), lambda launch: self._built(launch).error)
            )
        self._size = frame.feeds.real((self._key, "size"), lambda launch: self._built(launch).size)
        self._start, self._stop = b.const(0.0), self._size
        if self._moves:
            before = self._table("numbers before")
            last = b.sub(before.length, 1.0)
            self._start, self._stop = (
                before.real(b.select(b.lt(end, last), end, last)) for end in stretch(lowering, [area])
            )
        self.count = b.sub(self._stop, self._start)

    def _built(self, launch: Launch) -> _Tables:
        def build() -> _Tables:
            cells = self._source.read(launch)
            if cells.shape == (1, 1) and not isinstance(cells, Reference):
                raise Unsuitable  # a lone value is coerced
            shown = visible(launch.context, cells, self._skips) if self._skips else cells
            return shown.derived((_Tables, self._moves), lambda: _Tables(shown, self._moves))

        return launch.remember(self._key, build)

    def _table(self, name: str) -> FedTable:
        return FedTable(self._frame, (self._key, name), lambda launch: self._built(launch).spans[name])

    def _descend(self, wanted: Expr, by_rank: bool) -> tuple[Expr, Expr]:
        """To a rank in the whole line, or else to a position among the lane's numbers.

        Gives the place on the bottom level, and how many of the lane's numbers are smaller.
        """
        b, frame = self.b, self._frame
        if not self._moves:
            return wanted, wanted
        zeros, key = self._table("zeros before"), self._key
        levels = frame.feeds.real((key, "levels"), lambda launch: self._built(launch).levels)
        top_bit = frame.feeds.real((key, "top bit"), lambda launch: 2.0 ** (self._built(launch).levels - 1))
        start, stop, left, bit, smaller = map(
            b.variable, (self._start, self._stop, wanted, top_bit, b.const(0.0))
        )
        with b.counted(levels) as level:
            origin, ends = b.mul(level, b.add(self._size, 1.0)), (b.read(start), b.read(stop))
            low, high, total = (zeros.real(b.add(origin, place)) for place in (*ends, self._size))
            passed = b.read(bit) if by_rank else b.sub(high, low)
            is_one = b.le(passed, b.read(left))
            b.write(left, b.sub(b.read(left), passed), is_one)
            b.write(smaller, b.add(b.read(smaller), b.sub(high, low)), is_one)
            for variable, end, before in zip((start, stop), ends, (low, high), strict=True):
                b.write(variable, b.select(is_one, b.add(total, b.sub(end, before)), before))
            b.write(bit, b.mul(b.read(bit), 0.5))
        return b.read(start), b.read(smaller)

    def nth(self, index: Expr) -> Expr:
        return self._table("bottom").real(self._descend(index, False)[0])

    def smaller_and_equal(self, number: Expr) -> tuple[Expr, Expr]:
        b, words = self.b, self._table("ascending words")
        word = ordered(self._frame, b.op(Op.AS_WORD, number))
        smaller, through = (
            self._descend(words.search(edge, b.const(0.0), self._size), True)[1]
            for edge in (word, b.add(word, 1))
        )
        return smaller, b.sub(through, smaller)

    def neighbours(self, number: Expr) -> ordering.Neighbours:
        b, (smaller, equal) = self.b, self.smaller_and_equal(number)
        through = b.add(smaller, equal)
        below = b.select(b.lt(0.0, smaller), self.nth(b.sub(smaller, 1.0)), -math.inf)
        above = b.select(b.lt(through, self.count), self.nth(through), math.inf)
        return ordering.Neighbours._make((smaller, equal, below, above))


class _Run:
    """Each lane's numbers lie side by side in a table, in ascending order."""

    def __init__(self, b: Builder, table: FedTable, start: Expr, count: Expr) -> None:
        self.b, self._table, self._start, self.count = b, table, start, count

    def nth(self, index: Expr) -> Expr:
        return self._table.real(self.b.add(self._start, index))


def _stand_in(sample: Sample | _Run) -> StandIn:
    b = sample.b

    def nth_and_next(index: Expr) -> tuple[Expr, Expr]:
        following = b.add(index, 1.0)
        return sample.nth(index), sample.nth(b.select(b.lt(following, sample.count), following, index))

    answers: dict[object, Callable[..., object]] = {
        len: lambda: sample.count,
        ordering.in_order: lambda: stand_in,
        ordering.pooled_in_order: lambda: stand_in,
        ordering.nth: sample.nth,
        ordering.nth_and_next: nth_and_next,
    }
    if isinstance(sample, Sample):
        answers[ordering.neighbours] = sample.neighbours
    stand_in = StandIn(answers)
    return stand_in


def _is_long_and_fixed(lowering: Lowering, node: syntax.Node) -> bool:
    shapes = [lowering.frame.shape(each) for each in syntax.walk(node) if type(each) is Area]
    return not lowering.frame.varies(node) and any(
        shape and math.prod(shape) > SCANNED_CELLS for shape in shapes
    )


def _pools_more(lowering: Lowering, call: Call) -> bool:
    return (
        len(call.arguments) > 1 and lowering.frame.functions[call.name].parameter_at(0).takes is Takes.POOLED
    )


def _order_statistic(lowering: Lowering, call: Call) -> Expr:
    cells = call.arguments[0]
    is_array = type(cells) is Operation and cells.operator == "{}" and lowering.frame.hoists
    is_fixed = (is_array or type(cells) is Area) and _is_long_and_fixed(lowering, cells)
    if _pools_more(lowering, call) or not (is_fixed or slides(lowering, cells)):
        return lowering.inlined(call)
    return lowering.inlined(call, [0], lambda: _stand_in(Sample(lowering, cells)))


def _plain_call(lowering: Lowering, call: Call) -> tuple[Call, Skips] | None:
    """What a call of AGGREGATE with a k stands for."""
    match call.arguments:
        case Literal(float(number)), Literal(float(options)), cells, k if (
            options in range(8) and k != OMITTED
        ):
            function = declared(WITH_K.get(int(number)))
            if function and gives_one_value(k, lowering.frame.functions):
                return Call(function.name, (cells, k)), Skips.of_options(int(options))
    return None


def of_an_array(lowering: Lowering, call: Call) -> Expr | None:
    """An order statistic of a selection; or AGGREGATE's, of what is the same in every lane."""
    skips = None
    if lowering.form(call) is Form.AGGREGATE:
        if not (found := _plain_call(lowering, call)):
            return None
        call, skips = found
        if _is_long_and_fixed(lowering, call.arguments[0]):
            return lowering.inlined(call, [0], lambda: _stand_in(Sample(lowering, call.arguments[0], skips)))
    cells, *others = call.arguments
    if not cells.children or others == [Literal(1.0)] or _pools_more(lowering, call):
        return None  # an extreme needs no sorting
    run = selected_sample(lowering, call, cells, skips is not None, bool(skips and skips.errors))
    return run and lowering.inlined(call, [0], lambda: _stand_in(_Run(lowering.b, *run())))


FORMS: dict[Form, Lowerer] = dict.fromkeys((Form.ORDER_STATISTIC, Form.PERCENTRANK), _order_statistic)
