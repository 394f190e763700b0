"""From a command's arguments to an engine. A large file is read while the rest of formulacl loads."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import threading
from typing import TYPE_CHECKING

from formulacl.access.sources import chosen_device, read_source
from formulacl.cli.options import registry_for

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine
    from formulacl.plugin.registry import Registry

_LARGE_FILE_BYTES = 500_000
# The reader needs the interpreter for a moment after each chunk, and by default would wait 5 ms for it.
_SWITCH_SECONDS = 0.0001


def engine_for(path: str, arguments: argparse.Namespace, registry: Registry | None = None) -> Engine:
    device, usual = chosen_device(arguments.device), sys.getswitchinterval()
    if os.path.isfile(path) and os.path.getsize(path) > _LARGE_FILE_BYTES:
        sys.setswitchinterval(_SWITCH_SECONDS)
        threading.Thread(target=_load_the_rest, args=(device, path), name="formulacl-loader").start()
    try:
        book = read_source(path)
    finally:
        sys.setswitchinterval(usual)
    from formulacl.workbook import start_engine

    now, seed = getattr(arguments, "now", None), getattr(arguments, "seed", None)
    return start_engine(book, registry or registry_for(arguments), device, now, seed)


def _load_the_rest(device: str, path: str) -> None:
    from formulacl.engine.placement import warm_up
    from formulacl.plugin.builtin import formulacl_functions

    warm_up(device, path)
    importlib.import_module("formulacl.workbook")
    formulacl_functions()
    importlib.import_module("formulacl.engine.kernels")
