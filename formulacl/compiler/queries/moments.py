"""Statistics and present values of long ranges that grow, shrink or slide, from one scan for all lanes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.scans import Scan, gap_of_means, joined_moments, lone_moments
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.queries.selections import RankBound, Selections
from formulacl.compiler.symbolic import StandIn
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Call
from formulacl.functions.core.indexes import number_ranks
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.traits import Form
from formulacl.functions.statistics import shape
from formulacl.functions.statistics.descriptive import variance
from formulacl.functions.statistics.paired import Moments, moments_of
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR, CellError, Floats

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering

_LAST_DAY = 2_900_000  # within the calendar in both date systems
_TINY = 1e-70  # the fourth power of a smaller deviation is lost


def _sliding(lowering: Lowering, nodes: tuple[syntax.Node, ...], count: int) -> list[syntax.Node]:
    """The nodes, if there are so many and a scan can serve them all."""
    return list(nodes) if len(nodes) == count and all(map(lowering.frame.scans, nodes)) else []


def _fed(lowering: Lowering, key: Hashable, build: Callable[[Launch], Any], part: Any = ...) -> Expr:
    """A part of what NumPy works out for all lanes. Those in which it is not finite are left to the host."""
    b = lowering.b

    def supply(launch: Launch) -> Span:
        with np.errstate(all="ignore"):
            return Span.of(
                np.ascontiguousarray(launch.remember(key, lambda: build(launch))[part]).view(np.int64)
            )

    number = b.op(Op.AS_REAL, lowering.frame.for_each_lane((key, part), supply))
    b.defer(b.negate(b.lt(b.op(Op.FABS, number), np.inf)))
    return number


def _distances(scan: Scan) -> Floats:
    """Twice the total by which numbers exceed their mean."""
    size, (starts, stops) = len(scan.numbers), scan.stretches
    _, origin, mean, squares = scan.moments(2)
    centre = np.median(origin)
    numbers, means = np.where(scan.counts, scan.numbers - centre, 0.0), origin - centre + mean
    above = RankBound.of(">", *(number_ranks((each + 0.0).view(np.int64)) for each in (numbers, means)))
    selections = Selections(
        size, [RankBound("<", np.arange(size), starts, stops), above], starts, np.arange(len(starts))
    )
    level = selections.count(scan.counts) * means
    excess = selections.reduce(np.add, numbers, 0.0) - level
    return np.where(squares == 0, 0.0, np.where(excess > 1e-4 * np.abs(level), 2 * excess, np.nan))


def _sample(lowering: Lowering, area: syntax.Node) -> StandIn:
    b, run = lowering.b, lowering.run(area, Numbers)
    lowering.coerce.rethrow(run.measure("error"))

    def of_scan(build: Callable[[Scan], Floats], part: Any = ...) -> Expr:
        return _fed(lowering, (build, area), lambda launch: build(Scan.of(launch, area)), part)

    def total_of_scores(deviation: Expr, order: Expr) -> Expr:
        b.defer(b.lt(deviation, _TINY))
        assert order.constant is not None
        total = of_scan(_four_moments, int(order.constant) + 1)
        return functools.reduce(
            lambda rest, _: b.op(Op.DIV, rest, deviation), range(int(order.constant)), total
        )

    return StandIn(
        {
            len: lambda: run.measure("count"),
            variance: lambda divisor: b.op(Op.DIV, of_scan(_four_moments, 3), divisor),
            shape.least_of: lambda: run.measure("least"),
            shape.total_of_logarithms: lambda: of_scan(
                lambda scan: scan.folded("total", np.log(scan.numbers))
            ),
            shape.total_of_reciprocals: lambda: of_scan(lambda scan: scan.folded("total", 1 / scan.numbers)),
            shape.total_of_distances: lambda: of_scan(_distances),
            shape.total_of_scores: total_of_scores,
        }
    )


def _four_moments(scan: Scan) -> Floats:
    return scan.moments(4)


def _of_a_sample(lowering: Lowering, call: Call) -> Expr:
    if not (areas := _sliding(lowering, call.arguments, 1)):
        return lowering.inlined(call)
    return lowering.inlined(call, [0], functools.partial(_sample, lowering, *areas))


def _side_by_side(launch: Launch, areas: list[syntax.Node]) -> tuple[Scan, Scan]:
    one, other = (Scan.of(launch, area) for area in areas)
    if not np.array_equal(one.stretches, other.stretches):
        raise Unsuitable
    return one, other


def _joined_pairs(left: Floats, right: Floats) -> Floats:
    """The moments of each of two samples, and then the sum of the products of their deviations."""
    sides = [(left[start : start + 4], right[start : start + 4]) for start in (0, 4)]
    weight = left[0] * right[0] / np.maximum(left[0] + right[0], 1.0)
    products = left[8:] + right[8:] + gap_of_means(*sides[0]) * gap_of_means(*sides[1]) * weight
    return np.concatenate([*(joined_moments(*side) for side in sides), products])


def _paired_moments(ys: Scan, xs: Scan) -> Floats:
    """As `Moments`."""
    counts = (ys.counts & xs.counts).astype(np.float64)
    items = np.vstack([*(lone_moments(scan.numbers, counts, 2) for scan in (ys, xs)), 0 * counts])
    size, y_origin, y, yy, _, x_origin, x, xx, xy = ys.stretches.joined(_joined_pairs, items, [0.0] * 9)
    size[ys.stretches.stops - ys.stretches.starts == 1] = np.nan  # single cells follow other rules
    return np.array([size, y_origin + y, x_origin + x, yy, xx, xy])


def _pairs(lowering: Lowering, areas: list[syntax.Node]) -> StandIn:
    b, key = lowering.b, (Moments, *areas)

    def first_errors(launch: Launch) -> Span:
        ys, xs = _side_by_side(launch, areas)
        return Span.of(ys.stretches.first_errors(np.where(ys.boxes >= ERROR, ys.boxes, xs.boxes)))

    size, *others = (
        _fed(lowering, key, lambda launch: _paired_moments(*_side_by_side(launch, areas)), part)
        for part in range(len(Moments._fields))
    )
    lowering.coerce.rethrow(lowering.frame.for_each_lane(key, first_errors))
    b.fail(b.eq(size, 0.0), CellError.DIV0)
    return StandIn({moments_of: lambda _: Moments._make([size, *others])})


def _of_pairs(lowering: Lowering, call: Call) -> Expr:
    if not (areas := _sliding(lowering, call.arguments[-2:], 2)):
        return lowering.inlined(call)
    return lowering.inlined(call, range(len(call.arguments))[-2:], functools.partial(_pairs, lowering, areas))


def _discounted(scan: Scan, times: Floats, growth: float) -> Floats:
    """What each lane's flows are worth at the time of its first cell."""

    def join(left: Floats, right: Floats) -> Floats:
        later = np.where(right[0] == 0, 0.0, right[0] * growth ** (left[1] - right[1]))
        return np.array([left[0] + later, left[1]])

    worth: Floats = scan.stretches.joined(join, np.array([scan.numbers, times]), [0.0, 0.0])[0]
    return worth


def _by_period(scan: Scan, growth: float) -> Floats:
    worth = _discounted(scan, (scan.counts.cumsum() - scan.counts).astype(np.float64), growth) / growth
    return np.where((growth > 0) & (growth**scan.count > 1e-300), worth, np.nan)


def _by_date(scan: Scan, dates: Scan, growth: float) -> Floats:
    days, stretches = np.floor(dates.numbers), scan.stretches
    regular = (scan.boxes < BLANK) & (dates.boxes < BLANK) & (days >= 1) & (days < _LAST_DAY)
    in_order = stretches.folded("least", np.where(regular, days, -1.0)) == days[stretches.starts]
    return np.where(in_order & (growth > 1), _discounted(scan, days / 365, growth), np.nan)


def _present_value(count: int, worth: Callable[..., Floats], lowering: Lowering, call: Call) -> Expr:
    """Of so many ranges, at a rate that is the same in every lane."""
    frame, rate = lowering.frame, call.arguments[0]
    if lowering.element or frame.varies(rate) or not (areas := _sliding(lowering, call.arguments[1:], count)):
        return lowering.inlined(call)
    frame.claim(rate)
    lowering.number(rate, strict=count > 1)
    if count == 1:
        lowering.coerce.rethrow(lowering.run(areas[0], Numbers).measure("error"))

    def build(launch: Launch) -> Floats:
        scans = _side_by_side(launch, areas) if count > 1 else [Scan.of(launch, areas[0])]
        return worth(*scans, 1 + np.int64(launch.box(rate)).view(np.float64))

    return lowering.b.storable(_fed(lowering, call, build))


FORMS: dict[Form, Lowerer] = {
    Form.PAIRED: _of_pairs,
    Form.SHAPE: _of_a_sample,
    Form.NPV: functools.partial(_present_value, 1, _by_period),
    Form.XNPV: functools.partial(_present_value, 2, _by_date),
}
