"""What a plugin's body may ask for, take and read, on the host and in kernels alike."""

import datetime
import functools
import sys
import types

import numpy as np
import openpyxl
import pytest
from scipy import stats

import formulacl
from formulacl import CellError, PluginError, function
from formulacl.testing import check_function

ROWS = 60
everywhere = pytest.mark.parametrize("device", ["host", "opencl"])


def book_with(formula, *functions, device="host", **options):
    """Column A counts from 1, and column B has the formula."""
    draft = openpyxl.Workbook()
    for row in range(1, ROWS + 1):
        draft.active.append([row, formula.replace("#", str(row))])
    return formulacl.load(draft, functions=functions, device=device, **options)


def column(book, full=False):
    report = book.calculate(full=full)
    assert book.device == "host" or not report.host_cells
    return [value for (value,) in book[f"B1:B{ROWS}"]]


def two_draws():
    return formulacl.random() + formulacl.random()


@function
def jitter(x: float) -> float:
    return x + two_draws()


@everywhere
def test_random_draws_as_rand_does_and_makes_its_caller_volatile(device):
    book = book_with("=JITTER(0)+RAND()", jitter, device=device, seed=5)
    first = column(book)
    assert first == column(book_with("=(RAND()+RAND())+RAND()", seed=5))
    assert len({*first, *column(book, full=True)}) == 2 * ROWS
    drawn = book.compile(outputs={"b": "B1"}).run(count=500, seed=2)["b"]
    twin = book_with("=(RAND()+RAND())+RAND()").compile(outputs={"b": "B1"}).run(count=500, seed=2)["b"]
    assert drawn.tolist() == twin.tolist()


def test_a_draw_that_the_code_does_not_show_is_refused_unless_declared():
    def hidden(x: float) -> float:
        return getattr(sys.modules["formula" + "cl"], "ran" + "dom")()

    with pytest.raises(PluginError, match="volatile=True"):
        book_with("=HIDDEN(1)", function(hidden)).calculate()
    declared = function(volatile=True)(hidden)
    assert column(book_with("=HIDDEN(1)", declared, seed=1)) == column(book_with("=RAND()", seed=1))


@everywhere
def test_the_calling_cell(device):
    @function
    def place() -> float:
        cell = formulacl.calling_cell()
        return 100 * cell.row + cell.column

    @function
    def label() -> str:
        return formulacl.calling_cell().address

    assert column(book_with("=PLACE()", place, device=device)) == [100 * n + 2 for n in range(1, ROWS + 1)]
    assert book_with("=LABEL()", label, device=device)["B2:B3"] == [["Sheet!B2"], ["Sheet!B3"]]


@function
def quantile(share: float, digits: formulacl.Value) -> float:
    return float(formulacl.call("ROUND", formulacl.call("NORM.INV", share, 10, 2), digits))


@everywhere
def test_calling_a_builtin(device):
    expected = [*stats.norm(10, 2).ppf(np.arange(1, ROWS) / ROWS).round(3), CellError.NUM]
    assert column(book_with(f"=QUANTILE(A#/{ROWS},3)", quantile, device=device)) == expected


def test_a_builtin_coerces_for_a_plugin_as_for_a_formula():
    check_function(quantile, [(0.3, 2.0)])
    assert formulacl.call("SUM", [1, 2, "x"], "4") == 7
    assert list(formulacl.call("SORT", [3, 1, 2])) == [1, 2, 3]


@everywhere
def test_a_caller_declares_what_its_builtin_depends_on(device):
    def beside(row: int) -> float:
        return formulacl.call("INDIRECT", f"B{row}")

    book = book_with("=A#*2", function(beside), device=device)
    book["A1"] = "=BESIDE(5)"
    with pytest.raises(PluginError, match="calls INDIRECT, so declare it with"):
        book.calculate()
    book = book_with("=A#*2", function(volatile="precedents", dynamic=True)(beside), device=device)
    book["A1"] = "=BESIDE(5)"
    assert book["B1"] == 20
    book["A5"] = 1
    assert book["B1"] == 4


RATE = 10.0
TABLE = [1.0, 2.0]
BY_KEY = {"a": [1.0]}
ARRAY = np.ones(2)
SETTINGS = types.SimpleNamespace(inner=types.SimpleNamespace(rate=1.0))


def helper(x, extra=[0.0]):  # noqa: B006
    return x + extra[0]


PARTIAL = functools.partial(helper, extra=[0.0])


@function
def reader(x: float) -> float:
    return x * RATE + sum(TABLE) + BY_KEY["a"][0] + ARRAY[1] + SETTINGS.inner.rate + helper(0) + PARTIAL(0)


def test_a_kernel_follows_the_data_that_its_body_reads(monkeypatch):
    book = book_with("=READER(A#)", reader, device="opencl")
    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "RATE", 99.0),
        lambda: TABLE.append(5.0),
        lambda: BY_KEY["a"].insert(0, 7.0),
        lambda: ARRAY.fill(3),
        lambda: setattr(SETTINGS.inner, "rate", 4.0),
        lambda: helper.__defaults__[0].insert(0, 11.0),
        lambda: PARTIAL.keywords["extra"].insert(0, 13.0),
    ]
    for change in changes:
        change()
        assert column(book, full=True) == [reader(row) for row in range(1, ROWS + 1)]
    revision = book._engine.registry.revision()
    book.calculate(full=True)
    assert book._engine.registry.revision() == revision


@everywhere
def test_a_lifted_call_follows_the_data_too(device, monkeypatch):
    book = book_with("=1", reader, device=device)
    book["C1"] = "=SUM(READER(SEQUENCE(5000)))"
    for rate in (1.0, 2.0):
        monkeypatch.setitem(globals(), "RATE", rate)
        book.calculate(full=True)
        assert book["C1"] == sum(map(reader, range(1, 5001)))


@everywhere
def test_a_model_follows_the_data_too(device, monkeypatch):
    model = book_with("=READER(A#)", reader, device=device).compile({"a": "A1"}, {"b": "B1"})
    for rate in (1.0, 2.0):
        monkeypatch.setitem(globals(), "RATE", rate)
        assert model(a=[3.0, 4.0])["b"].tolist() == [reader(3.0), reader(4.0)]
        assert model.gradient("b", {"a": [3.0]})["a"].tolist() == [rate]


@function
def ends(xs: formulacl.Range) -> float:
    return len(xs) * 1000 + xs[0] * 10 + xs[-1]


@function
def swing(xs: list[float]) -> float:
    return max(xs) - xs[0] + len(xs)


@pytest.mark.parametrize("body", [ends, swing])
def test_lengths_indexes_and_lists_compile(body):
    check_function(body, [([1.0, 5.0, 2.0],), ([[1.0, 5.0]],)])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=ENDS(A2:A4)", 3024),
        ("=ENDS({1,2})", 2012),
        ("=SWING(A2:A4)", 5),
        ("=SHOWN(A1:A2)", "[1.0, 2.0]"),
        ("=SHOWN(A60:A61)", "[60.0, nan]"),
        ('=SHOWN({1,"a";2,3})', "[[1.0, 'a'], [2.0, 3.0]]"),
        ("=SHOWN({1,#N/A})", CellError.NA),
        ("=NEXTDAY(DATE(2024,2,28)+0.5)", 45351),
        ('=NEXTDAY("2024-02-28")', 45351),
        ("=NEXTDAY(-1)", CellError.NUM),
    ],
)
def test_annotations(formula, expected):
    @function
    def shown(xs: np.ndarray) -> str:
        return str(xs.tolist())

    @function
    def nextday(day: datetime.date) -> datetime.date:
        assert type(day) is datetime.date
        return day + datetime.timedelta(1)

    book = book_with("=1", ends, swing, shown, nextday)
    book["C1"] = formula
    assert book["C1"] == expected


def test_a_failed_build_names_the_function_and_the_authors_line():
    text = """
        double y = x;
        return y + missing_name;
    """
    line = sys._getframe().f_lineno - 2
    broken = function(name="MY.BROKEN", opencl=text)(lambda x=0.0: x)
    broken.__annotations__["x"] = float
    with pytest.raises(formulacl.DeviceError, match=rf"MY\.BROKEN in test_bodies\.py:{line}:.*missing_name"):
        book_with("=MY.BROKEN(A#)", broken, device="opencl").calculate()


def test_the_authors_line_is_found_where_a_compiler_ignores_its_mark():
    from formulacl.runtime.opencl.builds import with_authors_lines

    source = 'int a;\n#line 40 "F in mine.py"\nint b;\nint c;\n'
    log = "<kernel>:1:5: note: a\n<kernel>:4:5: error: c"
    assert with_authors_lines(log, source) == "<kernel>:1:5: note: a\nF in mine.py:41:5: error: c"


def test_a_kernel_check_is_skipped_where_there_is_no_device(monkeypatch):
    import unittest

    from formulacl.runtime.opencl import choose

    def refuse(_):
        raise formulacl.DeviceError("no driver")

    monkeypatch.setattr(choose, "open_device", refuse)
    with pytest.raises(unittest.SkipTest, match="no driver"):
        check_function(jitter)


@function(properties={"Between": ("low", "high"), "Plus": ("extra",), "Label": ()})
def clip(x: float, low: float = 0.0, high: float = 1000.0, extra: float = 0.0) -> float:
    return min(max(x, low), high) + extra


@everywhere
def test_properties_fill_parameters_in_any_order(device):
    book = book_with('=CLIP(A#,_xll.Plus(A#/2),Label("a"&NOWHERE()),Between(,40))', clip, device=device)
    assert column(book) == [min(row, 40) + row / 2 for row in range(1, ROWS + 1)]


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("=CLIP(1,2)", "CLIP cannot take 2 arguments"),
        ("=CLIP(1,Minus(2))", "CLIP cannot take MINUS"),
        ("=CLIP(1,Plus(2),Plus(3))", "CLIP is given its extra twice"),
        ("=CLIP(1,Plus(2,3))", "PLUS cannot take 2 arguments"),
        ("=CLIP(Plus(2))", "CLIP is given too few arguments"),
    ],
)
def test_faulty_properties_are_reported(formula, reason):
    with pytest.warns(formulacl.UnsupportedWarning):
        assert book_with(formula, clip).calculate().unsupported[0].reason == reason
