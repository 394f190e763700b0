"""The functions that one workbook can call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pluggy

from formulacl.errors import PluginError
from formulacl.functions.core.declaration import Function, declared
from formulacl.plugin import builtin, hookspecs


class Registry:
    def __init__(self, functions: Iterable[Callable[..., Any]] = ()) -> None:
        manager = pluggy.PluginManager("formulacl")
        manager.add_hookspecs(hookspecs)
        manager.register(builtin, "builtin")
        self.hook = manager.hook
        self.observes_steps = bool(self.hook.formulacl_step_finished.get_hookimpls())
        self.functions: dict[str, Function] = {}  # by name and alias
        for bodies in (*manager.hook.formulacl_functions(), functions):
            for body in bodies:
                function = declared(body)
                if function is None:
                    raise PluginError(f"{body!r} lacks the @formulacl.function decorator")
                self.functions.update(dict.fromkeys((function.name, *function.aliases), function))
