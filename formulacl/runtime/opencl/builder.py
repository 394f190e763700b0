"""The process that ahead.py starts. It tests the device and builds the programs on its standard input."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from contextlib import suppress

MOST_SECONDS = 900
_NICENESS = 10


def main() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends even a driver that hangs
    signal.alarm(MOST_SECONDS)
    os.nice(_NICENESS)
    # Linux may share the processors equally between sessions, and this process has its own.
    with suppress(OSError), open("/proc/self/autogroup", "w", encoding="ascii") as session:
        session.write(str(_NICENESS))
    from formulacl.errors import DeviceError
    from formulacl.runtime.opencl import admission, choose
    from formulacl.runtime.opencl.ahead import write_outcome

    record, programs = pickle.load(sys.stdin.buffer)
    write_outcome(record, "building its kernels was cut short; `--device opencl` tries again")
    admission.SELF_TEST_SECONDS *= 5  # or a busy machine would pass for a driver that hangs
    fault = None
    if environment := choose.automatic():  # with none, the next run says why
        try:
            environment.prepare(programs)
        except DeviceError as error:
            fault = str(error)
    write_outcome(record, fault)


if __name__ == "__main__":
    main()
