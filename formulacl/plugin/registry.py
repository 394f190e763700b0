"""The functions that one workbook can call, and the plugins that they come from."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Container, Iterable
from typing import Any

import pluggy

from formulacl.errors import PluginError, PluginWarning
from formulacl.functions.core.declaration import Function, declared
from formulacl.plugin import builtin, discovery, hookspecs

BUILTIN, SCRIPT = "builtin", "script"
DISABLING_VARIABLE = "FORMULACL_DISABLE_PLUGINS"


class Plugin:
    def __init__(self, name: str, load: Callable[[], object], metadata: str | None = None) -> None:
        self.name, self.load, self._metadata = name, load, metadata
        self.functions: list[Function] = []
        self.disabled = False
        self.failure: str | None = None

    @property
    def version(self) -> str | None:
        from importlib.metadata import Distribution

        return Distribution.at(self._metadata).version if self._metadata else None


def _function_of(body: object) -> Function:
    function = declared(body)
    if function is None:
        name = getattr(body, "__name__", repr(body))
        raise PluginError(f"{name} lacks the @formulacl.function decorator")
    function.check()
    return function


def _offered(plugin: object) -> list[Function]:
    """What its hook returns. Without the hook, every function that it declares or imports."""
    manager = _manager()
    manager.register(plugin)
    manager.check_pending()
    if manager.hook.formulacl_functions.get_hookimpls():
        return [_function_of(body) for bodies in manager.hook.formulacl_functions() for body in bodies]
    return [_function_of(body) for body in vars(plugin).values() if declared(body)]


def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("formulacl")
    manager.add_hookspecs(hookspecs)
    return manager


@functools.cache
def _builtins() -> dict[str, Function]:
    functions = filter(None, map(declared, builtin.formulacl_functions()))
    return {name: function for function in functions for name in (function.name, *function.aliases)}


def _given(plugin: object) -> Plugin:
    if not isinstance(plugin, str | os.PathLike):
        return Plugin(getattr(plugin, "__name__", type(plugin).__name__), lambda: plugin)
    path = os.fsdecode(plugin)
    if not os.path.isfile(path):
        raise PluginError(f"there is no plugin file {path}")
    return Plugin(path, functools.partial(discovery.import_file, path))


class Registry:
    """`plugins` are Python files, or objects with hooks. `disabled` names installed plugins to leave out."""

    def __init__(
        self,
        functions: Iterable[Callable[..., Any]] = (),
        *,
        plugins: Iterable[object] = (),
        disabled: Iterable[str] = (),
    ) -> None:
        if callable(functions):
            raise PluginError("functions= takes a list, even of one function")
        functions, plugins, disabled = tuple(functions), tuple(plugins), tuple(disabled)
        self._recipe = functools.partial(Registry, functions, plugins=plugins, disabled=disabled)
        self._manager = _manager()
        self.plugins = [Plugin(point.name, point.load, point.metadata) for point in discovery.entry_points()]
        self._disable(set(disabled))
        self.plugins += map(_given, dict.fromkeys(plugins))
        for plugin in self.plugins:
            if not plugin.disabled:
                self._load(plugin)
        script = Plugin(SCRIPT, object)
        script.functions = list(map(_function_of, functions))
        self._owners: dict[Function, str] = {}
        self._added: dict[str, Function] = {}
        builtins = _builtins()
        for plugin in (*self.plugins, script):
            for function in plugin.functions:
                self._claim(function, plugin.name, builtins)
        self.functions = builtins | self._added  # by name and alias
        self.hook = self._manager.hook
        self.observes_steps = bool(self.hook.formulacl_step_finished.get_hookimpls())

    def __reduce__(self) -> tuple[Callable[[], Registry], tuple[()]]:
        """Another process loads the plugins for itself."""
        return self._recipe, ()

    def plugin_of(self, function: Function) -> str:
        return self._owners.get(function, BUILTIN)

    def _disable(self, names: set[str]) -> None:
        installed = [plugin.name for plugin in self.plugins]
        for name in sorted(names.difference(installed, "*")):
            raise PluginError(
                f"no installed plugin is named {name!r}; there are: {', '.join(installed) or 'none'}"
            )
        names.update(map(str.strip, os.environ.get(DISABLING_VARIABLE, "").split(",")))
        for plugin in self.plugins:
            plugin.disabled = plugin.name in names or "*" in names

    def _load(self, plugin: Plugin) -> None:
        try:
            loaded = plugin.load()
            plugin.functions = _offered(loaded)
        except (Exception, SystemExit) as error:
            plugin.failure = f"{type(error).__name__}: {error}"
            message = f"the plugin {plugin.name} failed to load, and is skipped: {plugin.failure}"
            warnings.warn(message, PluginWarning, stacklevel=4)
        else:
            if not self._manager.is_registered(loaded):
                self._manager.register(loaded, f"{plugin.name} {id(loaded)}")

    def _claim(self, function: Function, owner: str, builtins: Container[str]) -> None:
        for name in (function.name, *function.aliases):
            rival = self._added.setdefault(name, function)
            if rival is not function:
                raise PluginError(
                    f"{name} is defined twice: by {_origin(rival, self._owners[rival])} and by "
                    f"{_origin(function, owner)}; rename one, or disable its plugin"
                )
            if name in builtins and not function.replace:
                raise PluginError(
                    f"{name} of {_origin(function, owner)} is the name of a built-in function; "
                    "declare it with @formulacl.function(replace=True) to replace that"
                )
        self._owners.setdefault(function, owner)


def _origin(function: Function, owner: str) -> str:
    return f"the script's function {function.body.__name__}" if owner == SCRIPT else f"the plugin {owner}"
