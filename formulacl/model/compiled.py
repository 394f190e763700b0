"""What is behind a `Model`: it runs columns of boxes, for arrays, dataframes and sweeps alike."""

from __future__ import annotations

import functools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from formulacl import deadlines
from formulacl.access.sources import checked_seed
from formulacl.engine.labels import places_label
from formulacl.errors import InputError, UnsupportedError
from formulacl.functions.core.context import mix
from formulacl.model.chunks import Chunk, Column, Numbers
from formulacl.model.devices import Devices
from formulacl.model.extract import Extract, extract
from formulacl.model.ports import Port, References, common_count, named_cells, read_inputs
from formulacl.model.tracing import Tracing, places_in
from formulacl.model.workspace import Workspace
from formulacl.sheet.address import Rect
from formulacl.sheet.values import BLANK

if TYPE_CHECKING:
    from formulacl.access.view import View
    from formulacl.model.rules import Missing
    from formulacl.sheet.strings import StringPool
    from formulacl.sheet.values import Boxes, Floats, Mask

_SPARE_TEXTS = 100_000  # a workspace whose pool has gained more is dropped


class Results(NamedTuple):
    boxes: dict[str, Boxes]  # of each output, with a row for each scenario
    strings: StringPool


class Compiled:
    """Any number of threads may share one. `counts` says how many scenarios were finished in each way."""

    def __init__(
        self, whole: Extract, inputs: dict[str, Port], outputs: dict[str, Port], device: Any
    ) -> None:
        self.book, self.inputs, self.outputs = whole.book, inputs, outputs
        self.registry, self.devices, self.timeout = whole.registry, Devices(device), whole.timeout
        self.counts: Counter[str] = Counter()
        self._begin(whole)
        usual = self._idle[0].usual
        _check_computable(usual)
        trace, ends = usual.trace, np.cumsum([cells.rect.size for cells in inputs.values()])
        is_sure = not (trace.may_move or len(trace.refused) or whole.blocked)  # else any cell may count
        reaching = set(np.searchsorted(ends, usual.arguments_of("INPUT"), "right").tolist())
        self.idle_inputs = [name for at, name in enumerate(inputs) if is_sure and at not in reaching]
        self.is_drawing = bool(len(usual.arguments_of("SEED") if is_sure else trace.drawing))
        # Of each cell of the outputs: no input reaches it.
        self.is_fixed = [each and is_sure and not usual.may_resize for each in trace.is_fixed]

    def _begin(self, whole: Extract) -> None:
        self._extract, self._revision = whole, self.registry.revision()
        self._needed = functools.cache(functools.partial(_pruned, whole))
        self._idle = [Workspace(whole, self._needed, self.counts)]

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """Traces hold a plugin's module data as constants, so they are written again when that changes."""
        if self.registry.revision() != self._revision:
            self._begin(self._extract.recalculated())
        idle = self._idle
        with deadlines.within(self.timeout):
            try:
                space = idle.pop()
            except IndexError:
                space = Workspace(self._extract, self._needed, self.counts)
            yield space
        if len(space.book.strings) < len(self.book.strings) + _SPARE_TEXTS:
            idle.append(space)

    def __reduce__(self) -> tuple[Any, ...]:
        """The other process compiles it again, for its own device."""
        device = self.devices.placement.device
        return Compiled, (
            self._needed(),
            self.inputs,
            self.outputs,
            device if isinstance(device, str | int) else "auto",
        )

    def results(
        self,
        given: Mapping[str, Any],
        seed: int | None,
        numbers: range | Numbers,
        missing: Missing,
        trials: int | None = None,
    ) -> Results:
        """They outlast the call's workspace."""
        with self.workspace() as space:
            columns, counts, skipped = read_inputs(self.inputs, given, space.book, self.book, None, missing)
            common_count({"the frame": len(numbers), **counts})
            boxes = self.calculate(space, columns, mixed_seed(seed), numbers, skipped, trials)
            return Results(boxes, space.book.strings.copy())

    def room_for(self, scenarios: int) -> list[Column]:
        return [
            Column.of(np.empty((scenarios, cells.rect.size), np.int64)) for cells in self.outputs.values()
        ]

    def calculate(
        self,
        space: Workspace,
        inputs: list[Column],
        seed: int,
        numbers: range | Numbers,
        skipped: Mask | None = None,
        trials: int | None = None,
    ) -> dict[str, Boxes]:
        """With arrays on the host. Texts are those of the workspace. Skipped scenarios give blanks.

        With `trials`, each scenario gives that many rows, whose draws count from the first one's number.
        """
        if trials is not None:
            inputs, lanes, drawn = with_trials(inputs, numbers, trials)
            skipped = None if skipped is None else np.broadcast_to(skipped, len(numbers))[lanes]
            return self.calculate(space, inputs, seed, drawn, skipped)
        if skipped is not None:
            lanes = np.flatnonzero(~np.broadcast_to(skipped, len(numbers)))
            few = Chunk(inputs, [], seed, numbers).picked(lanes)
            found = self.calculate(space, list(few.inputs), seed, few.numbers)
            whole = {name: np.full((len(numbers), boxes.shape[1]), BLANK) for name, boxes in found.items()}
            for name, boxes in found.items():
                whole[name][lanes] = boxes
            return whole
        chunk = Chunk(inputs, self.room_for(len(numbers)), seed, numbers)
        self.devices.run(space, chunk)
        return {name: column.rows for name, column in zip(self.outputs, chunk.outputs, strict=True)}

    def derivatives(
        self, space: Workspace, chunk: Chunk, weights: Mapping[int, Floats], wanted: Sequence[int]
    ) -> tuple[list[Boxes], list[Floats]]:
        """The outputs, and the derivatives of their weighted sum in each wanted input.

        `weights` has, for some outputs' numbers, a row for each scenario. So has all that it gives.
        """
        count, ports = len(chunk.numbers), list(self.inputs.values())
        slopes = {number: np.zeros((count, ports[number].rect.size)) for number in wanted}

        def columns(rows: Mapping[int, Floats], ports: int) -> list[Column | None]:
            return [Column.of(rows[number]) if number in rows else None for number in range(ports)]

        chunk = chunk._replace(
            outputs=self.room_for(count),
            weights=columns(weights, len(self.outputs)),
            slopes=columns(slopes, len(ports)),
        )
        space.run(chunk)
        return [column.rows for column in chunk.outputs], list(slopes.values())


def _pruned(whole: Extract) -> Extract:
    from formulacl.model.pruning import pruned

    return pruned(Tracing(whole, whole.engine()))


def _check_computable(usual: Tracing) -> None:
    book = usual.engine.book
    for _, group, sheet, edges in usual.trace.errands:
        if unit := usual.schedule.problems.get(group):
            label = book.sheets[sheet].label(Rect._make(edges))
            is_twin = (sheet, unit.rect) in usual.extract.unsimulated
            cause = "cannot simulate" if is_twin else "an input reaches an output through"
            raise UnsupportedError(f"{cause} {label}: {unit.analysis.problem}")
    circular = set(usual.extract.circular)
    if circular and circular.intersection(places_in(usual.trace.refused)):
        label = places_label(book, circular.intersection(places_in(usual.trace.cells)))
        raise UnsupportedError(f"an input reaches an output through {label}: a circular reference")


def with_trials(
    inputs: list[Column], numbers: range | Numbers, trials: int
) -> tuple[list[Column], Numbers, Numbers]:
    """A lane for each trial of each scenario: its inputs, its scenario, and the number of its draws."""
    lanes, trial = np.divmod(np.arange(len(numbers) * trials), trials)
    return [column.picked(lanes) for column in inputs], lanes, trial + (numbers[0] if len(numbers) else 0)


def compile_model(view: View, inputs: References, outputs: References) -> Compiled:
    view.settle()
    given, wanted = named_cells(view, inputs), named_cells(view, outputs)
    if not wanted:
        raise InputError("a model needs at least one output")
    earlier: list[Port] = []
    for cells in given.values():
        for other in earlier:
            if other.sheet == cells.sheet and (shared := other.rect.overlap(cells.rect)):
                label = view.book.sheets[cells.sheet].label(shared)
                raise InputError(f"the inputs {other.name!r} and {cells.name!r} both hold {label}")
        earlier.append(cells)
    places = ([(cells.sheet, cells.rect) for cells in named.values()] for named in (given, wanted))
    whole = extract(view.engine, *places)._replace(strict=view.strict)
    return Compiled(whole, given, wanted, view.engine.device)


def mixed_seed(seed: int | None) -> int:
    """Scenario numbers are added to it, so neighbouring seeds must not stay neighbours."""
    seed = checked_seed(seed)
    return mix(int.from_bytes(os.urandom(8)) if seed is None else seed + 1)
