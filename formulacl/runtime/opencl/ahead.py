"""Keeps the self-test and the builds out of the way of `auto`: they run in a process that outlives this one.

They take seconds, in which the tape would finish many times over. Nothing here loads a driver. A record in
the cache says that the builder has seen these formulas; it is a hint, and no kernel is trusted for it.
"""

from __future__ import annotations

import hashlib
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import formulacl
from formulacl.compiler.ir import Program
from formulacl.plan.steps import Step
from formulacl.runtime.opencl import cache

BUILDING = "its kernels are being built in the background, so the host calculated this workbook"
IS_POSSIBLE = os.name == "posix" and bool(sys.executable) and not hasattr(sys, "frozen")
RETRY_SECONDS = 600  # after a builder has failed
# The shell ends at once, so the builder is no child of ours to wait for.
_DETACH = 'exec 3<&0; "$@" <&3 3<&- &'


class Order:
    """The programs of some steps, each with its lanes."""

    def __init__(self, steps: Sequence[Step], programs: Sequence[tuple[Program, int]]) -> None:
        self.programs = programs
        formulas = [[part.unit.group.formula for part in step.parts] for step in steps]
        key = hashlib.sha256(ascii([formulacl.__version__, formulas]).encode())
        self.record = cache.root().absolute() / "ahead" / (key.hexdigest()[:32] + cache.DATA)

    def delay(self) -> str | None:
        """Why the device is not to be opened yet. It starts the builder if that would help."""
        record = cache.read_record(self.record)
        if record and record["fault"] is None:
            return None
        if record and abs(time.time() - record["time"]) < RETRY_SECONDS and not _is_building():
            return str(record["fault"])
        return self.place()

    def place_once(self) -> None:
        """For a later run or calculation."""
        if not self.record.exists():
            self.place()

    def place(self) -> str:
        """Starts the builder unless one is at work, and says what became of that."""
        try:
            if (lock := _take_lock()) is not None:
                try:
                    self._start(lock)
                finally:
                    os.close(lock)
        except OSError as error:
            return (
                f"the host calculated this workbook, since no kernels can be kept in {cache.root()} "
                f"({error.strerror or error}): set FORMULACL_CACHE_DIR to a folder that can be written"
            )
        return BUILDING

    def _start(self, lock: int) -> None:
        import pickle
        import subprocess
        import tempfile

        with tempfile.TemporaryFile(dir=cache.root()) as order:
            pickle.dump((self.record, self.programs), order)
            order.seek(0)
            subprocess.run(
                ["/bin/sh", "-c", _DETACH, "formulacl", sys.executable, "-P", "-m", f"{__package__}.builder"],
                stdin=order,
                stdout=lock,
                stderr=subprocess.DEVNULL,
                env=child_environment() | {"FORMULACL_CACHE_DIR": str(cache.root().absolute())},
                cwd="/",
                start_new_session=True,
            )


def write_outcome(record: Path, fault: str | None) -> None:
    if cache.root().exists():  # or its owner has thrown it away meanwhile
        cache.write_record(record, {"fault": fault, "time": time.time()})


def wait() -> None:
    """Until no builder is at work."""
    while IS_POSSIBLE and _is_building():
        time.sleep(0.05)


def child_environment() -> dict[str, str]:
    modules = os.pathsep.join(map(os.path.abspath, sys.path))
    return {**os.environ, "PYTHONPATH": modules, "OPENBLAS_NUM_THREADS": "1"}


def _take_lock() -> int | None:
    """The builder has it as its output, and so holds it until it ends, however it ends."""
    import fcntl

    cache.make_root()
    lock = os.open(cache.root() / "builder.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(lock)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return lock


def _is_building() -> bool:
    with suppress(OSError):
        if (lock := _take_lock()) is None:
            return True
        os.close(lock)
    return False
