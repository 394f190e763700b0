"""A formula's shape and operands in the words that `Formulas::read_template` of native/formulas.hpp reads."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import cast

from formulacl.formula.nodes import Area, Call, Literal, Node, walk
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.subtotalling import is_subtotal
from formulacl.plan.analysis import Analysis
from formulacl.plan.patterns import Pattern
from formulacl.runtime.tape.emitter import Code, Use
from formulacl.sheet.strings import StringPool

IN_PYTHON = Code([], 1, [], False)

_CONSTANT, _REFERENCE = -2, -1  # in place of a hole
_READ = 16


class _Flag(enum.IntEnum):
    DYNAMIC = 1
    ALWAYS_STALE = 2
    READS_ALL = 4
    READS_TOO_MUCH = 8
    IS_SUBTOTAL = 16


def template(
    text: str, pattern: Pattern, code: Code, strings: StringPool, functions: Mapping[str, Function]
) -> list[int]:
    analysis, holes, alike = pattern
    reads = {id(area): area for area in analysis.reads}
    loaded = {id(node) for node, _ in code.operands}
    operands = code.operands + [(area, Use.WHOLE) for key, area in reads.items() if key not in loaded]
    words = [
        _flags(analysis, code, functions) + _Flag.IS_SUBTOTAL * is_subtotal(text),
        code.registers,
        len(operands),
    ]
    for node, use in operands:
        flags = use + _READ * (id(node) in reads)
        if isinstance(node, Node) and node in holes:
            words += holes[node], flags
        elif type(node) is Area:
            words += _REFERENCE, flags, node.sheet, *node.corners
        else:
            words += _CONSTANT, 0, strings.box(node.value) if type(node) is Literal else cast(int, node)
    return [*words, len(alike), *(hole for pair in alike for hole in pair), *code.words]


def _flags(analysis: Analysis, code: Code, functions: Mapping[str, Function]) -> int:
    flags = _Flag.DYNAMIC * analysis.dynamic + _Flag.ALWAYS_STALE * analysis.always_stale
    if analysis.tree and not analysis.problem:
        calls = [node for node in walk(analysis.tree) if type(node) is Call]
        flags += _Flag.READS_ALL * all(functions[call.name].is_eager for call in calls)
    return flags + _Flag.READS_TOO_MUCH * code.reads_too_much
