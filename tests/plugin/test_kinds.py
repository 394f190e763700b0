"""The four kinds of plugin function, in a workbook."""

import ast
import linecache
import math
import subprocess
import sys

import numpy as np
import pytest
from support import engine_of, values

import formulacl
from formulacl import CellError, PluginWarning, Range
from formulacl.compiler.support import why_on_host
from formulacl.functions.core.declaration import declared
from formulacl.plugin.discovery import import_file
from formulacl.testing import check_function

SCALED = """
import math
import formulacl

SCALE = 2.0

def helper(x):
    return math.fabs(x) + 1

@formulacl.function
def scaled(x: float) -> float:
    return SCALE * helper(x) - 5
"""


def column(formula, function, numbers, device="host"):
    cells = f"B1:B{len(numbers)}"
    engine = engine_of({"A1": list(numbers), cells: formula}, functions=[function], device=device)
    report = engine.calculate()
    return values(engine, cells), report


def kernel_source(function):
    engine = engine_of({"A1": [1, 2], "B1:B2": "=SCALED(A1)"}, functions=[function], device="opencl")
    (source,) = engine.explain(source=True).sources
    return source


def test_ranges_compile_with_all_that_they_offer():
    @formulacl.function
    def mixture(first: Range, second: Range, row: int) -> float:
        numbers = first.numbers()
        pairs = zip(first, second, strict=True)
        alike = sum(isinstance(a, float) and isinstance(b, float) and a < b for a, b in pairs)
        middle = sorted(numbers)[len(numbers) // 2]
        return numbers[-1] + middle + alike + second.shape[1] * (second[row, 1] or 0.5)

    check_function(mixture, [([[3.0, 1.0], [4.0, 9.0]], [[2.0, 7.0], [1.0, 8.0]], 1)])


@pytest.mark.parametrize("edit", [("= 2.0", "= 3.0"), ("+ 1", "+ 2"), ("- 5", "- 6")])
def test_editing_a_constant_a_helper_or_the_body_changes_the_kernel(tmp_path, edit):
    sources = []
    for text in (SCALED, SCALED, SCALED.replace(*edit)):
        (tmp_path / "scaled.py").write_text(text)
        sources.append(kernel_source(import_file(str(tmp_path / "scaled.py")).scaled))
    assert sources[0] == sources[1] != sources[2]


def test_a_file_that_changed_after_its_import_is_not_compiled(tmp_path):
    (tmp_path / "scaled.py").write_text(SCALED)
    scaled = import_file(str(tmp_path / "scaled.py")).scaled
    (tmp_path / "scaled.py").write_text(SCALED.replace("- 5", "+ 5"))
    assert "not the code that was loaded" in why_on_host(declared(scaled))
    assert column("=SCALED(A1)", scaled, [1, 2], "opencl")[0] == [-1, 1]


def test_a_notebook_cell_compiles(monkeypatch):
    """IPython keeps a cell's text in linecache, and compiles each statement on its own."""
    name, space = "<cell-1>", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(SCALED), None, SCALED.splitlines(keepends=True), name))
    for statement in ast.parse(SCALED).body:
        exec(compile(ast.Module([statement], []), name, "exec"), space)
    assert why_on_host(declared(space["scaled"])) is None


@pytest.mark.parametrize("how", ["script", "-c"])
def test_a_function_of_main_compiles(tmp_path, how):
    source = f"{SCALED}\nfrom formulacl.compiler.support import *\nprint(runs_on_device(scaled._formulacl))"
    (tmp_path / "main.py").write_text(source)
    words = ["-c", source] if how == "-c" else [tmp_path / "main.py"]
    assert subprocess.run([sys.executable, *words], capture_output=True, text=True).stdout == "True\n"


@pytest.mark.parametrize(
    ("statements", "construct"),
    [
        ("try: return 1 / x\n    except ZeroDivisionError: return 0", "`try`"),
        ("return 'high' if x else 'low'", "a choice between a str and a str"),
        ("return 'high'", "returning text"),
        ("return [[x, x]]", "returning a tuple"),
        ("return len(f'{x}')", "an f-string"),
        ("return numpy.sinc(x)", "`sinc`"),
        ("return random.random()", "`random`"),
        ("return time.time()", "`time`"),
        ("SEEN.append(x)", "`append`"),
        ("SEEN[0] = x", "changing a list"),
        ("global SEEN", "`global SEEN`"),
        ("return f(x - 1) if x > 0 else 1", "recursion"),
        ("return max(x, 1, key=abs)", "`max` with these arguments"),
        ("g = (v for v in range(int(x))); return sum(g) + sum(g)", "more than once"),
    ],
)
def test_the_reason_has_the_line_and_the_construct(tmp_path, statements, construct):
    head = "import formulacl, numpy, random, time\nSEEN = []\n@formulacl.function\ndef f(x: float):\n    "
    (tmp_path / "odd.py").write_text(head + statements)
    function = import_file(str(tmp_path / "odd.py")).f
    engine = engine_of({"A1": [1, 2], "B1:B2": "=F(A1)"}, functions=[function], device="opencl")
    (step,) = engine.explain().steps
    assert step.reason.startswith("line 5 of odd.py, in f: ")
    assert construct in step.reason


@pytest.mark.parametrize(("device", "rows"), [("opencl", 4), ("host", 4), ("host", 3000)])
def test_a_hand_written_body_runs_on_a_device_and_its_reference_elsewhere(device, rows):
    @formulacl.function(opencl="if (x == 2) RAISE(NA); return up ? 100 + n * x : 0;")
    def marked(x: float, n: int = 3, up: bool = True) -> float:
        if x == 2:
            raise CellError.NA
        return n * x

    found, _ = column("=MARKED(A1)+1", marked, range(rows), device)
    mark = 100 * (device == "opencl")
    assert found[:4] == [mark + 1, mark + 4, CellError.NA, mark + 10]


@pytest.mark.parametrize(("device", "rows"), [("opencl", 50), ("host", 50), ("host", 3000)])
def test_a_vectorized_function_is_called_once_for_a_column(device, rows):
    sizes = []

    @formulacl.function(vectorized=True)
    def root(x: np.ndarray, shift: int = 0) -> np.ndarray:
        sizes.append(len(x))
        return np.sqrt(x) + shift

    found, _ = column("=2*ROOT(ROOT(A1),1.5)", root, range(-1, rows), device)
    assert found == [CellError.NUM, *(2 * (math.sqrt(math.sqrt(n)) + 1) for n in range(rows))]
    assert sizes == [rows + 1, rows]


def test_a_vectorized_function_fails_only_the_rows_at_fault():
    @formulacl.function(vectorized=True)
    def picky(x: np.ndarray) -> np.ndarray:
        if (x == 1).any():
            raise CellError.NA
        return x[x != 2]

    with pytest.warns(PluginWarning, match="shape"):
        assert column("=PICKY(A1)", picky, range(4))[0] == [0, CellError.NA, CellError.VALUE, 3]


@pytest.mark.parametrize(("device", "rows"), [("opencl", 40), ("host", 40), ("host", 3000)])
def test_an_exception_gives_one_warning_wherever_the_body_runs(device, rows):
    @formulacl.function
    def inverse(x: float) -> float:
        return 1 / (x % 2)

    with pytest.warns(PluginWarning, match="(?s)INVERSE.*Traceback.*ZeroDivisionError") as caught:
        found, report = column("=INVERSE(A1)", inverse, range(rows), device)
    assert found == [CellError.VALUE, 1] * (rows // 2)
    assert (len(caught), report.device_cells) == (1, rows * (device == "opencl"))


def test_a_volatile_function_sees_its_globals_change():
    quote = [1.0]

    @formulacl.function(volatile=True)
    def priced(x: float) -> float:
        return x * quote[0]

    engine = engine_of({"A1": [1, 2], "B1:B2": "=PRICED(A1)"}, functions=[priced], device="opencl")
    engine.calculate()
    quote[0] = 3.0
    engine.calculate(full=True)
    assert values(engine, "B1:B2") == [3, 6]


def test_the_check_fails_where_a_kernel_differs():
    @formulacl.function(opencl="return x;")
    def size(x: float) -> float:
        return abs(x)

    with pytest.raises(AssertionError, match=r"SIZE\(-.* in the kernel, and .* in Python"):
        check_function(size)


def test_the_check_fails_where_there_is_no_kernel():
    @formulacl.function
    def digits(x: float) -> float:
        return len(str(x))

    with pytest.raises(AssertionError, match=r"only 0 of 200 rows.*`str`"):
        check_function(digits)
