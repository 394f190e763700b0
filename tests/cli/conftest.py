import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from books import as_bytes, openpyxl_book

from formulacl.cli import run_command


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORMULACL_DEVICE", raising=False)

    def run(line):
        try:
            status = run_command(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Writes a workbook of one sheet, S, into that folder."""

    def write(cells, stored=(), name="book.xlsx") -> Path:
        (tmp_path / name).write_bytes(as_bytes(openpyxl_book({"S": cells}), stored))
        return tmp_path / name

    return write
