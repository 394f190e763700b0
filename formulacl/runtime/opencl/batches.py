"""Which kernels share a build. Those of one build have one width."""

from __future__ import annotations

from collections.abc import Iterable

from formulacl.compiler.ir import Op, Program
from formulacl.compiler.render.source import Kernel
from formulacl.runtime.opencl.prepared import Prepared, prepared


def in_batches(programs: Iterable[Program | tuple[Program, int]], width: int) -> list[list[Kernel]]:
    """Each program comes alone or with its lanes."""
    single: list[Prepared] = []
    wide: list[Prepared] = []
    for item in programs:
        program, lanes = item if isinstance(item, tuple) else (item, None)
        is_single = lanes == 1 or (lanes is None and not prepared(program).operations & {Op.LANE, Op.LOAD})
        (single if is_single else wide).append(prepared(program))
    if _is_slight(wide, [each for each in single if Op.LOOP in each.operations]):
        for each in wide:
            each.is_narrow = True
    batches: dict[object, dict[Kernel, None]] = {}
    for each in (*single, *wide):
        kernel = each.kernel(1 if each.is_narrow or each in single else width)
        # Hand-written helpers of two plugins might have the same name.
        batches.setdefault(kernel if Op.NATIVE in each.operations else kernel.width, {})[kernel] = None
    return [list(batch) for batch in batches.values()]


def _is_slight(wide: list[Prepared], recurrences: list[Prepared]) -> bool:
    """Beside recurrences that do more, plain maps gain too little from vectors to earn a second build."""
    if any(each.operations & {Op.LOOP, Op.NATIVE} for each in wide):
        return False
    return sum(each.size for each in wide) <= sum(each.size for each in recurrences)
