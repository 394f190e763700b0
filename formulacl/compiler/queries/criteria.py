"""The forms of COUNTIF, SUMIF and their kin."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from formulacl.compiler.costs import SCANNED_CELLS
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.queries.arguments import (
    bare,
    known_shape,
    padded,
    slides,
    varying_range,
)
from formulacl.compiler.queries.carried import carried_fold
from formulacl.compiler.queries.conditions import condition, fixed_test, rounded, varies
from formulacl.compiler.queries.grouped import Grouped
from formulacl.compiler.queries.tallies import Tally, result
from formulacl.compiler.queries.words import LOOSE
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Area, Call, Literal
from formulacl.functions.core.traits import Fold, Form

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


def _looped(
    lowering: Lowering, fold: Fold, ranges: Sequence[syntax.Node], criteria: Sequence[syntax.Node]
) -> Expr:
    b, frame = lowering.b, lowering.frame
    tests: list[Callable[[Expr], Expr]] = [
        functools.partial(condition(lowering, node).test, frame)
        if varies(lowering, node)
        else fixed_test(lowering, node)
        for node in criteria
    ]
    first, *others = grids = [varying_range(lowering, node, False) for node in ranges]
    for cells in others:
        b.defer(b.either(b.ne(cells.height, first.height), b.ne(cells.width, first.width)))
    tally = Tally(b)

    def visit(step: Expr) -> None:
        row = step if first.width.constant == 1 else b.op(Op.FLOOR, b.op(Op.DIV, step, first.width))
        column = b.const(0.0) if first.width.constant == 1 else b.sub(step, b.mul(row, first.width))
        boxes = [cells.at(row, column) for cells in grids]
        met = b.both(*(test(rounded(frame, box)) for test, box in zip(tests, boxes, strict=False)))
        tally.add(met, None if fold is Fold.COUNT else boxes[-1])

    b.repeat(lambda step: b.lt(step, b.mul(first.height, first.width)), visit)
    return result(b, fold, tally.measure)


def _carried(
    lowering: Lowering, fold: Fold, ranges: Sequence[syntax.Node], criteria: Sequence[syntax.Node]
) -> Expr | None:
    """Over the earlier lines of a recurrence, if the criteria that vary are equalities."""
    b, frame = lowering.b, lowering.frame
    areas = [node for node in ranges if type(node) is Area and frame.resumes(node)]
    if len(areas) < len(ranges):
        return None
    if lowering.element:
        raise NotCompilable("it would go through the earlier lines for each element of an array")
    keys = {at: condition(lowering, node) for at, node in enumerate(criteria) if varies(lowering, node)}
    if any(test.operator != "=" for test in keys.values()):
        return None
    tests = {at: fixed_test(lowering, node) for at, node in enumerate(criteria) if at not in keys}

    def record(boxes: list[Expr]) -> tuple[list[Expr], Expr]:
        met = b.both(*(test(rounded(frame, boxes[at])) for at, test in tests.items()))
        return [LOOSE.word(frame, rounded(frame, boxes[at])) for at in keys], met

    return carried_fold(frame, fold, areas, [test.operand for test in keys.values()], record)


def _is_joined(node: syntax.Node) -> bool:
    return type(node) is syntax.Operation and node.operator == "&"


def _aggregate(
    lowering: Lowering, fold: Fold, ranges: Sequence[syntax.Node], criteria: Sequence[syntax.Node]
) -> Expr:
    frame, shapes = lowering.frame, {known_shape(lowering, node) for node in ranges}
    if len(shapes) > 1 and all(type(node) is Area for node in ranges):
        raise NotCompilable("its ranges differ in shape")
    if all(slides(lowering, node) for node in ranges):
        return Grouped(lowering, fold, ranges, criteria).build()
    if found := _carried(lowering, fold, ranges, criteria):
        return found
    shape = shapes.pop()
    short = shape and not shapes and shape[0] * shape[1] <= SCANNED_CELLS
    compares = any(_is_joined(node) and varies(lowering, node) for node in criteria)
    if any(map(frame.varies, ranges)) or (short and compares and fold in (Fold.SUM, Fold.AVERAGE)):
        return _looped(lowering, fold, ranges, criteria)
    return Grouped(lowering, fold, ranges, criteria).build()


def _criteria(lowering: Lowering, call: Call) -> Expr:
    function, arguments = lowering.frame.functions[call.name], list(map(bare, call.arguments))
    assert function.fold
    if function.fold is Fold.COUNT:
        return _aggregate(lowering, Fold.COUNT, arguments[::2], arguments[1::2] or [Literal("")])
    if function.resizes:
        tested, criterion, values = padded(call, 3)
        return _aggregate(
            lowering, function.fold, [tested, tested if values == OMITTED else values], [criterion]
        )
    values, *pairs = arguments
    return _aggregate(lowering, function.fold, [*pairs[::2], values], pairs[1::2])


FORMS: dict[Form, Lowerer] = {Form.CRITERIA: _criteria}
