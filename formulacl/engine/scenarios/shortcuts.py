"""Cheaper ways to make some calls, given that the values of the constant cells are known."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.ir import Node, NotCompilable, Type
from formulacl.compiler.queries.arguments import bare
from formulacl.engine.scenarios.frame import ScenarioFrame
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Area, Call, Corners, Literal
from formulacl.functions.criteria.subtotals import Skips, skipped_parts
from formulacl.sheet.address import Rect
from formulacl.sheet.values import BLANK, Boxes, CellError

if TYPE_CHECKING:
    from formulacl.engine.scenarios.lowering import ScenarioLowering

# The first of the arguments that decide which code a form builds.
_OPTIONS = {"VLOOKUP": 2, "HLOOKUP": 2, "MATCH": 2, "XMATCH": 2, "XLOOKUP": 4}
# Blank rows at the end of their ranges change nothing.
_IGNORE_BLANKS = frozenset(
    {"SUMIF", "SUMIFS", "AVERAGEIF", "AVERAGEIFS", "MINIFS", "MAXIFS", "VLOOKUP", "MATCH", "RANK", "RANK.EQ"}
)
_SUBTOTALS = ("AVERAGE", "COUNT", "COUNTA", "MAX", "MIN", "PRODUCT", "STDEV", "STDEVP", "SUM", "VAR", "VARP")
_SPARE_ROWS = 1024
_MOST_STEPS = 16  # of a table that is written out as comparisons


def simplified(frame: ScenarioFrame, call: Call) -> syntax.Node:
    """An equal formula that lowers better, or the call itself."""
    for rule in (_with_options_written, _without_blank_rows, _by_lines, _visible_cells):
        if (simpler := rule(frame, call)) is not None:
            return simpler
    return call


def _fixed(frame: ScenarioFrame, node: syntax.Node) -> Rect | None:
    return frame.hull(node) if type(node) is Area and all(node.corners[4:]) else None


def _with_options_written(frame: ScenarioFrame, call: Call) -> Call | None:
    for position in range(_OPTIONS.get(call.name, len(call.arguments)), len(call.arguments)):
        option = call.arguments[position]
        if type(option) is not Literal and not frame.varies(option):
            constant = frame.hosted(option)
            if constant.op == "const" and constant.type is Type.REAL:
                written = Literal(constant.attribute)
                return Call(call.name, (*call.arguments[:position], written, *call.arguments[position + 1 :]))
    return None


def _without_blank_rows(frame: ScenarioFrame, call: Call) -> Call | None:
    """Whole columns end where the sheet's cells do."""
    areas = [node for node in call.arguments if type(node) is Area and not node.corners.is_cell]
    if call.name == "INDEX" or not any(frame.hull(area).height > _SPARE_ROWS for area in areas):
        return None
    rows = max(frame.used(area).height for area in areas)
    long = [area for area in areas if frame.hull(area).height > rows + _SPARE_ROWS]
    function = frame.functions[call.name]
    if not long or any(parameter.takes.name == "POOLED" for parameter in function.parameters):
        return None
    heights = {frame.hull(area).height for area in areas}
    if (
        call.name not in _IGNORE_BLANKS
        or len(heights) > 1
        or not all(area.corners[4] & area.corners[6] for area in areas)
    ):
        if call.name in ("ROWS", "COLUMNS", "ROW", "COLUMN", "SUBTOTAL") or not any(map(frame.varies, long)):
            return None
        raise NotCompilable(f"{call.name}: it would loop over the blank rows of a long range")
    return call.with_children(
        tuple(
            Area(node.sheet, node.corners._replace(bottom=node.corners.top + rows))
            if type(node) is Area and node in long
            else node
            for node in call.arguments
        )
    )  # type: ignore[return-value]


def _by_lines(frame: ScenarioFrame, call: Call) -> Call | None:
    """VLOOKUP as INDEX and MATCH, so that constant keys are probed even if the results beside them change."""
    if call.name not in ("VLOOKUP", "HLOOKUP"):
        return None
    key, table, number, *mode = map(bare, call.arguments)
    rect, options = _fixed(frame, table), [number, *mode]
    if rect is None or not all(
        type(each) is Literal and isinstance(each.value, float | bool | None) for each in options
    ):
        return None
    line, approximate = (float(each.value or 0) for each in (*options, Literal(True))[:2])  # type: ignore[attr-defined]
    across = call.name == "HLOOKUP"
    if not 1 <= line < (rect.height if across else rect.width) + 1:
        return None

    def line_at(offset: int) -> Area:
        top, left, bottom, right = rect
        cells = (
            Rect(top + offset, left, top + offset + 1, right)
            if across
            else Rect(top, left + offset, bottom, left + offset + 1)
        )
        return Area(table.sheet, Corners.fixed(cells))  # type: ignore[attr-defined]

    position = Call("MATCH", (key, line_at(0), Literal(float(approximate != 0))))
    return Call("INDEX", (line_at(int(line) - 1), position))


def _visible_cells(frame: ScenarioFrame, call: Call) -> Call | None:
    """SUBTOTAL as a plain aggregate of the cells that it does not leave out."""
    if (
        call.name != "SUBTOTAL"
        or type(kind := call.arguments[0]) is not Literal
        or type(kind.value) is not float
    ):
        return None
    number, pieces = int(kind.value), []
    if not 0 < number - 100 * (number > 100) <= len(_SUBTOTALS):
        return None
    for area in call.arguments[1:]:
        if type(area) is not Area:
            return None
        hull = frame.used(area)
        rows, nested = skipped_parts(frame.book.sheets[area.sheet], hull, Skips(hidden=number > 100))
        if not (len(rows) or nested):
            pieces.append(area)
            continue
        if not _fixed(frame, area) or hull.size > _SPARE_ROWS:
            raise NotCompilable("SUBTOTAL leaves out some of its cells")
        shown = [
            cell
            for cell in hull.cells()
            if cell[0] not in rows and not any(rect.holds(*cell) for rect in nested)
        ]
        pieces += [Area(area.sheet, Corners.fixed(Rect.cell(*cell))) for cell in shown]
    return Call(_SUBTOTALS[number % 100 - 1], tuple(pieces)) if pieces else None


def short_form(lowering: ScenarioLowering, call: Call) -> Node | None:
    """A band of a short ascending table of numbers, such as a tax scale, as a chain of comparisons."""
    frame, b = lowering.frame, lowering.frame.b
    if call.name != "INDEX" or len(call.arguments) != 2 or not b.hoping or lowering.element:
        return None
    results, match = call.arguments
    if type(match) is not Call or match.name != "MATCH":
        return None
    key, keys, mode = (*match.arguments, Literal(1.0))[:3]
    steps, found = _short_line(frame, keys), _short_line(frame, results)
    if mode == OMITTED or mode not in (Literal(0.0), Literal(1.0)) or steps is None or found is None:
        return None
    limits = steps.view(np.float64)
    if len(steps) != len(found) or (steps >= BLANK).any() or (np.diff(limits) <= 0).any():
        return None
    if not frame.layout.all_numeric(found):
        return None
    sought = lowering.value(key)
    if sought.type is not Type.REAL:
        return None
    exact = mode == Literal(0.0)
    tests = [b.eq(limit, sought) if exact else b.le(limit, sought) for limit in limits.tolist()]
    b.fail(b.negate(b.either(*tests) if exact else tests[0]), CellError.NA)
    result = frame.memory.read(found[:1])
    for position, test in enumerate(tests[1:], 1):
        result = b.select(test, frame.memory.read(found[position : position + 1]), result)
    return result


def _short_line(frame: ScenarioFrame, node: syntax.Node) -> Boxes | None:
    rect = _fixed(frame, node)
    if rect is None or rect.size > _MOST_STEPS or min(rect.height, rect.width) > 1:
        return None
    assert type(node) is Area
    return frame.layout.words(node.sheet, rect).ravel()
