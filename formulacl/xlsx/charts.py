"""Keeps the ranges of charts and pivot tables over the tables that were resized."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from formulacl.formula.following import Growth
from formulacl.sheet.book import Book
from formulacl.xlsx.editing import Editor, Node
from formulacl.xlsx.markup import parse, parse_part, part_bytes, reading, unescape
from formulacl.xlsx.packing import pack
from formulacl.xlsx.relationships import CONTENT_TYPES
from formulacl.xlsx.revision import Revision

_TYPES = ("drawingml.chart+xml", "pivotCacheDefinition+xml")
_CACHES = ("numCache", "strCache", "multiLvlStrCache")


def follow_in_charts(revision: Revision, book: Book) -> None:
    """It starts from the source's parts, so calling it again changes nothing."""
    archive = revision.package.archive
    growths = [
        Growth(book, old, rows)
        for sheet in revision.package.sheets.values()
        for old in sheet.tables.values()
        if (rows := book.tables.get(old.name.casefold(), old).rect.bottom - old.rect.bottom)
    ]
    for listed in parse_part(archive, CONTENT_TYPES) if CONTENT_TYPES in archive else ():
        part = listed.get("PartName", "")
        if listed.get("ContentType", "").endswith(_TYPES) and part in archive:
            with reading(archive, part):
                data = part_bytes(archive, part)
                tree = parse(data)
            editor = Editor(data)
            for node, element, path in _elements(editor.root, tree):
                if node.local_name in ("f", "sqref") and element.text:
                    _follow_series(editor, node, element.text, path, growths)
                elif node.local_name == "worksheetSource":
                    _follow_source(editor, node, book, growths)
            if (edited := editor.result()) != data.lstrip():
                revision.replace(pack(archive.entry(part).filename, [edited]))


def _elements(root: Node, tree: Element) -> Iterator[tuple[Node, Element, tuple[Node, ...]]]:
    """Each element as the editor and as the parser see it, with its two nearest ancestors."""
    work = [(root, tree, (root, root))]
    for node, element, path in work:
        yield node, element, path
        work += [(*pair, (path[-1], node)) for pair in zip(node.children, element, strict=True)]


def _follow_series(
    editor: Editor, node: Node, text: str, path: Sequence[Node], growths: list[Growth]
) -> None:
    moved, (role, reference) = text, path
    for growth in growths:
        moved = growth._replace(lone_cells=role.local_name != "tx").followed(moved, None, relative_too=True)
    if moved != text:
        editor.set_text(node, moved)
        for cache in reference.find_all(*_CACHES):  # it holds the old points, and readers draw from the cells
            editor.remove(cache)


def _follow_source(editor: Editor, node: Node, book: Book, growths: list[Growth]) -> None:
    """One with an id lies in another file, and one without a range names its table."""
    sheet, text = book.find_sheet(unescape(node.attributes.get("sheet", ""))), node.attributes.get("ref", "")
    if sheet and not any(name.endswith(":id") for name in node.attributes):
        moved = text
        for growth in growths:
            moved = growth.followed(moved, sheet.index, relative_too=True)
        if moved != text:
            editor.set(node, "ref", moved)
