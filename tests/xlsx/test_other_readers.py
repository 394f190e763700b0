"""A workbook that was edited, calculated and saved shows the same values to other programs."""

import io
import shutil
import subprocess

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from packages import unzipped, values_of
from python_calamine import CalamineWorkbook
from structure import check_structure

import formulacl
from formulacl.xlsx.reader import read_book

EXPECTED = [
    [1, 2, "é & <b>", 1],
    [5, 99, True, 2],
    [3, 6, " é & <b> ", 3],
    [0.125, 107.125, "=1+1", 4],
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")
    source, result = folder / "source.xlsx", folder / "result.xlsx"
    workbook = openpyxl.Workbook()
    sheet, chart = workbook.active, BarChart()
    for row in (1, 2, 3):
        sheet.append([row, f"=A{row}*2"])
    chart.add_data(Reference(sheet, 2, 1, 2, 3))
    sheet.add_chart(chart, "F1")
    sheet["A1"].comment = Comment("note", "author")
    workbook.save(source)
    book = formulacl.load(source, device="host")
    edits = {"A2": 5, "B2": 99, "A4": 0.125, "B4": "=SUM(B1:B3,A4)", "C1": "é & <b>", "C2": "=A2>1"}
    for address, content in {**edits, "C3": '=" "&C1&" "', "D1": "=SEQUENCE(4)"}.items():
        book[f"Sheet!{address}"] = content
    book.set("Sheet!C4", "=1+1")
    book.save(result)
    return source, result


def rows_in_openpyxl(path):
    return [list(row) for row in openpyxl.load_workbook(path, data_only=True).active.values]


def test_structure_and_untouched_parts(files):
    before, after = (unzipped(path.read_bytes()) for path in files)
    check_structure(files[1].read_bytes())
    changed = {name for name in after if after[name] != before.get(name)}
    listings = {"[Content_Types].xml", "xl/_rels/workbook.xml.rels"}
    assert changed == {"xl/worksheets/sheet1.xml", "xl/metadata.xml", *listings}
    assert before.keys() < after.keys()


def test_openpyxl(files):
    assert rows_in_openpyxl(files[1]) == EXPECTED


def test_calamine(files):
    assert CalamineWorkbook.from_path(files[1]).get_sheet_by_index(0).to_python() == EXPECTED


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice(files, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path, files[1]]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    rows = rows_in_openpyxl(tmp_path / files[1].name)
    # It may calculate the file again, and its releases before 24.8 lack SEQUENCE.
    assert [row[:3] for row in rows] == [row[:3] for row in EXPECTED]


def test_a_second_calculation_changes_no_value(files):
    formulacl.load(files[1], device="host").save(again := io.BytesIO())
    first, second = (read_book(data, "book.xlsx") for data in (files[1].read_bytes(), again.getvalue()))
    assert values_of(second) == values_of(first)
