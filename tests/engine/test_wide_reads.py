"""Long columns that read in unusual ways: across their row, from very many ranges, or to the sheet's end."""

import pytest
from moving_ranges import ROWS, assert_as_cell_by_cell, mixed

import formulacl
from formulacl.compiler.executor import MAX_BUFFERS
from formulacl.sheet.address import column_name


def test_a_hand_written_kernel_gets_the_cells_of_its_row():
    @formulacl.function(
        opencl="double sum = 0; for (int i = 0; i < cells_length; i++) sum += i * cells[i]; return sum;"
    )
    def moment(cells: formulacl.Range) -> float:
        raise AssertionError("the kernel is to run")

    book = formulacl.new(functions=[moment], device="opencl")
    book["A1"], book["D1:D40"] = [[row, 2 * row, row * row] for row in range(40)], "=MOMENT(A1:C1)"
    assert book.to_numpy("D1:D40").ravel().tolist() == [2 * row + 2 * row * row for row in range(40)]


@pytest.mark.usefixtures("interpreted")
def test_a_band_is_cut_where_it_would_need_too_many_buffers():
    count = MAX_BUFFERS // 2 + 10
    cells = {f"{column_name(at)}1": mixed(at) for at in range(count)}
    outputs = [column_name(count + at) for at in range(count)]
    for at, name in enumerate(outputs):
        cells[f"{name}1:{name}{ROWS}"] = f"=N({column_name(at)}1)+{at}"
    _, report = assert_as_cell_by_cell(cells, f"{outputs[0]}1:{outputs[-1]}{ROWS}")
    assert report.host_cells == 0


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize("total", ["SUMPRODUCT(A:A*2)", "SUMPRODUCT(A:A+1)", "SUMPRODUCT(MAX(1-A:A))"])
def test_the_blank_rows_of_a_whole_column_count_in_an_array(total):
    cells = {
        "A1": [float(row % 9 + 2) for row in range(ROWS)],
        f"B1:B{ROWS}": f"=A1+{total}",
        "C1": f"={total}",
    }
    assert_as_cell_by_cell(cells, f"B1:C{ROWS}")
