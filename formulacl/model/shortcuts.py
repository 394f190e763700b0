"""Rewrites calls as equal ones that lower better, given that the constant cells are known."""

from __future__ import annotations

from contextlib import suppress
from typing import cast

import numpy as np

from formulacl.compiler.ir import NotCompilable, Type
from formulacl.compiler.queries.arguments import bare
from formulacl.formula.nodes import OMITTED, Area, Call, Corners, Literal, Node, Operation
from formulacl.functions.core.declaration import Takes, form_of
from formulacl.functions.core.subtotalling import AGGREGATES
from formulacl.functions.core.traits import Fold, Form
from formulacl.functions.criteria.subtotals import Skips, skipped_parts
from formulacl.model.frame import ScenarioFrame
from formulacl.model.hoisting import AS_ARRAY
from formulacl.model.layout import LIVE
from formulacl.model.ranges import used_part
from formulacl.plan.steps import with_extent
from formulacl.sheet.address import Rect
from formulacl.sheet.values import ERROR

# The first of the arguments that decide which code a form builds.
_OPTIONS: dict[Form | None, int] = {
    Form.VLOOKUP: 2,
    Form.HLOOKUP: 2,
    Form.MATCH: 2,
    Form.XMATCH: 2,
    Form.XLOOKUP: 4,
    Form.SUBTOTAL: 0,
}
# Blank rows at the end of their ranges change nothing, unless they are counted.
_IGNORE_BLANKS = frozenset({Form.CRITERIA, Form.VLOOKUP, Form.MATCH, Form.RANK})
_NEVER_LOOP = frozenset({Form.INDEX, Form.ROW, Form.COLUMN, Form.ROWS, Form.COLUMNS, Form.SUBTOTAL})
_SPARE_ROWS = 1024
_SHOWN_CELLS = 1024


def simplified(frame: ScenarioFrame, node: Node) -> Node:
    if not node.children or not frame.is_live(node):
        return node
    outer = frame.arrays
    frame.arrays |= type(node) is Operation and node.operator in AS_ARRAY
    try:
        node = node.with_children(tuple(simplified(frame, child) for child in node.children))
    finally:
        frame.arrays = outer
    if branch := _chosen_range(frame, node):
        return branch
    if type(node) is Call and frame.functions[node.name].builtin:
        for rule in (
            _with_options_written,
            _without_blank_rows,
            _by_lines,
            _by_position,
            _visible_cells,
            _along_line,
        ):
            node = rule(frame, node) or node
    return node


def _chosen_range(frame: ScenarioFrame, node: Node) -> Node | None:
    """Of an IF or a CHOOSE between ranges, where the choice is the same in all scenarios and cells."""
    form = form_of(node, frame.functions)
    if form not in (Form.IF, Form.CHOOSE) or frame.varies(node.children[0]):
        return None
    test, *branches = node.children
    if not all(type(each) is Area and not each.corners.is_cell for each in branches):
        return None
    with suppress(NotCompilable):
        values = frame.book.strings.unbox_all(frame.boxes(test))
        if len(values) == 1 and isinstance(values[0], bool | float):
            place = int(not values[0]) if form is Form.IF else int(values[0]) - 1
            return branches[place] if 0 <= place < len(branches) else None
    return None


def fixed_rect(frame: ScenarioFrame, node: Node) -> Rect | None:
    return frame.member.hull(node) if type(node) is Area and node.corners.is_fixed else None


def _written(node: Node) -> float | None:
    return (
        float(node.value or 0)
        if type(node) is Literal and isinstance(node.value, float | bool | None)
        else None
    )


def _with_options_written(frame: ScenarioFrame, call: Call) -> Call:
    form, arguments = frame.functions[call.name].form, list(call.arguments)
    last = 1 if form is Form.SUBTOTAL else len(arguments)
    for position in range(_OPTIONS.get(form, last), last):
        if type(option := arguments[position]) is not Literal and not frame.varies(option):
            constant = frame.hosted(option)
            if constant.constant is not None and constant.type is Type.REAL:
                arguments[position] = Literal(constant.constant)
    return Call(call.name, tuple(arguments))


def _without_blank_rows(frame: ScenarioFrame, call: Call) -> Call | None:
    """Whole columns end where the sheet's cells do."""
    function = frame.functions[call.name]
    pools = any(parameter.takes is Takes.POOLED for parameter in function.parameters)
    areas = [node for node in call.arguments if type(node) is Area and not node.corners.is_cell]
    heights = {frame.member.hull(area).height for area in areas}
    if pools or function.form in _NEVER_LOOP or max(heights, default=0) <= _SPARE_ROWS:
        return None
    rows = max(used_part(frame, area).height for area in areas)
    if max(heights) <= rows + _SPARE_ROWS or not any(map(frame.varies, areas)):
        return None
    has_fixed_rows = all(area.corners.top_fixed and area.corners.bottom_fixed for area in areas)
    ignores_blanks = function.form in _IGNORE_BLANKS and function.fold is not Fold.COUNT
    if not ignores_blanks or len(heights) > 1 or not has_fixed_rows:
        raise NotCompilable(f"{call.name} would loop over the blank rows of a long range")

    def cut(area: Area) -> Area:
        top = frame.member.hull(area).top
        return Area(area.sheet, area.corners._replace(top=top, bottom=top + rows))

    return Call(call.name, tuple(cut(node) if node in areas else node for node in call.arguments))


def _by_lines(frame: ScenarioFrame, call: Call) -> Call | None:
    """VLOOKUP as INDEX and MATCH, so that constant keys are probed even if the results beside them change."""
    form = frame.functions[call.name].form
    if form not in (Form.VLOOKUP, Form.HLOOKUP):
        return None
    key, table, number, mode = (*map(bare, call.arguments), Literal(True))[:4]
    rect, line, approximate = fixed_rect(frame, table), _written(number), _written(mode)
    across = form is Form.HLOOKUP
    if (
        not rect
        or line is None
        or approximate is None
        or not 1 <= line < (rect.height if across else rect.width) + 1
    ):
        return None
    keys, results = (
        Area(cast(Area, table).sheet, Corners.fixed(with_extent(rect, across, start, start + 1)))
        for start in (rect[not across], rect[not across] + int(line) - 1)
    )
    return Call("INDEX", (results, Call("MATCH", (key, keys, Literal(float(approximate != 0))))))


def _by_position(frame: ScenarioFrame, call: Call) -> Call | None:
    """XLOOKUP as INDEX and XMATCH, where only the results change, so that the host does the search."""
    if form_of(call, frame.functions) is not Form.XLOOKUP:
        return None
    key, keys, results, *rest = call.arguments
    match = Call("XMATCH", (key, keys, *rest[1:]))
    if type(keys) is not Area or type(results) is not Area or frame.is_live(match):
        return None
    if (shape := frame.shape(keys)) is None or min(shape) > 1 or shape != frame.shape(results):
        return None
    with suppress(NotCompilable):
        if (frame.boxes(key) < ERROR).all() and len(frame.boxes(match)):
            found = Call("INDEX", (results, match))
            return (
                Call("IF", (Call("ISNA", (match,)), rest[0], found))
                if rest[:1] not in ([], [OMITTED])
                else found
            )
    return None


def _visible_cells(frame: ScenarioFrame, call: Call) -> Call | None:
    """SUBTOTAL as a plain aggregate of the cells that it does not leave out."""
    number = int(_written(call.arguments[0]) or 0) if frame.functions[call.name].form is Form.SUBTOTAL else 0
    if not 0 < number - 100 * (number > 100) <= len(AGGREGATES):
        return None
    pieces: list[Node] = []
    for area in call.arguments[1:]:
        if type(area) is not Area:
            return None
        used = used_part(frame, area)
        rows, nested = skipped_parts(frame.book.sheets[area.sheet], used, Skips(hidden=number > 100))
        if not (len(rows) or nested):
            pieces.append(area)
            continue
        if not fixed_rect(frame, area) or used.size > _SHOWN_CELLS:
            raise NotCompilable("SUBTOTAL leaves out some of its cells")
        for cell in used.cells():
            if cell[0] not in rows and not any(rect.holds(*cell) for rect in nested):
                pieces.append(Area(area.sheet, Corners.fixed(Rect.cell(*cell))))
    if not pieces:
        raise NotCompilable("SUBTOTAL leaves out all of its cells")
    return Call(AGGREGATES[number % 100 - 1], tuple(pieces))


def _along_line(frame: ScenarioFrame, call: Call) -> Call | None:
    """TREND as FORECAST. They agree where all are numbers, and the one variable has some spread."""
    if frame.functions[call.name].form is not Form.TREND or len(call.arguments) != 3:
        return None
    ys, xs, new = call.arguments
    if type(ys) is not Area or type(xs) is not Area or type(new) is not Area:
        return None
    shape = frame.shape(ys)
    if not shape or min(shape) > 1 or frame.shape(xs) != shape or not fixed_rect(frame, xs):
        return None
    words = [frame.layout.words(area.sheet, frame.member.hull(area)) for area in (xs, ys, new)]
    if not all(map(frame.layout.all_numeric, words)) or (words[0] >= LIVE).any():
        return None
    is_spread = np.ptp(words[0].view(np.float64)) > 0
    return Call("FORECAST", (new, ys, xs)) if is_spread and (frame.arrays or new.corners.is_cell) else None
