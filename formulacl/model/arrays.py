"""Runs a compiled model on NumPy arrays, or on pyopencl arrays that stay on their device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from formulacl.access.dates import as_dates
from formulacl.access.reading import Errors, to_array
from formulacl.errors import InputError
from formulacl.model.chunks import Chunk, Column
from formulacl.model.compiled import Compiled, mixed_seed
from formulacl.model.ports import Port, common_count, is_on_device, read_inputs
from formulacl.model.workspace import Workspace
from formulacl.sheet.values import BLANK

if TYPE_CHECKING:
    from formulacl.model.rules import Missing
    from formulacl.runtime.opencl.environment import Environment
    from formulacl.sheet.book import Book
    from formulacl.sheet.values import Boxes


def run_on_arrays(
    model: Compiled,
    given: Mapping[str, Any],
    *,
    seed: int | None,
    errors: Errors,
    dates: bool,
    count: int | None,
    first: int,
    missing: Missing,
    trials: int | None,
) -> dict[str, Any]:
    resident = [name for name, value in given.items() if is_on_device(value)]
    device = model.devices.holding(given[resident[0]]) if resident else None
    if device and errors == "keep":
        raise InputError("an array on a device cannot keep errors: pass errors='nan' or 'raise'")
    if device and missing == "skip":
        raise InputError("scenarios on a device cannot be skipped: pass missing='blank' or 'raise'")
    if device and trials:
        raise InputError("trials take arrays on the host")
    with model.workspace() as space:
        columns, counts, skipped = read_inputs(model.inputs, given, space.book, model.book, device, missing)
        count = common_count(counts, count)
        numbers = range(first, first + (1 if count is None else count))
        if device:
            arrays = _on_device(model, space, Chunk(columns, [], mixed_seed(seed), numbers), device, errors)
        else:
            arrays = {}
            results = model.calculate(space, columns, mixed_seed(seed), numbers, skipped, trials)
            for name, boxes in results.items():
                arrays[name] = _to_array(model.outputs[name], boxes, space.book, errors, first, trials)
                if dates and model.outputs[name].shows_dates:
                    arrays[name] = as_dates(arrays[name], model.book.settings.date1904)
    axes = (len(numbers), trials) if trials else (len(numbers),)
    shaped = {name: array.reshape(*axes, *model.outputs[name].shape) for name, array in arrays.items()}
    return shaped if count is not None else {name: array[0] for name, array in shaped.items()}


def _on_device(
    model: Compiled, space: Workspace, chunk: Chunk, device: Environment, errors: Errors
) -> dict[str, Any]:
    named = list(model.outputs.values())
    spans = [device.empty(len(chunk.numbers) * cells.rect.size) for cells in named]
    outputs = [Column(span, cells.rect.size) for span, cells in zip(spans, named, strict=True)]
    model.devices.run_on(device, space, chunk._replace(outputs=outputs))
    for cells, column in zip(named, outputs, strict=True):
        if errors == "raise" and device.summarise(column.span).error:
            _to_array(cells, column.rows, space.book, errors, chunk.numbers[0])
    return {cells.name: device.array(span) for cells, span in zip(named, spans, strict=True)}


def _to_array(
    cells: Port, boxes: Boxes, book: Book, errors: Errors, first: int, trials: int | None = None
) -> Any:
    """`boxes` has a row for each scenario."""
    if boxes.max(initial=0) < BLANK:
        return boxes.view(np.float64)

    def name_at(index: tuple[int, ...]) -> str:
        scenario, trial = divmod(index[0], trials or 1)
        place = (
            f"scenario {scenario:,}, trial {first + trial:,}" if trials else f"scenario {first + scenario:,}"
        )
        return f"{cells.as_output(book, index[1])} of {place}"

    return to_array(boxes, book.strings, errors, name_at)
