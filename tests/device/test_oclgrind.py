"""Kernels under Oclgrind, a simulated device that reports bad accesses and races."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")

# Oclgrind 21.10 gets the optimiser's vectors of single bits wrong, and lacks a marker that inlining leaves.
PLAIN = "-cl-opt-disable -DFCL_INLINE=static"
OPEN = """
import numpy as np
from kernel_programs import *
from formulacl.runtime.opencl.choose import open_device
from formulacl.runtime.tape.executor import TapeExecutor
device = open_device("oclgrind")
"""


@pytest.fixture
def complaints(tmp_path):
    def run(script):
        log = tmp_path / "log"
        child = subprocess.run(
            ["oclgrind", "--data-races", "--log", log, sys.executable, "-c", OPEN + script],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYOPENCL_BUILD_OPTIONS": PLAIN},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert child.returncode == 0, child.stderr[-3000:]
        return log.read_text().strip()

    return run


def test_a_bad_access_is_noticed(complaints):
    assert "Invalid read" in complaints("device.run(scaling(2), [reals([1]), reals([0, 0])], [], 2)")


def test_every_operation_runs_clean(complaints):
    script = """
from formulacl.compiler import ir
from random_programs import outcome, random_program

b = Builder()
x = load(b, 0)
results = [b.op(op, *(x, 3)[: len(op.takes)]) for op in ir.Op if op in ir.COSTLY]
for slot, result in enumerate(results, 1):
    store(b, slot, result)
maths = b.finish(len(results) + 1, 0)

def tabulate(executor):
    spans = [reals([0.3, -2.5, 1e-30, 7, 1e20]) for _ in range(maths.buffers)]
    executor.run(maths, spans, [], 5)
    return [numbers_in(span) for span in spans]

for width in (1, 4):
    executor = variant(device, width=width)
    for seed in range(6):
        program = random_program(seed + 10 * width)
        expected = outcome(TapeExecutor(), program, 11)
        assert outcome(executor, program, 11, interpret=seed > 2) == expected, seed
    np.testing.assert_allclose(tabulate(executor), tabulate(TapeExecutor()), 1e-13)
assert device.summarise(reals(range(5000))) == (12497500, 5000, 0, 4999, 0, 4999)
totals = variant(device, in_place=False).running(reals(range(5000)), "total")
assert (numbers_in(totals) == np.arange(5000).cumsum()).all()
"""
    assert complaints(script) == ""


def test_every_shape_of_column_runs_clean(complaints):
    script = """
from column_shapes import assert_as_on_host, shapes
from support import engine_of

engine = engine_of(shapes(13), device="oclgrind")
assert engine.calculate().device_cells >= 6 * 13
assert_as_on_host(engine, shapes(13), 13)
"""
    assert complaints(script) == ""


def test_a_models_kernels_run_clean(complaints):
    script = """
from flat_models import *

models = compiled_twice(random_book(1, rows=13), ["A3:C13"], "oclgrind")
assert answered_alike(*models, scenarios(1, 7))
models = compiled_twice(random_book(1, 4, ["CHOOSE({x},{y},2)", "MATCH({x},K1:K3)"]), ["A3:C4"], "oclgrind")
answered = answered_alike(*models, scenarios(1, 7))
runner_of(models[1]).prepare(own=True)
assert answered_alike(*models, scenarios(1, 7)) == answered > 0
"""
    assert complaints(script) == ""
