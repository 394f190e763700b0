"""A plugin that declares a trait is treated as a built-in with that trait is."""

import ast
from pathlib import Path

import numpy as np
import pytest
from model_checks import book_of
from support import engine_of, values

import formulacl
from formulacl import CellError, PluginError, Range, Value
from formulacl.functions.core.traits import Traits
from formulacl.plugin.registry import Registry

PACKAGE = Path(formulacl.__file__).parent


@formulacl.function(branches=["small", "large"])
def bysize(number: float, small: Value, large: Value) -> Value:
    return small if number < 10 else large


@formulacl.function(locates="cells")
def extent(cells: Range) -> float:
    return cells.shape[0] * cells.shape[1]


@formulacl.function(first_cell=True)
def corner(value: Value) -> Value:
    return value


@formulacl.function(refuses=lambda written: "live prices need a server" if written[0] == "live" else None)
def quote(source: str) -> float:
    return 1.0


@formulacl.function(form="vlookup", replace=True)
def sverweis(key: Value, table: Range, column: int, approximate: bool = True) -> Value:
    return next(
        (table[row, column - 1] for row in range(table.shape[0]) if table[row, 0] == key), CellError.NA
    )


def calculated(cells, *functions, **options):
    engine = engine_of(cells, functions=functions, **options)
    return engine, engine.calculate()


def test_only_the_chosen_branch_is_calculated_and_it_stays_a_reference():
    cells = {"A1": [1, 2, 3], "B1": "=BYSIZE(A1,7,B1)", "B2": "=SUM(BYSIZE(20,A1,A1:A3))"}
    engine, report = calculated(cells | {"B3": "=BYSIZE(1/0,1,2)"}, bysize)
    assert values(engine, "B1:B3") == [7, 6, CellError.DIV0] and not report.unsupported


def test_branches_take_arrays():
    book = book_of({"A1": [1, 20], "B1": '#=BYSIZE(A1:A2,"s","l")'}, functions=[bysize])
    assert book["B1:B2"] == [["s"], ["l"]]


def test_a_located_argument_is_no_precedent():
    engine, report = calculated({"A1": "=EXTENT(A1:B3)"}, extent)
    assert values(engine, "A1") == 6 and not report.unsupported
    assert not engine.plan.units[0].analysis.reads


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_a_call_that_reads_its_own_cell_is_made_for_each_row(device):
    @formulacl.function
    def ownrow() -> float:
        return formulacl.calling_cell().row

    engine, _ = calculated({"A1:A2100": "=ROW()-ABS(OWNROW())"}, ownrow, device=device)
    assert len(set(values(engine, "A1:A2100"))) == 1


def test_first_cell():
    engine, _ = calculated({"A1": [4, 5, 6], "B2": "=CORNER(A1:A3)"}, corner)
    assert values(engine, "B2") == 4


def test_a_refused_call_is_reported():
    engine, report = calculated({"A1": '=QUOTE("live")', "A2": '=QUOTE("close")'}, quote)
    assert [each.reason for each in report.unsupported] == ["live prices need a server"]
    assert values(engine, "A2") == 1


def test_a_form_puts_a_body_that_does_not_compile_in_a_kernel():
    cells = {"A1": [[row, row * 2] for row in range(2100)], "C1:C2100": "=SVERWEIS(A1,$A$1:$B$2100,2,FALSE)"}
    engine, report = calculated(cells, sverweis, device="opencl")
    assert report.device_cells == 2100 and values(engine, "C1:C2100") == list(range(0, 4200, 2))


def test_a_frames_dates_stay_dates():
    pd = pytest.importorskip("pandas")

    @formulacl.function(gives_date=True)
    def payday(number: float) -> float:
        return 45000 + number

    @formulacl.function(picks=["days"])
    def latest(*days: float) -> float:
        return max(days)

    formulas = {"first": "=PAYDAY([@n])", "last": "=LATEST([@first],PAYDAY(0))"}
    frame = formulacl.evaluate(pd.DataFrame({"n": [1.0]}), formulas, functions=[payday, latest])
    assert frame["first"][0] == frame["last"][0] == np.datetime64("2023-03-16")


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"locates": "cels"}, "'cels', which is none of its parameters"),
        ({"volatil": True}, "unexpected keyword argument 'volatil'"),
        ({"volatile": "often"}, "volatile must be"),
        ({"form": "sideways"}, "not a valid Form"),
        ({"form": "criteria"}, "take a fold"),
        ({"branches": ["cells"]}, "single values"),
    ],
)
def test_a_faulty_trait_is_named(traits, message):
    def faulty(cells: Range) -> float:
        return 0.0

    with pytest.raises(PluginError, match=message):
        Registry([formulacl.function(**traits)(faulty)])


def test_every_trait_is_documented():
    manual = (PACKAGE.parent / "docs/plugins.md").read_text()
    assert [name for name in Traits.__annotations__ if f"`{name}=" not in manual] == []


def listed_names(node):
    """The texts of one collection, or the words of one text."""
    match node:
        case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(items):
            return [item.value for item in items if isinstance(item, ast.Constant)]
        case ast.MatchOr(patterns):
            return [getattr(getattr(pattern, "value", None), "value", None) for pattern in patterns]
        case ast.Constant(str(text)) if text.isupper():
            return text.split()
    return []


def test_no_code_lists_functions_by_name():
    """formula/ lies below the functions, and knows how a file spells their names."""
    values_and_operators = {"TRUE", "FALSE", "VALUE", "NA", "TEXT", "POWER"}
    names = set(Registry(disabled=["*"]).functions) - values_and_operators
    found = []
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] not in ("functions", "formula"):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            built = {node.iter for node in nodes if isinstance(node, ast.For)}  # a loop makes a call of each
            lists = [node for node in nodes if len(names.intersection(listed_names(node))) > 1]
            found += [f"{path.relative_to(PACKAGE)}:{node.lineno}" for node in lists if node not in built]
    assert found == [], "declare a trait on @function"
