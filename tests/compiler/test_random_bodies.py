"""Seeded random programs of branches, loops, jumps and faults, against Python itself."""

import itertools
import random

import pytest
from compiler.bodies import DEFERRED, python_result, run_as_ir

from formulacl.plugin.discovery import import_file

NAMES = "abcd"


class Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = itertools.count()
        self.calls = []

    def pick(self, *makers):
        return self.random.choice(makers)()

    def number(self, depth=2):
        if not depth:
            return self.random.choice([*NAMES, *NAMES, "0", "1", "2", "-3", "0.5"])
        x, y = self.number(depth - 1), self.number(self.random.randrange(depth))
        return self.pick(
            lambda: x,
            lambda: f"({x} {self.random.choice(['+', '+', '-', '-', '*', '//', '%'])} {y})",
            lambda: f"({x} + {y})",
            lambda: f"({x} if {self.test(depth - 1)} else {y})",
            lambda: f"{self.random.choice(['min', 'max'])}({x}, {y})",
            lambda: f"{self.random.choice(['abs', 'int', '-'])}({x})",
            lambda: f"{self.random.choice(self.calls)}({x}, {y})" if self.calls and depth > 1 else y,
        )

    def test(self, depth=1):
        simple = f"{self.number(depth)} {self.random.choice(['<', '<=', '==', '!=', '>'])} {self.number(0)}"
        if not depth or self.random.random() < 0.6:
            return simple
        return f"({simple} {self.random.choice(['and', 'or', 'and not'])} {self.test(depth - 1)})"

    def block(self, depth, jumps):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, jumps)]
        return [f"    {line}" for line in lines]

    def loop(self, depth, jumps):
        counter = f"n{next(self.counters)}"
        items = self.pick(
            lambda: f"range(int({self.number(1)}) % 4)",
            lambda: f"range(3, int({self.number(0)}) % 5 - 2, -1)",
            lambda: f"({self.number(0)}, 2)",
            lambda: f"steps({self.number(0)})",
            lambda: f"(v + a for v in store if v != {self.number(0)})",
        )
        head = self.pick(
            lambda: [f"for {self.random.choice(NAMES)} in {items}:"],
            lambda: [f"for {counter} in {items}:", f"    d += {counter}"],
            lambda: [f"{counter} = 0", f"while {counter} < 3 and {self.test()}:", f"    {counter} += 1"],
        )
        tail = ["else:", *self.block(0, jumps)] if self.random.random() < 0.2 else []
        return [*head, *self.block(depth - 1, ("break", "continue")), *tail]

    def statement(self, depth, jumps):
        name, other = self.random.sample(NAMES, 2)
        leave = self.random.choice([*jumps, *jumps, f"return {self.number(1)}", "raise CellError.NA"])
        simple = (
            lambda: [f"{name} = {self.number()} % 16"],
            lambda: [f"{name}, {other} = {other}, {self.number(1)} % 9"],
            lambda: [f"store[int({other}) % 3] += 1", f"{name} += store[int({name}) % 7 - 3]"],
            lambda: [f"if {self.test()} and {name} == 1:", f"    {name} += 1", f"    {leave}"],
        )
        nested = (
            lambda: [f"if {self.test()}:", *self.block(depth - 1, jumps)],
            lambda: [f"if {self.test()}:", *self.block(depth - 1, jumps), "else:", *self.block(0, jumps)],
            lambda: self.loop(depth, jumps),
            lambda: self.loop(depth, jumps),
        )
        return self.pick(*simple, *(nested * 2 if depth else ()))

    def function(self, name, depth):
        start = [f"def {name}(a: float, b: float):", "    c, d = 1, 0", "    store = [0.0, a, 2.0, b]"]
        lines = [*start, *self.block(depth, ()), "    return a + 3 * b + 5 * c + 7 * d"]
        self.calls.append(name)
        return lines

    def module(self):
        lines = ["from formulacl import CellError, function", "def steps(x):", "    yield 1"]
        lines += ["    for n in range(3):", "        if n == x: return", "        if n > x: yield n"]
        return "\n".join([*lines, *self.function("helper", 1), "@function", *self.function("body", 3), ""])


@pytest.mark.parametrize("seed", range(60))
def test_a_random_body_does_what_python_does(seed, tmp_path):
    path = tmp_path / "random_body.py"
    path.write_text(Author(seed).module())
    body = import_file(str(path)).body
    rows = list(itertools.product([-2.0, 0.0, 0.5, 1.0, 2.0, 3.0, 6.5], repeat=2))
    compared = 0
    for some in (rows, rows[::7]):
        for row, result in zip(some, run_as_ir(body, some), strict=True):
            if result is not DEFERRED:
                assert result == python_result(body, row), row
                compared += 1
    assert compared
