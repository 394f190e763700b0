"""What SUMIFS and its kin make of the numbers that they select. Unlike SUM, they keep any remainder."""

from __future__ import annotations

from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.traits import Fold


def total(numbers: Numbers) -> float:
    return numbers.total()


def mean(numbers: Numbers) -> float:
    return numbers.total() / len(numbers)


def least(numbers: Numbers) -> float:
    return numbers.least() if len(numbers) else 0.0


def greatest(numbers: Numbers) -> float:
    return numbers.greatest() if len(numbers) else 0.0


FOLDS = {
    fold: Function(body, name=f"{fold.name}IFS")
    for fold, body in {Fold.SUM: total, Fold.AVERAGE: mean, Fold.MIN: least, Fold.MAX: greatest}.items()
}
SUM_OF_TERMS = Function(total, name="SUMPRODUCT")
