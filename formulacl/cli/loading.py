"""From a command's arguments to an engine. A large file is scanned while NumPy and formulacl load."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from formulacl.access.sources import chosen_device, scanner_for
from formulacl.cli.options import registry_for
from formulacl.errors import InputError

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine
    from formulacl.plugin.registry import Registry

PASSWORD_VARIABLE = "FORMULACL_PASSWORD"
_LARGE_FILE_BYTES = 500_000
# The scanner needs the interpreter for a moment after each chunk, and by default would wait 5 ms for it.
_SWITCH_SECONDS = 0.0001


def engine_for(path: str, arguments: argparse.Namespace, registry: Registry | None = None) -> Engine:
    device = chosen_device(arguments.device)
    scan = functools.partial(scanner_for, path, lambda: registry_for(arguments), lambda: _password(path))
    if os.path.isfile(path) and os.path.getsize(path) > _LARGE_FILE_BYTES:
        with _loading_meanwhile(device):
            scanner = scan()
            scanner.scan_large_sheets()
    else:
        scanner = scan()
    from formulacl.access.sources import start_engine
    from formulacl.xlsx.reader import build_book

    now, seed = getattr(arguments, "now", None), getattr(arguments, "seed", None)
    book, locale = build_book(scanner), getattr(arguments, "locale", None)
    book.choose_iteration(getattr(arguments, "iterate", None))
    as_typed = getattr(arguments, "as_typed", False)
    registry = registry or registry_for(arguments)
    timeout = getattr(arguments, "timeout", None)
    engine = start_engine(
        book, registry, device, now, seed, as_typed=as_typed, locale=locale, timeout=timeout
    )
    if links := dict(map(_link, getattr(arguments, "link", ()))):
        from formulacl.access.links import Links

        def start(other: str) -> Engine:
            linked = build_book(scanner_for(other, lambda: registry, lambda: _password(other)))
            return start_engine(linked, registry, device, now, seed)

        engine = Links(links, start).supply(engine)
    return engine


def _link(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise InputError(f"--link takes NAME=PATH, as in rates.xlsx=new/rates.xlsx, not {text!r}")
    return name, path


def _password(path: str) -> str | None:
    """Never an argument, which other users and the shell's history would see."""
    if PASSWORD_VARIABLE in os.environ or not (sys.stdin and sys.stdin.isatty()):
        return os.environ.get(PASSWORD_VARIABLE)
    import getpass

    with suppress(EOFError):
        return getpass.getpass(f"Password for {path}: ")
    return None


@contextmanager
def _loading_meanwhile(device: str) -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    loader = threading.Thread(target=_load_the_rest, args=(device,), name="formulacl-loader")
    loader.start()
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        loader.join()


def _load_the_rest(device: str) -> None:
    if device not in ("auto", "host"):
        from formulacl.runtime.opencl.choose import preload

        preload(device)
    for module in ("api.workbook", "xlsx.reader", "engine.kernels"):
        importlib.import_module(f"formulacl.{module}")
