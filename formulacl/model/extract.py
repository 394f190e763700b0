"""A private copy of a workbook, with its inputs and outputs."""

from __future__ import annotations

import typing
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from formulacl.engine.edits import clear_formulas
from formulacl.errors import InputError
from formulacl.formula.nodes import Call, FunctionName, Named, Node, walk
from formulacl.formula.resolve import resolve_named
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.traits import Volatility
from formulacl.plan.staleness import Place
from formulacl.plugin.registry import Registry
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine

# Volatile, yet the same in every scenario that has the same inputs.
_STEADY = typing.get_args(Volatility)


class Extract(NamedTuple):
    """The book is calculated, holds no formula in its inputs, and never changes."""

    book: Book
    registry: Registry
    now: float
    inputs: Sequence[Place]
    outputs: Sequence[Place]
    circular: Sequence[Place]
    blocked: Mapping[Place, Rect]  # the room that each #SPILL! lacks, by its anchor
    strict: bool = False  # a scenario that cannot be computed raises, where it would warn
    timeout: float | None = None
    # Formulas that only a function's twin cannot compute. A stored value would stand in for every draw.
    unsimulated: Sequence[Place] = ()

    def engine(self) -> Engine:
        """On the host, over a copy of the book."""
        from formulacl.engine.engine import Engine

        engine = Engine(self.book.copy(), self.registry, device="host", now=self.now, calculated=True)
        if self.blocked:
            engine.cells.arrays.blocked.update(self.blocked)
        return engine

    def recalculated(self) -> Extract:
        """As a plugin's functions calculate it now."""
        engine = self.engine()
        engine.restructure()
        engine.calculate()
        return self._replace(book=engine.book.copy(), blocked=dict(engine.cells.arrays.blocked))


def extract(engine: Engine, inputs: Sequence[Place], outputs: Sequence[Place]) -> Extract:
    """Nothing that feeds the outputs may be stale."""
    plain, engine = engine, _simulating(engine, inputs)
    book, problems = (
        engine.book.copy(),
        engine.scheduled()[0].problems.values() if engine is not plain else (),
    )
    unsimulated = [
        (unit.sheet, unit.rect) for unit in problems if not plain.analysis(unit.sheet, unit.group).problem
    ]
    book.package = None
    for index, rect in inputs:
        source, sheet = engine.book.sheets[index], book.sheets[index]
        for group in source.groups.overlapping(rect):
            if not group.kind.is_filled and group.rect.without(rect):
                raise InputError(
                    f"{sheet.label(rect)} is only part of the array at {sheet.label(group.rect)}"
                )
        clear_formulas(sheet, rect)
        sheet.write(rect, source.read(rect))
    now, blocked = engine.cells.evaluator.context.now, dict(engine.cells.arrays.blocked)
    whole = Extract(book, engine.registry, now, inputs, outputs, engine.circular, blocked)
    return whole._replace(timeout=engine.timeout, unsimulated=unsimulated)


def _simulating(engine: Engine, inputs: Sequence[Place]) -> Engine:
    """The engine itself, or a calculated copy in which functions' `simulated` twins stand."""
    from formulacl.engine.engine import Engine

    registry = engine.registry.for_simulation()
    if registry is engine.registry:
        return engine
    twin = Engine(engine.book.copy(), registry, device=engine.device, now=engine.cells.evaluator.context.now)
    twin.timeout = engine.timeout
    twin.calculate()
    for sheet, rect in inputs:  # one that is left out keeps the workbook's value
        boxes = twin.book.strings.adopted(engine.book.sheets[sheet].read(rect), engine.book.strings)
        if (boxes != twin.book.sheets[sheet].read(rect)).any():
            twin.set_values(sheet, rect, boxes)
    twin.calculate()
    return twin


def is_unsteady(function: Function, steady: Collection[Volatility] = _STEADY) -> bool:
    return bool(function.volatile and function.volatile not in steady)


def draws(
    tree: Node | None,
    sheet: int,
    book: Book,
    functions: Mapping[str, Function],
    steady: Collection[Volatility] = _STEADY,
) -> bool:
    """Whether a formula may give another value in each scenario, whatever the inputs."""
    nodes, named = walk(tree) if tree else [], set()
    for node in nodes:
        if type(node) is Call or type(node) is FunctionName:
            function = functions.get(node.name)
            if function and is_unsteady(function, steady):
                return True
        elif type(node) is Named and node.key not in named:
            named.add(node.key)
            nodes += walk(resolve_named(node.key, book, sheet))
    return False
