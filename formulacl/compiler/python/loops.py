"""`for` and `while`, unrolled or as loops of the IR."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from formulacl.compiler.ir import Expr
from formulacl.compiler.python.activations import Activation, Names
from formulacl.compiler.python.carried import Carried, current
from formulacl.compiler.python.lanes import DEAD
from formulacl.compiler.python.sequences import MAX_ROUNDS, Stream, Visit
from formulacl.compiler.python.source import assigned_names
from formulacl.compiler.python.values import UNBOUND, is_known

_BROKE = -1.0


@contextmanager
def _jumps(frame: Activation, **handlers: Callable[..., None]) -> Iterator[None]:
    outer = {name: getattr(frame, name, None) for name in handlers}
    vars(frame).update(handlers)
    try:
        yield
    finally:
        vars(frame).update(outer)


def _waiting(frame: Activation, waiting: list[tuple[Expr, Names]]) -> Callable[[], None]:
    return lambda: waiting.append((frame.lanes.builder.active, dict(frame.names)))


def _round(frame: Activation, body: Callable[[], None]) -> None:
    continued: list[tuple[Expr, Names]] = []
    with _jumps(frame, on_continue=_waiting(frame, continued)):
        frame.lanes.attempt(body)
    frame.rejoin(continued)


def unroll(frame: Activation, items: Sequence[Any], body: Visit, otherwise: Callable[[], None]) -> None:
    broken: list[tuple[Expr, Names]] = []
    with _jumps(frame, on_break=_waiting(frame, broken)):
        for item in items:
            _round(frame, functools.partial(body, item))
    frame.lanes.attempt(otherwise)
    frame.rejoin(broken)


class Loop:
    """The names that a loop assigns live in variables. So does the way by which each lane left it."""

    def __init__(self, frame: Activation, node: ast.For | ast.While) -> None:
        self._frame, self._lanes, self._builder = frame, frame.lanes, frame.lanes.builder
        head = node.target if isinstance(node, ast.For) else node.test
        self._carried = {
            name: Carried(frame.lanes, current(frame.names.get(name, UNBOUND)))
            for name in assigned_names([head, *node.body])
        }
        self._names = frame.names | self._carried
        self._exit = self._builder.variable(self._builder.const(0.0))
        self._results: list[Any] = []  # of each `return`, whose exit is its place here, from 1
        self._has_break = False

    def _save(self) -> None:
        values = {name: self._frame.names[name] for name in self._carried}
        changed = {name: current(value) for name, value in values.items() if value is not self._carried[name]}
        for name, value in changed.items():
            self._carried[name].write(value)

    def _leave(self, exit: float) -> None:
        self._builder.write(self._exit, self._builder.const(exit), self._builder.active)

    def _break(self) -> None:
        self._has_break = True
        self._save()
        self._leave(_BROKE)

    def _return(self, value: Any) -> None:
        self._results.append(value if is_known(value) else Carried(self._lanes, DEAD))
        if not is_known(value):
            self._results[-1].write(value)
        self._leave(len(self._results))

    def _round(self, body: Callable[[], None]) -> None:
        frame = self._frame
        frame.names = dict(self._names)
        with _jumps(frame, on_break=self._break, on_return=self._return):
            _round(frame, body)
        self._lanes.attempt(self._save)
        frame.names = dict(self._names)

    def over(self, items: Stream, body: Visit, otherwise: Callable[[], None]) -> None:
        self._frame.names = dict(self._names)
        items.visit(self._lanes, lambda item: self._round(lambda: body(item)))
        self._finish(otherwise)

    def while_(
        self, test: Callable[[], Expr], body: Callable[[], None], otherwise: Callable[[], None]
    ) -> None:
        lanes, builder = self._lanes, self._builder
        tests = [builder.false]

        def going(index: Expr) -> Expr:
            lanes.defer(builder.lt(MAX_ROUNDS, index))
            self._round(lambda: tests.append(test()))
            return tests[-1]

        lanes.loops.append(builder.active)
        builder.repeat(going, lambda _: self._round(body))
        lanes.loops.pop()
        if tests[-1] is builder.true:
            builder.active = builder.false
        self._finish(otherwise)

    def _finish(self, otherwise: Callable[[], None]) -> None:
        frame, builder = self._frame, self._builder
        finished = builder.active
        for exit, result in enumerate(self._results, 1):
            builder.active = builder.eq(builder.read(self._exit), exit)
            self._lanes.attempt(functools.partial(frame.on_return, current(result)))
        builder.active = finished
        self._lanes.attempt(otherwise)
        if self._has_break:
            frame.rejoin([(builder.eq(builder.read(self._exit), _BROKE), dict(self._names))])
