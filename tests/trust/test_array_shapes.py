"""An array that stands only in a branch decides the shape only when that branch is taken."""

import pytest
from packages import parts_of, zipped

import formulacl
from formulacl.engine import kernels

pytestmark = pytest.mark.parametrize("device", ["host", "opencl"])


@pytest.fixture
def book(device, monkeypatch):
    monkeypatch.setattr(kernels, "_LARGEST_STEPS", 0)
    book = formulacl.load(zipped(parts_of()), device=device)
    book["Data!A1"], book["Data!B1:B3000"] = 1, 2
    return book


@pytest.mark.parametrize("formula", ["IF(A1=1,B1:B3000,5)", "CHOOSE(A1,B1:B3000*1,4)+A1-1"])
def test_a_spill_shrinks_to_one_cell(book, formula):
    book["Data!D1"] = f"={formula}"
    assert book["Data!D2999:D3000"] == [[2], [2]]
    book["Data!A1"] = 2
    assert book["Data!D1:D2"] == [[5], [None]]


@pytest.mark.parametrize("rows", [9, 3000])
def test_one_value_is_added_once(book, rows):
    book["Data!D1"] = f"=SUM(IF(A1=1,B1:B{rows}*1,5))"
    book["Data!D2"] = f"=SUMPRODUCT(IFERROR(A1,B1:B{rows})*1)"
    book["Data!D3"] = f"=SUM(B1:B{rows}*IF(A1=1,B1:B{rows},5))"
    assert book["Data!D1:D3"] == [[2 * rows], [1], [4 * rows]]
    book["Data!A1"] = 2
    assert book["Data!D1:D3"] == [[5], [2], [10 * rows]]
