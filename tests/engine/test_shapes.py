"""Each shape of column runs in kernels, and gives what NumPy or plain Python gives."""

import itertools
import statistics

import numpy as np
import pytest
from support import engine_of, values

from formulacl import CellError
from formulacl.sheet.address import Rect

ROWS = 5000  # more than one block of a sum
DATA = np.random.default_rng(7).normal(50, 20, ROWS).round(3)
NUMBERS = DATA.tolist()

pytestmark = pytest.mark.usefixtures("interpreted")


def on_device(formulas, data=NUMBERS):
    engine = engine_of({"A1": data, **formulas}, device="opencl")
    report = engine.calculate()
    assert (report.host_cells, report.device_cells) == (0, report.formula_cells)
    return engine


def shapes(engine):
    return [entry.shape for entry in engine.explain().steps]


def windows(length):
    return np.lib.stride_tricks.sliding_window_view(DATA, length)


def test_neighbouring_columns_fuse_into_one_kernel():
    engine = on_device({"B1:B5000": "=A1*2", "C1:C5000": "=B1+A1", "D1:D5000": "=SUM(A1:C1)"})
    assert values(engine, "D1:D5000") == pytest.approx(DATA * 6)
    assert shapes(engine) == ["map"]


def test_mixed_cells_flow_through_a_kernel():
    engine = on_device({"B1:B6": "=A1+1"}, [1, "heading", CellError.NA, None, True, "4"])
    assert values(engine, "B1:B6") == [2, CellError.VALUE, CellError.NA, 1, 2, 5]


@pytest.mark.parametrize("length", [3, 20, 300])
@pytest.mark.parametrize(
    ("name", "reduce"),
    [("SUM", np.sum), ("AVERAGE", np.mean), ("MIN", np.min), ("MAX", np.max), ("STDEVP", np.std)],
)
def test_sliding_windows(name, reduce, length):
    cells = f"B{length}:B5000"
    engine = on_device({cells: f"={name}(A1:A{length})"})
    assert values(engine, cells) == pytest.approx(reduce(windows(length), axis=1), rel=1e-11)


def test_a_huge_value_does_not_blur_later_windows():
    engine = on_device({"B100:B400": "=SUM(A1:A100)"}, [1e18, *[1] * 399])
    assert values(engine, "B101:B400") == [100] * 300


def test_growing_and_shrinking_ranges():
    engine = on_device(
        {"B1:B5000": "=MAX(A$1:A1)", "C1:C5000": "=SUM(A1:A$5000)", "D2:D5000": "=VAR(A$1:A2)"}
    )
    assert values(engine, "B1:B5000") == np.maximum.accumulate(DATA).tolist()
    assert values(engine, "C1:C5000") == pytest.approx(DATA[::-1].cumsum()[::-1])
    assert values(engine, "D777") == pytest.approx(statistics.variance(NUMBERS[:777]), rel=1e-12)


def test_growing_products_and_squares_are_scans():
    engine = on_device(
        {"B1:B5000": "=1+A1/1e5", "C1:C5000": "=PRODUCT(B$1:B1)", "D1:D5000": "=SUMSQ(A$1:A1)"}
    )
    assert values(engine, "C1:C5000") == (1 + DATA / 1e5).cumprod().tolist()
    assert values(engine, "D1:D5000") == pytest.approx((DATA**2).cumsum(), rel=1e-13)


def test_a_column_that_grows_over_itself():
    engine = on_device({"B1": 0, "B2:B5000": '=IF(A2>50,MAX(B$1:B1)+1,"")'})
    serials = itertools.count(1)
    assert values(engine, "B2:B5000") == [next(serials) if number > 50 else "" for number in NUMBERS[1:]]


def test_a_running_total_adds_in_the_same_order_as_a_single_sum():
    engine = on_device({"B1:B5000": "=SUM(A$1:A1)", "C1": "=SUM(A1:A5000)"})
    host = engine_of({"A1": NUMBERS, "C1": "=SUM(A:A)"})
    host.calculate()
    assert values(engine, "B5000") == values(engine, "C1") == values(host, "C1")
    assert values(engine, "B1:B4096") == list(itertools.accumulate(NUMBERS[:4096]))


def test_an_error_spoils_only_the_windows_that_hold_it():
    engine = on_device({"B100:B400": "=SUM(A1:A100)"}, [*[1] * 149, CellError.NA, *[1] * 250])
    assert values(engine, "B100:B400") == [100] * 50 + [CellError.NA] * 100 + [100] * 151


def test_reductions_and_invariants():
    engine = on_device(
        {
            "B1:B5000": "=A1/SUM($A$1:$A$5000)",
            "C1": "=SUMPRODUCT(A1:A5000,B1:B5000)",
            "C2": "=SUMPRODUCT((A:A>50)*A:A)",
            "C3": "=COUNT(A:B)+MIN(A:A)",
        }
    )
    expected = [DATA @ DATA / DATA.sum(), DATA[DATA > 50].sum(), 2 * ROWS + DATA.min()]
    assert values(engine, "C1:C3") == pytest.approx(expected)


def test_an_array_expression_in_every_row():
    engine = on_device({"B1:B50": "=SUMPRODUCT(($A$1:$A$200>A1)*$A$1:$A$200)"})
    assert values(engine, "B1:B50") == pytest.approx([DATA[:200][DATA[:200] > x].sum() for x in DATA[:50]])


def test_an_elementwise_spill_runs_in_a_kernel_once_its_size_is_known():
    engine = engine_of({"A1": NUMBERS, "C1": 2}, device="opencl")
    engine.set_formula(0, Rect.parse("B1"), "IF(A1:A5000>50,A1:A5000*C1,0)")
    engine.calculate()
    assert engine.calculate(full=True).device_cells == ROWS
    assert values(engine, "B1:B5000") == np.where(DATA > 50, DATA * 2, 0).tolist()


def test_a_recurrence_across_columns():
    engine = on_device({"B1": 0, "C1": 1, "B2:B5000": "=0.9*C1+A2", "C2:C5000": "=MIN(B2,400)"})
    level, expected = 1.0, []
    for number in NUMBERS[1:]:
        level = min(0.9 * level + number, 400)
        expected.append(level)
    assert values(engine, "C2:C5000") == expected
    assert shapes(engine) == ["recurrence"]


@pytest.mark.parametrize(
    ("cells", "address"),
    [
        ({"B1": 1, "B2": 1, "B3:B10": "=B1+B2"}, "B10"),
        ({"B1": 1, "B2": 1, "B3:B10": "=SUM(B1:B2)"}, "B10"),
        ({"B10": 1, "B9": 1, "B1:B8": "=B2+B3"}, "B1"),
        ({"B1": 1, "C1": 1, "D1:K1": "=B1+C1"}, "K1"),
    ],
)
def test_fibonacci_in_each_direction(cells, address):
    assert values(on_device(cells), address) == 55


def test_a_block_that_feeds_itself_both_ways():
    engine = on_device({"B1:H1": 1, "B2:B7": 1, "C2:H7": "=B2+C1"})
    assert values(engine, "H7") == 924  # 12 choose 6


def test_typed_over_cells_keep_their_values_and_the_one_kernel():
    engine = on_device({"B1:B5000": "=A1*2", "C1:C5000": "=B1+1"})
    for row in (10, 11, 3000):
        engine.set_values(0, Rect.cell(row, 1), engine.book.strings.box(-7.0))
    report = engine.calculate(full=True)
    expected = DATA * 2
    expected[[10, 11, 3000]] = -7
    assert values(engine, "B1:B5000") == expected.tolist()
    assert values(engine, "C1:C5000") == (expected + 1).tolist()
    assert (report.device_cells, shapes(engine)) == (2 * ROWS - 3, ["map"])


def test_text_is_worked_on_once_for_each_input_and_the_rest_stays_on_the_device():
    from formulacl import function

    calls = []

    @function
    def vowels(word: str) -> float:
        calls.append(word)
        return sum(map(word.count, "aeiou"))

    cells = {"A1": ["tree", "sky", "aeon"] * 100, "B1:B300": "=VOWELS(A1)*2+ROW()"}
    engine = engine_of(cells, device="opencl", functions=[vowels])
    assert engine.calculate().device_cells == 300
    assert sorted(calls) == ["aeon", "sky", "tree"]
    assert values(engine, "B1:B4") == [5, 2, 9, 8]


def test_text_compares_without_regard_to_case():
    engine = on_device({"B1:B4": '=A1="Zürich"', "C1:C4": '=A1<"b"'}, ["ZÜRICH", "Apple", "zurich", None])
    assert values(engine, "B1:C4") == [[True, False], [False, True], [False, False], [False, True]]


def test_named_columns_intersect_in_a_kernel():
    assert values(on_device({"B1:B5000": "=$A$1:$A$5000*2"}), "B1:B5000") == (DATA * 2).tolist()


def test_one_seed_gives_the_same_draws_on_the_device_and_the_host():
    cells = {"B1:B300": "=RAND()+IF(A1>50,RAND(),0)+RANDBETWEEN(1,6)"}
    host = engine_of({"A1": NUMBERS, **cells})
    host.calculate()
    assert values(on_device(cells), "B1:B300") == values(host, "B1:B300")
    assert len(set(values(host, "B1:B300"))) == 300
