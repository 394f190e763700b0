"""Edits a small part in place. Serialising a tree instead would lose prefixes that `mc:Ignorable` names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.parsers import expat

_START_TAG = rb"""<[^\s/>]+(?:[^"'>]|"[^"]*"|'[^']*')*+>"""
_ATTRIBUTE = rb"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')"""
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_UNSAFE = r"""[&<>"\0-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"""


def quote(text: str) -> str:
    """As an attribute of type ST_Xstring, with its quotes."""
    return (
        '"' + re.sub(_UNSAFE, lambda found: _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_", text) + '"'
    )


class Node:
    """An element, and where its bytes lie."""

    def __init__(self, name: str, attributes: dict[str, str], start: int, content: int) -> None:
        self.name, self.attributes = name, attributes
        self.start, self.content = start, content
        self.content_end = self.end = content
        self.children: list[Node] = []

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    def find_all(self, *names: str) -> Iterator[Node]:
        return (child for child in self.children if child.local_name in names)

    def find(self, *names: str) -> Node | None:
        return next(self.find_all(*names), None)


class Editor:
    """Takes a part that `markup.parse` has accepted. Nodes keep describing it as it was."""

    def __init__(self, data: bytes) -> None:
        self._data = data = data.lstrip()
        self._changes: list[tuple[int, int, str]] = []
        self._endings: dict[Node, list[str]] = {}
        parser = expat.ParserCreate("utf-8")
        start_tag = re.compile(_START_TAG)
        path = [Node("", {}, 0, 0)]

        def open_element(name: str, attributes: dict[str, str]) -> None:
            tag = start_tag.match(data, parser.CurrentByteIndex)
            assert tag
            node = Node(name, attributes, *tag.span())
            path[-1].children.append(node)
            path.append(node)

        def close_element(_name: str) -> None:
            node = path.pop()
            if not data.endswith(b"/>", 0, node.content):
                node.content_end = parser.CurrentByteIndex
                node.end = data.index(b">", node.content_end) + 1

        parser.StartElementHandler, parser.EndElementHandler = open_element, close_element
        parser.Parse(data, True)
        self.root = path[0].children[0]

    def set(self, node: Node, name: str, value: object) -> None:
        for attribute in re.compile(_ATTRIBUTE).finditer(self._data, node.start, node.content):
            if attribute[1] == name.encode():
                self._changes.append((*attribute.span(2), quote(str(value))))
                return
        place = node.start + 1 + len(node.name.encode())
        self._changes.append((place, place, f" {name}={quote(str(value))}"))

    def set_text(self, node: Node, text: str) -> None:
        """Of an element that has some already."""
        self._changes.append((node.content, node.content_end, quote(text)[1:-1]))

    def remove(self, node: Node) -> None:
        self._changes.append((node.start, node.end, ""))

    def insert_before(self, node: Node, markup: str) -> None:
        self._changes.append((node.start, node.start, self._prefixed(markup)))

    def append(self, node: Node, markup: str) -> None:
        self._endings.setdefault(node, []).append(self._prefixed(markup))

    def _prefixed(self, markup: str) -> str:
        prefix = self.root.name.removesuffix(self.root.local_name)
        return re.sub(r"(</?)(?=\w+[\s/>])", lambda found: found[1] + prefix, markup)

    def result(self) -> bytes:
        changes = self._changes.copy()
        for node, endings in self._endings.items():
            if node.end == node.content:
                changes.append((node.end - 2, node.end, f">{''.join(endings)}</{node.name}>"))
            else:
                changes.append((node.content_end, node.content_end, "".join(endings)))
        pieces, copied = [], 0
        for start, end, text in sorted(changes, key=lambda change: change[:2]):
            pieces += [self._data[copied:start], text.encode()]
            copied = end
        return b"".join([*pieces, self._data[copied:]])
