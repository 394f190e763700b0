"""Finds plugins: installed packages that announce themselves, and Python files."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType

from formulacl.records import NamedTuple

GROUP, ON_DEMAND_GROUP = "formulacl", "formulacl.on_demand"


class EntryPoint(NamedTuple):
    name: str
    target: str  # "module" or "module:object"
    metadata: str  # the folder that describes its package
    on_demand: bool

    def load(self) -> object:
        module, _, attribute = self.target.partition("[")[0].replace(" ", "").partition(":")
        return functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))


def _metadata_folders() -> Iterator[str]:
    """Of each package, the first on the path, as `import` would find it."""
    seen = set()
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in sorted(name for name in names if name.endswith((".dist-info", ".egg-info"))):
            package = name.rpartition(".")[0].partition("-")[0].lower()
            if package not in seen:
                seen.add(package)
                yield os.path.join(folder, name)


def entry_points() -> Iterator[EntryPoint]:
    """`importlib.metadata` would do this, but importing it takes a third as long as importing NumPy."""
    for folder in _metadata_folders():
        try:
            with open(os.path.join(folder, "entry_points.txt"), encoding="utf-8", errors="replace") as file:
                text = "\n" + file.read()
        except OSError:
            continue
        for group in (GROUP, ON_DEMAND_GROUP):
            for line in text.partition(f"\n[{group}]")[2].partition("\n[")[0].splitlines():
                name, equals, target = map(str.strip, line.partition("="))
                if equals and not name.startswith(("#", ";")):
                    yield EntryPoint(name, target, folder, group == ON_DEMAND_GROUP)


def import_file(path: str) -> ModuleType:
    """Runs the file afresh, never from cached bytecode, which could hide an edit made within one second."""
    import hashlib

    with open(path, "rb") as file:
        source = file.read()
    path = os.path.abspath(path)
    module = ModuleType(f"formulacl_file_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    folder = os.path.dirname(path)
    sys.path.append(folder)  # for the modules beside it
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(folder)
    return module
