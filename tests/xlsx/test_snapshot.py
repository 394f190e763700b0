"""An openpyxl Workbook as input."""

import datetime
import io

import openpyxl
import pytest
from packages import groups_of, parts_of, saved, values_of, zipped

from formulacl.errors import InputError
from formulacl.xlsx.reader import read_book
from formulacl.xlsx.snapshot import from_openpyxl


def test_values_formulas_and_every_digit_arrive():
    workbook = openpyxl.Workbook()
    workbook.active.append([0.1 + 0.2, "=A1*2", datetime.date(2008, 1, 1)])
    workbook.active.append(["text", "=A2*2", True])
    book = from_openpyxl(workbook)
    workbook.active["A2"] = "later"
    expected = {"A1": 0.1 + 0.2, "A2": "text", "C1": 39448, "C2": True}
    assert values_of(book) == values_of(read_book(saved(book), "saved.xlsx")) == expected
    assert groups_of(book) == {"B1:B2": "A1*2"}


def test_a_workbook_with_an_image_can_still_be_saved_by_its_owner():
    picture = io.BytesIO()
    pytest.importorskip("PIL.Image").new("RGB", (1, 1)).save(picture, "png")
    workbook = openpyxl.Workbook()
    workbook.active.add_image(openpyxl.drawing.image.Image(picture), "A1")
    assert "xl/media/image1.png" in from_openpyxl(workbook).package.archive
    workbook.save(io.BytesIO())


@pytest.mark.filterwarnings("ignore:Workbook contains no")
@pytest.mark.parametrize(("option", "message"), [("data_only", "no formulas"), ("read_only", "read-only")])
def test_a_workbook_without_its_cells_is_refused(option, message):
    workbook = openpyxl.load_workbook(io.BytesIO(zipped(parts_of())), **{option: True})
    with pytest.raises(InputError, match=message):
        from_openpyxl(workbook)
