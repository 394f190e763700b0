"""Python statements to IR."""

from __future__ import annotations

import ast
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.compiler.python import prelude, sequences
from formulacl.compiler.python.activations import Activation, Names
from formulacl.compiler.python.arithmetic import binary
from formulacl.compiler.python.comparisons import compare
from formulacl.compiler.python.expressions import closure, condition, evaluate, item_of, unpacked
from formulacl.compiler.python.loops import Loop, unroll
from formulacl.compiler.python.sequences import UNROLLED, LocalList, Stream
from formulacl.compiler.python.values import Box, Unreachable, describe, fits_box, is_known, is_number
from formulacl.sheet.values import CellError


class Located(NotCompilable):
    """The message already has its line."""


def located(frame: Activation, node: ast.stmt, error: NotCompilable) -> NotCompilable:
    if isinstance(error, Located) or frame.function.__module__ == prelude.__name__:
        return error
    file = os.path.basename(frame.function.__code__.co_filename)
    return Located(f"line {node.lineno} of {file}, in {frame.definition.name}: {error} does not compile")


def execute(frame: Activation, body: Sequence[ast.stmt]) -> None:
    """Raises `Unreachable` unless some lanes reach the end."""
    for node in body:
        try:
            _statement(frame, node)
        except NotCompilable as error:
            raise located(frame, node, error) from None
        if not frame.lanes.running:
            raise Unreachable


def _statement(frame: Activation, node: ast.stmt) -> None:
    lanes = frame.lanes
    match node:
        case ast.Assign(targets, source):
            value = _stored(frame, targets[0], source)
            for target in targets:
                _assign(frame, target, value)
        case ast.If(test, body, otherwise):
            mask = lanes.mask(condition(frame, test))
            _branch(frame, mask, lambda: execute(frame, body), lambda: execute(frame, otherwise))
        case ast.Return(source):
            frame.on_return(source and evaluate(frame, source))
            raise Unreachable
        case ast.Raise(ast.expr() as source):
            _raise(frame, source)
        case ast.AugAssign(ast.Name(name), op, source):
            frame.names[name] = binary(lanes, type(op), frame.load(name), evaluate(frame, source))
        case ast.AugAssign(ast.Subscript(owner, index), op, source):
            items, position = _local_list(frame, owner), evaluate(frame, index)
            items.store(
                position, binary(lanes, type(op), item_of(lanes, items, position), evaluate(frame, source))
            )
        case ast.AnnAssign(target, _, source):
            if source:
                _assign(frame, target, _stored(frame, target, source))
        case ast.Expr(ast.Yield(source)):
            frame.on_yield(source and evaluate(frame, source))
        case ast.Expr(ast.YieldFrom(source)):
            sequences.stream(lanes, evaluate(frame, source)).visit(lanes, frame.on_yield)
        case ast.Expr(source):
            evaluate(frame, source)
        case ast.For():
            _for(frame, node)
        case ast.While(test, body, otherwise):
            Loop(frame, node).while_(
                lambda: lanes.mask(condition(frame, test)),
                lambda: execute(frame, body),
                lambda: execute(frame, otherwise),
            )
        case ast.Break() | ast.Continue():
            frame.on_break() if isinstance(node, ast.Break) else frame.on_continue()
            raise Unreachable
        case ast.FunctionDef(name, decorator_list=[]):
            frame.names[name] = closure(frame, node)
        case ast.Match(subject, cases):
            _match(frame, evaluate(frame, subject), cases)
        case ast.Assert(test):
            if __debug__:
                lanes.require(lanes.mask(condition(frame, test)), AssertionError)
        case ast.Import([ast.alias("math", alias)]):
            frame.names[alias or "math"] = math
        case ast.Pass():
            pass
        case _:
            raise NotCompilable(f"`{ast.unparse(node).splitlines()[0].removesuffix(':')}`")


def _stored(frame: Activation, target: ast.expr, source: ast.expr) -> Any:
    """A list becomes a local array when the function will index it or add to it."""
    lanes, value = frame.lanes, evaluate(frame, source)
    if not isinstance(target, ast.Name):
        return value
    if isinstance(source, ast.List | ast.BinOp | ast.ListComp) and target.id in frame.definition.appended:
        return LocalList.filled(lanes, sequences.stream(lanes, value), growing=True)
    if target.id in frame.definition.indexed and not isinstance(value, LocalList):
        is_display = isinstance(source, ast.List | ast.ListComp) and all(map(is_number, value))
        if is_display or (isinstance(value, Stream) and value.python_type is list):
            return LocalList.filled(lanes, sequences.stream(lanes, value))
    return value


def _local_list(frame: Activation, node: ast.expr) -> LocalList:
    items = evaluate(frame, node)
    if not isinstance(items, LocalList):
        raise NotCompilable(f"changing a {describe(items)} that is not a local list of numbers")
    return items


def _assign(frame: Activation, target: ast.expr, value: Any) -> None:
    match target:
        case ast.Name(name):
            frame.names[name] = value
        case ast.Subscript(owner, index):
            _local_list(frame, owner).store(evaluate(frame, index), value)
        case ast.Tuple(targets) | ast.List(targets):
            items = list(unpacked(frame.lanes, value))
            for place, member in enumerate(targets):
                if isinstance(member, ast.Starred) and len(items) >= len(targets) - 1:
                    end = place + len(items) - len(targets) + 1
                    items[place:end] = [tuple(items[place:end])]
            if len(items) != len(targets):
                frame.lanes.throw(ValueError())
            for member, item in zip(targets, items, strict=True):
                _assign(frame, member.value if isinstance(member, ast.Starred) else member, item)
        case _:
            raise NotCompilable(f"assigning to `{ast.unparse(target)}`")


def _branch(frame: Activation, mask: Expr, chosen: Callable[[], None], otherwise: Callable[[], None]) -> None:
    before = frame.names

    def arm(build: Callable[[], None]) -> Names:
        frame.names = dict(before)
        build()
        return frame.names

    frame.names = frame.merged(mask, *frame.lanes.fork(mask, lambda: arm(chosen), lambda: arm(otherwise)))


def _raise(frame: Activation, source: ast.expr) -> None:
    lanes = frame.lanes
    # The message of an ordinary exception never reaches a cell.
    error = evaluate(frame, source.func if isinstance(source, ast.Call) else source)
    if isinstance(error, type) and issubclass(error, Exception) and error is not CellError:
        lanes.fail(lanes.builder.true, error)
    if isinstance(source, ast.Call):
        error = evaluate(frame, source)
    if isinstance(error, Exception):
        lanes.throw(error)
    if not fits_box(error):
        raise NotCompilable(f"raising a {describe(error)}")
    box: Box = lanes.box(error)
    if not lanes.holds(lanes.has_type(box, CellError)):
        lanes.require(lanes.has_type(box, CellError), TypeError)
    lanes.fail(lanes.builder.true, box.node)


def _for(frame: Activation, node: ast.For) -> None:
    def body(item: Any) -> None:
        _assign(frame, node.target, item)
        execute(frame, node.body)

    def otherwise() -> None:
        execute(frame, node.orelse)

    value = evaluate(frame, node.iter)
    items = sequences.members(value)
    if items is not None and _worth_unrolling(items, node):
        unroll(frame, items, body, otherwise)
    else:
        Loop(frame, node).over(sequences.stream(frame.lanes, value), body, otherwise)


def _worth_unrolling(items: Sequence[Any], node: ast.For) -> bool:
    if isinstance(items, range):
        costly = (ast.Call, ast.For, ast.While)
        simple = not any(isinstance(inner, costly) for part in node.body for inner in ast.walk(part))
        return not items[8 if simple else 1 :]
    return len(items) <= UNROLLED or not all(map(is_known, items))


def _matches(frame: Activation, subject: Any, pattern: ast.pattern) -> Expr:
    lanes = frame.lanes
    match pattern:
        case ast.MatchValue(value):
            return lanes.mask(compare(lanes, ast.Eq, subject, evaluate(frame, value)))
        case ast.MatchSingleton(constant):
            return lanes.mask(compare(lanes, ast.Is, subject, constant))
        case ast.MatchOr(patterns):
            return lanes.builder.either(*(_matches(frame, subject, member) for member in patterns))
        case ast.MatchClass(kind, [], []):
            return lanes.mask(lanes.call(isinstance, subject, evaluate(frame, kind)))
        case ast.MatchAs(None, None):
            return lanes.builder.true
    raise NotCompilable(f"the pattern `{ast.unparse(pattern)}`")


def _match(frame: Activation, subject: Any, cases: Sequence[ast.match_case]) -> None:
    if not cases:
        return
    lanes, case = frame.lanes, cases[0]
    mask = _matches(frame, subject, case.pattern)
    if guard := case.guard:
        mask = lanes.mask(lanes.choose(mask, lambda: condition(frame, guard), lambda: False))
    _branch(frame, mask, lambda: execute(frame, case.body), lambda: _match(frame, subject, cases[1:]))
