"""Renders a program as one kernel.

Its arguments are `launch`, `flags`, and a pointer for each buffer. `launch` holds the first lane, the lane
to stop at, the lanes of one work-item, each span's start and length, and then the scalars: whatever changes
from run to run, so that the source does not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from formulacl.compiler.ir import Expr, Flag, Local, Native, Op, Program, Type, Variable, nodes
from formulacl.compiler.render.expressions import (
    SCALAR_TYPES,
    VECTOR_ONLY,
    VECTOR_TYPES,
    expression,
    literal,
    spread,
)
from formulacl.compiler.render.source import WIDTHS, Kernel, digest

_LAUNCH_HEADER = 3
_FIRST_PARAMETERS = "__global const long *restrict launch, volatile __global int *flags"
_NOT_FINITE = {"inf": "1.0 / 0.0", "-inf": "-1.0 / 0.0", "nan": "0.0 / 0.0"}
_UNSAFE_IN_COMMENT = re.compile(r"[^\w !$%&()+,.:;<=>^-]", re.ASCII)


def render_kernel(program: Program, width: int) -> Kernel:
    assert width in WIDTHS
    renderer = _Renderer(program, width)
    renderer.kernel()
    body = "\n".join(renderer.lines)
    name = f"k{digest([*renderer.definitions, body])[:12]}"
    buffers = [f"b{slot}" for slot in range(program.buffers)]
    parameters = ", ".join([_FIRST_PARAMETERS, *(f"__global long *{buffer}" for buffer in buffers)])
    text = (
        f"FCL_BODY void {name}_item(long item, {parameters}) {{\n{body}\n}}\n\n"
        f"__kernel void {name}({parameters}) {{\n"
        f"    {name}_item({', '.join(['get_global_id(0)', 'launch', 'flags', *buffers])});\n}}\n"
    )
    return Kernel(name, width, frozenset(renderer.operations), (*renderer.definitions, text))


def _invariants(program: Program) -> list[Expr]:
    """The uniform values that a work-item can work out once, before its first vector."""
    found: dict[Expr, None] = {}
    has_written = False
    for node in program.body:
        has_written = has_written or any(inner.op in (Op.STORE, Op.SCATTER) for inner in nodes([node]))
        if not node.uniform or node.op is Op.LOOP or (has_written and node.op in (Op.GATHER, Op.SEARCH)):
            continue
        if all(arg.constant is not None or arg in found for arg in node.args):
            found[node] = None
    return list(found)


class _Renderer:
    def __init__(self, program: Program, width: int) -> None:
        self._program, self._width = program, width
        self.lines: list[str] = []
        self.definitions: dict[str, None] = {}
        self.operations: set[Op] = set()
        self._names: dict[Expr | Variable | Local, str] = {}
        self._indent = "    "

    def kernel(self) -> None:
        program, slots = self._program, range(self._program.buffers)
        self._line("long first = launch[0] + item * launch[2];")
        self._line("long stop = min(first + launch[2], launch[1]);")
        self._line("if (first >= stop) return;")
        for slot in slots:
            place = _LAUNCH_HEADER + 2 * slot
            self._line(f"long start{slot} = launch[{place}], length{slot} = launch[{place + 1}];")
        self._line("int raised = 0;")
        invariants = _invariants(program)
        self._block(invariants)
        with self._braces("for (long i = first; i < stop; i += WIDTH)"):
            self._line("long left = stop - i;")
            self._declare_state()
            done = set(invariants)
            self._block([node for node in program.body if node not in done])
        self._line("if (raised) atomic_or(flags, raised);")

    def _declare_state(self) -> None:
        for node in nodes(self._program.body):
            state = node.attribute
            if isinstance(state, Variable) and state not in self._names:
                self._line(f"{VECTOR_TYPES[state.type]} {self._christen(state, 'v')} = 0;")
            elif isinstance(state, Local) and state not in self._names:
                self._line(f"double {self._christen(state, 'a')}[{max(state.size, 1)} * WIDTH];")

    def _line(self, text: str) -> None:
        self.lines.append(self._indent + text)

    @contextmanager
    def _braces(self, head: str) -> Iterator[None]:
        self._line(f"{head} {{".lstrip())
        self._indent += "    "
        yield
        self._indent = self._indent[:-4]
        self._line("}")

    def _christen(self, item: Expr | Variable | Local, prefix: str) -> str:
        name = self._names[item] = f"{prefix}{len(self._names)}"
        return name

    def _scalar(self, node: Expr) -> str:
        if node.constant is not None:
            return literal(node.constant, node.type)
        return self._names[node] if node.uniform else f"FCL_FIRST({self._names[node]})"

    def _vector(self, node: Expr) -> str:
        if not node.uniform:
            return self._names[node]
        return self._scalar(node) if self._width == 1 else spread(self._scalar(node), node.type)

    def _any(self, mask: Expr) -> str:
        return self._scalar(mask) if mask.uniform else f"fcl_any({self._names[mask]})"

    def _define(self, node: Expr, text: str) -> None:
        if node in self._names:  # an enclosing `when` has declared it
            self._line(f"{self._names[node]} = {text};")
        else:
            types = SCALAR_TYPES if node.uniform else VECTOR_TYPES
            self._line(f"{types[node.type]} {self._christen(node, 't')} = {text};")

    def _block(self, body: list[Expr]) -> None:
        for node in body:
            self.operations.add(node.op)
            if node.op is Op.WHEN:
                for export in node.exports:
                    if export not in self._names:
                        self._define(export, "0")
                with self._braces(f"if ({self._any(node.args[0])})"):
                    self._block(node.body)
            elif node.op is Op.LOOP:
                count = self._christen(node, "n")
                with self._braces(f"for (long {count}_ = 0;; {count}_++)"):
                    self._line(f"double {count} = {count}_;")
                    self._block(node.body)
            elif node.op is Op.NATIVE:
                self._native(node)
            elif node.type is Type.NONE:
                self._line(self._statement(node))
            elif not node.uniform:
                self._define(node, self._vector_value(node))
            elif node.op in VECTOR_ONLY:
                self._define(node, f"FCL_FIRST({self._vector_value(node)})")
            else:
                self._define(node, self._scalar_value(node))

    def _scalar_value(self, node: Expr) -> str:
        args = [self._scalar(arg) for arg in node.args]
        match node.op:
            case Op.SCALAR:
                return f"launch[{_LAUNCH_HEADER + 2 * self._program.buffers + node.slot}]"
            case Op.LENGTH:
                return f"length{node.slot}"
            case Op.GATHER:
                return f"fcl_gather_one({_span(node)}, {args[0]})"
        return expression(node.op, node.type, args, vector=False)

    def _vector_value(self, node: Expr) -> str:
        args = [self._vector(arg) for arg in node.args]
        match node.op:
            case Op.LANE:
                return "fcl_lane(i, left)"
            case Op.READ:
                return self._names[node.held(Variable)]
            case Op.LOAD:
                return f"fcl_load({self._lanes_place(node)}, left)"
            case Op.GATHER if node.args[0].uniform:
                return f"(word)fcl_gather_one({_span(node)}, {self._scalar(node.args[0])})"
            case Op.GATHER | Op.SEARCH:
                return f"fcl_{node.op.spelling}({_span(node)}, {', '.join(args)})"
            case Op.TABLE:
                return f"fcl_table({self._table(node.held(tuple))}, {len(node.held(tuple))}, {args[0]})"
            case Op.ELEMENT:
                return f"fcl_element({self._local(node)}, {args[0]})"
        return expression(node.op, node.type, args, vector=True)

    def _statement(self, node: Expr) -> str:
        args = [self._vector(arg) for arg in node.args]
        match node.op:
            case Op.WRITE:
                return f"{self._names[node.held(Variable)]} = {args[0]};"
            case Op.SET_ELEMENT:
                return f"fcl_set_element({self._local(node)}, {', '.join(args)});"
            case Op.STORE:
                return f"fcl_store({self._lanes_place(node)}, left, {args[1]});"
            case Op.SCATTER:
                return f"fcl_scatter({_span(node)}, left, {', '.join(args)});"
            case Op.FLAG:
                return f"if ({self._any(node.args[0])}) raised |= {int(node.held(Flag))};"
            case Op.EXIT_UNLESS:
                return f"if (!{self._any(node.args[0])}) break;"
        assert node.op is Op.NOTE, f"no such statement: {node.op}"
        return f"// {_UNSAFE_IN_COMMENT.sub(' ', node.held(str))}"

    def _lanes_place(self, node: Expr) -> str:
        offset = "" if node.args[0].constant == 0 else f" + (long){self._scalar(node.args[0])}"
        return f"b{node.slot} + (start{node.slot} + i{offset})"

    def _local(self, node: Expr) -> str:
        return f"{self._names[node.held(Local)]}, {node.held(Local).size}"

    def _table(self, entries: tuple[float, ...]) -> str:
        text = ", ".join(_NOT_FINITE.get(entry, entry) for entry in map(repr, map(float, entries or (0,))))
        name = f"table{digest([text])[:12]}"
        self.definitions[f"__constant double {name}[] = {{{text}}};\n"] = None
        return name

    def _native(self, node: Expr) -> None:
        """Calls a scalar function for each lane in the mask."""
        native = node.held(Native)
        self.definitions[native.source + "\n"] = None
        if node not in self._names:
            self._define(node, "0")
        columns: list[tuple[str, str]] = []

        def per_lane(type: str, vector: str) -> str:
            columns.append((type, vector))
            return f"column{len(columns) - 1}[k]"

        def truth(mask: Expr) -> str:
            return f"(int){per_lane('long', f'{self._vector(mask)} ? (word)1 : (word)0')}"

        chosen, args, passed = truth(node.args[0]), iter(node.args[1:]), []
        for parameter in native.parameters:
            arg = next(args)
            if isinstance(parameter, int):
                size, cells = f"length{parameter}", f"(__global const double *)b{parameter}"
                start = f"fcl_clamp({self._vector(arg)}, {size})"
                length = f"min(fcl_clamp({self._vector(next(args))}, {size}), {size} - {start})"
                passed.append(f"{cells} + start{parameter} + {per_lane('long', start)}")
                passed.append(f"(int){per_lane('long', length)}")
            else:
                is_mask = arg.type is Type.MASK
                passed.append(truth(arg) if is_mask else per_lane(SCALAR_TYPES[arg.type], self._vector(arg)))
        with self._braces(""):
            for index, (type, vector) in enumerate(columns):
                self._line(f"{type} column{index}[WIDTH];")
                self._line(f"FCL_WRITE({vector}, column{index});")
            with self._braces("for (int k = 0; k < WIDTH; k++)"):
                self._line(f"if ({chosen}) column0[k] = {native.name}({', '.join(passed)});")
            self._define(node, "FCL_READ(column0)")


def _span(node: Expr) -> str:
    return f"b{node.slot} + start{node.slot}, length{node.slot}"
