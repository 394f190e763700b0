"""Replaces a file all at once, or not at all."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from formulacl.errors import FileError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an exception."""
    try:
        try:
            old = os.stat(path)
        except FileNotFoundError:
            old = None
        if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device is written to, never replaced
            with open(path, "wb") as file:
                yield file
        else:
            with _replacing_regular(os.path.realpath(path), old) as file:
                yield file
    except OSError as error:
        raise FileError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


@contextmanager
def _replacing_regular(target: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    temporary = os.path.join(os.path.dirname(target), f".formulacl-{os.urandom(8).hex()}.tmp")
    # Not mkstemp: a new file gets the mode that the umask gives, and a private one is never readable.
    mode = 0o600 if old else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            _inherit(temporary, old)
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _inherit(path: str, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):  # only root may give a file away
                os.chown(path, owner, group)
    with suppress(PermissionError):  # some file systems have no modes
        os.chmod(path, stat.S_IMODE(old.st_mode))
