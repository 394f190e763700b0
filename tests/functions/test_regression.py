"""Expected values come from Excel's documentation, or from NumPy's solvers."""

import numpy as np
import pytest
from support import calc

from formulacl import CellError

NUM, VALUE, REF, NA = CellError.NUM, CellError.VALUE, CellError.REF, CellError.NA

CASES = {
    "MMULT({1,3;7,2},{2,0;0,2})": [[2, 6], [14, 4]],
    "MMULT({1,2},{1,2})": VALUE,
    'MMULT({1,"2"},{1;2})': VALUE,
    "MMULT({1,2},A1:A2)": VALUE,
    "SUM(MMULT(SEQUENCE(200,200),MUNIT(200)))": 40000 * 40001 / 2,
    "MDETERM({1,3,8,5;1,3,6,1;1,1,1,0;7,3,10,2})": 88,
    "MDETERM({3,6;1,1})": -3,
    "MDETERM({1,2;2,4})": 0,
    "MDETERM({1,3,8,5;1,3,6,1})": VALUE,
    "MINVERSE({4,-1;2,0})": [[0, 0.5], [-1, 2]],
    "MINVERSE({1,2;2,4})": NUM,
    "MUNIT(2)": [[1, 0], [0, 1]],
    "MUNIT(0)": VALUE,
    "MUNIT(1E6)": NUM,
    "LINEST({1;9;5;7},{0;4;2;3})": [[2, 1]],
    "SUM(LINEST({3100,4500,4400,5400,7500,8100})*{9,1})": 11000,
    "LINEST({2,4,6},,FALSE,TRUE)": [[2, 0], [0, NA], [1, 0], [NUM, 2], [56, 0]],
    "LINEST({3;5;7;9},{1,2;2,4;3,6;4,8})": [[0, 2, 1]],
    "LINEST({1,2,3},{1,2})": REF,
    'LINEST({1,"2",3})': VALUE,
    "LOGEST({6,18,54})": [[3, 2]],
    "LOGEST({6,0,54})": NUM,
    "TREND({3,5,7})": [[3, 5, 7]],
    "TREND({3,5,7},,{4;5})": [[9], [11]],
    "TREND({1;3;4;6},{0,0;1,0;0,1;1,1},{2,2;3,0})": [[11], [7]],
    "TREND({1,3,4,6},{0,1,0,1;0,0,1,1},{2,3;2,0})": [[11, 7]],
    "TREND({1;3;4;6},{0,0;1,0;0,1;1,1},{2;2})": REF,
    "GROWTH({6,18,54},{1,2,3},4)": 162,
    "GROWTH({2,4,8},,5,FALSE)": 32,
}


def approximately(expected):
    if isinstance(expected, list):
        return [approximately(item) for item in expected]
    return expected if isinstance(expected, CellError) else pytest.approx(expected, rel=1e-9)


def literal(matrix):
    return "{" + ";".join(",".join(map(str, row)) for row in matrix.tolist()) + "}"


@pytest.mark.parametrize(("formula", "expected"), CASES.items(), ids=list(CASES))
def test_value(formula, expected):
    assert calc(f"={formula}") == approximately(expected)


@pytest.mark.parametrize("const", [True, False])
def test_statistics_of_several_variables(const):
    draws = np.random.default_rng(3)
    xs, ys = draws.integers(1, 99, (12, 3)), draws.integers(1, 99, (12, 1))
    design = np.column_stack([xs[:, ::-1], np.ones((12, int(const)))])
    solution, (residual,), rank, _ = np.linalg.lstsq(design, ys.ravel())
    variance = residual / (12 - rank)
    errors = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal())
    total = np.square(ys - const * ys.mean()).sum()
    expected = [
        [*solution, 0][:4],
        [*errors, NA][:4],
        [1 - residual / total, variance**0.5, NA, NA],
        [(total - residual) / 3 / variance, 12 - rank, NA, NA],
        [total - residual, residual, NA, NA],
    ]
    assert calc(f"=LINEST({literal(ys)},{literal(xs)},{const},TRUE)") == approximately(expected)


def test_polynomial_in_years_keeps_its_digits():
    years = np.arange(2000, 2020)[:, None]
    ys = (years - 2005) ** 3
    assert calc(f"=TREND({literal(ys)},{literal(years)}^{{1,2,3}},2025^{{1,2,3}})") == pytest.approx(8000)
