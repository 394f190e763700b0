"""Runs scripts in processes of their own, for what a test cannot do to the process that runs it."""

import os
import subprocess
import sys

import pytest

PATIENCE = 180  # seconds, after which a child counts as hung

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and resource limits")


def start(script, *arguments, **variables):
    command, pipe = [sys.executable, "-c", script, *map(str, arguments)], subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=os.environ | variables)


def finish(child):
    """Its exit status, output and messages."""
    with child:
        try:
            out, err = child.communicate(timeout=PATIENCE)
        finally:
            child.kill()
    return child.returncode, out, err


def output_of(script, *arguments, **variables):
    status, out, err = finish(start(script, *arguments, **variables))
    assert status == 0, err
    return out
