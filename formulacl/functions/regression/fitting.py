"""Least squares in several variables."""

from __future__ import annotations

import numpy as np

from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError, Floats

# A variable is redundant if the earlier ones leave less than this share of it unexplained.
_COLLINEAR = 1e-13


class Fit(NamedTuple):
    """Variances are per unit of residual variance. A redundant variable has 0 for slope and variance."""

    slopes: Floats
    intercept: float
    slope_variances: Floats
    intercept_variance: float
    variables: int  # that are not redundant
    degrees: int  # of freedom
    explained: float  # sum of squares
    residual: float


def _orthogonalise(columns: Floats, sizes: Floats) -> tuple[Floats, list[int]]:
    """Modified Gram-Schmidt in place, on rows. Gives the unit triangular factor and the rows that count.

    The last row is the dependent variable, which ends as the residuals.
    """
    triangle = np.identity(len(columns))
    independent = []
    for index, size in enumerate(sizes):
        basis = columns[index]
        square = basis @ basis
        if square > _COLLINEAR**2 * size:
            independent.append(index)
            triangle[index, index + 1 :] = columns[index + 1 :] @ basis / square
            columns[index + 1 :] -= np.outer(triangle[index, index + 1 :], basis)
    return triangle, independent


@np.errstate(all="ignore")
def least_squares(ys: Floats, xs: Floats, with_intercept: bool) -> Fit:
    """`xs` has a row for each variable."""
    columns = np.vstack([xs, ys])
    sizes = np.square(xs).sum(axis=1)
    if not np.isfinite(sizes).all():
        raise CellError.NUM
    means = columns.mean(axis=1) if with_intercept else np.zeros(len(columns))
    columns -= means[:, None]
    triangle, used = _orthogonalise(columns, sizes)
    squares, along = np.square(columns[used]).sum(axis=1), triangle[used, -1]
    inverse = np.linalg.inv(triangle[np.ix_(used, used)])
    slopes, variances = np.zeros((2, len(xs)))
    slopes[used] = inverse @ along
    variances[used] = np.square(inverse) @ (1 / squares)
    degrees = len(ys) - len(used) - with_intercept
    return Fit(
        slopes=slopes,
        intercept=float(means[-1] - slopes @ means[:-1]),
        slope_variances=variances,
        intercept_variance=float(1 / len(ys) + np.square(means[used] @ inverse) @ (1 / squares)),
        variables=len(used),
        degrees=degrees,
        explained=float(np.square(along) @ squares),
        residual=float(columns[-1] @ columns[-1]) if degrees > 0 else 0.0,
    )
