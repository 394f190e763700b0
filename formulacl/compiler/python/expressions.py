"""Python expressions to values."""

from __future__ import annotations

import ast
import functools
import inspect
import operator
from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any

from formulacl.compiler.ir import NotCompilable, Op
from formulacl.compiler.python import sequences
from formulacl.compiler.python.activations import Activation, Closure, plain, usable
from formulacl.compiler.python.arithmetic import binary, unary
from formulacl.compiler.python.comparisons import compare
from formulacl.compiler.python.lanes import DEAD, Lanes
from formulacl.compiler.python.sequences import UNROLLED, Indexed, LocalList
from formulacl.compiler.python.source import Definition, definition_at
from formulacl.compiler.python.values import Box, Method, Number, Symbolic, is_known
from formulacl.sheet.values import ERROR, CellError

# Their contents were noted when they were read.
_SETTLED = (str, int, float, tuple, list, dict, range)
_CONSTRUCTS: dict[type, str] = {
    ast.JoinedStr: "an f-string",
    ast.DictComp: "a dictionary",
    ast.SetComp: "a set",
}


def evaluate(frame: Activation, node: ast.expr) -> Any:
    lanes = frame.lanes
    match node:
        case ast.Name(name):
            return frame.load(name)
        case ast.Constant(value):
            return value
        case ast.BinOp(ast.List([item]), ast.Mult(), count):
            filler, length = evaluate(frame, item), lanes.call(max, lanes.integer(evaluate(frame, count)), 0)
            return LocalList.filled(lanes, Indexed(lanes, lambda: length, lambda _: filler))
        case ast.BinOp(left, op, right):
            return binary(lanes, type(op), evaluate(frame, left), evaluate(frame, right))
        case ast.Call():
            return _call(frame, node)
        case ast.Attribute(owner, name):
            return usable(_attribute(lanes, evaluate(frame, owner), name))
        case ast.Compare(left, ops, others):
            return _chain(frame, evaluate(frame, left), ops, others)
        case ast.UnaryOp(op, operand):
            return unary(
                lanes,
                type(op),
                condition(frame, operand) if isinstance(op, ast.Not) else evaluate(frame, operand),
            )
        case ast.BoolOp(op, operands):
            return usable(_short_circuit(frame, isinstance(op, ast.And), operands, as_condition=False))
        case ast.IfExp(test, chosen, otherwise):
            mask = lanes.mask(condition(frame, test))
            return usable(
                lanes.choose(mask, lambda: _in_arm(frame, chosen), lambda: _in_arm(frame, otherwise))
            )
        case ast.Tuple(items) | ast.List(items):
            return tuple(_spread(frame, items))
        case ast.Subscript(owner, ast.Slice(start, stop, step)):
            value = evaluate(frame, owner)
            return sequences.sliced(
                lanes, value, *(part and evaluate(frame, part) for part in (start, stop, step))
            )
        case ast.Subscript(owner, index):
            return usable(item_of(lanes, evaluate(frame, owner), evaluate(frame, index)))
        case ast.NamedExpr(ast.Name(name), source):
            frame.names[name] = evaluate(frame, source)
            return frame.names[name]
        case ast.Set(items):
            return _constant(frozenset, _spread(frame, items), node)
        case ast.Dict(keys, entries) if all(keys):
            pairs = zip(_spread(frame, [*filter(None, keys)]), _spread(frame, entries), strict=True)
            return _constant(dict, list(pairs), node)
        case ast.Lambda():
            return closure(frame, node)
        case ast.GeneratorExp():
            return _generator(frame, node)
        case ast.ListComp():
            return lanes.call(list, _generator(frame, node))
    raise NotCompilable(_CONSTRUCTS.get(type(node), f"`{ast.unparse(node)}`"))


def _constant(kind: type, items: list[Any], node: ast.expr) -> Any:
    if not all(map(is_known, items)):
        raise NotCompilable(f"`{ast.unparse(node)}`, whose members vary,")
    return kind(items)


def condition(frame: Activation, node: ast.expr) -> Any:
    """As `evaluate`, where only the truth of the value matters."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(frame, isinstance(node.op, ast.And), node.values, as_condition=True)
    return frame.lanes.truth(frame.lanes.mask(evaluate(frame, node)))


def _in_arm(frame: Activation, node: ast.expr, as_condition: bool = False) -> Any:
    """Evaluate for some of the lanes: what `:=` assigns there must not reach the others."""
    before = dict(frame.names)
    value = condition(frame, node) if as_condition else evaluate(frame, node)
    if any(before.get(name) is not held for name, held in frame.names.items()):
        frame.names = frame.merged(frame.lanes.builder.active, frame.names, before)
    return value


def _short_circuit(frame: Activation, is_and: bool, operands: Sequence[ast.expr], as_condition: bool) -> Any:
    lanes = frame.lanes
    result = condition(frame, operands[0]) if as_condition else evaluate(frame, operands[0])
    for operand in operands[1:]:
        mask = lanes.mask(result)
        arms = (lambda operand=operand: _in_arm(frame, operand, as_condition), lambda kept=result: kept)
        result = lanes.choose(mask, *(arms if is_and else arms[::-1]))
    return result


def _chain(frame: Activation, left: Any, ops: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> Any:
    lanes, other = frame.lanes, others[0]
    if isinstance(other, ast.Set) and isinstance(ops[0], ast.In | ast.NotIn):
        right = tuple(_spread(frame, other.elts))
    else:
        right = _in_arm(frame, other)
    result = compare(lanes, type(ops[0]), left, right)
    if len(ops) == 1:
        return result
    return lanes.choose(lanes.mask(result), lambda: _chain(frame, right, ops[1:], others[1:]), lambda: False)


def unpacked(lanes: Lanes, value: Any) -> Sequence[Any]:
    items = sequences.members(value)
    return items if items is not None else tuple(lanes.call(tuple, value))


def _spread(frame: Activation, nodes: Sequence[ast.expr]) -> list[Any]:
    values: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += unpacked(frame.lanes, evaluate(frame, node.value))
        else:
            values.append(evaluate(frame, node))
    return values


def _call(frame: Activation, node: ast.Call) -> Any:
    callee, arguments = evaluate(frame, node.func), _spread(frame, node.args)
    keywords = {keyword.arg: evaluate(frame, keyword.value) for keyword in node.keywords if keyword.arg}
    if len(keywords) < len(node.keywords):
        raise NotCompilable("`**` in a call")
    return usable(frame.lanes.call(callee, *arguments, **keywords))


def _attribute(lanes: Lanes, owner: Any, name: str) -> Any:
    builder = lanes.builder
    if isinstance(owner, Box) and name == "code":
        lanes.require(lanes.has_type(owner, CellError), AttributeError)
        return Number(builder.op(Op.TO_REAL, builder.sub(owner.node, ERROR)), int, 0, 255)
    if isinstance(owner, Number) and name == "is_integer":
        whole = builder.eq(builder.op(Op.FLOOR, owner.node), owner.node)
        return Method(lambda: lanes.truth(builder.both(whole, lanes.is_finite(owner))))
    if isinstance(owner, Symbolic):
        lanes.leave_text(owner)
        return owner.attribute(name)
    declared = inspect.getattr_static(type(owner), name, None) if isinstance(owner, tuple) else None
    if isinstance(declared, property):
        return lanes.call(declared.fget, owner)
    if name == "_replace" and isinstance(declared, FunctionType):
        return Method(MethodType(declared, owner))
    if isinstance(owner, _SETTLED) and not hasattr(owner, "__dict__"):
        return plain(lanes.fold(getattr, owner, name))
    return plain(lanes.fold(lanes.read, owner, name, lambda: getattr(owner, name)))


def item_of(lanes: Lanes, owner: Any, index: Any) -> Any:
    if is_known(index) and not isinstance(owner, Symbolic):
        read = functools.partial(operator.getitem, owner, index)
        if isinstance(owner, _SETTLED):
            return plain(lanes.fold(read))
        return plain(lanes.fold(lanes.read, owner, (repr(index),), read))
    if isinstance(owner, dict):
        return looked_up(lanes, owner, index, DEAD)
    lanes.leave_text(owner)
    return sequences.indexed(lanes, owner).item(index)


def looked_up(lanes: Lanes, entries: dict[Any, Any], key: Any, default: Any) -> Any:
    """A dictionary's entry. A default of DEAD makes a missing key an error."""
    result, found = default, lanes.builder.false
    for candidate, value in entries.items():
        matches = lanes.mask(compare(lanes, ast.Eq, key, candidate))
        result, found = lanes.merge(matches, value, result), lanes.builder.either(found, matches)
    if default is DEAD:
        lanes.require(found, KeyError)
    return result


def closure(frame: Activation, node: ast.FunctionDef | ast.Lambda) -> Closure:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    defaults = {parameter.arg: evaluate(frame, default) for parameter, default in pairs if default}
    return Closure(definition_at(node), frame, defaults)


def _generator(frame: Activation, node: ast.GeneratorExp | ast.ListComp) -> Any:
    """As Python does it: a generator function that is called with the first iterable."""
    if any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node)):
        raise NotCompilable("`:=` in a comprehension")
    body: ast.stmt = ast.copy_location(ast.Expr(ast.Yield(node.elt)), node)
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            body = ast.copy_location(ast.If(test, [body], []), node)
        items = ast.Name(".0", ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.copy_location(ast.For(clause.target, items, [body], []), node)
    arguments = ast.arguments([], [ast.arg(".0")], None, [], [], None, [])
    definition = Definition(frame.definition.name, arguments, [body])
    first = evaluate(frame, node.generators[0].iter)
    known = sequences.members(first)
    if (
        known is not None
        and not known[UNROLLED:]
        and len(node.generators) == 1
        and not node.generators[0].ifs
    ):
        first, definition.has_fixed_length = tuple(known), True
    return frame.lanes.call(Closure(definition, frame, {}), first)
