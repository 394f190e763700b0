"""Finds a root of each of many functions at once, within brackets."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from formulacl.sheet.values import Floats

Rows = NDArray[np.int64]
# How far these rows are from their goals; NaN where there is no number.
Gap = Callable[[Floats, Rows], Floats]

_PIECES = 32  # of a bracket whose ends show no root
_MOST_STEPS = 200
_EPSILON = float(np.finfo(np.float64).eps)


def find_roots(gap: Gap, low: Floats, high: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Each row's root and its gap there, or NaN for both."""
    found = np.full((2, len(low)), np.nan)
    rows = np.arange(len(low))
    with np.errstate(all="ignore"):
        gaps = gap(low, rows)
        _search(gap, rows, np.array([low, gaps, high, gap(high, rows)]), tolerance, found)
        # Two roots, a pole or an error at one end can all hide a root from the ends.
        left = low
        for piece in range(1, _PIECES + 1):
            open_ = np.isnan(found[0, rows])
            rows, left, gaps = rows[open_], left[open_], gaps[open_]
            if not len(rows):
                break
            right = (
                high[rows] if piece == _PIECES else low[rows] + (high[rows] - low[rows]) * (piece / _PIECES)
            )
            ends = np.array([left, gaps, right, gap(right, rows)])
            _search(gap, rows, ends, tolerance, found)
            left, gaps = ends[2:]
    return found[0], found[1]


def _search(gap: Gap, rows: Rows, ends: Floats, tolerance: float, found: Floats) -> None:
    """Chandrupatla's method: inverse quadratic steps where three points allow one, and otherwise halving."""
    differ = np.sign(ends[1]) * np.sign(ends[3]) < 0
    for end in (ends[2:], ends[:2]):
        at_end = (end[1] == 0) | (~differ & (np.abs(end[1]) <= tolerance))
        found[:, rows[at_end]] = end[:, at_end]
    rows, (a, fa, b, fb) = rows[differ], ends[:, differ]
    floor, share = np.abs(b - a) * _EPSILON**2, np.full(len(rows), 0.5)
    for _ in range(_MOST_STEPS):
        if not len(rows):
            return
        x = a + share * (b - a)
        fx = gap(x, rows)
        same = np.sign(fx) == np.sign(fa)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        a, fa, b, fb = x, fx, np.where(same, b, a), np.where(same, fb, fa)
        best = np.where(np.abs(fa) <= np.abs(fb), [a, fa], [b, fb])
        width, miss = np.abs(b - a), np.abs(best[1])
        # A flat function is near its goal long before its argument is near the root.
        done = (miss <= tolerance) & (
            miss * width <= tolerance * np.abs(fb - fa) * np.maximum(np.abs(x), floor)
        )
        least = (2 * _EPSILON * np.abs(x) + floor) / width
        if (narrow := ~done & (least >= 0.5) & ~np.isnan(fx)).any():
            done[narrow] = (miss[narrow] <= tolerance) | _is_rounding(
                gap, rows[narrow], best[:, narrow], width[narrow]
            )
        found[:, rows[done]] = best[:, done]
        along, rise = (a - b) / (c - b), (fa - fb) / (fc - fb)
        quadratic = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        is_safe = (rise**2 < along) & ((1 - rise) ** 2 < 1 - along)
        share = np.clip(np.where(is_safe, quadratic, 0.5), least, 1 - least)
        going = ~(done | narrow | np.isnan(fx))
        rows, a, fa, b, fb, floor, share = (each[going] for each in (rows, a, fa, b, fb, floor, share))


def _is_rounding(gap: Gap, rows: Rows, best: Floats, width: Floats) -> NDArray[np.bool_]:
    """Whether a gap that no argument can close is rounding error, and neither a jump nor a pole.

    A little way off, a continuous function is much further from its goal on both sides. The others are not.
    """
    x, miss = best[0], np.abs(best[1])
    sides = np.abs([gap(x + sign * 2**24 * width, rows) for sign in (-1, 1)])
    further: NDArray[np.bool_] = (sides > 2**8 * miss).all(axis=0)
    return further
