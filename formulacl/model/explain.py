"""A model's stages in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from formulacl.engine.labels import places_label
from formulacl.model.compiled import Compiled
from formulacl.model.devices import source_of
from formulacl.model.tracing import FORMULA, SEARCH, Tracing, live_places, places_in
from formulacl.plan.staleness import Place
from formulacl.sheet.address import Rect

_MOST_CAUSES = 3


class Stage(NamedTuple):
    range: str
    cells: int  # for each scenario
    where: str  # "kernel" or "host"
    reason: str | None  # why it stays on the host
    derivatives: str  # "exact" or "differences"


class ModelExplanation(NamedTuple):
    kernel_cells: int
    host_cells: int
    device: str | None  # of a large call; without one, kernels run on the tape
    steps: list[Stage]
    sources: list[str]

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "steps": [stage._asdict() for stage in self.steps]}

    def __str__(self) -> str:
        where = f"on {self.device}" if self.device else "on the tape"
        lines = [f"Each scenario calculates {_cells(self.kernel_cells)} in kernels {where}"]
        lines[0] += f", and {self.host_cells:,} on the host" * bool(self.host_cells)
        for number, stage in enumerate(self.steps, 1):
            ending = "; its derivatives are differences" * (stage.derivatives != "exact")
            lines += ["", f"{number}. {stage.range}: {_cells(stage.cells)}, {stage.where}"]
            lines += [f"   on the host: {stage.reason}{ending}"] * bool(stage.reason)
        for number, source in enumerate(self.sources, 1):
            lines += ["", f"// kernel {number}", source]
        return "\n".join(lines)


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count != 1)}"


def explain(model: Compiled, source: bool) -> ModelExplanation:
    with model.workspace() as space:
        steps, device = list(_stages(space.usual)), model.devices.for_large_calls()
        sources = [source_of(space)] if source else []
    kernel, host = (sum(step.cells for step in steps if step.where == where) for where in ("kernel", "host"))
    return ModelExplanation(kernel, host, device.name if device else None, steps, sources)


def _stages(usual: Tracing) -> Iterator[Stage]:
    book, live = usual.engine.book, live_places(usual.trace)

    def stage(places: list[Place], reason: str | None, is_exact: bool) -> Stage:
        cells, where = sum(rect.size for _, rect in places), "host" if reason else "kernel"
        return Stage(places_label(book, places), cells, where, reason, "exact" if is_exact else "differences")

    if not usual.trace.answers_as_it_is:
        causes = list(dict.fromkeys(_cause(usual, place) for place in places_in(usual.trace.refused)))
        listed = "; ".join(causes[:_MOST_CAUSES]) or "a cell that has no answer in the workbook as it is"
        rest = f"; and {len(causes) - _MOST_CAUSES:,} more" * (len(causes) > _MOST_CAUSES)
        everything = [place for places in live.values() for place in places]
        yield stage(everything, f"each scenario is set and recalculated, because of {listed}{rest}", False)
        return
    hosted: dict[int, dict[Place, int]] = {}  # by group, the callee that each place waits for
    for callee, group, sheet, edges in usual.trace.errands:
        own, place = hosted.setdefault(group, {}), (sheet, Rect._make(edges))
        if own.get(place, SEARCH) == SEARCH:
            own[place] = callee
    traced = [place for group, places in live.items() if group not in hosted for place in places]
    for cells, group in zip(usual.trace.cells.tolist(), usual.trace.groups, strict=True):
        traced += [place for place in places_in([cells] * (group in hosted)) if place not in hosted[group]]
    if traced:
        yield stage(traced, None, True)
    reasons: dict[tuple[str, bool], list[Place]] = {}
    for own in hosted.values():
        for place, callee in own.items():
            reasons.setdefault((_reason(usual, place, callee), callee == SEARCH), []).append(place)
    yield from (stage(places, reason, is_exact) for (reason, is_exact), places in reasons.items())


def _reason(usual: Tracing, place: Place, callee: int) -> str:
    if callee == SEARCH:
        return "it looks up text, or among numbers that do not rise"
    if callee == FORMULA:
        return usual.schedule.why_in_python(*place) or "the form of its values may differ by scenario"
    function, _ = usual.schedule.callees.known()[callee]
    return f"{function.name} is called for each scenario" if function else "it joins text"


def _cause(usual: Tracing, place: Place) -> str:
    sheet, rect = place
    unit = usual.schedule.unit(usual.schedule.machine.at(sheet, *rect[:2]))
    if unit.group.data_table:
        reason = "it is a what-if data table"
    elif unit.analysis.dynamic:
        reason = "it finds the cells that it reads only as it runs"
    elif unit.spills:
        reason = "it spills"
    else:
        reason = "it may refer to itself, or the model is too large to trace whole"
    return f"{usual.engine.book.sheets[sheet].label(unit.rect)}: {reason}"
