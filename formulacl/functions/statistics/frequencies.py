"""How often numbers occur."""

from __future__ import annotations

import numpy as np

from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range
from formulacl.functions.maths.totals import pair_count, pair_total, paired
from formulacl.sheet.values import CellError, Floats


def _modes(arrays: tuple[Range, ...]) -> Floats:
    """The commonest numbers, in the order in which they first occur."""
    numbers, firsts, counts = np.unique(Numbers(arrays).array(), return_index=True, return_counts=True)
    if counts.max(initial=0) < 2:
        raise CellError.NA
    commonest = counts == counts.max()
    modes: Floats = numbers[commonest][firsts[commonest].argsort()]
    return modes


@function(name="MODE.SNGL", aliases=["MODE"])
def mode_sngl(array: Matrix, *others: Matrix) -> float:
    """The commonest number; of several, the one that comes first."""
    return _modes((array, *others)).item(0)


@function(name="MODE.MULT")
def mode_mult(array: Matrix, *others: Matrix) -> Floats:
    """A column of all the commonest numbers."""
    return _modes((array, *others))[:, None]


@function
def frequency(data_array: Matrix, bins_array: Matrix) -> Floats:
    """A column of how many numbers fall up to each bin, and then how many lie above them all."""
    data, bins = data_array.number_array(), bins_array.number_array()
    if len(bins) == 0:
        bins = np.zeros(1)
    # Of equal bins the first takes the count, which the idioms for counting distinct values rely on.
    order = bins.argsort(kind="stable")
    counts = np.empty(len(bins) + 1)
    counts[np.append(order, len(bins))] = np.bincount(bins[order].searchsorted(data), minlength=len(counts))
    return counts[:, None]


@function
def prob(x_range: Matrix, prob_range: Matrix, lower_limit: float, upper_limit: float | None = None) -> float:
    """The total probability of the values between two limits, both included."""
    pairs = paired(x_range, prob_range)
    if pair_count(pairs) == 0:
        raise CellError.DIV0
    impossible = pair_total(pairs, lambda x, chance: 1.0 * (chance < 0) + 1.0 * (chance > 1))
    if impossible > 0 or abs(pair_total(pairs, lambda x, chance: chance) - 1) > 1e-7:
        raise CellError.NUM
    upper = lower_limit if upper_limit is None else upper_limit
    return pair_total(pairs, lambda x, chance: chance * (x >= lower_limit) * (x <= upper))
