"""Builds small workbook files, as a user's script would."""

import io
import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
from openpyxl.workbook.defined_name import DefinedName

ROOT = Path(__file__).parent.parent


def openpyxl_book(sheets, names=()):
    """`sheets` maps titles to {address: content}. `names` maps `name` or `Sheet!name` to its text."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for address, content in cells.items():
            sheet[address] = content
    for qualified, text in dict(names).items():
        scope, _, name = qualified.rpartition("!")
        (book[scope] if scope else book).defined_names[name] = DefinedName(name, attr_text=text)
    return book


def as_bytes(book, stored=()):
    """`stored` maps formula cells of the first sheet to numbers to store as their results."""
    plain, patched = io.BytesIO(), io.BytesIO()
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(patched, "w") as target:
        for name in source.namelist():
            part = source.read(name).decode()
            for address, number in dict(stored).items() if name.endswith("sheet1.xml") else ():
                part, count = re.subn(
                    rf'(<c r="{address}".*?</f>)<v ?(/>|></v>)', rf"\1<v>{number}</v>", part
                )
                assert count == 1, address
            target.writestr(name, part)
    return patched.getvalue()


def copy_samples(folder):
    shutil.copytree(ROOT / "samples", folder / "samples")
