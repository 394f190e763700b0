"""A number's rank among others."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

import numpy as np

from formulacl.functions.core.declaration import function
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.traits import Form
from formulacl.sheet.values import CellError, Floats


def sorted_numbers(cells: Range) -> Floats:
    return cells.derived(sorted_numbers, lambda: np.sort(cells.number_array()))


def _ahead_and_tied(number: float, cells: Range, ascending: bool) -> tuple[int, int]:
    numbers = sorted_numbers(cells).data
    below, through = bisect_left(numbers, number), bisect_right(numbers, number)
    if below == through:
        raise CellError.NA
    return below if ascending else len(numbers) - through, through - below


@function(name="RANK.EQ", aliases=["RANK"], form=Form.RANK, references_only=True)
def rank_eq(number: float, ref: Range, order: bool = False) -> float:
    """A number's rank from the largest, or with an order from the smallest. Ties share the best rank."""
    return _ahead_and_tied(number, ref, order)[0] + 1


@function(name="RANK.AVG", form=Form.RANK_AVERAGE, references_only=True)
def rank_avg(number: float, ref: Range, order: bool = False) -> float:
    """A number's rank from the largest, or with an order from the smallest. Ties share their mean rank."""
    ahead, tied = _ahead_and_tied(number, ref, order)
    return ahead + (tied + 1) / 2


def _counted(number: float, cells: Range, ascending: bool) -> tuple[int, int]:
    """As `_ahead_and_tied`, for a model's trace, in which each scenario has numbers of its own."""
    ahead = tied = 0
    for other in cells.numbers():
        ahead += other < number if ascending else other > number
        tied += other == number
    if tied == 0:
        raise CellError.NA
    return ahead, tied


def rank_by_counting(number: float, ref: Range, order: bool = False) -> float:
    return _counted(number, ref, order)[0] + 1


def mean_rank_by_counting(number: float, ref: Range, order: bool = False) -> float:
    ahead, tied = _counted(number, ref, order)
    return ahead + (tied + 1) / 2
