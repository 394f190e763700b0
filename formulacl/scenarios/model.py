"""A workbook compiled into a function of arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from formulacl.access.reading import Errors
from formulacl.engine.engine import Engine
from formulacl.engine.scenarios.extract import Extract, extract
from formulacl.engine.scenarios.runner import Runner
from formulacl.engine.scenarios.workspace import Chunk, Column, Workspace
from formulacl.errors import DeviceError, InputError
from formulacl.functions.core.context import mix
from formulacl.scenarios.executors import Executors
from formulacl.scenarios.ports import Cells, Shape, as_dates, is_on_device, read_inputs, to_results
from formulacl.sheet.column import Span

if TYPE_CHECKING:
    from formulacl.device.environment import Environment
    from formulacl.engine.scenarios.layout import Numbers
    from formulacl.scenarios.explain import ModelExplanation
    from formulacl.scenarios.solve import Solution


def compile_model(engine: Engine, inputs: dict[str, Cells], outputs: dict[str, Cells]) -> Model:
    if not outputs:
        raise InputError("a model needs at least one output")
    earlier: list[Cells] = []
    for cells in inputs.values():
        for other in earlier:
            if other.sheet == cells.sheet and (shared := other.rect.overlap(cells.rect)):
                label = engine.book.sheets[cells.sheet].label(shared)
                raise InputError(f"the inputs {other.name!r} and {cells.name!r} both hold {label}")
        earlier.append(cells)
    places = ([(cells.sheet, cells.rect) for cells in named.values()] for named in (inputs, outputs))
    return Model(extract(engine, *places), inputs, outputs, engine.device)


class Model:
    """From `Workbook.compile`. Any number of threads may call it, and it can be pickled.

    Axis 0 of an array is the scenarios: a cell takes `(n,)`, a row or column `(n, k)` and a block
    `(n, rows, columns)`. A value without that axis is shared by all. Outputs have the same shapes.
    """

    def __init__(
        self, part: Extract, inputs: dict[str, Cells], outputs: dict[str, Cells], device: Any
    ) -> None:
        self._extract, self._inputs, self._outputs = part, inputs, outputs
        self._runner, self._executors = Runner(part), Executors(device)

    def __reduce__(self) -> tuple[Any, ...]:
        """The other process compiles it again, for its own device."""
        device = self._executors.placement.device
        return Model, (
            self._extract,
            self._inputs,
            self._outputs,
            device if isinstance(device, str | int) else "auto",
        )

    def __repr__(self) -> str:
        return f"<formulacl.Model from {list(self._inputs)} to {list(self._outputs)}>"

    @property
    def inputs(self) -> dict[str, Shape]:
        """Each input's shape in one scenario."""
        return {name: cells.shape for name, cells in self._inputs.items()}

    @property
    def outputs(self) -> dict[str, Shape]:
        """Each output's shape in one scenario."""
        return {name: cells.shape for name, cells in self._outputs.items()}

    def __call__(self, frame: Any = None, /, **inputs: Any) -> Any:
        """Inputs by keyword give a dict of arrays. A dataframe gives the same frame, plus the outputs."""
        if frame is None or isinstance(frame, Mapping):
            return self.run({**(frame or {}), **inputs})
        if inputs:
            raise InputError("give a frame or keywords, not both: make each keyword a column of the frame")
        return self.run(frame)

    def run(
        self,
        inputs: Any = None,
        *,
        seed: int | None = None,
        errors: Errors = "raise",
        dates: bool = True,
        count: int | None = None,
        first: int = 0,
    ) -> Any:
        """The same as calling the model, with options. An input that is left out keeps the workbook's value.

        `errors` and `dates` are as in `Workbook.to_numpy`. Draws depend only on `seed` and on a scenario's
        number, which counts from `first`. `count` is the number of scenarios, where no input shows it.
        """
        if errors not in get_args(Errors):
            raise InputError(f"errors must be 'raise', 'nan' or 'keep', not {errors!r}")
        if not (inputs is None or isinstance(inputs, Mapping)):
            from formulacl.frames.models import run_on_frame

            return run_on_frame(
                self, inputs, seed=seed, errors=errors, dates=dates, first=whole_number("first", first)
            )
        inputs, first = inputs or {}, whole_number("first", first)
        resident = next(filter(is_on_device, inputs.values()), None)
        device = None if resident is None else self._executors.holding(resident)
        if device and errors == "keep":
            raise InputError("an array on a device cannot keep errors: pass errors='nan' or 'raise'")
        with self._runner.workspace() as space:
            columns, counts = read_inputs(self._inputs, inputs, space.book, self._extract.book, device)
            scenarios = common_count(
                counts if count is None else {**counts, "count": whole_number("count", count)}
            )
            numbers = range(first, first + (1 if scenarios is None else scenarios))
            if device:
                held = [
                    column.span
                    for name, column in zip(self._inputs, columns, strict=True)
                    if is_on_device(inputs.get(name))
                ]
                results = self._on_device(
                    space, Chunk(columns, [], mixed_seed(seed), numbers), device, held, errors
                )
            else:
                spans, results = self._calculate(space, columns, mixed_seed(seed), numbers), {}
                for cells, span in zip(self._outputs.values(), spans, strict=True):
                    array = to_results(
                        cells, span.current().reshape(-1, cells.rect.size), space.book, errors, first
                    )
                    results[cells.name] = (
                        as_dates(array, space.book) if dates and cells.shows_dates else array
                    )
        shaped = {
            name: array.reshape(len(numbers), *self._outputs[name].shape) for name, array in results.items()
        }
        return shaped if scenarios is not None else {name: array[0] for name, array in shaped.items()}

    def solve(
        self,
        output: str,
        *,
        equals: Any = 0.0,
        vary: str,
        bracket: tuple[Any, Any],
        inputs: Any = None,
        tolerance: float = 1e-9,
        seed: int | None = None,
    ) -> Solution:
        """Goal seek in every scenario: the value of `vary`, within `bracket`, at which `output` is `equals`.

        `inputs` is a mapping or a dataframe, and `equals` and the ends of `bracket` may differ by scenario.
        """
        from formulacl.scenarios.solve import solve

        return solve(self, output, equals, vary, bracket, inputs, tolerance, seed)

    def explain(self, *, source: bool = False) -> ModelExplanation:
        """What runs in kernels, what stays on the host, and why. `source` adds the OpenCL C."""
        from formulacl.scenarios.explain import explain

        return explain(self._runner, self._executors, list(self._inputs), source)

    def _calculate(
        self, space: Workspace, inputs: list[Column], seed: int, numbers: range | Numbers
    ) -> list[Span]:
        """With arrays on the host."""
        runner, placement = self._runner, self._executors.placement
        sizes = [cells.rect.size for cells in self._outputs.values()]
        outputs = [Column(Span.of(np.empty(len(numbers) * size, np.int64)), size) for size in sizes]
        chunk = Chunk(inputs, outputs, seed, numbers)
        device = self._executors.for_work(runner.work, len(numbers))
        try:
            runner.run(space, chunk, device or placement.columns)
        except DeviceError as error:
            placement.give_up(error)
            runner.run(space, chunk, placement.columns)
        return [column.span for column in outputs]

    def _on_device(
        self, space: Workspace, chunk: Chunk, device: Environment, held: list[Span], errors: Errors
    ) -> dict[str, Any]:
        named, stages = list(self._outputs.values()), self._runner.hopeful
        spans = [device.empty(len(chunk.numbers) * cells.rect.size) for cells in named]
        outputs = [Column(span, cells.rect.size) for span, cells in zip(spans, named, strict=True)]
        as_hoped = self._runner.run(space, chunk._replace(outputs=outputs), device, [*held, *spans])
        for number, (cells, span) in enumerate(zip(named, spans, strict=True)):
            is_sure = as_hoped and stages and stages.gives_numbers[number]
            if errors == "raise" and not is_sure and device.summarise(span).error:
                to_results(
                    cells, span.current().reshape(-1, cells.rect.size), space.book, errors, chunk.numbers[0]
                )
        return {cells.name: device.array(span) for cells, span in zip(named, spans, strict=True)}


def whole_number(name: str, value: Any, least: float = 0) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number{' from 0 up' * (least == 0)}, not {value!r}")
    return int(value)


def mixed_seed(seed: int | None) -> int:
    """Scenario numbers are added to it, so neighbouring seeds must not stay neighbours."""
    return mix(int.from_bytes(os.urandom(8)) if seed is None else whole_number("seed", seed, -np.inf) + 1)


def common_count(counts: Mapping[str, int]) -> int | None:
    if len(set(counts.values())) > 1:
        listing = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise InputError(f"the inputs differ in their numbers of scenarios: {listing}")
    return next(iter(counts.values()), None)
