"""Files that are something else, damaged or past a limit get one line that names the cause."""

import random
import struct
import zipfile

import pytest
from packages import SHEET, book_of, parts_of, read, rows_of, saved, zipped

from formulacl import limits
from formulacl.errors import FileError, FormulaclError, LimitError
from formulacl.xlsx.reader import read_book

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)
ENTITIES = '<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a zip file.*soffice --convert-to xlsx"),
        (b"<html><table>", "web page"),
        (COMPOUND, r"\(\.xls\).*formulacl-formats.*LibreOffice"),
        (COMPOUND + "EncryptedPackage".encode("utf-16-le"), "encrypted; install the plugin"),
        (zipped({"xl/workbook.bin": "x"}), r"\(\.xlsb\).*formulacl-formats"),
        (zipped({"mimetype": "x", "content.xml": "<a/>"}), r"\(\.ods\).*formulacl-formats"),
        (zipped({"notes.txt": "x"}), "holds no Excel workbook"),
        (zipped(parts_of())[:-40], "cut short"),
        (zipped(parts_of(), zipfile.ZIP_BZIP2), "not deflate"),
        (zipped(parts_of(), zipfile.ZIP_STORED).replace(b"Data", b"Date"), "checksum"),
    ],
    ids=range(11),
)
def test_other_files_are_named(data, message):
    with pytest.raises(FileError, match=rf"^book\.xlsx .*{message}"):
        read_book(data, "book.xlsx")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (rows_of(B3="<v>1,5</v>"), r"'1,5' is stored as a number \(near B3\)"),
        (rows_of(B3=('t="s"', "<v>0</v>")), "no shared string 0"),
        (rows_of(A1=('t="str"', "<v>&secret;</v>")), "unknown entity &secret"),
        (rows_of(A1=('t="d"', "<v>soon</v>")), "soon"),
        (rows_of(A1="<v>1</f>"), "<v> is not closed"),
        ('<row r="2"/><row r="1"/>', "row 1 is out of order"),
        ('<row r="1"><c r="B1"/><c r="A1"/></row>', "cell A1 is out of order"),
        ('<row r="1"><c r="XFE1"/></row>', "XFE1. is not valid"),
        ('<row r="1"><c r="XFD1"/><c/></row>', "more cells than a row has"),
        ('<row r="1048577"/>', 'r="1048577" is not valid'),
        (rows_of(B1='<f t="array" ref="B1:B2">1</f>', A2='<f t="array" ref="A2:B2">1</f>'), "overlap"),
    ],
)
def test_damaged_cells(rows, message):
    with pytest.raises(FileError, match=f"{SHEET}: .*{message}"):
        book_of(rows)


@pytest.mark.parametrize("part", [SHEET, "xl/sharedStrings.xml", "xl/workbook.xml"])
def test_cut_xml_and_entities(part):
    parts = parts_of(rows_of(A1="<v>1</v>"), strings="<si><t>a</t></si>")
    for length in range(1, len(parts[part]), 3):
        with pytest.raises(FileError, match=part):
            read({**parts, part: parts[part][:length]})
    for encoding in ("utf-8", "utf-16"):
        with pytest.raises(FileError, match="DOCTYPE"):
            read({**parts, part: (ENTITIES + parts[part]).encode(encoding)})


def test_a_part_that_inflates_past_its_stated_size():
    data = bytearray(zipped(parts_of("<row/>" * 1000)))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 500)
    with pytest.raises(FileError, match="more than its stated size"):
        read_book(bytes(data), "book.xlsx")


@pytest.mark.parametrize(
    ("limit", "value", "rows"),
    [
        ("PARTS", 3, ""),
        ("UNPACKED_BYTES", 5_000, "<row/>" * 1000),
        ("PART_BYTES", 100, ""),
        ("PART_BYTES", 100_000, " " * 1_000_000),
        ("SPANNED_CELLS", 5_000, rows_of(A1="<v>1</v>", A9999="<v>1</v>")),
        ("SPANNED_CELLS", limits.SPANNED_CELLS, rows_of(A1='<f t="array" ref="A1:XFD1048576">1</f>')),
    ],
    ids=range(6),
)
def test_limits_say_how_to_raise_them(limit, value, rows, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitError, match=f"FORMULACL_MAX_{limit}"):
        book_of(rows)


def test_endless_cells():
    with pytest.raises(LimitError, match="nested"):
        book_of(rows_of(A1="<a>" * 10_000))
    with pytest.raises(LimitError, match="16 MiB"):
        read_book(zipped(parts_of(rows_of(A1="<v>" + "1" * (40 << 20))), zipfile.ZIP_STORED), "book.xlsx")


def test_random_damage_never_escapes_as_another_exception():
    chance, refused = random.Random(1), 0
    whole = zipped(parts_of(rows_of(A1="<f>1</f>"), strings="<si/>"))
    for _ in range(1500):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            saved(read_book(bytes(data), "book.xlsx"))
        except FormulaclError:
            refused += 1
    assert refused > 500
