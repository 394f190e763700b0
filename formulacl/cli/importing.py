"""A short way to the bytecode of the three hundred modules that even a small workbook needs.

Python's search for a module and its bytecode takes as long as running a small one. This goes straight to
the file, and leaves all that is unusual to Python. Only the command uses it, since it owns its process.
"""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType

_PACKAGES = ("formulacl.", "numpy.")
_BY_TIME = MAGIC_NUMBER + bytes(4)  # PEP 552: the source's time and size follow
_READING, _LONGEST = os.O_RDONLY | getattr(os, "O_BINARY", 0), 1 << 20


class _Loader(SourceFileLoader):
    code: CodeType

    def exec_module(self, module: ModuleType) -> None:
        exec(vars(self).pop("code"), vars(module))


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if target or not path or not name.startswith(_PACKAGES):
            return None
        last = name.rpartition(".")[2]
        return _spec(name, path[0], last) or _spec(name, f"{path[0]}{os.sep}{last}", "__init__")


def _spec(name: str, folder: str, stem: str) -> ModuleSpec | None:
    source = f"{folder}{os.sep}{stem}.py"
    cached = f"{folder}{os.sep}__pycache__{os.sep}{stem}.{sys.implementation.cache_tag}.pyc"
    try:
        status = os.stat(source)
        file = os.open(cached, _READING)  # `open` would make twice the system calls
        try:
            data = os.read(file, _LONGEST)
        finally:
            os.close(file)
    except OSError:
        return None
    stamp = (int(status.st_mtime) & 0xFFFFFFFF | status.st_size << 32).to_bytes(8, "little")
    if len(data) == _LONGEST or not data.startswith(_BY_TIME + stamp):
        return None
    loader = _Loader(name, source)
    loader.code = marshal.loads(memoryview(data)[16:])
    if loader.code.co_filename != source:  # it has moved
        return None
    spec = ModuleSpec(name, loader, origin=source)
    spec.has_location, spec.cached = True, cached
    spec.submodule_search_locations = [folder] if stem == "__init__" else None
    return spec


def shorten_imports() -> None:
    if not (sys.flags.optimize or sys.pycache_prefix):  # their bytecode lies elsewhere
        sys.meta_path.insert(0, Finder())
