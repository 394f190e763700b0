"""Passes that finish a program."""

from __future__ import annotations

from collections import defaultdict

from formulacl.compiler.ir import EFFECTS, Node, Op, nodes

_WRITES, _READS = {Op.WRITE, Op.SET_ELEMENT}, {Op.READ, Op.ELEMENT}


def remove_dead(body: list[Node]) -> list[Node]:
    parents: dict[Node, Node] = {}
    writers: defaultdict[object, list[Node]] = defaultdict(list)
    work: list[Node] = []
    for node in nodes(body):
        parents.update(dict.fromkeys(node.body, node))
        if node.op in _WRITES:
            writers[node.attribute].append(node)
        elif node.op in EFFECTS:
            work.append(node)
    live: set[Node] = set()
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


def find_exports(body: list[Node]) -> None:
    homes: dict[Node, tuple[Node, ...]] = {}
    exported: set[tuple[Node, Node]] = set()

    def visit(block: list[Node], enclosing: tuple[Node, ...]) -> None:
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
