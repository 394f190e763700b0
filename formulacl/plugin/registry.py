"""The functions that one workbook can call, and the plugins that they come from."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from formulacl.errors import PluginError
from formulacl.formula.vocabulary import FUNCTION_PREFIXES, without_prefixes
from formulacl.functions.core.declaration import Function
from formulacl.plugin.builtin import BUILTINS, listed_builtin
from formulacl.plugin.manager import BUILTIN, Plugins, checked_function

SCRIPT = "script"
_INHERITED = ("volatile", "dynamic", "positional", "reads_formulas", "uncertain")


def callable_builtin(name: str, count: int, caller: Function | None) -> Function:
    """For `formulacl.call`. The plan sees only the caller, which must therefore depend on as much."""
    function = BUILTINS.get(without_prefixes(name).upper())
    if function is None or not function.accepts(count):
        raise PluginError(f"no built-in function {name} takes {count} argument{'s' * (count != 1)}")
    needed = {trait: getattr(function, trait) for trait in _INHERITED} | {
        "own_cell": function.uses_own_cell(count)
    }
    for trait, value in needed.items():
        if caller and value and getattr(caller, trait) not in (True, value):
            raise PluginError(f"{caller.name} calls {function.name}, so declare it with {trait}={value!r}")
    return function


class _Functions(Mapping[str, Function]):
    """By name and alias. Asking for a name that is not here yet brings in the plugins that load on demand."""

    def __init__(self, plugins: Plugins, scripted: Iterable[Function], simulating: bool) -> None:
        self._plugins, self._is_complete, self._simulating = plugins, False, simulating
        self._known: dict[str, Function] = {}
        self.owners: dict[Function, str] = {}
        self._add_plugins(on_demand=False)
        for function in scripted:
            self._claim(function, SCRIPT)
        self._eager = frozenset(self._known)

    def _add_plugins(self, on_demand: bool) -> None:
        for plugin in self._plugins:
            for function in plugin.functions if plugin.on_demand == on_demand else ():
                self._claim(function, plugin.name, on_demand)

    def _complete(self) -> dict[str, Function]:
        if not self._is_complete:
            self._plugins.load_on_demand()
            self._add_plugins(on_demand=True)
            self._is_complete = True
        return self._known

    def _stand_in(self, name: str) -> Function | None:
        """A call of VBA may name its workbook, its project and its module: `[1]!Module1.Haircut`."""
        if builtin := listed_builtin(name):
            return self._known.setdefault(name, builtin)
        known, parts = self._complete(), name.rpartition("!")[2].split(".")
        if name not in known and (builtin := BUILTINS.get(name)):
            known[name] = builtin
        if name in known or name in FUNCTION_PREFIXES:
            return known.get(name)
        found = (known.get(".".join(parts[start:])) for start in range(3))
        return next((function for function in found if function and not function.builtin), None)

    def get(self, name: str, default: Any = None) -> Any:
        return self._known.get(name) or self._stand_in(name) or default

    def __getitem__(self, name: str) -> Function:
        if function := self._known.get(name) or self._stand_in(name):
            return function
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return name in self._known or self._stand_in(str(name)) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*BUILTINS, *self._complete()]))

    def __len__(self) -> int:
        return len(BUILTINS.keys() | self._complete().keys())

    def with_uncertain(self, names: Iterable[str]) -> _Functions:
        twin = copy.copy(self)
        twin._known = self._known.copy()
        for name in names:
            twin._known[name] = function = copy.copy(self[name])
            function.uncertain = True
        return twin

    def _claim(self, function: Function, owner: str, on_demand: bool = False) -> None:
        names, may_replace = (function.name, *function.aliases), function.replace
        if function.simulated and self._simulating:
            function = checked_function(function.simulated)
        for name in names:
            rival = self._known.get(name) or listed_builtin(name) or function
            if on_demand and rival is not function and (name in self._eager or rival.builtin):
                continue  # whether the plugin has been loaded must not decide what a name means
            if rival is not function and not rival.builtin:
                raise PluginError(
                    f"{name} is defined twice: by {_origin(rival, self.owners[rival])} and by "
                    f"{_origin(function, owner)}; rename one, or disable its plugin"
                )
            if rival is not function and not may_replace:
                raise PluginError(
                    f"{name} of {_origin(function, owner)} is the name of a built-in function; "
                    "declare it with @formulacl.function(replace=True) to replace that"
                )
            self._known[name] = function
        if not function.builtin:
            self.owners.setdefault(function, owner)


def _origin(function: Function, owner: str) -> str:
    return f"the script's function {function.body.__name__}" if owner == SCRIPT else f"the plugin {owner}"


class Registry:
    """`plugins` are Python files, or objects with hooks. `disabled` names installed plugins to leave out.

    One that is `simulating` has each function's `simulated` twin in its place.
    """

    def __init__(
        self,
        functions: Iterable[Callable[..., Any]] = (),
        *,
        plugins: Iterable[object] = (),
        disabled: Iterable[str] = (),
        simulating: bool = False,
    ) -> None:
        if callable(functions):
            raise PluginError("functions= takes a list, even of one function")
        functions, plugins, disabled = tuple(functions), tuple(plugins), tuple(disabled)
        self._recipe = functools.partial(
            Registry, functions, plugins=plugins, disabled=disabled, simulating=simulating
        )
        self.plugins = Plugins(plugins, disabled)
        self.functions = _Functions(self.plugins, map(checked_function, functions), simulating)
        self.observes_steps = self.plugins.observe_steps()

    @property
    def hook(self) -> Any:
        return self.plugins.manager.hook

    def __reduce__(self) -> tuple[Callable[[], Registry], tuple[()]]:
        """Another process loads the plugins for itself."""
        return self._recipe, ()

    def for_simulation(self) -> Registry:
        """Itself, if that would make no difference."""
        differs = any(function.simulated for function in list(self.functions.owners))
        return self._recipe(simulating=True) if differs else self

    def revision(self) -> int:
        """It rises when module data that was compiled into a program has changed."""
        return sum(function.readings.revision() for function in list(self.functions.owners))

    def with_uncertain(self, names: Iterable[str]) -> Registry:
        """For a workbook in which these functions may raise `CannotCompute`. Others do not pay for that."""
        twin = copy.copy(self)
        twin.functions = self.functions.with_uncertain(names)
        return twin

    def plugin_of(self, function: Function) -> str:
        return self.functions.owners.get(function, BUILTIN)
