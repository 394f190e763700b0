"""The Model as its callers see it."""

import datetime
import doctest
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from books import ROOT, copy_samples
from model_checks import book_of, recalculated

import formulacl
from formulacl import CellError, InputError, ResultError, UnknownReferenceError
from formulacl.model.compiled import mixed_seed
from formulacl.sheet.address import Rect

SHOP = {"A1": 2, "A2": 10, "A3": "=A1*A2", "A4": "=A3/A1+1", "B1": [1, 2, 3], "C1:D3": "=$B1*$A$1"}


def shop(device="host"):
    inputs = {"price": "A1", "units": "A2", "weights": "B1:B3"}
    return book_of(SHOP, device=device).compile(inputs, {"sales": "A3", "ratio": "A4", "grid": "C1:D3"})


def test_shapes():
    model = shop()
    assert model.inputs == {"price": (), "units": (), "weights": (3,)}
    assert model.outputs == {"sales": (), "ratio": (), "grid": (3, 2)}
    found = model(price=np.array([1.0, 3.0]), units=5, weights=[[1, 1, 1], [1, 0, 2]])
    assert found["sales"].tolist() == [5, 15]
    assert found["grid"].tolist() == [[[1, 1]] * 3, [[3, 3], [0, 0], [6, 6]]]
    assert model(price=[1, 2, 3], weights=[5, 6, 7])["grid"][2, :, 0].tolist() == [15, 18, 21]
    assert model(weights=1)["grid"].tolist() == [[2, 2]] * 3
    assert model()["sales"] == 20
    assert model(price=[])["grid"].shape == (0, 3, 2)
    assert model.run(count=4)["sales"].tolist() == [20] * 4


def test_blocks_and_strided_arrays_as_inputs():
    model = book_of({"A1": [[1, 2], [3, 4]] * 3, "D1": "=SUM(A1:A6)-B2"}).compile({"x": "A1:B6"}, {"y": "D1"})
    blocks = np.arange(48.0).reshape(2, 6, 4)[:, :, ::2]
    expected = (blocks[:, :, 0].sum(axis=1) - blocks[:, 1, 1]).tolist()
    assert model(x=blocks)["y"].tolist() == model(x=blocks.tolist())["y"].tolist() == expected


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"prize": 1}, "no input 'prize'; did you mean 'price'"),
        ({"seed": 1}, "no input 'seed'"),
        ({"price": [1, 2], "units": [1, 2, 3]}, "price has 2, units has 3"),
        ({"price": np.ones((2, 2))}, r"'price'.*\(2, 2\).*\(n,\)"),
        ({"weights": [1, 2]}, r"'weights'.*\(n, 3\)"),
        ({"price": np.array([1, np.inf])}, "infinite number of scenario 1"),
        ({"price": [object()]}, "'price'.*type object"),
    ],
)
def test_unusable_inputs(inputs, message):
    with pytest.raises(InputError, match=message):
        shop()(**inputs)


def test_unusable_definitions():
    book = book_of(SHOP | {"F1:F3": "{=B1:B3*2}"})
    with pytest.raises(UnknownReferenceError):
        book.compile({"x": "Nowhere!A1"}, ["A3"])
    for inputs, outputs, message in [
        (["A1"], {}, "at least one output"),
        ({"x": "A1:A2", "y": "A2"}, ["A3"], "'x' and 'y' both hold Sheet!A2"),
        (["F2"], ["A3"], "part of the array"),
        (["Z:Z"], ["A3"], "holds nothing"),
        (5, ["A3"], "map names to references"),
    ]:
        with pytest.raises(InputError, match=message):
            book.compile(inputs, outputs)


def test_errors_stay_in_their_scenarios():
    model, prices = shop(), np.array([1.0, 0.0, 2.0, 0.0])
    with pytest.raises(ResultError, match=r"'ratio' \(Sheet!A4\) of scenario 101 is #DIV/0!, the first of 2"):
        model.run({"price": prices}, first=100)
    np.testing.assert_array_equal(
        model.run({"price": prices}, errors="nan")["ratio"], [11, np.nan, 11, np.nan]
    )
    kept = model.run({"price": prices}, errors="keep")
    assert kept["ratio"].tolist() == [11, CellError.DIV0, 11, CellError.DIV0]
    assert kept["sales"].tolist() == [10, 0, 20, 0]
    with pytest.raises(InputError, match="errors must be"):
        model.run({}, errors="ignore")


def test_text_stays_text():
    cells = {"A1": "north", "B1": [["North", 1], ["South", 2]], "D1": "=IFNA(VLOOKUP(A1,B1:C2,2,0),A1)"}
    model = book_of(cells | {"D2": '=A1<"p"'}).compile({"region": "A1"}, {"rate": "D1", "early": "D2"})
    found = model(region=np.array(["SOUTH", "=1+1", "north", "so*"]))
    assert found["rate"].tolist() == [2, "=1+1", 1, 2]
    assert found["early"].tolist() == [False, True, True, False]
    assert model(region=["Zed", "Oz"])["early"].tolist() == [False, True]


def test_dates():
    book = formulacl.load(ROOT / "samples/loan.xlsx", device="host")
    model = book.compile(["start"], {"due": "Schedule!B3"})
    starts = [datetime.date(2024, 12, 31), datetime.date(2030, 6, 15)]
    assert model(start=starts)["due"].astype("M8[D]").astype(str).tolist() == ["2025-02-28", "2030-08-15"]
    assert model.run({"start": starts}, dates=False)["due"][0] == 45716


def test_an_input_overrides_a_formula_and_the_workbook_is_left_alone():
    book = book_of(SHOP)
    model = book.compile({"price": "A1", "sales": "A3"}, {"ratio": "A4"})
    assert model(price=[4, 5], sales=40)["ratio"].tolist() == [11, 9]
    assert model(price=4)["ratio"] == 6
    assert (book.formula("A3"), book["A4"]) == ("=A1*A2", 11)


def test_later_edits_do_not_reach_it():
    book = book_of(SHOP)
    model = book.compile(["A1"], ["A4"])
    book["A2"], book["A3"] = 99, "=0"
    assert book["A4"] == 1
    assert model.run({"A1": [1, "2"]})["A4"].tolist() == [11, 11]


RANDOM = {"A1": 1, "B1:B3": "=RAND()*$A$1", "B4": "=RAND()-RAND()", "B5": "=B1-B1", "B6": "=RANDBETWEEN(1,6)"}


def test_draws_depend_on_the_seed_and_the_number_alone(each_device, monkeypatch):
    def draws(device="host", extra=(), **options):
        model = book_of(RANDOM | dict(extra), device=device).compile(["A1"], ["B1:B6", "C1"])
        return model.run(**{"count": 40, "seed": 7, **options})["B1:B6"]

    expected = draws()
    assert len(np.unique(expected[:, :4])) == 160
    assert not expected[:, 4].any()
    assert set(expected[:, 5]) == {1, 2, 3, 4, 5, 6}
    assert not np.isin(draws(seed=8)[:, 0], expected).any()
    assert not np.isin(draws(seed=None)[:, 0], draws(seed=None)).any()
    np.testing.assert_array_equal(draws(each_device), expected)
    np.testing.assert_array_equal(draws(first=25, count=15), expected[25:])
    np.testing.assert_array_equal(draws(inputs={"A1": [1, "1"] * 20}), expected)
    np.testing.assert_array_equal(draws(extra={"B1:B3": '=RAND()*LEN($A$1&"")'}), expected)
    np.testing.assert_array_equal(draws(extra={"C1": "=OFFSET(A1,A1,0)"}), expected)
    np.testing.assert_array_equal(draws(extra={"C1": "=OFFSET(A1,A1,0)"}, count=99)[:40], expected)
    monkeypatch.setattr("formulacl.model.tracing._LEAST_PIECE", 1)
    np.testing.assert_array_equal(draws(count=99)[:40], expected)


def test_a_draw_in_a_branch_counts_only_where_that_is_taken():
    formulas = {
        "B1": "=IF(A1>1,RAND(),0)+IFERROR(RANDBETWEEN(1,9/A1),RAND())+RAND()",
        "B2": "=SUM(RANDARRAY(2))",
    }
    book, numbers = book_of({"A1": 1} | formulas), [0, 1, 2, 3] * 3
    model = book.compile(["A1"], ["B1:B2"])
    found, engine = model.run({"A1": numbers}, seed=5)["B1:B2"], book._engine
    assert not recalculated(model)
    for scenario, number in enumerate(numbers):
        book["A1"] = number
        engine.redraw(mixed_seed(5) + scenario, [(0, Rect.parse("B1:B2"))])
        assert book.to_numpy("B1:B2").ravel().tolist() == found[scenario].tolist()


def test_draws_are_uniform_and_unrelated():
    draws = book_of(RANDOM).compile(outputs=["B1:B3"]).run(count=100_000, seed=1)["B1:B3"]
    assert np.histogram(draws, 10, (0, 1))[0] == pytest.approx(30_000, rel=0.03)
    beside_last = np.hstack([draws[1:], draws[:-1]])
    assert np.corrcoef(beside_last.T) == pytest.approx(np.identity(6), abs=0.015)


def test_threads_share_a_model(each_device):
    cells = {"A1": 1, "A2": "a", "B1": "=A1*2", "B2": "=A2&B1", "B3": '=IF(B2="t3"&B1,-B1,B1)'}
    model = book_of(cells, device=each_device).compile(["A1", "A2"], ["B2", "B3"])

    def call(number):
        values = np.arange(number * 50.0, number * 51 + 9)
        found = model(A1=values, A2=f"t{number}")
        assert found["B2"].tolist() == [f"t{number}{value * 2:.0f}" for value in values]
        return (found["B3"] == values * (-2 if number == 3 else 2)).all()

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(call, range(36)))


def test_another_process_can_unpickle_it():
    model = formulacl.load(ROOT / "samples/sales.xlsx", device="host").compile(["Prices!B2"], ["Summary!B2"])
    expected = model.run({"Prices!B2": [1, 50]})["Summary!B2"].tolist()
    script = "import pickle, sys; model = pickle.load(sys.stdin.buffer)\n"
    script += "print(model({'Prices!B2': [1, 50]})['Summary!B2'].tolist())"
    child = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(model), capture_output=True, check=True
    )
    assert child.stdout.decode().strip() == str(expected)
    assert expected[0] < expected[1]


def test_arrays_on_a_device_never_pass_through_the_host(environment, monkeypatch):
    import pyopencl
    import pyopencl.array

    queue = pyopencl.CommandQueue(environment.context)
    model, prices = shop(), np.arange(1.0, 41.0)
    held = pyopencl.array.to_device(queue, prices)
    weights = pyopencl.array.to_device(queue, np.outer(prices, [1.0, 2.0, 3.0]))
    flawed = pyopencl.array.to_device(queue, np.array([2.0, 0.0, np.nan, np.inf]))
    with monkeypatch.context() as patch:
        patch.setattr(
            "formulacl.runtime.opencl.memory.Memory._download", lambda *_: pytest.fail("a download")
        )
        found = model(price=held, units=3, weights=weights)
    assert found["sales"].get().tolist() == (3 * prices).tolist()
    assert found["grid"].get()[:, 2, 1].tolist() == (3 * prices**2).tolist()
    ratios = model.run({"price": flawed}, errors="nan", missing="blank")["ratio"].get()
    np.testing.assert_array_equal(ratios, [11, np.nan, np.nan, np.nan])
    assert recalculated(model) == 2  # the blank and the error
    with pytest.raises(ResultError, match="scenario 3 is #NUM!"):
        model.run({"price": flawed}, missing="blank")
    with pytest.raises(InputError, match="'price', scenario 2: the value is missing"):
        model(price=flawed)
    with pytest.raises(InputError, match="float64"):
        model(price=held.astype(np.float32))


def test_a_device_array_through_a_model_that_the_host_recalculates(environment):
    import pyopencl
    import pyopencl.array

    model = book_of({"A1": 1, "B1": [5, 6, 7], "C1": "=OFFSET(B1,A1,0,1,A1^0)"}).compile(["A1"], ["C1"])
    held = pyopencl.array.to_device(pyopencl.CommandQueue(environment.context), np.array([2.0, 1.0]))
    assert model(A1=held)["C1"].get().tolist() == [7, 6]


def test_the_source_of_its_kernel_is_shown():
    assert "__kernel" in shop().explain(source=True).sources[0]


def test_no_call_waits_for_a_device(environment, monkeypatch):
    from formulacl.runtime.opencl import choose, flat

    may_open, may_build, is_building = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr(choose, "automatic", lambda: may_open.wait(60) and environment)
    monkeypatch.setattr(flat, "has_a_gpu", lambda: True)
    monkeypatch.setattr("formulacl.compiler.render.flat.repays", lambda *_: True)
    monkeypatch.setattr("formulacl.model.devices._WORTH_A_DEVICE", 0)

    def prepare(runner, build=flat.FlatRunner.prepare):
        is_building.set()
        assert may_build.wait(60)
        build(runner)

    monkeypatch.setattr(flat.FlatRunner, "prepare", prepare)
    model, prices = shop("auto"), np.arange(1.0, 50_000)
    assert model(price=prices)["sales"][-1] == 499_990
    may_open.set()
    assert is_building.wait(60)
    assert model(price=prices)["sales"][-1] == 499_990
    assert model._compiled.counts == {"traced": 2 * len(prices)}
    may_build.set()
    for thread in threading.enumerate():
        if thread.name == "formulacl-builder":
            thread.join()
    assert model(price=prices)["sales"][-1] == 499_990
    assert model._compiled.counts["on a device"] == len(prices)


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    copy_samples(tmp_path)
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(ROOT / "docs/scenarios.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 10
    assert result.failed == 0


RATES = {"tax": 10}


def test_a_plugin_that_raises_an_error_is_traced_once():
    @formulacl.function
    def checked(amount: float) -> float:
        if amount < 0:
            raise CellError.NA
        return amount

    model = book_of({"A1": 1, "B1": "=IFNA(CHECKED(A1),7)"}, functions=[checked]).compile(["A1"], ["B1"])
    first = list(model._compiled._idle)
    assert model(A1=[2, -1])["B1"].tolist() == [2, 7]
    assert (model._compiled._idle, recalculated(model)) == (first, 0)


def test_it_follows_a_plugins_module_data(each_device, monkeypatch):
    @formulacl.function
    def taxed(amount: float) -> float:
        return amount * RATES["tax"]

    model = book_of({"A1": 1, "B1": "=TAXED(A1)"}, functions=[taxed], device=each_device).compile(
        ["A1"], ["B1"]
    )
    assert model(A1=2)["B1"] == 20
    monkeypatch.setitem(RATES, "tax", 99)
    assert (model(A1=2)["B1"], model.gradient("B1")["A1"]) == (198, 99)
