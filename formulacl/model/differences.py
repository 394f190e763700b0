"""Derivatives by differences, for the scenarios that no trace answers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from formulacl.model.chunks import Chunk, Column
from formulacl.sheet.values import BLANK, Floats

_STEP = 6e-6  # as in native/slopes.hpp


def fill_slopes(run: Callable[[Chunk], None], chunk: Chunk) -> None:
    """And the outputs. Beside a jump or an error, a slope is that of the other side."""
    count = len(chunk.numbers)

    def weighted(plain: Chunk) -> Floats:
        run(plain)
        total = np.zeros(count)
        for weights, values in zip(chunk.weights, plain.outputs, strict=True):
            if weights:
                factors = weights.rows.view(np.float64)
                total += (factors * np.where(factors == 0, 0.0, values.rows.view(np.float64))).sum(axis=1)
        return total

    plain = Chunk(chunk.inputs, chunk.outputs, chunk.seed, chunk.numbers)
    results, scratch = weighted(plain), plain.picked(np.arange(count))
    for number, slopes in enumerate(chunk.slopes):
        usual = chunk.inputs[number].boxes(count)
        for offset, boxes in enumerate(usual.T) if slopes else ():
            numbers, counts = boxes.view(np.float64), boxes < BLANK
            step, sides = _STEP * np.where(counts & (numbers != 0), np.abs(numbers), 1.0), []
            with np.errstate(all="ignore"):
                for moved in (numbers - step, numbers + step):
                    own, inputs = usual.copy(), list(chunk.inputs)
                    own[:, offset] = np.where(counts, moved.view(np.int64), boxes)
                    inputs[number] = Column.of(own)
                    sides.append((weighted(scratch._replace(inputs=inputs)) - results) / (moved - numbers))
                assert slopes
                slopes.rows.view(np.float64)[:, offset] = _smoother(*sides)


def _smoother(left: Floats, right: Floats) -> Floats:
    lesser = np.where((np.abs(left) < np.abs(right)) | np.isnan(right), left, right)
    is_smooth = np.abs(left - right) <= 10 * np.abs(lesser)
    return np.nan_to_num(np.where(is_smooth, (left + right) / 2, lesser), nan=0.0)
