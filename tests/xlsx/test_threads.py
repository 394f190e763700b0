"""The threads that inflate and deflate keep order, pass failures on, and are not required."""

import subprocess
import sys

import pytest

from formulacl.xlsx.threads import read_ahead


def test_a_failure_arrives_after_the_chunks_before_it():
    def chunks():
        yield from (b"a", b"b")
        raise ValueError("damaged")

    seen = []
    with pytest.raises(ValueError, match="damaged"):
        seen.extend(read_ahead(chunks()))
    assert seen == [b"a", b"b"]


def test_work_goes_on_while_the_interpreter_exits():
    script = (
        "import atexit; from formulacl.xlsx.threads import read_ahead; "
        "atexit.register(lambda: print(b''.join(read_ahead(iter([b'a', b'b']))).decode()))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (run.stdout.strip(), run.stderr) == ("ab", "")
