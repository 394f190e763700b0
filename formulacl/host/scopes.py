"""LET and LAMBDA: variables, and functions as values."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from formulacl import limits
from formulacl.formula.nodes import Variable
from formulacl.functions.core.context import Context
from formulacl.host.operands import MISSING, Closure
from formulacl.sheet.values import CellError

_FRAMES_PER_CALL = 24
_SHALLOW = 8  # calls that fit on the stack that Python allows by default


class Scopes:
    """The variables in force. A scope is never changed once a LAMBDA may have captured it."""

    def __init__(self, context: Context) -> None:
        self.variables: dict[str, Any] = {}
        self._context = context
        self._depth = 0
        self._deep_calls = 0  # since the outermost call began

    def reader(self, name: str) -> Closure:
        """It gives MISSING for a parameter that was left out."""
        return lambda: self.variables.get(name, _UNBOUND)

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

    def function(self, parameters: Sequence[Variable], body: Closure, captured: dict[str, Any]) -> Any:
        """A LAMBDA, as a Python function of operands."""
        names = [parameter.name for parameter in parameters]
        fewest = max((place + 1 for place, each in enumerate(parameters) if not each.optional), default=0)
        defaults = captured | dict.fromkeys(names, MISSING)

        def call(*operands: Any) -> Any:
            if not fewest <= len(operands) <= len(names):
                return CellError.VALUE
            outer, depth = self.variables, self._depth
            if depth >= _SHALLOW:
                self._descend(depth)
            elif not depth:
                self._deep_calls = 0
            self.variables = variables = defaults.copy()
            variables.update(zip(names, operands))  # noqa: B905
            self._depth = depth + 1
            try:
                return body()
            except RecursionError:
                # Only the outermost call gives up, or a branching recursion would retry for ever.
                if depth:
                    raise
                self._count_overflow()
                return CellError.NUM
            finally:
                self.variables, self._depth = outer, depth

        vars(call)["counts"] = range(fewest, len(names) + 1)  # of arguments that it accepts
        return call

    def _count_overflow(self) -> None:
        self._context.overflows += 1
        if self._context.overflows > limits.LAMBDA_OVERFLOWS:
            fault = f"LAMBDAs recursed too deep more than {limits.LAMBDA_OVERFLOWS:,} times"
            raise limits.passed("LAMBDA_OVERFLOWS", f"{self._context.label}: {fault}") from None

    def _descend(self, depth: int) -> None:
        if depth >= limits.LAMBDA_DEPTH:
            raise RecursionError
        self._deep_calls += 1
        if self._deep_calls > limits.RECURSIVE_CALLS:
            fault = f"a LAMBDA is still recursing after {limits.RECURSIVE_CALLS:,} calls"
            raise limits.passed("RECURSIVE_CALLS", f"{self._context.label}: {fault}")
        frames = limits.LAMBDA_DEPTH * _FRAMES_PER_CALL
        if sys.getrecursionlimit() < frames:
            sys.setrecursionlimit(frames)


_UNBOUND = CellError.NAME


def invocation(callee: Closure, arguments: Sequence[Callable[[], Any]]) -> Closure:
    def run() -> Any:
        function = callee()
        if not callable(function):
            return function if type(function) is CellError else CellError.VALUE
        return function(*[argument() for argument in arguments])

    return run
