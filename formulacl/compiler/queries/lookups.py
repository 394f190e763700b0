"""The forms of the lookup functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.queries.answers import Search, Strategy
from formulacl.compiler.queries.arguments import Pickable, known_shape, padded, written_number
from formulacl.compiler.queries.matches import position
from formulacl.compiler.queries.selected import selected
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import OMITTED, Call, Literal
from formulacl.functions.core.coercion import NUDGE, nudged
from formulacl.functions.core.traits import Form
from formulacl.functions.core.wildcards import has_wildcards
from formulacl.sheet.values import BLANK, CellError

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


def _key(lowering: Lowering, node: syntax.Node, search: Search) -> Expr:
    texts = [
        each.value for each in syntax.walk(node) if type(each) is Literal and isinstance(each.value, str)
    ]
    if search.method is Strategy.LIKE and any(map(has_wildcards, texts)):
        raise NotCompilable("it looks up a pattern")
    return lowering.coerce.checked(lowering.value(node))


def _found(lowering: Lowering, place: Expr) -> Expr:
    lowering.b.fail(lowering.b.eq(place, BLANK), CellError.NA)
    return lowering.b.op(Op.AS_REAL, place)


def _by_type(match_type: float) -> Search:
    return Search(
        Strategy.ASCENDING if match_type > 0 else Strategy.DESCENDING if match_type else Strategy.LIKE
    )


def _match(lowering: Lowering, call: Call) -> Expr:
    key, line, match_type = padded(call, 3)
    search = _by_type(written_number(match_type, float(len(call.arguments) < 3)))
    place = position(lowering, _key(lowering, key, search), line, search, None)
    return lowering.b.add(_found(lowering, place), 1.0)


def _count(lowering: Lowering, node: syntax.Node) -> Expr:
    b, number = lowering.b, lowering.number(node)
    if number.constant is not None:
        return b.const(int(nudged(number.constant)))
    return b.op(Op.TRUNC, b.add(number, b.select(b.lt(number, 0.0), -NUDGE, NUDGE)))


def _table_lookup(lowering: Lowering, call: Call) -> Expr:
    b, across = lowering.b, lowering.form(call) is Form.HLOOKUP
    key, table, number, approximate = padded(call, 4)
    search = _by_type(abs(written_number(approximate, float(len(call.arguments) < 4))))
    sought = _key(lowering, key, search)
    counted = _count(lowering, number)
    line = b.sub(counted, 1.0)
    found = _found(lowering, position(lowering, sought, table, search, across))
    cells = Pickable(
        lowering, table, False, None if counted.constant is None else (across, int(counted.constant) - 1)
    )
    b.fail(b.lt(line, 0.0), CellError.VALUE)
    b.fail(b.le(cells.height if across else cells.width, line), CellError.REF)
    return cells.at(line, found) if across else cells.at(found, line)


def _beside(lowering: Lowering, cells: Pickable, found: Expr) -> Expr:
    """A cell of a single row or column."""
    b = lowering.b
    zero = b.const(0.0)
    if cells.width.constant == 1 or cells.height.constant == 1:
        return cells.at(found, zero) if cells.width.constant == 1 else cells.at(zero, found)
    down = b.eq(cells.width, 1.0)
    b.defer(b.both(b.negate(down), b.ne(cells.height, 1.0)))
    return cells.at(b.select(down, found, zero), b.select(down, zero, found))


def _lookup(lowering: Lowering, call: Call) -> Expr:
    b, search = lowering.b, Search(Strategy.ASCENDING)
    key, keys, results = padded(call, 3)
    shape = known_shape(lowering, keys)
    across = shape[1] > shape[0] if shape and min(shape) > 1 else None
    if number := selected(lowering, call):
        return _beside(
            lowering, Pickable(lowering, results, True), b.sub(lowering.coerce.number(number), 1.0)
        )
    found = _found(lowering, position(lowering, _key(lowering, key, search), keys, search, across, True))
    if results == OMITTED and shape and across is not None:
        last = shape[not across] - 1
        cells = Pickable(lowering, keys, True, (across, last))
        return cells.at(b.const(last), found) if across else cells.at(found, b.const(last))
    cells = Pickable(lowering, keys if results == OMITTED else results, True)
    b.defer(b.le(b.mul(cells.height, cells.width), found))  # the host reads on past the end
    return _beside(lowering, cells, found)


def _extended(match_mode: syntax.Node, search_mode: syntax.Node) -> Search:
    side, direction = int(written_number(match_mode, 0)), int(written_number(search_mode, 1))
    if abs(direction) == 2 and abs(side) <= 1:
        return Search(Strategy.BINARY, side, direction < 0, True)
    if abs(direction) != 1 or not -1 <= side <= 2:
        raise NotCompilable("it matches a regular expression" if side == 3 else "its options are not valid")
    if abs(side) == 1:
        return Search(Strategy.NEAREST, side, direction < 0, True)
    return Search(Strategy.LIKE if side else Strategy.EQUAL, 0, direction < 0, True)


def _xmatch(lowering: Lowering, call: Call) -> Expr:
    key, line, *modes = padded(call, 4)
    search = _extended(*modes)
    place = position(lowering, _key(lowering, key, search), line, search, None, True)
    return lowering.b.add(_found(lowering, place), 1.0)


def _xlookup(lowering: Lowering, call: Call) -> Expr:
    b = lowering.b
    key, line, results, fallback, *modes = padded(call, 6)
    search = _extended(*modes)
    if min(known_shape(lowering, results) or (1,)) > 1:
        raise NotCompilable("it gives a whole row or column")
    if number := selected(lowering, call):
        cells, number = Pickable(lowering, results, True), lowering.coerce.checked(number)
        place = b.op(Op.AS_WORD, b.sub(b.op(Op.AS_REAL, number), 1.0))
        place = b.select(lowering.coerce.is_number(number), place, b.word(BLANK))
    else:
        sought = _key(lowering, key, search)
        keys, cells = Pickable(lowering, line, True), Pickable(lowering, results, True)
        b.defer(b.either(b.ne(keys.height, cells.height), b.ne(keys.width, cells.width)))
        place = position(lowering, sought, line, search, None, True)
    if fallback == OMITTED:
        return _beside(lowering, cells, _found(lowering, place))
    missing = b.eq(place, BLANK)
    with b.branch(missing):
        otherwise = lowering.value(fallback)
    return lowering.coerce.either(missing, otherwise, _beside(lowering, cells, b.op(Op.AS_REAL, place)))


def _index(lowering: Lowering, call: Call) -> Expr:
    b = lowering.b
    if len(call.arguments) > 3:
        raise NotCompilable("it picks one of several areas")
    cells = Pickable(lowering, padded(call, 3)[0], True)
    numbers = [_count(lowering, node) for node in call.arguments[1:]]
    b.fail(b.either(*(b.lt(number, 0.0) for number in numbers)), CellError.VALUE)
    if len(numbers) == 1:
        in_row = b.eq(cells.height, 1.0)
        numbers = [b.select(in_row, 1.0, numbers[0]), b.select(in_row, numbers[0], 0.0)]
    places = []
    for number, size in zip(numbers, (cells.height, cells.width), strict=True):
        b.defer(b.both(b.eq(number, 0.0), b.ne(size, 1.0)))  # a whole row or column
        places.append(b.select(b.eq(number, 0.0), 0.0, b.sub(number, 1.0)))
    b.fail(b.either(b.le(cells.height, places[0]), b.le(cells.width, places[1])), CellError.REF)
    return cells.at(*places)


FORMS: dict[Form, Lowerer] = {
    Form.MATCH: _match,
    Form.VLOOKUP: _table_lookup,
    Form.HLOOKUP: _table_lookup,
    Form.LOOKUP: _lookup,
    Form.XMATCH: _xmatch,
    Form.XLOOKUP: _xlookup,
    Form.INDEX: _index,
}
