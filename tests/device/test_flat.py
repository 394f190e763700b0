"""A model's flat program on a device gives the host's very bits."""

import threading

import numpy as np
import pytest
from flat_models import FORMULAS, answered_alike, compiled_twice, random_book, runner_of, scenarios
from model_checks import book_of

from formulacl.compiler.render.flat import has_operation
from formulacl.runtime.opencl import flat, staging

ONLY_NUMBERS = [formula for formula in FORMULAS if '"' not in formula]


def pair(cells, outputs, device, **settings):
    return compiled_twice(book_of({"A1:C1": 0.5, **cells}, **settings), outputs, device)


@pytest.mark.parametrize("seed", range(8))
def test_random_models(each_device, seed):
    models = compiled_twice(random_book(seed), ["A3:C12"], each_device)
    assert answered_alike(*models, scenarios(seed, 301)) > 30
    assert all(map(has_operation, runner_of(models[1]).code.operations))


def test_a_call_is_cut_into_waves_and_launches(each_device, monkeypatch):
    monkeypatch.setattr(flat, "_LAUNCH_STEPS", 50)
    monkeypatch.setattr(staging, "_SHORT", 8)
    models = compiled_twice(random_book(0, formulas=ONLY_NUMBERS), ["A3:C11", "A12"], each_device)
    whole = answered_alike(*models, scenarios(0, 301))
    environment = runner_of(models[1]).environment
    environment.device, environment.memory.largest = environment.device._replace(compute_units=1), 1
    environment.profile.clear()
    assert answered_alike(*models, scenarios(0, 301)) == whole > 30
    runs = {timing.name: timing.runs for timing in environment.profile.timings()}
    assert runs["flat_interpret"] > runs["to the device"] > 2


def test_powers_and_the_drivers_functions(each_device):
    on_host, model = pair({"D1": "=A1^B1", "E1": "=ATAN(A1)+LN(B1)"}, ["D1:E1"], each_device)
    expected, found = (each.run(scenarios(1, 900), errors="keep")["D1:E1"] for each in (on_host, model))
    assert model._compiled.counts["on a device"] == 900
    for own, other in zip(found.ravel(), expected.ravel(), strict=True):
        assert own == (pytest.approx(other, rel=1e-14) if isinstance(other, float) else other)


def test_errands_go_to_the_host_between_launches(each_device):
    models = pair({"D1": "=LEN(ROMAN(A1*7))+B1", "E1": '=D1*LEN(B1&"a")'}, ["D1:E1"], each_device)
    assert answered_alike(*models, scenarios(2, 70)) == 70
    assert len(runner_of(models[1]).code.errands) > 1


def test_scenarios_that_compare_texts_go_back_to_the_host(each_device):
    models = pair(
        {"D1": '=IF(A1>1,"big",IF(A1>0,"BIG",0))', "E1": '=IF(D1="big",B1,C1)'}, ["E1"], each_device
    )
    given = scenarios(3, 70)
    assert answered_alike(*models, given) == ((given["A1"] > 1) | (given["A1"] <= 0)).sum()


def test_each_scenario_iterates_for_as_long_as_it_needs(each_device, monkeypatch):
    monkeypatch.setattr(flat, "_LAUNCH_STEPS", 3)
    models = pair({"D1": "=A1+E1", "E1": "=D1*B1"}, ["D1:E1"], each_device, iterate=True)
    assert answered_alike(*models, {"A1": np.arange(40.0), "B1": np.arange(40) / 50}) == 40
    assert runner_of(models[1]).code.jumps()


def test_a_program_that_a_gpu_runs_for_long_gets_a_kernel_of_its_own(each_device, monkeypatch):
    cells = {
        "D1": "=CHOOSE(A1,B1,RAND())",
        "E1": "=MATCH(2,A1:C1,0)",
        "F1": "=IFERROR(B1/C1,0)+G1/9",
        "G1": "=F1",
    }
    models = pair(cells, ["D1:G1"], each_device, iterate=True)
    monkeypatch.setattr(flat, "_BUILD_SECONDS_PER_STEP", 0)
    environment = models[1]._compiled.devices.for_large_calls()
    environment.is_gpu = True
    answered = answered_alike(*models, scenarios(4, 200))
    for thread in threading.enumerate():
        if thread.name == "formulacl-builder":
            thread.join()
    environment.profile.clear()
    assert answered_alike(*models, scenarios(4, 200)) == answered > 100
    assert [timing.name for timing in environment.profile.timings() if timing.kind == "kernel"] == ["flat"]
