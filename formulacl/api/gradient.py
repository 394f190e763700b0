"""The derivatives of one output in every input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from formulacl.access.reading import Errors, to_array
from formulacl.errors import InputError
from formulacl.model.chunks import Chunk, Column, Numbers
from formulacl.model.compiled import Compiled, mixed_seed, with_trials
from formulacl.model.ports import Port, check_names, common_count, is_on_device, read_inputs
from formulacl.model.workspace import Workspace
from formulacl.sheet.values import BLANK, Boxes, Floats


def single_output(model: Compiled, name: str) -> Port:
    check_names([name], model.outputs, "output")
    if (size := model.outputs[name].rect.size) > 1:
        raise InputError(f"the output {name!r} has {size:,} cells, and one is needed")
    return model.outputs[name]


def on_the_host(model: Compiled, inputs: Any, supplied: list[str]) -> tuple[dict[str, Any], dict[str, int]]:
    """A mapping or a frame as a mapping, and the number of rows if it is a frame."""
    if inputs is None or isinstance(inputs, Mapping):
        return {
            name: value.get() if is_on_device(value) else value for name, value in (inputs or {}).items()
        }, {}
    from formulacl.frames.models import columns_of

    return columns_of(model, inputs, supplied), {"the frame": len(inputs)}


def gradient(
    model: Compiled, output: str, inputs: Any, seed: int | None, trials: int | None, errors: Errors
) -> dict[str, Any]:
    cells, (given, counts) = single_output(model, output), on_the_host(model, inputs, [])
    with model.workspace() as space:
        columns, own, _ = read_inputs(model.inputs, given, space.book, model.book)
        count = common_count(counts | own)
        axes = [length for length in (count, trials) if length is not None]
        numbers: range | Numbers = range(1 if count is None else count)
        if trials:
            columns, _, numbers = with_trials(columns, numbers, trials)
        chunk = Chunk(columns, [], mixed_seed(seed), numbers)
        results, found = _pulled(model, space, chunk, output)
        if any(_has_blanks(each) for each in columns):  # a blank moves as the 0 that it counts for
            boxes = [column.boxes(len(numbers)) for column in columns]
            zeros = [Column.of(np.where(each == BLANK, 0, each)) for each in boxes]
            _, at_zero = _pulled(model, space, chunk._replace(inputs=zeros), output)
            found = [
                np.where(each == BLANK, *pair) for each, *pair in zip(boxes, at_zero, found, strict=True)
            ]
        if results.max(initial=0) >= BLANK:
            place = cells.as_output(model.book, 0)
            to_array(
                results,
                space.book.strings,
                errors,
                lambda at: f"{place} of scenario {at[0] // (trials or 1):,}",
            )
            for each in found:
                each[results > BLANK] = np.nan
    pairs = zip(model.inputs.items(), found, strict=True)
    return {name: each.reshape((*axes, *cells.shape))[()] for (name, cells), each in pairs}


def _has_blanks(column: Column) -> bool:
    return bool((np.isnan(column.rows.view(np.float64)) if column.raw else column.rows == BLANK).any())


def _pulled(model: Compiled, space: Workspace, chunk: Chunk, output: str) -> tuple[Boxes, list[Floats]]:
    number = list(model.outputs).index(output)
    weights = {number: np.ones((len(chunk.numbers), 1))}
    results, slopes = model.derivatives(space, chunk, weights, range(len(chunk.inputs)))
    return results[number].ravel(), slopes
