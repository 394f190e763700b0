"""Devices as a workbook meets them."""

import json

import numpy as np
import openpyxl
import pyopencl as cl
import pytest
import tiers
from column_shapes import assert_as_on_host, shapes
from support import engine_of, values

from formulacl import Workbook
from formulacl.cli import run_command
from formulacl.errors import DeviceError
from formulacl.runtime import costs
from formulacl.runtime.opencl import ahead, builds, choose, quirks
from formulacl.sheet.address import Rect

LARGE = 210_000  # `auto` opens a device for this many cells


@pytest.fixture
def resident(monkeypatch):
    monkeypatch.setattr(quirks, "works_in_host_memory", lambda device: False)


def test_edits_and_copies_see_results_that_are_still_on_the_device(resident, each_device):
    cells = shapes(50)
    engine = engine_of(cells, device=each_device)
    assert engine.calculate().device_cells >= 6 * 50
    copy = engine.copy()
    engine.set_values(0, Rect.parse("B9"), np.array([[3.0]]).view(np.int64))
    engine.calculate()
    copy.calculate()
    assert_as_on_host(copy, cells, 50)
    assert_as_on_host(engine, {**cells, "B9": 3}, 50)


def test_another_row_count_builds_nothing(each_device):
    engine_of(shapes(50), device=each_device).calculate()
    report = engine_of(shapes(77), device=each_device).calculate()
    assert report.kernels_built == 0 < report.kernels_cached


@pytest.mark.parametrize(
    ("columns", "rows", "on_device"), [(201, 3, 201), (200, 60, 200), (201, 60, 4), (201, 2_000, 201)]
)
def test_a_named_device_gets_all_but_the_many_short_groups_of_a_large_workbook(columns, rows, on_device):
    cells = {f"A1:A{rows}": 2}
    cells |= {str(Rect(0, column, rows, column + 1)): f"=$A1*{column}" for column in range(1, columns + 1)}
    with tiers.using(tiers.interpreted):
        engine = engine_of(cells, device="opencl")
        assert engine.calculate().device_cells == on_device * rows
    assert values(engine, str(Rect(rows - 1, 1, rows, columns + 1))) == list(range(2, 2 * columns + 1, 2))


def test_switching_devices_releases_the_old_one(resident, each_device):
    engine = engine_of({"A1": [1, 2, 3], "B1:B3": "=A1*2"}, device=each_device)
    engine.calculate()
    old = engine.placement.environment
    assert old.memory._mirrors
    book = Workbook(engine)
    book.device = "host"
    assert not old.is_open and not old.memory._mirrors
    assert book["B1:B3"] == [[2], [4], [6]] and book.calculate(full=True).device_cells == 0


def test_a_workbook_runs_on_a_callers_queue(environment):
    context = cl.Context([environment.device.handle])
    queue = cl.CommandQueue(context)
    engine = engine_of({"A1": [1, 2, 3], "B1:B3": "=A1*2"}, device=queue)
    assert engine.calculate().device_cells == 3 and values(engine, "B1:B3") == [2, 4, 6]
    assert engine.placement.environment.context == context


@pytest.mark.parametrize("fault", ["could not build", "out of memory"])
def test_a_fault_falls_back_under_auto_and_is_an_error_when_forced(each_device, monkeypatch, fault):
    open_device = choose.open_device

    def open_faulty(spec=each_device):
        environment = open_device(spec)
        environment.memory.largest = 1 if fault == "out of memory" else environment.memory.largest
        return environment

    monkeypatch.setattr(costs, "DRIVER", 0)
    monkeypatch.setattr(ahead, "IS_POSSIBLE", False)
    monkeypatch.setattr(choose, "automatic", open_faulty)
    monkeypatch.setattr(choose, "open_device", open_faulty)
    if fault == "could not build":
        monkeypatch.setattr(builds, "assemble", lambda kernels: "this is not OpenCL C")
    cells = {f"A1:A{LARGE}": 2, f"B1:B{LARGE}": "=A1*1234.5", f"C1:C{LARGE}": "=B1-SUM($B$1:$B$2)"}
    engine = engine_of(cells, device="auto")
    with pytest.warns(RuntimeWarning, match=fault) as caught:
        assert engine.calculate().device_cells == 0
    assert len(caught) == 1 and values(engine, f"C{LARGE}") == -2469
    with pytest.raises(DeviceError, match=fault):
        engine_of(cells, device=each_device).calculate()


def test_the_profile_has_each_kernels_times(each_device, tmp_path, capsys):
    book = openpyxl.Workbook()
    for row in range(1, 4):
        book.active.append([row, f"=A{row}*2"])
    book.save(tmp_path / "book.xlsx")
    command = ["eval", str(tmp_path / "book.xlsx"), "--device", each_device, "--profile"]
    assert run_command([*command, "--json"]) == 0
    timings = json.loads(capsys.readouterr().out)["device_profile"]
    (kernel,) = [timing for timing in timings if timing["kind"] == "kernel"]
    assert kernel["runs"] == 1 and 0 < kernel["least"] == kernel["greatest"] == kernel["total"]
    assert run_command(command) == 0
    assert kernel["name"] in capsys.readouterr().out
