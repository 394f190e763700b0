"""Decides whether a device may be used: the user's choice, its features, and the remembered self-test."""

from __future__ import annotations

import re
import sys
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from formulacl.errors import FileError
from formulacl.runtime.opencl import cache, quirks
from formulacl.runtime.opencl.ahead import child_environment
from formulacl.runtime.opencl.discovery import Device
from formulacl.runtime.opencl.scratch import folder_fault

if TYPE_CHECKING:
    from subprocess import CompletedProcess

SELF_TEST = ("-P", "-m", "formulacl.runtime.opencl.selftest")
SELF_TEST_SECONDS = 120.0
_PASSED = "passed"
_SIGKILL = 9  # Windows has no name for it
# What the machine lacked, and may have next time.
_SHORTAGE = (
    r"(?i)no space|quota|too full|out.of.(host.)?memory|bad_alloc|cannot allocate|temporarily|too many open"
    r"|cannot find"
)

_verdicts: dict[Path, str] = {}  # for when the cache cannot be written
_testing = threading.Lock()


def objection(device: Device) -> str | None:
    """Why the device cannot be used. The first call for a driver runs the self-test."""
    if _label(device) in _disabled():
        return "it is disabled: `formulacl devices --enable` undoes that"
    if obstacle := quirks.obstacle(device):
        return obstacle
    verdict = _verdict(device)
    if verdict == _PASSED:
        return None
    remedy = f"If it fails again, {quirks.OTHER_POCL}." if quirks.has_old_llvm(device) else ""
    return f"it failed its self-test ({verdict}). `formulacl devices --retest` tries again. {remedy}".rstrip()


def forget_verdict(device: Device) -> None:
    path = _verdict_path(device)
    _verdicts.pop(path, None)
    if path.exists():
        try:
            path.unlink()
        except OSError as error:
            raise FileError(f"cannot remove {path}: {error.strerror}") from error


def set_enabled(device: Device, enabled: bool) -> None:
    labels = _disabled() - {_label(device)} if enabled else _disabled() | {_label(device)}
    if not cache.write_record(_choices_path(), {"disabled": sorted(labels)}):
        raise FileError(f"cannot write {_choices_path()}")


def _label(device: Device) -> str:
    """It leaves out the driver's version, so that a device stays disabled across upgrades."""
    return f"{device.platform}: {device.name}"


def _choices_path() -> Path:
    return cache.root() / "choices"


def _disabled() -> set[str]:
    return set(cache.read_record(_choices_path()).get("disabled", ()))


def _verdict_path(device: Device) -> Path:
    return cache.folder_of(device.name) / f"{device.identity}-verdict{cache.RECORD}"


def _verdict(device: Device) -> str:
    path = _verdict_path(device)
    with _testing:
        verdict: str | None = cache.read_record(path).get("verdict") or _verdicts.get(path)
        if verdict is None:
            verdict, is_lasting = _run_self_test(device)
            if verdict != _PASSED and is_lasting and (fault := folder_fault(tempfile.gettempdir())):
                verdict, is_lasting = fault, False
            if not (is_lasting and cache.write_record(path, {"verdict": verdict})):
                _verdicts[path] = verdict
        return verdict


def _run_child(device: Device) -> CompletedProcess[bytes]:
    import subprocess

    # A child that crashes cannot remove its own temporary files.
    with tempfile.TemporaryDirectory(prefix="formulacl-test-", ignore_cleanup_errors=True) as folder:
        return subprocess.run(
            [sys.executable, *SELF_TEST, device.identity],
            env=child_environment() | {"TMPDIR": folder},
            input=b"",
            capture_output=True,
            timeout=SELF_TEST_SECONDS,
        )


def _run_self_test(device: Device) -> tuple[str, bool]:
    """The verdict, and whether it says something about the driver and so is worth remembering."""
    import signal
    import subprocess

    try:
        child = _run_child(device)
    except subprocess.TimeoutExpired:
        return f"it hung for {SELF_TEST_SECONDS:g} s", True
    except OSError as error:
        return f"it could not be started: {error}", False
    output, errors = child.stdout.decode(errors="replace"), child.stderr.decode(errors="replace")
    _, found, verdict = output.rpartition("\nverdict: ")
    if found:
        verdict = verdict.partition("\n")[0].strip()
        return verdict, verdict == _PASSED or not re.search(_SHORTAGE, verdict + errors)
    last_words = errors.strip().rpartition("\n")[2][:200]
    status = child.returncode
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    # Being killed from outside, or a fault in Python, is not the driver's doing.
    interrupted = -status in (signal.SIGINT, signal.SIGTERM, _SIGKILL) or "Traceback" in errors
    interrupted |= bool(re.search(_SHORTAGE, errors))
    return f"it crashed: {ending}; {last_words}".rstrip("; "), not interrupted
