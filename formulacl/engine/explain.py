"""The plan in words: what would run where, and why. Nothing is calculated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from formulacl.compiler.executor import Executor
from formulacl.compiler.ir import Program
from formulacl.compiler.render import render
from formulacl.engine.jobs import HostJob, Job, KernelJob
from formulacl.engine.kernels import Kernels
from formulacl.engine.labels import step_label
from formulacl.engine.schedule import Schedule
from formulacl.formula.text import shifted, to_typed
from formulacl.plan.graph import Graph
from formulacl.plan.steps import Order
from formulacl.plan.units import Part

if TYPE_CHECKING:
    from formulacl.engine.engine import Engine

_SHOWN_FORMULAS = 12
_FEW_STEPS = 500
_RUNNERS = {"tape": "tape", "python": "Python"}


class Entry(NamedTuple):
    range: str
    cells: int
    shape: str
    where: str  # "device" or "host"
    reason: str | None  # why it, or a part of it, stays on the host
    formulas: dict[str, str]
    kernel: int | None
    runner: str  # "kernel", "tape" or "python"


class Explanation(NamedTuple):
    formula_cells: int
    groups: int
    device: str | None
    steps: list[Entry]
    sources: list[str]  # the OpenCL C of each kernel, if it was asked for

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "steps": [entry._asdict() for entry in self.steps]}

    def __str__(self) -> str:
        lines = [
            f"{self.formula_cells:,} formula cells in {self.groups:,} groups, on {self.device or 'the host'}"
        ]
        for number, entry in enumerate(self.steps, 1):
            where = f"kernel {entry.kernel}" if entry.where == "device" else _RUNNERS[entry.runner]
            cells = f"{entry.cells:,} cell{'s' * (entry.cells != 1)}"
            lines += ["", f"{number}. {entry.range}: {entry.shape}, {cells}, {where}"]
            shown = list(entry.formulas.items())[:_SHOWN_FORMULAS]
            lines += [f"     {place}  {text}" for place, text in shown]
            if rest := len(entry.formulas) - len(shown):
                lines.append(f"     and {rest:,} more")
            if entry.reason:
                lines.append(f"   {'partly ' * (entry.where == 'device')}on the host: {entry.reason}")
        for number, source in enumerate(self.sources, 1):
            lines += ["", f"// kernel {number}", source]
        return "\n".join(lines)


def explain(engine: Engine, source: bool) -> Explanation:
    engine.open_device()
    plan, environment, evaluator = engine.plan, engine.placement.environment, engine.cells.evaluator
    schedule, wide = engine.scheduled()
    lowered, in_lanes = (
        Kernels(plan.steps, evaluator, evaluator.functions),
        Graph([part for step in wide.steps for part in step.parts]),
    )
    kernels: dict[Program, int] = {}
    entries: list[Entry] = []
    for step in plan.steps:
        is_wide = any(in_lanes.overlapping(unit.sheet, rect) for unit, rect in step.parts[:_SHOWN_FORMULAS])
        executor = engine.placement.executor(step, engine.book) if is_wide else None
        # A short step is lowered only to say whether a device could take it, which is not worth it for many.
        jobs = (
            lowered.jobs(step) if is_wide or source or len(plan.steps) <= _FEW_STEPS else [HostJob(step, "")]
        )
        entries += [_entry(engine, schedule, job, executor, kernels, source) for job in jobs]
    width = environment.width if environment else 4
    sources = [render(program, width) for program in kernels] if source else []
    return Explanation(
        plan.formula_cells, len(plan.units), environment.name if environment else None, entries, sources
    )


def _entry(
    engine: Engine,
    schedule: Schedule,
    job: Job,
    executor: Executor | None,
    kernels: dict[Program, int],
    source: bool,
) -> Entry:
    placement, parts = engine.placement, job.step.parts
    label, cells = step_label(engine.book, parts), job.step.size
    formulas = dict(_formula(engine, part) for part in parts)
    in_python = next(filter(None, (schedule.why_in_python(unit.sheet, rect) for unit, rect in parts)), None)
    if isinstance(job, HostJob):
        if job.per_distinct and executor:
            return Entry(
                label, cells, "once for each distinct input", "host", job.reason, formulas, None, "python"
            )
        shape = "recurrence" if job.step.order is Order.RECURRENCE else "cell by cell"
        reason = in_python or job.reason or placement.why_host()
        return Entry(label, cells, shape, "host", reason, formulas, None, "python" if in_python else "tape")
    on_device = executor is not None and executor is placement.environment
    reasons, runner = [*dict.fromkeys(job.split)] if executor else [], "kernel"
    if not on_device:
        runner, reasons = "tape", [placement.why_host(), *reasons]
        if in_python and not executor:
            runner, reasons = "python", [in_python]
    kernel = kernels.setdefault(job.program, len(kernels) + 1) if on_device or source else None
    where = "device" if on_device else "host"
    return Entry(label, cells, _shape(job), where, "; ".join(reasons) or None, formulas, kernel, runner)


def _shape(job: KernelJob) -> str:
    shapes = sorted(job.frame.shapes)
    if job.step.order is Order.RECURRENCE or (job.step.parts[0].rect.size == 1 and shapes):
        return ", ".join(shapes)
    return ", ".join(["map", *shapes])


def _formula(engine: Engine, part: Part) -> tuple[str, str]:
    unit, rect = part
    text = (
        "data table"
        if unit.group.data_table
        else "=" + to_typed(shifted(unit.group.formula, rect.top, rect.left))
    )
    return engine.book.sheets[unit.sheet].label(rect), text
