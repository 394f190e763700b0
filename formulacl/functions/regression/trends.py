"""Linear and exponential trends."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from formulacl.functions.core.cells import raise_lone_error
from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.keeping import kept
from formulacl.functions.core.ranges import Range, check_size
from formulacl.functions.core.traits import Spills, Written
from formulacl.functions.regression.fitting import Fit, least_squares
from formulacl.functions.regression.matrices import numeric_matrix
from formulacl.sheet.values import CellError, Floats, Value


def _observations(cells: Range) -> Floats:
    """An error among them is #VALUE!, as text is."""
    raise_lone_error(cells)
    try:
        return numeric_matrix(cells)
    except CellError:
        raise CellError.VALUE from None


def _known_xs(known_ys: Range, known_xs: Range | None) -> Floats:
    """Without any, they count from 1."""
    if known_xs is not None:
        return _observations(known_xs)
    return np.arange(1.0, math.prod(known_ys.shape) + 1).reshape(known_ys.shape)


@functools.cache
def _fitter(const: bool, exponential: bool) -> Callable[..., Fit]:
    """One function for each kind of fit, so that it can key the fits that are kept."""

    def fit(known_ys: Range, known_xs: Range | None = None) -> Fit:
        ys = _observations(known_ys)
        xs = _known_xs(known_ys, known_xs)
        if xs.shape == ys.shape:
            xs = xs.reshape(1, -1)
        elif ys.shape == (xs.shape[0], 1):
            xs = xs.T
        elif ys.shape != (1, xs.shape[1]):
            raise CellError.REF
        if exponential and ys.min() <= 0:
            raise CellError.NUM
        check_size(len(xs), len(xs))
        return least_squares(np.log(ys.ravel()) if exponential else ys.ravel(), xs, const)

    return fit


def _fit(known_ys: Range, known_xs: Range | None, const: bool, exponential: bool) -> Fit:
    return kept(_fitter(const, exponential), known_ys, *([] if known_xs is None else [known_xs]))


def _statistics(fit: Fit, const: bool) -> list[list[Value]]:
    """The four rows below the coefficients."""
    variance = fit.residual / fit.degrees if fit.degrees > 0 else 0.0
    total = fit.explained + fit.residual
    errors: list[Value] = [math.sqrt(variance * factor) for factor in fit.slope_variances[::-1].tolist()]
    errors.append(math.sqrt(variance * fit.intercept_variance) if const else CellError.NA)
    f_statistic = fit.explained / fit.variables / variance if variance and fit.variables else CellError.NUM
    padding = [CellError.NA] * (len(errors) - 2)
    return [
        errors,
        [fit.explained / total if total else 1.0, math.sqrt(variance), *padding],
        [f_statistic, float(fit.degrees), *padding],
        [fit.explained, fit.residual, *padding],
    ]


def _estimates(
    known_ys: Range, known_xs: Range | None, const: bool, stats: bool, exponential: bool
) -> list[list[Value]]:
    fit = _fit(known_ys, known_xs, const, exponential)
    coefficients = [*fit.slopes[::-1].tolist(), fit.intercept]
    first: list[Value] = [math.exp(number) if exponential else number for number in coefficients]
    return [first, *_statistics(fit, const)] if stats else [first]


@function(keeps_references=True)
def linest(
    known_ys: Matrix, known_xs: Matrix | None = None, const: bool = True, stats: bool = False
) -> list[list[Value]]:
    """The slopes of a least-squares fit, last variable first, then its intercept; and its statistics."""
    return _estimates(known_ys, known_xs, const, stats, exponential=False)


@function(keeps_references=True)
def logest(
    known_ys: Matrix, known_xs: Matrix | None = None, const: bool = True, stats: bool = False
) -> list[list[Value]]:
    """LINEST for the curve y = b * m^x."""
    return _estimates(known_ys, known_xs, const, stats, exponential=True)


def _predictions(
    known_ys: Range, known_xs: Range | None, new_xs: Range | None, const: bool, exponential: bool
) -> Floats | float:
    fit = _fit(known_ys, known_xs, const, exponential)
    if new_xs is not None and new_xs.shape == (1, 1) and len(fit.slopes) == 1:
        x = new_xs[0, 0]
        if isinstance(x, float):  # as in a filled column, where arrays would take most of the time
            y = x * fit.slopes.item() + fit.intercept
            return math.exp(y) if exponential else y
    xs = _known_xs(known_ys, known_xs if new_xs is None else new_xs)
    in_columns = known_xs is not None and known_ys.shape == (known_xs.shape[0], 1)
    with np.errstate(all="ignore"):
        if len(fit.slopes) == 1:
            ys = xs * fit.slopes[0]
        elif xs.shape[in_columns] != len(fit.slopes):
            raise CellError.REF
        else:
            ys = xs @ fit.slopes[:, None] if in_columns else fit.slopes[None, :] @ xs
        predictions: Floats = np.exp(ys + fit.intercept) if exponential else ys + fit.intercept
    return predictions


def _spills_new_values(arguments: Written) -> Spills:
    """A row of several variables gives one value."""
    return "sometimes" if len(arguments) > 2 and arguments[2] is not None else "usually"


@function(keeps_references=True, shaped_like="new_xs", spills=_spills_new_values)
def trend(
    known_ys: Matrix, known_xs: Matrix | None = None, new_xs: Matrix | None = None, const: bool = True
) -> Floats | float:
    """Values along a least-squares fit."""
    return _predictions(known_ys, known_xs, new_xs, const, exponential=False)


@function(keeps_references=True, shaped_like="new_xs", spills=_spills_new_values)
def growth(
    known_ys: Matrix, known_xs: Matrix | None = None, new_xs: Matrix | None = None, const: bool = True
) -> Floats | float:
    """Values along an exponential curve fitted by least squares."""
    return _predictions(known_ys, known_xs, new_xs, const, exponential=True)
