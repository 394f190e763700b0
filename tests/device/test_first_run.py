"""With an empty cache, `auto` calculates on the tape while another process makes the device ready."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from children import linux_only, output_of
from support import engine_of, values

import formulacl
from formulacl.runtime import costs, placement
from formulacl.runtime.opencl import ahead, choose, opening

pytestmark = linux_only

ROWS = 800_000
RECURRENCE = {"A1": 0, f"A2:A{ROWS}": "=A1+2"}
COMMAND = "import sys; from formulacl.cli import main; main(); print('pyopencl' in sys.modules)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, each_device):
    monkeypatch.setenv("FORMULACL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(placement.Placement, "has_loaded_a_driver", False)
    monkeypatch.setattr(placement.Placement, "forgone", 0)
    monkeypatch.setattr(placement, "_LOOK_SECONDS", 0)
    return tmp_path / "cache"


@pytest.fixture
def started(monkeypatch):
    """The orders for which a builder would have been started."""
    orders = []
    monkeypatch.setattr(ahead.Order, "_start", lambda order, lock: orders.append(order))
    return orders


def builders(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "fd/1") == str(folder / "builder.lock"):
                found.append(process)
        except OSError:
            continue
    return found


def test_one_builder_outlives_the_command_and_a_waiting_process_moves_to_the_device(folder, tmp_path):
    formulacl.new().save(book := tmp_path / "book.xlsx")
    words = ["eval", book, "--set", "A1=0", "--set", f"A2:A{ROWS}==A1+2", "--get", f"A{ROWS}", "--json"]

    def command():
        report, has_driver = output_of(COMMAND, *words).splitlines()
        assert json.loads(report)["values"] == {f"A{ROWS}": 2 * (ROWS - 1)}
        return [json.loads(report)[name] for name in ("device_cells", "kernels_built")], has_driver

    assert command() == ([0, 0], "False")  # and its pipes have closed
    engine = engine_of(RECURRENCE, device="auto")
    report = engine.calculate()
    assert (report.device_cells, report.note) == (0, ahead.BUILDING)
    (builder,) = [each for each in builders(folder) if b"opencl.builder" in (each / "cmdline").read_bytes()]
    assert os.readlink(builder / "cwd") == "/" and os.getsid(int(builder.name)) != os.getsid(0)
    ahead.wait()
    assert command() == ([ROWS - 1, 0], "True")
    report = engine.calculate(full=True)
    assert (report.device_cells, report.kernels_built, report.note) == (ROWS - 1, 0, None)
    assert values(engine, f"A{ROWS}") == 2 * (ROWS - 1)


def test_a_driver_is_wanted_once_the_tape_has_done_enough_plain_work(started, monkeypatch):
    engine = engine_of({"A1:A300000": 1, "B1:B300000": "=A1*2"}, device="auto")
    monkeypatch.setattr(costs, "DRIVER", 2.5 * 300_000 * costs.CELL_GAIN)
    assert [engine.calculate(full=True).note for _ in range(4)] == [None, None, ahead.BUILDING, None]


def test_kernels_that_would_not_yet_pay_are_ordered_once_and_silently(started):
    def calculated(rows):
        report = engine_of({f"A1:A{rows}": 1, f"B1:B{rows}": "=A1*2"}, device="auto").calculate()
        return report.device_cells, report.note, len(started)

    assert calculated(100_000) == (0, None, 0)
    assert calculated(300_000) == (0, None, 1)
    ahead.write_outcome(started[0].record, None)
    assert calculated(400_000) == (0, None, 1)


def test_loops_in_a_formula_count_towards_a_driver(started):
    engine = engine_of({"A1:A300000": 0.5, "B1:B300000": "=GAMMA.INV(A1,2,3)"}, device="auto")
    engine.open_device()
    assert engine.placement.note == ahead.BUILDING


def test_nothing_is_started_if_the_cache_cannot_be_written(folder, monkeypatch):
    folder.write_text("a file")
    monkeypatch.setattr(subprocess, "run", None)
    assert engine_of({"A1:A300000": "=ROW()*2"}, device="auto").calculate().note is None
    report = engine_of(RECURRENCE, device="auto").calculate()
    assert report.device_cells == 0 and "set FORMULACL_CACHE_DIR" in report.note


def test_kernels_that_have_gone_are_ordered_again_and_a_failure_is_not_repeated_at_once(started, monkeypatch):
    def note():
        report = engine_of(RECURRENCE, device="auto").calculate()
        assert report.device_cells == report.kernels_built == 0
        return report.note

    monkeypatch.setattr(choose, "automatic", lambda: SimpleNamespace(close=int))
    monkeypatch.setattr(opening, "has_built", lambda *_: False)
    assert note() == ahead.BUILDING
    ahead.write_outcome(started[0].record, None)
    assert (note(), len(started)) == (ahead.BUILDING, 2)
    ahead.write_outcome(started[0].record, "it could not build")
    assert (note(), len(started)) == ("it could not build", 2)
    monkeypatch.setattr(ahead, "RETRY_SECONDS", 0)
    assert (note(), len(started)) == (ahead.BUILDING, 3)
