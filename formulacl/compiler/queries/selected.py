"""Feeds a strip's program the answers of the selections in its formula."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

import numpy as np

from formulacl.compiler.costs import FEW_LANES, SCANNED_CELLS
from formulacl.compiler.formulas.expressions import Lowering
from formulacl.compiler.formulas.feeds import Launch, Unsuitable, one_value
from formulacl.compiler.formulas.frame import Frame, NotReady
from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.recurrences import RecurrenceFrame
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.queries.arguments import slides
from formulacl.compiler.queries.covers import NotKeyed
from formulacl.compiler.queries.elements import Elements
from formulacl.compiler.queries.keyed import Keyed, compares_a_range
from formulacl.compiler.queries.pairs import elements_of
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.queries.questions import Question, is_steady, question
from formulacl.compiler.queries.reducers import Ascending
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Call, Operation
from formulacl.functions.core.traits import Form
from formulacl.sheet.column import Span
from formulacl.sheet.values import PENDING, Boxes


def _serves(lowering: Lowering, frame: Frame, asked: Question) -> bool:
    """If so, what it reads is claimed."""
    shapes = [frame.shape(area) for area in asked.ranges]
    if not (asked.keyed.tests or any(slides(lowering, area) for area in asked.ranges)):
        return False
    if all(shape and shape[0] * shape[1] <= SCANNED_CELLS for shape in shapes):
        return False
    if any(moves(area, frame.down) and not frame.slides(area) for area in asked.ranges):
        return False
    try:
        for node in asked.reducer.reads:
            frame.claim(node)
    except NotReady:
        if isinstance(frame, RecurrenceFrame):  # which can loop over its own cells
            return False
        raise
    return True


def selected_sample(
    lowering: Lowering, call: Call, array: syntax.Node, forced: bool, skips_errors: bool
) -> Callable[[], tuple[FedTable, Expr, Expr]] | None:
    """If equalities pick each lane's numbers from an array: a table, where they begin in it, and how many."""
    b, frame = lowering.b, lowering.frame
    if lowering.element or frame.member.rect.size <= FEW_LANES:
        return None
    functions, down, arrays = frame.functions, frame.down, frame.arrays
    key = Ascending, array, forced, skips_errors

    def sorting(node: syntax.Node) -> tuple[Ascending, Keyed]:
        expression = Operation("{}", (node,)) if arrays else node
        return Ascending(node, forced, skips_errors), Keyed([expression], functions, down, forced)

    def sorted_at(launch: Launch) -> tuple[Boxes, Boxes]:
        def build() -> tuple[Boxes, Boxes]:
            reducer, keyed = sorting(launch.node(array))
            return Elements(launch, reducer, keyed).answers(), reducer.table.view(np.int64)

        return launch.remember(key, build)

    def sample() -> tuple[FedTable, Expr, Expr]:
        found = frame.for_each_lane(key, lambda launch: Span.of(sorted_at(launch)[0]))
        b.defer(b.eq(found, PENDING))
        both = b.op(Op.AS_REAL, lowering.coerce.checked(found))
        count = b.op(Op.FLOOR, b.mul(both, 1 / Ascending.STRIDE))
        table = FedTable(frame, (key, frame.feeds.member), lambda launch: Span.of(sorted_at(launch)[1]))
        return table, b.sub(both, b.mul(count, Ascending.STRIDE)), count

    try:
        asked = Question(call, *sorting(array)) if is_steady(array, functions) else None
    except NotKeyed:
        return None
    if not asked or asked.keyed.alternatives or any(test.operator != "=" for test in asked.keyed.tests):
        return None
    stands = not any(moves(area, down) for area in asked.ranges)
    return sample if stands and _serves(lowering, frame, asked) else None


def selected(lowering: Lowering, call: Call) -> Expr | None:
    """The box of a call on a long array that lanes only select from, if there is a way without a loop.

    Of XLOOKUP and LOOKUP it is the position from 1, or else FALSE and #N/A respectively.
    """
    frame = lowering.frame
    if lowering.element or frame.member.rect.size == 1:
        return None
    functions, down, arrays = frame.functions, frame.down, frame.arrays
    multiplies = functions[call.name].form is Form.SUMPRODUCT
    if not (multiplies or compares_a_range(call, functions)) or not (
        asked := question(call, functions, down, arrays)
    ):
        return None
    if not _serves(lowering, frame, asked):
        return None

    def supply(launch: Launch) -> Span:
        """Where today's values do not fit, it calculates each distinct input in full."""
        own = question(cast(Call, launch.node(call)), functions, down, arrays)
        if own is None:
            raise Unsuitable
        try:
            if launch.rect.size > FEW_LANES:
                elements = elements_of(launch, own.reducer, own.keyed)
                results = elements.answers()
                if len(left := np.flatnonzero(results == PENDING)):
                    examples, same = elements.distinct(left)
                    found = launch.evaluated(launch.closure(own.call), examples.tolist())
                    results[left] = launch.book.strings.box_all(map(one_value, found))[same]
                return Span.of(results)
        except Unsuitable:
            pass
        return Span.of(launch.boxes(own.call))

    frame.shapes.add("selection")
    return frame.for_each_lane((selected, call), supply)
