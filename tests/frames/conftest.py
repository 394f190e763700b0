import json
import shlex

import pytest
from books import as_bytes, openpyxl_book

from formulacl.cli import run_command

CELLS = {
    "A1": 1,
    "A2": 1,
    "A3": "north",
    "A4": False,
    "B1": "=A1*10+A2",
    "B2": "=1/A1",
    "B3": '=IF(A4,"-",)&A3',
    "B4": "=RAND()",
    "B5": "=A1*A1",
    "B6": '=IF(A1>0,A1,"never")',
}


@pytest.fixture
def sweep(capsys, tmp_path, monkeypatch):
    """Sweeps a small workbook in an empty folder. Gives the summary, or the message of a refusal."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.xlsx").write_bytes(as_bytes(openpyxl_book({"S": CELLS})))

    def sweep(line, status=0):
        found = run_command(["sweep", "book.xlsx", "--json", "--device", "host", *shlex.split(line)])
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else json.loads(out)

    return sweep
