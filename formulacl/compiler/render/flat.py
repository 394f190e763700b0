"""A model's flat program as OpenCL C: a kernel that interprets any such program, or one of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulacl.compiler import ir
from formulacl.compiler.ir import Op
from formulacl.compiler.render.bytecode import pure_instructions
from formulacl.compiler.render.source import OWN_OPERATIONS, WIDTHS, Kernel, library_file
from formulacl.errors import DeviceError
from formulacl.sheet.values import Boxes, CellError, error_box

_LONGEST_WRITTEN = 20_000  # steps and listed registers. A driver's build time grows faster than the program


def _arithmetic(sign: str, kind: str) -> str:
    return f"flat_arithmetic({{a}}, {{b}}, as_real({{a}}) {sign} as_real({{b}}), FLAT_{kind})"


# The value of each step that is not one of the IR's pure instructions, by the functions of kernels/flat.cl.
# {a}, {b} and {c} are the registers that it names, and {B} and {C} the numbers themselves.
_OPERATIONS = {
    **dict.fromkeys(("copy", "sloped", "unknown", "root"), "{a}"),
    "ADD": _arithmetic("+", "PLAIN"),
    "SUBTRACT": _arithmetic("-", "PLAIN"),
    "MULTIPLY": _arithmetic("*", "PLAIN"),
    "DIVIDE": _arithmetic("/", "QUOTIENT"),
    "LAST_ADD": _arithmetic("+", "LAST"),
    "LAST_SUBTRACT": _arithmetic("-", "LAST"),
    "TALLY": _arithmetic("+", "TOTAL"),
    "POWER": "flat_power({a}, {b})",
    "EQUAL": "flat_compared({a}, {b}, FLAT_EQUAL)",
    "UNEQUAL": "flat_compared({a}, {b}, FLAT_LESS | FLAT_GREATER)",
    "LESS": "flat_compared({a}, {b}, FLAT_LESS)",
    "AT_MOST": "flat_compared({a}, {b}, FLAT_LESS | FLAT_EQUAL)",
    "GREATER": "flat_compared({a}, {b}, FLAT_GREATER)",
    "AT_LEAST": "flat_compared({a}, {b}, FLAT_GREATER | FLAT_EQUAL)",
    "CONSTANT": "as_long((ulong){B} << 32 | {C})",
    "INPUT": "flat_input(launch, given, lane, {B}, {C})",
    "SEED": "flat_seed(launch, given, lane)",
    "AS_NUMBER": "flat_as_number({a})",
    "AS_TRUTH": "flat_as_truth({a})",
    "BRANCH": "{a} == FLAT_TRUE ? {b} : {a} == LOGICAL ? {c} : {a}",
    "CATCH": "flat_caught({a}, {b}, {C})",
    "FIRST_ERROR": "({a} >= ERROR) & ({b} < UNKNOWN) ? {a} : {b}",
    "PROVIDED": "{a} >= UNKNOWN ? (word)UNKNOWN : {b}",
    "OUTCOME": "flat_least({b} != 0 ? {b} : {a}, UNKNOWN)",
    "NUMBER_OUTCOME": "{b} != 0 ? flat_least({b}, UNKNOWN) : flat_stored(as_real({a}))",
    "TABLE": "flat_entry(flat_part_of(tables, {B}), as_real({a}), 0)",
    "TABLE_ITEM": "flat_entry(flat_part_of(tables, {B}), flat_item_index({a}), flat_no_item({a}, {C}))",
    "LOOK_EQUAL": "flat_looked_up({a}, flat_part_of(tables, {B}), flat_part_of(tables, {B} + 1), 1)",
    "LOOK_SORTED": "flat_looked_up({a}, flat_part_of(tables, {B}), flat_part_of(tables, {B} + 1), 0)",
    "CHOOSE": "flat_chosen({list}, as_real({a}) - 1.0, {a} >= ERROR ? {a} : (word)VALUE_ERROR)",
    "ITEM": "flat_chosen({list}, flat_item_index({a}), flat_no_item({a}, {C}))",
    "GATHER": "flat_chosen({list}, as_real({a}), {C} ? 0 : BLANK)",
    "FIND_EQUAL": "flat_found({list}, {a}, 0)",
    "FIND_SORTED": "flat_found({list}, {a}, 1)",
    "RESULT": "flat_result(launch, results, lane, {B})",
}
# These have no value. {jump} goes to step B.
_STATEMENTS = {
    "OUTPUT": "flat_output(launch, found, unanswered, lane, {B}, {a});",
    "ERRAND": "if (step == stop) flat_pass(launch, passed, lane, {list});",
    "EXIT_UNLESS": "if (!fcl_any({a} != 0L)) {{ {jump} }}",
    "REPEAT": "{jump}",
}


class FlatCode(NamedTuple):
    """As native/flat.hpp holds it. Each array of starts ends with where its last part stops."""

    operations: Sequence[str]  # their names, by number
    steps: NDArray[np.int32]  # an operation, a result, a, b and c
    list_starts: NDArray[np.integer]
    list_items: NDArray[np.integer]
    table_starts: NDArray[np.integer]
    table_items: Boxes
    registers: int
    errands: Boxes  # of each: its step, how many values it takes, its first result, and how many

    def used(self) -> set[str]:
        return {self.operations[number] for number in np.flatnonzero(np.bincount(self.steps[:, 0])).tolist()}

    def places_of(self, *names: str) -> Boxes:
        numbers = [number for number, name in enumerate(self.operations) if name in names]
        return np.flatnonzero(np.isin(self.steps[:, 0], numbers))

    def jumps(self) -> list[tuple[int, int]]:
        """The place of each, and of the step that it goes to."""
        places = self.places_of(*(name for name, text in _STATEMENTS.items() if "{jump}" in text))
        return list(zip(places.tolist(), self.steps[places, 3].tolist(), strict=True))


def repays(code: FlatCode, lanes: int, processors: int) -> bool:
    """Whether a GPU is quicker than the host. It takes as long over a step for one lane as for thousands."""
    return not len(code.errands) and lanes >= 2048 * processors and lanes * len(code.steps) >= 1 << 24


@cache
def _values() -> dict[str, str]:
    return {name: value for name, (_, value) in pure_instructions().items()} | _OPERATIONS


def has_operation(name: str) -> bool:
    return name in _values() or name in _STATEMENTS


def _kernel(name: str, width: int, names: set[str], head: str, *definitions: str) -> Kernel:
    if unknown := sorted(each for each in names if not has_operation(each)):
        raise DeviceError(f"no kernel has the operation {unknown[0]}")
    used = {op for each, (op, _) in pure_instructions().items() if each in names} | {Op.POW, Op.ROUND15}
    errors = ("DIV0", "VALUE", "REF", "NUM", "NA")
    head += "".join(f"#define {each}_ERROR {error_box(getattr(CellError, each)):#x}L\n" for each in errors)
    return Kernel(name, width, frozenset(used), (head, library_file("flat"), *definitions))


def _borrowed() -> set[str]:
    """The operations that come from the driver's library."""
    return {name for name, (op, _) in pure_instructions().items() if op in ir.COSTLY - OWN_OPERATIONS}


def interpreting_kernel(code: FlatCode, width: int) -> Kernel:
    """`width` is the device's. The driver's functions are slow to build, so one of two kernels lacks them."""
    names = code.used() | set(filter(has_operation, code.operations))
    if not code.used() & _borrowed():
        names -= _borrowed()
        # More lanes share the cost of a step. Some drivers cannot build their own functions so wide.
        width = max(WIDTHS) if width > 1 else width
    words = {
        "B": "now.z",
        "C": "now.w",
        "list": "flat_list_of(lists, now.z, file, stride)",
        "jump": "next = steps[step = now.z];",
        **{name: name for name in "abc"},
    }
    cases = []
    for number, name in enumerate(code.operations):
        if name in names and has_operation(name):
            text = _STATEMENTS.get(name) or _values()[name]
            reads = [
                f"word {each} = REGISTER(now.{field});"
                for each, field in zip("abc", "yzw", strict=True)
                if f"{{{each}}}" in text
            ]
            text = f"{text} continue;" if name in _STATEMENTS else f"result = {text}; break;"
            cases.append(f"case {number}: {{ {' '.join([*reads, text.format(**words)])} }}")
    head = "#define FLAT_IS_INTERPRETED\n#define FLAT_CASES \\\n    " + " \\\n    ".join(cases) + "\n"
    return _kernel("flat_interpret", width, names, head, library_file("flat_interpreter"))


def can_be_written_out(code: FlatCode) -> bool:
    return not len(code.errands) and len(code.steps) + len(code.list_items) <= _LONGEST_WRITTEN


def written_kernel(code: FlatCode) -> Kernel:
    """A line for each step, and a variable for each register. It has one lane, for a GPU."""
    targets, lines = {target for _, target in code.jumps()}, []
    for place, (number, result, a, b, c) in enumerate(code.steps.tolist()):
        name = code.operations[number]
        text = _STATEMENTS.get(name) or f"r{result} = {_values().get(name)};"
        line = text.format(
            a=f"r{a}", b=f"r{b}", c=f"r{c}", B=f"{b % 2**32}U", C=f"{c % 2**32}U", list="list",
            jump=f"goto step{b};",
        )  # fmt: skip
        if "{list}" in text:
            listed = [f"r{each}" for each in code.list_items[code.list_starts[b] : code.list_starts[b + 1]]]
            items = f"word items[] = {{{', '.join(listed) or 0}}}; flat_list list = {{items, {len(listed)}}};"
            line = f"{{ {items} {line} }}"
        lines.append(f"step{place}: {line}" if place in targets else line)
    body = [
        "long lane = get_global_id(0);",
        "if (lane >= launch->lanes) return;",
        *(f"word r{register} = 0;" for register in range(code.registers)),
        *lines,
        f"step{len(lines)}:;",
    ]
    text = "\n    ".join(["__kernel void flat(FLAT_PARAMETERS) {", *body]) + "\n}\n"
    return _kernel("flat", 1, code.used(), "", text)
