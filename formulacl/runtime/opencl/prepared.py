"""What launching a program needs, worked out once for as long as the program lives."""

from __future__ import annotations

import weakref

from formulacl.compiler.ir import Native, Op, Program, nodes
from formulacl.compiler.render.bytecode import Bytecode, encode
from formulacl.compiler.render.kernel import render_kernel
from formulacl.compiler.render.source import Kernel


class Prepared:
    def __init__(self, program: Program) -> None:
        self._program = weakref.proxy(program)
        self.operations: set[Op] = set()
        self.indexed: set[int] = set()  # the slots that a lane may touch anywhere
        self.note, self.size = "", 0
        self.is_narrow = False  # it runs without vectors, however many lanes it has
        self.written = program.written
        # The slots that every lane writes and nothing reads, with their offsets.
        stores = (node for node in program.body if node.op is Op.STORE)
        self.filled: dict[int, int] = {
            node.slot: int(offset) for node in stores if (offset := node.args[0].constant) is not None
        }
        for node in nodes(program.body):
            self.size += 1
            self.operations.add(node.op)
            if node.op in (Op.GATHER, Op.SCATTER, Op.SEARCH):
                self.indexed.add(node.slot)
            elif node.op is Op.NATIVE:
                self.indexed.update(slot for slot in node.held(Native).parameters if isinstance(slot, int))
            elif node.op is Op.LOAD:
                self.filled.pop(node.slot, None)
            elif node.op is Op.NOTE:
                self.note = self.note or node.held(str)
        for slot in self.indexed:
            self.filled.pop(slot, None)
        self.lanes_at_once: dict[str, int] = {}  # by device: how many it has run in a moment
        self._kernels: dict[int, Kernel] = {}
        self._bytecode: Bytecode | None = None

    def kernel(self, width: int) -> Kernel:
        if width not in self._kernels:
            self._kernels[width] = render_kernel(self._program, width)
        return self._kernels[width]

    def bytecode(self) -> Bytecode:
        if self._bytecode is None:
            self._bytecode = encode(self._program)
        return self._bytecode


_known: weakref.WeakKeyDictionary[Program, Prepared] = weakref.WeakKeyDictionary()


def prepared(program: Program) -> Prepared:
    return _known.get(program) or _known.setdefault(program, Prepared(program))
