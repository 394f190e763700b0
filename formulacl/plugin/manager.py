"""Loads plugins, and gathers what their hooks offer."""

from __future__ import annotations

import functools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from formulacl.errors import PluginError, PluginWarning
from formulacl.plugin import discovery
from formulacl.plugin.offers import Command, Distribution, Reader

if TYPE_CHECKING:
    import pluggy

    from formulacl.functions.core.declaration import Function

Offer = TypeVar("Offer", Command, Distribution, Reader)

BUILTIN = "builtin"
DISABLING_VARIABLE = "FORMULACL_DISABLE_PLUGINS"
HOOKS: dict[type, str] = {
    Command: "formulacl_commands",
    Distribution: "formulacl_distributions",
    Reader: "formulacl_readers",
}


def checked_function(body: object) -> Function:
    from formulacl.functions.core.declaration import declared

    function = declared(body)
    if function is None:
        name = getattr(body, "__name__", repr(body))
        raise PluginError(f"{name} lacks the @formulacl.function decorator")
    function.check()
    return function


class Plugin:
    """`metadata` is the folder that describes an installed one."""

    def __init__(
        self, name: str, find: Callable[[], object], metadata: str | None = None, on_demand: bool = False
    ) -> None:
        self.name, self._find, self.metadata, self.on_demand = name, find, metadata, on_demand
        self.functions: list[Function] = []
        self.offers: list[Any] = []
        self.disabled = False
        self.failure: str | None = None

    @property
    def version(self) -> str | None:
        import importlib.metadata

        return importlib.metadata.Distribution.at(self.metadata).version if self.metadata else None

    def load(self, manager: pluggy.PluginManager) -> None:
        loaded = self._find()
        is_new = not manager.is_registered(loaded)
        try:
            if is_new:
                manager.register(loaded, f"{self.name} {id(loaded)}")
            self._gather(loaded, manager)
        except BaseException:
            if is_new and manager.is_registered(loaded):
                manager.unregister(loaded)
            raise

    def _gather(self, loaded: object, manager: pluggy.PluginManager) -> None:
        """Without the hook for them, its functions are all those that it declares or imports."""
        from formulacl.functions.core.declaration import declared

        manager.check_pending()
        others = [other for other in manager.get_plugins() if other is not loaded]
        own = {caller.name for caller in manager.get_hookcallers(loaded) or ()}

        def answers(hook: str) -> list[Any]:
            lists = manager.subset_hook_caller(hook, others)() if hook in own else ()
            return [item for listed in lists for item in listed]

        if "formulacl_functions" in own:
            bodies = answers("formulacl_functions")
        else:
            bodies = [body for body in vars(loaded).values() if (f := declared(body)) and not f.builtin]
        offers = []
        for kind, hook in HOOKS.items():
            for offer in answers(hook):
                if not isinstance(offer, kind):
                    raise PluginError(f"{hook} gave {offer!r}, which is no formulacl.{kind.__name__}")
                offers.append(offer)
        self.functions, self.offers = list(map(checked_function, bodies)), offers


def _given(plugin: object) -> Plugin:
    if not isinstance(plugin, str | os.PathLike):
        return Plugin(getattr(plugin, "__name__", type(plugin).__name__), lambda: plugin)
    path = os.fsdecode(plugin)
    if not os.path.isfile(path):
        raise PluginError(f"there is no plugin file {path}")
    return Plugin(path, functools.partial(discovery.import_file, path))


class Plugins:
    """The installed ones less the `disabled`, and the `given`: Python files, or objects with hooks."""

    def __init__(self, given: Iterable[object] = (), disabled: Iterable[str] = ()) -> None:
        self._lock = threading.RLock()
        self._all = [
            Plugin(point.name, point.load, point.metadata, point.on_demand)
            for point in discovery.entry_points()
        ]
        self._disable(set(disabled))
        self._all += map(_given, dict.fromkeys(given))
        self._waiting = [plugin for plugin in self._all if plugin.on_demand and not plugin.disabled]
        for plugin in self._all:
            if not (plugin.disabled or plugin.on_demand):
                self._load(plugin)

    def __iter__(self) -> Iterator[Plugin]:
        return iter(self._all)

    @functools.cached_property
    def manager(self) -> pluggy.PluginManager:
        """With no plugins, pluggy is never imported."""
        import pluggy

        from formulacl.plugin import hookspecs

        manager = pluggy.PluginManager("formulacl")
        manager.add_hookspecs(hookspecs)
        return manager

    def observe_steps(self) -> bool:
        """Whether any of those that load at the start does."""
        has_any = any(not (plugin.disabled or plugin.on_demand) for plugin in self._all)
        return has_any and bool(self.manager.hook.formulacl_step_finished.get_hookimpls())

    def load_on_demand(self) -> None:
        with self._lock:
            while self._waiting:
                self._load(self._waiting.pop(0))

    def offered(self, kind: type[Offer], builtin: Iterable[Offer]) -> dict[str, Offer]:
        """By name. Callers try the built-in ones before they come here, so that most runs never do."""
        self.load_on_demand()
        found = {offer.name: offer for offer in builtin}
        owners = dict.fromkeys(found, "formulacl")
        for plugin in self._all:
            for offer in (offer for offer in plugin.offers if isinstance(offer, kind)):
                if found.setdefault(offer.name, offer) is not offer:
                    raise PluginError(
                        f"the {kind.__name__.lower()} {offer.name} is defined twice: by {owners[offer.name]} "
                        f"and by the plugin {plugin.name}; rename one, or disable its plugin"
                    )
                owners[offer.name] = f"the plugin {plugin.name}"
        return found

    def _disable(self, names: set[str]) -> None:
        installed = [plugin.name for plugin in self._all]
        for name in sorted(names.difference(installed, "*")):
            raise PluginError(
                f"no installed plugin is named {name!r}; there are: {', '.join(installed) or 'none'}"
            )
        names.update(map(str.strip, os.environ.get(DISABLING_VARIABLE, "").split(",")))
        for plugin in self._all:
            plugin.disabled = plugin.name in names or "*" in names

    def _load(self, plugin: Plugin) -> None:
        try:
            plugin.load(self.manager)
        except (Exception, SystemExit) as error:
            plugin.failure = f"{type(error).__name__}: {error}"
            if not plugin.metadata:  # it was asked for by name
                raise PluginError(f"the plugin {plugin.name} failed to load: {plugin.failure}") from error
            message = f"the plugin {plugin.name} failed to load, and is skipped: {plugin.failure}"
            warnings.warn(message, PluginWarning, stacklevel=5)
