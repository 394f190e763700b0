"""LET and LAMBDA: variables, and functions as values."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from formulacl import deadlines, limits
from formulacl.formula.nodes import BoundName
from formulacl.functions.core.context import Context
from formulacl.functions.core.ranges import lone_function
from formulacl.runtime.reference.operands import MISSING, VALUE_TYPES, Closure
from formulacl.sheet.values import CellError

_FRAMES_PER_CALL = 24
_SHALLOW = 8  # calls that fit on the stack that Python allows by default
_CALLS_PER_RECURSION = 7  # to other LAMBDAs, which may branch without any calling itself
_UNBOUND = CellError.NAME


class Scopes:
    """The variables in force. A scope is never changed once a LAMBDA may have captured it."""

    def __init__(self, context: Context) -> None:
        self.variables: dict[str, Any] = {}
        self._context = context
        self._depth = 0
        self._calls = 0  # of any LAMBDA, under the latest call that was `_SHALLOW` deep

    def reader(self, name: str) -> Closure:
        """It gives MISSING for a parameter that was left out."""
        return lambda: self.variables.get(name, _UNBOUND)

    def value_reader(self, name: str, otherwise: Callable[[Any], Any]) -> Closure:
        """A parameter that was left out is blank. What is no value goes through `otherwise`."""

        def read() -> Any:
            found = self.variables.get(name, _UNBOUND)
            return found if type(found) in VALUE_TYPES else None if found is MISSING else otherwise(found)

        return read

    def let(self, bindings: Sequence[tuple[str, Closure]], result: Closure) -> Closure:
        def run() -> Any:
            outer = self.variables
            try:
                for name, value in bindings:
                    self.variables = {**self.variables, name: value()}
                return result()
            finally:
                self.variables = outer

        return run

    def function(self, parameters: Sequence[BoundName], body: Closure, by_value: bool) -> Closure:
        """Gives a LAMBDA, as a Python function of operands. `by_value`: equal values give equal results."""
        names = [parameter.name for parameter in parameters]
        fewest = max((place + 1 for place, each in enumerate(parameters) if not each.optional), default=0)
        counts = range(fewest, len(names) + 1)
        omitted = dict.fromkeys(names, MISSING)
        # A recursion that branches for ever does so under one deep call. One that ends has many such calls.
        running = deep_calls = 0

        def call(defaults: dict[str, Any], *operands: Any) -> Any:
            nonlocal running, deep_calls
            if len(operands) not in counts:
                return CellError.VALUE
            if deadlines.in_force:
                deadlines.check()
            outer, depth = self.variables, self._depth
            if depth >= _SHALLOW:
                deep_calls = deep_calls + 1 if running > _SHALLOW else 0
                self._descend(depth, deep_calls)
            self.variables = variables = defaults.copy()
            variables.update(zip(names, operands))  # noqa: B905
            self._depth, running = depth + 1, running + 1
            try:
                return body()
            except RecursionError:
                # Only the outermost call gives up, or a branching recursion would retry for ever.
                if depth:
                    raise
                self._count_overflow()
                return CellError.NUM
            finally:
                self.variables, self._depth, running = outer, depth, running - 1

        def capture() -> Any:
            function = functools.partial(call, self.variables | omitted)
            vars(function).update(counts=counts, by_value=by_value)  # the counts of arguments that it accepts
            return function

        return capture

    def _count_overflow(self) -> None:
        self._context.overflows += 1
        if self._context.overflows > limits.LAMBDA_OVERFLOWS:
            fault = f"LAMBDAs recursed too deep more than {limits.LAMBDA_OVERFLOWS:,} times"
            raise limits.passed("LAMBDA_OVERFLOWS", f"{self._context.label}: {fault}") from None

    def _descend(self, depth: int, own_calls: int) -> None:
        if depth >= limits.LAMBDA_DEPTH:
            raise RecursionError
        if depth == _SHALLOW:
            self._calls = 0
            sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.LAMBDA_DEPTH * _FRAMES_PER_CALL))
        self._calls += 1
        if own_calls > limits.RECURSIVE_CALLS or self._calls > limits.RECURSIVE_CALLS * _CALLS_PER_RECURSION:
            fault = f"a LAMBDA is still recursing after {limits.RECURSIVE_CALLS:,} calls"
            raise limits.passed("RECURSIVE_CALLS", f"{self._context.label}: {fault}")


def invocation(callee: Closure, arguments: Sequence[Callable[[], Any]]) -> Closure:
    def run() -> Any:
        function = lone_function(callee())
        if not callable(function):
            return function if type(function) is CellError else CellError.VALUE
        return function(*[argument() for argument in arguments])

    return run
