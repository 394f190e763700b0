"""Times whole processes, as a user at a shell would. It needs Linux or macOS."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

PATIENCE = 40.0  # seconds, after which a peer is stopped and counts as that long
LONG = 15.0  # seconds; such a run is not repeated


class Run(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool
    fault: str = ""  # what it printed, if it failed


def run(command, patience=PATIENCE, environment=None):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            # An installed package has its bytecode.
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(environment or {})},
            start_new_session=True,
        )
        alarm = threading.Timer(patience, os.killpg, (process.pid, signal.SIGKILL))
        alarm.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        alarm.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        failed = process.returncode and seconds < patience
        fault = f"{' '.join(process.args)} failed:\n{errors.read()[-2000:].decode()}" if failed else ""
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Run(min(seconds, patience), megabytes, not process.returncode, fault)


def measured(patience, **task):
    """The process of measure.py, and the seconds and values of each stage that it got through."""
    with tempfile.TemporaryDirectory() as folder:
        asked, result = Path(folder, "task.json"), Path(folder, "result.json")
        asked.write_text(json.dumps(task, default=str), encoding="utf-8")
        outcome = run([sys.executable, Path(__file__).with_name("measure.py"), asked, result], patience)
        return outcome, json.loads(result.read_text(encoding="utf-8")) if result.exists() else {}


def apart(action, *arguments):
    """In another process, because a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(action, *arguments).result()


def in_turns(contenders, rounds):
    """The median run of each. They take turns, so that a drift in the machine's speed hits all alike."""
    runs = {label: [contender()] for label, contender in contenders.items()}
    for _ in range(rounds - 1):
        for label, contender in contenders.items():
            if runs[label][0].seconds < LONG:
                runs[label].append(contender())
    return {label: sorted(each, key=lambda run: run.seconds)[len(each) // 2] for label, each in runs.items()}


def python(*words, cache=None):
    """One run that must succeed. What it leaves to be built is waited for, but not timed."""
    environment = {"FORMULACL_CACHE_DIR": str(cache)} if cache else None
    outcome = run([sys.executable, *words], 600, environment)
    if outcome.fault:
        raise SystemExit(outcome.fault)
    run([sys.executable, "-c", "from formulacl.runtime.opencl.ahead import wait; wait()"], 900, environment)
    return outcome


def evaluated(book, output, *flags, cold=False):
    """One run of `formulacl eval`. A cold one has an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        return python("-m", "formulacl", "eval", book, "-o", output, *flags, cache=cold and cache)


def print_table(rows, first="workbook"):
    headings = [first, *next(iter(rows.values()))]
    for cells in (headings, ["---"] * len(headings), *([name, *row.values()] for name, row in rows.items())):
        print("|", " | ".join(cells), "|")
    print(flush=True)
