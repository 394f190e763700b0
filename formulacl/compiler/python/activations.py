"""The names of one call, and the lanes that have jumped out of the code being translated."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.compiler.python.carried import current
from formulacl.compiler.python.lanes import DEAD, Lanes
from formulacl.compiler.python.source import Definition, is_ours
from formulacl.compiler.python.values import UNBOUND, Conflict, Symbolic

Names = dict[str, Any]


class Closure(Symbolic):
    """A function that is defined inside the one being translated."""

    description = "function"

    def __init__(self, definition: Definition, parent: Activation, defaults: Names) -> None:
        self.definition, self.parent, self.defaults = definition, parent, defaults


class Activation:
    def __init__(
        self, lanes: Lanes, definition: Definition, parent: Activation | FunctionType, names: Names
    ) -> None:
        self.lanes, self.definition, self.parent, self.names = lanes, definition, parent, names
        self.function: FunctionType = parent.function if isinstance(parent, Activation) else parent
        self.returns: list[tuple[Expr, Any]] = []
        # What each jump does for the running lanes. A loop replaces them while its body is translated.
        self.on_return: Callable[[Any], None] = self._record_return
        self.on_break: Callable[[], None]
        self.on_continue: Callable[[], None]
        self.on_yield: Callable[[Any], None]

    def _record_return(self, value: Any) -> None:
        if isinstance(value, Closure) and value.parent is self:
            value.parent = copy.copy(self)
            value.parent.names = dict(self.names)
        self.returns.append((self.lanes.builder.active, value))

    def load(self, name: str) -> Any:
        lanes = self.lanes
        if name not in self.names:
            return self.parent.load(name) if isinstance(self.parent, Activation) else self._global(name)
        value, bound = lanes.binding(current(self.names[name]))
        if value is DEAD:
            raise NotCompilable(f"`{name}` before it is assigned")
        lanes.require(bound, UnboundLocalError)
        return lanes.narrowed(usable(value))

    def _global(self, name: str) -> Any:
        function = self.function
        if function.__closure__ and name in function.__code__.co_freevars:
            cell = function.__closure__[function.__code__.co_freevars.index(name)]
            return plain(self.lanes.read(cell, None, lambda: cell.cell_contents))
        names, fallback = function.__globals__, vars(builtins).get(name, UNBOUND)
        value = names.get(name, fallback)
        if self.lanes.readings and not is_ours(function):
            value = self.lanes.read(names, name, lambda: names.get(name, fallback))
        if value is UNBOUND:
            raise NotCompilable(f"`{name}`, which is not defined")
        return plain(value)

    def merged(self, mask: Expr, first: Names, second: Names) -> Names:
        if first is DEAD or second is DEAD:
            return second if first is DEAD else first
        names = {}
        for name in first | second:
            one, other = first.get(name, UNBOUND), second.get(name, UNBOUND)
            names[name] = one if one is other else self.lanes.merge(mask, current(one), current(other))
        return names

    def rejoin(self, waiting: list[tuple[Expr, Names]]) -> None:
        """Lanes that jumped to this point run again, with the names that they had."""
        builder = self.lanes.builder
        for mask, names in waiting:
            self.names = self.merged(mask, names, self.names) if self.lanes.running else names
            builder.active = builder.either(builder.active, mask)


def usable(value: Any) -> Any:
    if isinstance(value, Conflict):
        raise NotCompilable(value.reason)
    return value


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
