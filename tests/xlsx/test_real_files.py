"""Files from many writers come back whole. The corpus lies beside the checkout, and is not part of it."""

from contextlib import suppress
from pathlib import Path

import pytest
from packages import groups_of, saved, unzipped, values_of
from structure import check_structure

from formulacl.xlsx.reader import read_book

FILES = sorted((Path(__file__).parents[3] / "shared/corpus/formats").rglob("*.xls[xm]"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_saving_changes_nothing(path):
    source = path.read_bytes()
    book = read_book(source, path.name)
    result = saved(book)
    again = read_book(result, path.name)
    for index in range(len(book.sheets)):
        assert values_of(again, index) == values_of(book, index)
    assert groups_of(again) == groups_of(book)
    before, after = unzipped(source), unzipped(result)
    changed = [name for name in before if not name.endswith("/") and before[name] != after[name]]
    assert len(changed) <= sum(bool(sheet.groups) for sheet in book.sheets)
    if changed and is_sound(source):
        check_structure(result)


def is_sound(data):
    with suppress(AssertionError, KeyError, ValueError, SyntaxError):
        check_structure(data)
        return True
    return False
