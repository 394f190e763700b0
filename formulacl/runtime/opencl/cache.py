"""The cache on disk: a folder for each device name, with kernel binaries, verdicts and scores.

Drivers run what they load, so an entry counts only if its checksum holds and no one else could have written
it. Whatever goes wrong here costs only time.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import stat
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from formulacl.errors import InputError

KERNEL, RECORD, FAILED_SOURCE, _UNFINISHED = ".kernel", ".record", ".failed.cl", ".unfinished"
DATA = ".data"  # of a plugin, or of the builder
# The folder may be shared with other things, so nothing else in it is ever counted or removed.
_OWN_FILE = re.compile(r"[0-9a-f]{32}[-\w]*(\.kernel|\.record|\.failed\.cl|\.unfinished|\.data)")
_CHECKSUM_BYTES = 32


def root() -> Path:
    chosen = os.environ.get("FORMULACL_CACHE_DIR")
    return Path(chosen) if chosen else _usable(Path(platformdirs.user_cache_dir("formulacl")))


@cache
def _usable(usual: Path) -> Path:
    """A service often has no home that it may write to. It gets a private temporary folder."""
    nearest = next((folder for folder in (usual, *usual.parents) if os.path.exists(folder)), usual)
    can_be_made = usual.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK)
    if nearest == usual or can_be_made or os.name == "nt":
        return usual
    import tempfile

    with suppress(OSError):
        spare = Path(tempfile.gettempdir(), f"formulacl-cache-{os.getuid()}")
        spare.mkdir(0o700, exist_ok=True)
        if stat.S_ISDIR((status := spare.lstat()).st_mode) and _is_private(status):
            return spare
    return usual


@cache
def _warn_once(folder: Path, cause: str) -> None:
    warnings.warn(
        f"cannot write the kernel cache in {folder} ({cause}), so every run on a device spends seconds on "
        "the self-test and on builds: set FORMULACL_CACHE_DIR to a folder that can be written",
        RuntimeWarning,
        stacklevel=2,
    )


def size_cap() -> int:
    text = os.environ.get("FORMULACL_CACHE_MB", "512")
    if not text.isdecimal():
        raise InputError(f"FORMULACL_CACHE_MB must be a whole number, not {text!r}")
    return int(text) << 20


def folder_of(device_name: str) -> Path:
    return root() / (re.sub(r"[^A-Za-z0-9]+", "-", device_name).strip("-")[:80] or "device")


def _checksum(path: Path, data: bytes) -> bytes:
    """It covers the name too, so an entry is good only for its own key."""
    return hashlib.sha256(path.name.encode() + data).digest()


def _is_private(status: os.stat_result) -> bool:
    if os.name == "nt":  # the user's profile folder has its own access list
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, data = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if checksum != _checksum(path, data):
        return None
    with suppress(OSError):
        os.utime(path)  # eviction takes the least recently used
    return data


def write(path: Path, data: bytes) -> bool:
    """Whether the entry could be saved."""
    return write_plain(path, _checksum(path, data) + data)


def make_root() -> None:
    if root().parts[:1] == ("~",):
        raise OSError("there is no home folder")
    root().mkdir(0o700, parents=True, exist_ok=True)


def write_plain(path: Path, data: bytes) -> bool:
    import tempfile

    try:
        make_root()
        path.parent.mkdir(0o700, exist_ok=True)
        handle, unfinished = tempfile.mkstemp(_UNFINISHED, f"{path.name.partition('.')[0]}-", path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(data)
            os.replace(unfinished, path)
        finally:
            Path(unfinished).unlink(missing_ok=True)
    except OSError as error:
        _warn_once(root(), error.strerror or str(error))
        return False
    return True


def cached(key: bytes, make: Callable[[], bytes]) -> bytes:
    """For plugins: `make()`, kept on disk under a key that holds everything which it depends on."""
    path = root() / "plugins" / (hashlib.sha256(key).hexdigest()[:32] + DATA)
    if (data := read(path)) is None:
        write(path, data := make())
        evict()
    return data


def read_record(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(read(path) or "{}")
    return record


def write_record(path: Path, record: dict[str, Any]) -> bool:
    return write(path, json.dumps(record).encode())


def files() -> dict[Path, os.stat_result]:
    found = {}
    with suppress(OSError):
        for path in root().glob("*/*"):
            with suppress(OSError):  # another process may have just removed it
                if _OWN_FILE.fullmatch(path.name):
                    found[path] = path.stat()
    return found


def evict() -> None:
    """Brings the cache under its cap. Verdicts and scores are tiny and slow to make, so they stay."""
    entries = {path: status for path, status in files().items() if path.suffix != RECORD}
    excess = sum(status.st_size for status in entries.values()) - size_cap()
    for path in sorted(entries, key=lambda path: entries[path].st_mtime):
        if excess <= 0:
            return
        with suppress(OSError):
            path.unlink()
        excess -= entries[path].st_size


def clear() -> int:
    """Removes all but the user's choice of devices, and gives the bytes freed."""
    entries = files()
    for path in entries:
        path.unlink(missing_ok=True)
    for folder in {path.parent for path in entries}:
        with suppress(OSError):  # it holds something else
            folder.rmdir()
    return sum(status.st_size for status in entries.values())
