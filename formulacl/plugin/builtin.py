"""The built-in functions, as a plugin like any other.

python -m formulacl.plugin.builtin    writes functions/homes.py anew
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from formulacl.functions import homes
from formulacl.functions.core.declaration import Function, declared

_PACKAGE = "formulacl.functions"
_HOMES = {name: module for module, *names in map(str.split, homes.LISTING.splitlines()) for name in names}


def _declared_in(module_name: str) -> dict[str, Function]:
    module = importlib.import_module(f"{_PACKAGE}.{module_name}")
    return {
        name: function
        for body in vars(module).values()
        if (function := declared(body)) and body.__module__ == module.__name__
        for name in (function.name, *function.aliases)
    }


class _BuiltIns(Mapping[str, Function]):
    """By name and alias. Importing them all would take half as long as importing NumPy."""

    def __init__(self) -> None:
        self._known: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._known:
            self._known.update(_declared_in(_HOMES[name]))
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in _HOMES

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


BUILTINS = _BuiltIns()


def formulacl_functions() -> list[Callable[..., Any]]:
    return list(dict.fromkeys(function.body for function in BUILTINS.values()))


def homes_source() -> str:
    """What functions/homes.py should hold, from the declarations."""
    import pkgutil
    import textwrap

    folders = importlib.import_module(_PACKAGE).__path__
    modules = (
        found.name.removeprefix(f"{_PACKAGE}.") for found in pkgutil.walk_packages(folders, f"{_PACKAGE}.")
    )
    lines = [
        f"{module} {names}\n"
        for module in modules
        if not module.startswith("core")
        for names in textwrap.wrap(" ".join(_declared_in(module)), 100 - len(module))
    ]
    summary = "The functions of each module. `python -m formulacl.plugin.builtin` writes this."
    return f'"""{summary}"""\n\nLISTING = """\\\n{"".join(lines)}"""\n'


if __name__ == "__main__":
    from pathlib import Path

    Path(homes.__file__).write_text(homes_source(), encoding="utf-8")
