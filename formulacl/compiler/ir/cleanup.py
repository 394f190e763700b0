"""Passes that finish a program."""

from __future__ import annotations

from collections import defaultdict

from formulacl.compiler.ir import EFFECTS, Expr, Op, nodes

_WRITES, _READS = {Op.WRITE, Op.SET_ELEMENT}, {Op.READ, Op.ELEMENT}


def remove_dead(body: list[Expr]) -> list[Expr]:
    parents: dict[Expr, Expr] = {}
    writers: defaultdict[object, list[Expr]] = defaultdict(list)
    work: list[Expr] = []
    for node in nodes(body):
        parents.update(dict.fromkeys(node.body, node))
        if node.op in _WRITES:
            writers[node.attribute].append(node)
        elif node.op in EFFECTS:
            work.append(node)
    live: set[Expr] = set()
    while work:
        node = work.pop()
        if node in live:
            continue
        live.add(node)
        work += node.args
        if node in parents:
            work.append(parents[node])
        if node.op in _READS:
            work += writers.pop(node.attribute, ())
        elif node.body and node.op is Op.LOOP:
            work += (inner for inner in node.body if inner.op is Op.EXIT_UNLESS)
    for node in live:
        if node.body:
            node.body = [inner for inner in node.body if inner in live]
    return [node for node in body if node in live]


def find_exports(body: list[Expr]) -> None:
    homes: dict[Expr, tuple[Expr, ...]] = {}
    exported: set[tuple[Expr, Expr]] = set()

    def visit(block: list[Expr], enclosing: tuple[Expr, ...]) -> None:
        for node in block:
            homes[node] = enclosing
            for argument in node.args:
                for outer in homes.get(argument, ()):
                    if outer not in enclosing and (outer, argument) not in exported:
                        assert outer.op is Op.WHEN, "only a variable can carry a value out of a loop"
                        exported.add((outer, argument))
                        outer.exports.append(argument)
            visit(node.body, (*enclosing, node))

    visit(body, ())
