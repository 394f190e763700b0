"""The built-in functions, as a plugin like any other.

python -m formulacl.plugin.builtin    writes functions/homes.py anew
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from formulacl import functions
from formulacl.functions import homes
from formulacl.functions.core.declaration import Function, declared

_HOMES = {name: module for module, *names in map(str.split, homes.LISTING.splitlines()) for name in names}


@functools.cache
def _declared_in(module_name: str) -> dict[str, Function]:
    module = importlib.import_module(f"{functions.__name__}.{module_name}")
    return {
        name: function
        for body in vars(module).values()
        if (function := declared(body)) and body.__module__ == module.__name__
        for name in (function.name, *function.aliases)
    }


def _modules() -> list[str]:
    """Less the value rules, which declare no function, and of which some are slow to import."""
    import pkgutil

    prefix = f"{functions.__name__}."
    names = (found.name.removeprefix(prefix) for found in pkgutil.walk_packages(functions.__path__, prefix))
    return [name for name in names if name.partition(".")[0] != "core"]


@functools.cache
def _every_function() -> dict[str, Function]:
    return {name: function for module in _modules() for name, function in _declared_in(module).items()}


def listed_builtin(name: str) -> Function | None:
    """If functions/homes.py knows where it is. That is only a hint, and BUILTINS has the last word."""
    with suppress(ModuleNotFoundError):
        return _declared_in(_HOMES[name]).get(name) if name in _HOMES else None
    return None


class _BuiltIns(Mapping[str, Function]):
    """By name and alias. Importing them all would take half as long as importing NumPy."""

    def __getitem__(self, name: str) -> Function:
        return listed_builtin(name) or _every_function()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_every_function())

    def __len__(self) -> int:
        return len(_every_function())


BUILTINS = _BuiltIns()


def formulacl_functions() -> list[Callable[..., Any]]:
    return list(dict.fromkeys(function.body for function in _every_function().values()))


def homes_source() -> str:
    """What functions/homes.py should hold, from the declarations."""
    import textwrap

    lines = [
        f"{module} {names}\n"
        for module in _modules()
        for names in textwrap.wrap(" ".join(_declared_in(module)), 100 - len(module))
    ]
    summary = "The functions of each module. `python -m formulacl.plugin.builtin` writes this."
    return f'"""{summary}"""\n\nLISTING = """\\\n{"".join(lines)}"""\n'


if __name__ == "__main__":
    from pathlib import Path

    Path(homes.__file__).write_text(homes_source(), encoding="utf-8")
