"""Tests of hypotheses, and confidence intervals."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.keeping import kept
from formulacl.functions.core.ranges import Range
from formulacl.functions.distributions.beta import student_tails, t_inv_2t
from formulacl.functions.distributions.checks import require
from formulacl.functions.distributions.gamma import chisq_dist_rt
from formulacl.functions.distributions.normal import norm_s_inv, normsdist
from formulacl.functions.distributions.special import odds_tails
from formulacl.functions.maths.pairs import pair_count, pair_total, paired
from formulacl.functions.maths.totals import numbers_in, total_of
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


class _Summary(NamedTuple):
    size: int
    mean: float
    squares: float  # of the deviations from the mean


def _summary(cells: Range) -> _Summary:
    numbers = numbers_in(cells)
    mean = total_of(numbers, lambda x: x) / max(len(numbers), 1)
    return _Summary(len(numbers), mean, total_of(numbers, lambda x: (x - mean) * (x - mean)))


def _variance(sample: _Summary) -> float:
    return sample.squares / max(sample.size - 1, 0)


@function(name="Z.TEST", aliases=["ZTEST"])
def z_test(array: Range, x: float, sigma: float | None = None) -> float:
    """The chance of a sample mean this high, if the population's mean is x."""
    sample = kept(_summary, array)
    if sample.size == 0:
        raise CellError.NA
    require(sigma is None or sigma > 0)
    if sample.size == 1:
        raise CellError.DIV0
    deviation = math.sqrt(_variance(sample)) if sigma is None else sigma
    return normsdist((x - sample.mean) / (deviation / math.sqrt(sample.size)))


@function(name="F.TEST", aliases=["FTEST"])
def f_test(array1: Matrix, array2: Matrix) -> float:
    """The two-tailed chance of variances this different, if the populations' are equal."""
    first, second = _summary(array1), _summary(array2)
    if _variance(first) == 0 or _variance(second) == 0:
        raise CellError.DIV0
    tails = odds_tails((first.size - 1) / 2, (second.size - 1) / 2, first.squares / second.squares)
    return 2 * min(tails.lower, tails.upper)


def _paired_statistic(array1: Range, array2: Range) -> tuple[float, float]:
    """t, and its degrees of freedom."""
    pairs = paired(array1, array2)
    size = pair_count(pairs)
    mean = pair_total(pairs, lambda x, y: x - y) / size
    squares = pair_total(pairs, lambda x, y: (x - y - mean) * (x - y - mean))
    return mean / math.sqrt(squares / (size - 1) / size), size - 1


def _unpaired_statistic(array1: Range, array2: Range, equal_variances: bool) -> tuple[float, float]:
    first, second = _summary(array1), _summary(array2)
    if min(first.size, second.size) < 2:
        raise CellError.DIV0
    if equal_variances:
        degrees = float(first.size + second.size - 2)
        variance = (first.squares + second.squares) / degrees * (1 / first.size + 1 / second.size)
    else:
        left, right = _variance(first) / first.size, _variance(second) / second.size
        variance = left + right
        left, right = left / variance, right / variance
        degrees = 1 / (left * left / (first.size - 1) + right * right / (second.size - 1))
    return (first.mean - second.mean) / math.sqrt(variance), degrees


@function(name="T.TEST", aliases=["TTEST"])
def t_test(array1: Matrix, array2: Matrix, tails: int, kind: int) -> float:
    """Student's t-test: of pairs (1), or of samples with equal (2) or unequal (3) variances."""
    require(1 <= tails <= 2 and 1 <= kind <= 3)
    if kind == 1:
        t, degrees = _paired_statistic(array1, array2)
    else:
        t, degrees = _unpaired_statistic(array1, array2, kind == 2)
    return student_tails(t, degrees) * (tails / 2)


@function(name="CHISQ.TEST", aliases=["CHITEST"])
def chisq_test(actual_range: Matrix, expected_range: Matrix) -> float:
    """The chance of counts this far from the expected ones."""
    pairs = paired(actual_range, expected_range)
    height, width = actual_range.shape
    if height * width == 1:
        raise CellError.NA
    if pair_count(pairs) == 0 or pair_total(pairs, lambda actual, expected: 1.0 * (expected == 0)) > 0:
        raise CellError.DIV0
    statistic = pair_total(pairs, lambda actual, expected: (actual - expected) ** 2 / expected)
    require(math.isfinite(statistic))
    return chisq_dist_rt(statistic, max(height - 1, 1) * max(width - 1, 1))


def _standard_error(alpha: float, standard_dev: float, size: int) -> float:
    require(0 < alpha < 1 and standard_dev > 0 and size >= 1)
    return standard_dev / math.sqrt(size)


@function(name="CONFIDENCE.NORM", aliases=["CONFIDENCE"])
def confidence_norm(alpha: float, standard_dev: float, size: int) -> float:
    """Half the width of a confidence interval for a mean, by the normal distribution."""
    return -_standard_error(alpha, standard_dev, size) * norm_s_inv(alpha / 2)


@function(name="CONFIDENCE.T")
def confidence_t(alpha: float, standard_dev: float, size: int) -> float:
    """Half the width of a confidence interval for a mean, by Student's t distribution."""
    error = _standard_error(alpha, standard_dev, size)
    if size == 1:
        raise CellError.DIV0
    return error * t_inv_2t(alpha, size - 1)
