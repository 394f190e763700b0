"""Real workbooks go through `eval` whole. The corpus lies beside the checkout, and is not part of it.

By default a sample of the smaller ones is taken. FORMULACL_TEST_WHOLE_CORPUS=1 takes all.
"""

import json
import math
import os
import shutil
import subprocess
import warnings
from contextlib import suppress

import openpyxl
import pytest
from books import ROOT
from packages import unzipped
from python_calamine import CalamineError, CalamineWorkbook
from random_models import contents
from structure import check_structure

import formulacl
from formulacl import CellError
from formulacl.cli import run_command
from formulacl.sheet.address import Rect

FILES = sorted((ROOT.parent / "shared/corpus").rglob("*.xls[xm]"))
if not os.environ.get("FORMULACL_TEST_WHOLE_CORPUS"):
    FILES = [path for path in FILES if path.stat().st_size < 30_000][::9]
REPEATABLE = ["--device", "host", "--now", "2025-03-31T09:30", "--seed", "1", "--json"]


def in_openpyxl(path):
    with warnings.catch_warnings(action="ignore"), open(path, "rb") as file:
        book = openpyxl.load_workbook(file, data_only=True, read_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()
        return {sheet.title: list(sheet.values) for sheet in book.worksheets}


def in_calamine(path):
    book = CalamineWorkbook.from_path(path)
    return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}


def misread(workbook, sheets):
    """The formula cells that another reader sees otherwise. Dates and errors are its own affair."""
    found = []
    for sheet in workbook._book.sheets:
        rows = sheets.get(sheet.name, ())
        for row, column in (cell for group in sheet.groups for cell in group.rect.cells()):
            ours = sheet.get(row, column)
            theirs = rows[row][column] if row < len(rows) and column < len(rows[row]) else None
            if isinstance(ours, CellError) or not isinstance(theirs, int | float | str | None):
                continue
            if isinstance(ours, str):
                same = ours == (theirs or "") or not ours.isprintable() or "_x" in ours
            else:
                same = isinstance(theirs, int | float) and math.isclose(ours, theirs, rel_tol=1e-14)
            if not same:
                found.append((sheet.label(Rect.cell(row, column)), ours, theirs))
    return found


def groups(workbook):
    return [group for sheet in workbook._book.sheets for group in sheet.groups]


def passes(check, given):
    """Some files were written to trouble readers."""
    with suppress(AssertionError, ValueError, LookupError, TypeError, SyntaxError, OSError, CalamineError):
        check(given)
        return True
    return False


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_eval_keeps_the_file_and_is_settled(path, tmp_path, capsys):
    first, second = (tmp_path / f"{name}{path.suffix}" for name in ("first", "second"))
    assert run_command(["eval", str(path), "-o", str(first), *REPEATABLE]) == 0
    assert run_command(["eval", str(first), "-o", str(second), *REPEATABLE]) == 0
    report, _ = json.JSONDecoder().raw_decode(capsys.readouterr().out)
    saved = formulacl.load(first)
    assert report["formula_cells"] == sum(group.rect.size for group in groups(saved))
    if not saved._book.settings.iterate:  # as in Excel, iteration goes on from the stored values
        assert contents(formulacl.load(second)) == contents(saved)

    before, after = unzipped(path.read_bytes()), unzipped(first.read_bytes())
    changed = [name for name in before if not name.endswith("/") and before[name] != after.get(name)]
    others = {name for name in changed if b"sheetData" not in before[name]}
    if others:  # a spill that takes another size drops the calculation chain
        assert groups(saved) != groups(formulacl.load(path))
        assert others == {"xl/calcChain.xml", "xl/_rels/workbook.xml.rels", "[Content_Types].xml"}
    if passes(check_structure, path.read_bytes()):
        check_structure(first.read_bytes())
    for reader in (in_openpyxl, in_calamine):
        try:
            sheets = reader(first)
        except Exception:
            assert not passes(reader, path)
        else:
            if sheets or reader(path):  # openpyxl finds no sheet in a strict file
                assert misread(saved, sheets) == [], reader.__name__


@pytest.mark.skipif(not (FILES and shutil.which("soffice")), reason="needs LibreOffice and the corpus")
@pytest.mark.filterwarnings("ignore::formulacl.UnsupportedWarning")
def test_libreoffice_opens_saved_models(tmp_path):
    models = sorted((ROOT.parent / "shared/corpus/models").rglob("*.xlsx"), key=os.path.getsize)[:3]
    books = {tmp_path / f"{number}.xlsx": formulacl.load(path) for number, path in enumerate(models)}
    for path, book in books.items():
        book.save(path)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out", *books]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    for path, book in books.items():
        assert misread(book, in_calamine(tmp_path / "out" / path.name)) == []
