"""Encodes a program for the interpreters, native/interpreter.hpp and kernels/interpreter.cl.

An instruction is six words: an operation, a result register, three argument registers and an attribute.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from formulacl.compiler import ir
from formulacl.compiler.executor import MAX_BUFFERS
from formulacl.compiler.ir import Expr, Local, Op, Program, Type, Variable
from formulacl.compiler.render.expressions import expression
from formulacl.compiler.render.source import OWN_OPERATIONS, Kernel, library_file
from formulacl.native.tape import OPERATIONS
from formulacl.sheet.values import PENDING, Boxes, number_box

_R, _W, _M = Type.REAL, Type.WORD, Type.MASK
_CODES = {name: code for code, name in enumerate(OPERATIONS)}
_COPIES = frozenset({Op.AS_WORD, Op.AS_REAL})
_STRUCTURAL = frozenset({Op.WHEN, Op.LOOP, Op.EXIT_UNLESS, Op.WRITE, Op.READ, Op.NATIVE, Op.NOTE, *_COPIES})
# Each other operation is an instruction of the same name. Some have a second one for WORDs.
_FOR_REALS = {op: _CODES[op.spelling] for op in Op if op not in _STRUCTURAL}
_FOR_WORDS = {op: _CODES.get(f"{op.spelling}_word", code) for op, code in _FOR_REALS.items()}
_CONST, _COPY, _JUMP_UNLESS, _REPEAT, _END = (
    _CODES[name] for name in ("const", "copy", "jump_unless", "repeat", "end")
)


class Bytecode(NamedTuple):
    words: Boxes  # the numbers of buffers and registers, the instructions, and then the tables
    registers: int


@cache
def pure_instructions() -> dict[str, tuple[Op, str]]:
    """By name, each one's OpenCL C over the words {a}, {b} and {c}. Rendered kernels use the same."""
    unpack = {_R: "as_real({})", _W: "{}", _M: "({} != 0L)"}
    pack = {_R: "as_word({})", _W: "{}", _M: "({}) ? (word)-1 : (word)0"}
    found = {}
    for op in sorted(ir.PURE - _COPIES, key=_FOR_REALS.__getitem__):
        # A mask is held as 0 or -1, so that it shares the words' logic.
        usual = _W if op in (Op.AND, Op.OR, Op.XOR, Op.SELECT) else _R
        for code, open_type in ((_FOR_WORDS[op], _W), (_FOR_REALS[op], usual)):
            result, names = op.gives or open_type, ("{a}", "{b}", "{c}")
            args = [
                unpack[type or open_type].format(name) for type, name in zip(op.takes, names, strict=False)
            ]
            found[OPERATIONS[code]] = op, pack[result].format(expression(op, result, args, vector=True))
    return found


@cache
def interpreter_kernel(width: int) -> Kernel:
    cases = [
        f"case OP_{name.upper()}: result = {value.format(a='a', b='b', c='c')}; break;"
        for name, (_, value) in pure_instructions().items()
    ]
    slots = range(MAX_BUFFERS)
    macros = [
        f"enum {{ {', '.join(f'OP_{name.upper()}' for name in _CODES)} }};",
        "#define PURE_CASES \\\n    " + " \\\n    ".join(cases),
        f"#define BUFFER_PARAMETERS {', '.join(f'__global long *b{slot}' for slot in slots)}",
        f"#define BUFFERS {', '.join(f'b{slot}' for slot in slots)}\n",
    ]
    return Kernel("interpret", width, OWN_OPERATIONS, ("\n".join(macros), library_file("interpreter")))


def encode(program: Program) -> Bytecode:
    """An interpreter has no OpenCL C to call, so a `native` node gives PENDING."""
    encoder = _Encoder(program)
    encoder.block(program.body)
    return encoder.finish(program.buffers)


class _Encoder:
    def __init__(self, program: Program) -> None:
        self._code: list[int] = []
        self._registers: dict[Expr | Variable | Local, int] = {}
        self._count = 0
        self._free: list[int] = []
        self._exits: list[list[int]] = []  # of each enclosing loop
        self._tables: dict[tuple[float, ...], list[int]] = {}
        # Constants and state get registers for good, and are set first.
        nodes = list(ir.nodes(program.body))
        for node in nodes:
            for arg in map(_origin, node.args):
                if arg.constant is not None and arg not in self._registers:
                    self._emit(_CONST, self._allocate(arg), attribute=_box(arg.constant, arg.type))
        for node in nodes:
            state = node.attribute
            if isinstance(state, Variable) and state not in self._registers:
                self._emit(_CONST, self._allocate(state))
            elif isinstance(state, Local) and state not in self._registers:
                self._registers[state] = self._count
                self._count += max(state.size, 1)

    def finish(self, buffers: int) -> Bytecode:
        self._emit(_END)
        for entries, users in self._tables.items():
            for place in users:
                self._code[place] = len(self._code) << 32 | len(entries)
            self._code += [*map(number_box, entries), 0]
        registers = max(self._count, 1)
        return Bytecode(np.array([buffers, registers, *self._code], np.int64), registers)

    def _allocate(self, item: Expr | Variable) -> int:
        if item not in self._registers:
            self._registers[item] = self._free.pop() if self._free else self._count
            self._count = max(self._count, self._registers[item] + 1)
        return self._registers[item]

    def _emit(self, code: int, result: int = 0, *args: int, attribute: int = 0) -> int:
        """Gives the place of the attribute."""
        self._code += (code, result, *args, *(0, 0, 0)[len(args) :], attribute)
        return len(self._code) - 1

    def block(self, body: list[Expr]) -> None:
        """Reuses the register of a value made in this block once no later part of the block needs it."""
        last_use: dict[Expr, Expr] = {}
        for node in body:
            for value in map(_origin, node.exports) if node.type is Type.NONE else (node,):
                if value not in self._registers and value.op not in _COPIES:
                    last_use[value] = node
            for inner in ir.nodes([node]) if node.body else (node,):
                for arg in map(_origin, inner.args):
                    if arg in last_use:
                        last_use[arg] = node
        dying: dict[Expr, list[Expr]] = {}
        for value, user in last_use.items():
            dying.setdefault(user, []).append(value)
        for node in body:
            self._node(node)
            if node in dying:
                self._free += [self._registers[value] for value in dying[node]]

    def _node(self, node: Expr) -> None:
        op, registers = node.op, self._registers
        args = [registers[_origin(arg)] for arg in node.args]
        if op not in _STRUCTURAL:
            self._operation(node, 0 if node.type is Type.NONE else self._allocate(node), args)
        elif op is Op.WHEN:
            for export in map(_origin, node.exports):
                if export not in registers:
                    self._emit(_CONST, self._allocate(export))
            skip = self._emit(_JUMP_UNLESS, 0, *args)
            self.block(node.body)
            self._code[skip] = len(self._code)
        elif op is Op.LOOP:
            count = self._allocate(node)
            self._emit(_CONST, count)
            top = len(self._code)
            self._exits.append([])
            self.block(node.body)
            self._emit(_REPEAT, count, count, attribute=top)
            for place in self._exits.pop():
                self._code[place] = len(self._code)
        elif op is Op.EXIT_UNLESS:
            self._exits[-1].append(self._emit(_JUMP_UNLESS, 0, *args))
        elif op is Op.WRITE:
            self._emit(_COPY, registers[node.held(Variable)], *args)
        elif op is Op.READ:
            self._emit(_COPY, self._allocate(node), registers[node.held(Variable)])
        elif op is Op.NATIVE:
            self._emit(_CONST, self._allocate(node), attribute=PENDING)

    def _operation(self, node: Expr, result: int, args: list[int]) -> None:
        codes = _FOR_WORDS if args and node.args[0].type is _W else _FOR_REALS
        code, attribute = codes[node.op], node.attribute
        if isinstance(attribute, tuple):
            self._tables.setdefault(node.held(tuple), []).append(self._emit(code, result, *args))
        elif isinstance(attribute, Local):
            self._emit(code, result, *args, attribute=self._registers[attribute] << 32 | attribute.size)
        else:
            self._emit(code, result, *args, attribute=0 if attribute is None else node.slot)


def _origin(value: Expr) -> Expr:
    """A register holds bits, so a value that is only another's bits shares its register."""
    while value.op in _COPIES:
        value = value.args[0]
    return value


def _box(value: float, type: Type) -> int:
    return number_box(value) if type is _R else -int(value) if type is _M else int(value)
