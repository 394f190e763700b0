"""Recognises the calls that ask one question of a long array in every lane, and what each asks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, cast

from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import is_shaped_like, is_volatile
from formulacl.compiler.ir import NotCompilable
from formulacl.compiler.queries import reducers
from formulacl.compiler.queries.arguments import bare, padded, written_number
from formulacl.compiler.queries.covers import NotKeyed
from formulacl.compiler.queries.keyed import Keyed
from formulacl.compiler.queries.reducers import Reducer
from formulacl.formula.nodes import Area, ArrayLiteral, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import Function, Takes, form_of
from formulacl.functions.core.traits import Fold, Form
from formulacl.functions.statistics.order import large, small
from formulacl.plan.spilling import gives_one_value
from formulacl.sheet.values import LOGICAL, CellError, error_box

PICKING = frozenset({Form.XLOOKUP, Form.LOOKUP})  # they give what stands beside the element that they find
_SEARCHING = PICKING | {Form.MATCH, Form.XMATCH}
_FOLDS = {Fold.SUM: reducers.Sum, Fold.COUNT: reducers.Count, Fold.AVERAGE: reducers.Average}


class Question(NamedTuple):
    call: Call  # a lookup that picks a result gives its position here
    reducer: Reducer
    keyed: Keyed

    @property
    def ranges(self) -> list[Area]:
        return [node for leaf in self.keyed.leaves for node in walk(leaf) if type(node) is Area]


def question(call: Call, functions: Mapping[str, Function], down: bool, arrays: bool) -> Question | None:
    """`arrays` says that it stands in an array formula."""
    if not call.arguments or not is_steady(call, functions):
        return None
    try:
        if functions[call.name].form in PICKING:
            call = _numbered(call, functions)
        reducer = _reducer(call, functions, False)
        if any(moves(node, down, functions) for node in reducer.rest):
            return None
        expressions = [Operation("{}", (node,)) if arrays else node for node in reducer.arrays]
        return Question(call, reducer, Keyed(expressions, functions, down, reducer.forced))
    except (NotKeyed, NotCompilable):
        return None


def is_steady(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether it is made of constants, single references, operators and built-ins that are not volatile."""
    return not is_volatile(tree, functions) and all(
        functions[node.name].builtin
        if type(node) is Call
        else type(node) in (Area, Literal, ArrayLiteral) or (type(node) is Operation and node.operator != ",")
        for node in walk(tree)
    )


def _numbered(call: Call, functions: Mapping[str, Function]) -> Call:
    key, line, results, _, *modes = padded(call, 4)
    if type(results) is not Area or not is_shaped_like(line, results, functions):
        raise NotKeyed
    numbers = Call("SEQUENCE", (Call("ROWS", (results,)), Call("COLUMNS", (results,))))
    options = [Literal(False), *modes] if functions[call.name].form is Form.XLOOKUP else []
    return Call(call.name, (key, line, numbers, *options))


def _reducer(call: Call, functions: Mapping[str, Function], forced: bool) -> Reducer:
    function, (first, *others) = functions[call.name], call.arguments
    form, fold = function.form, function.fold
    filters = [node for node in walk(call)[1:] if form_of(node, functions) is Form.FILTER]
    if len(filters) == 1 and form not in PICKING:
        return reducers.Filtered(call, cast(Call, filters[0]))
    forced |= function.parameter_at(0).takes is Takes.MATRIX
    match form, others:
        case Form.SUMPRODUCT, [] if (
            type(inner := bare(first)) is Call
            and functions[inner.name].picks
            and form_of(inner, functions) in (Form.FOLD, Form.ORDER_STATISTIC)
        ):
            return _reducer(inner, functions, True)
        case Form.SUMPRODUCT, _:
            return reducers.Total(call.arguments, True)
        case Form.FOLD, [] if fold in _FOLDS:
            return _FOLDS[fold]([first], forced)
        case Form.FOLD, []:
            return reducers.Extreme(first, forced, fold is Fold.MAX, 0)
        case Form.OR, []:
            return reducers.Either(first, forced, True, error_box(CellError.VALUE))
        case Form.ORDER_STATISTIC, [k] if function.body in (small, large):
            return _nth(first, k, functions, forced, function.body is large, False)
        case Form.ORDER_STATISTIC | Form.MODE, _:
            return reducers.Gathered(call, first, forced)
        case Form.SPREAD, []:
            return reducers.Spread(call, first, forced)
        case Form.CONCAT, []:
            return reducers.Joined(first, Literal(""))
        case Form.TEXTJOIN, [ignores_empty, texts] if written_number(ignores_empty, 1) or first == Literal(
            ""
        ):
            return reducers.Joined(texts, first)
        case Form.AGGREGATE, [options, array, k] if written_number(options, 0) in (2, 3, 6, 7):
            if (number := written_number(first, 0)) in (14, 15):
                return _nth(array, k, functions, True, number == 14, True)
            if number in range(16, 20):
                return reducers.Gathered(call, array, True, True)
        case _ if form in _SEARCHING:
            if (position := _position(call, form)).sought:  # 0 and FALSE are what a failed test gives
                return position
    raise NotKeyed


def _nth(
    array: Node, k: Node, functions: Mapping[str, Function], forced: bool, greatest: bool, skips_errors: bool
) -> Reducer:
    if k == Literal(1.0):
        return reducers.Extreme(array, forced, greatest, error_box(CellError.NUM), skips_errors)
    if not gives_one_value(k, functions):
        raise NotKeyed
    return reducers.Nth(array, forced, greatest, k, skips_errors)


def position_sought(call: Call, functions: Mapping[str, Function]) -> reducers.Position:
    """What a lookup of a constant in an array comes down to. Raises NotKeyed."""
    form = functions[call.name].form
    if form not in _SEARCHING or not is_steady(call, functions):
        raise NotKeyed
    try:
        return _position(_numbered(call, functions) if form in PICKING else call, form)
    except NotCompilable:
        raise NotKeyed from None


def _position(call: Call, form: Form | None) -> reducers.Position:
    key, line, *options = padded(call, 6)
    sought = key.value if type(key) is Literal else key == Call("TRUE", ()) or None
    beyond = form is Form.LOOKUP or (
        form is Form.MATCH and bool(written_number(options[0], len(call.arguments) < 3))
    )
    side, direction = 0.0, 1.0
    if form is Form.MATCH:
        side = min(written_number(options[0], 0), 0)
    elif form is not Form.LOOKUP:
        side, direction = map(written_number, options[2 * (form is Form.XLOOKUP) :], (0, 1))
    if not isinstance(sought, float | bool) or side or abs(direction) != 1:
        raise NotKeyed
    if beyond and isinstance(sought, bool):
        raise NotKeyed
    none = LOGICAL if form is Form.XLOOKUP else error_box(CellError.NA)
    return reducers.Position(line, form is not Form.MATCH, sought, direction < 0, beyond, none)
