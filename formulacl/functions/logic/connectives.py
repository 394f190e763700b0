"""AND, OR and the other operators on logicals."""

from __future__ import annotations

from formulacl.functions.core.declaration import function
from formulacl.functions.core.pooled import Logicals
from formulacl.functions.core.traits import Form
from formulacl.sheet.values import CellError


def _count_true(conditions: Logicals) -> int:
    if len(conditions) == 0:
        raise CellError.VALUE
    count = 0
    for condition in conditions:
        if condition != 0:
            count += 1
    return count


@function
def and_(conditions: Logicals) -> bool:
    """Whether every condition is true."""
    return _count_true(conditions) == len(conditions)


@function(form=Form.OR)
def or_(conditions: Logicals) -> bool:
    """Whether any condition is true."""
    if len(conditions) == 0:
        raise CellError.VALUE
    return conditions.greatest() != 0 or conditions.least() != 0


@function
def xor(conditions: Logicals) -> bool:
    """Whether an odd number of conditions is true."""
    return _count_true(conditions) % 2 == 1


@function
def not_(condition: bool) -> bool:
    """The opposite of a condition."""
    return not condition


@function
def true() -> bool:
    """The logical value TRUE."""
    return True


@function
def false() -> bool:
    """The logical value FALSE."""
    return False
