"""Times whole processes, as a user at a shell would. It needs Linux or macOS."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

PATIENCE = 40.0  # seconds, after which a peer is stopped and counts as that long
LONG = 15.0  # seconds; such a run is not repeated


class Run(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool
    found: dict


def run(command, patience=PATIENCE, environment=None):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, **(environment or {})},
            start_new_session=True,
        )
        alarm = threading.Timer(patience, os.killpg, (process.pid, signal.SIGKILL))
        alarm.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        alarm.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and seconds < patience:
            errors.seek(0)
            raise SystemExit(f"{' '.join(process.args)} failed:\n{errors.read()[-2000:].decode()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Run(min(seconds, patience), megabytes, not process.returncode, {})


def measured(engine, book, *options, patience=PATIENCE):
    """One of the actions of measure.py."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        script = Path(__file__).with_name("measure.py")
        outcome = run([sys.executable, script, engine, book, result, *options], patience)
        return outcome._replace(found=json.loads(result.read_text()) if outcome.finished else {})


def in_turns(contenders, rounds):
    """The median run of each. They take turns, so that a drift in the machine's speed hits all alike."""
    runs = {label: [contender()] for label, contender in contenders.items()}
    for _ in range(rounds - 1):
        for label, contender in contenders.items():
            if runs[label][0].seconds < LONG:
                runs[label].append(contender())
    return {label: sorted(each, key=lambda run: run.seconds)[len(each) // 2] for label, each in runs.items()}


def evaluated(book, output, *flags, cold=False):
    """One run of `formulacl eval`. A cold one has an empty cache."""
    command = [sys.executable, "-m", "formulacl", "eval", book, "-o", output, *flags]
    with tempfile.TemporaryDirectory() as cache:
        return run(command, 600, {"FORMULACL_CACHE_DIR": cache} if cold else None)
