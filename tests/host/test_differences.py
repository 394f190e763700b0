"""The examples of docs/differences.md."""

import re
from pathlib import Path

import pytest
from support import calc

from formulacl.functions.core.coercion import to_text
from formulacl.sheet.values import CellError

PAGE = (Path(__file__).parents[2] / "docs" / "differences.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^\| `(=.*?)` \| `([^=].*?)` \|", PAGE, re.MULTILINE)
assert EXAMPLES


@pytest.mark.parametrize(("formula", "shown"), EXAMPLES)
def test_example(formula, shown):
    result = calc(formula)
    assert (str(result) if isinstance(result, CellError) else to_text(result)) == shown
