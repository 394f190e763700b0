"""Writes the defined names that were changed, and the cell styles that were added."""

from __future__ import annotations

from formulacl.sheet.book import Book
from formulacl.xlsx.editing import quote
from formulacl.xlsx.markup import unescape
from formulacl.xlsx.relationships import find_part
from formulacl.xlsx.revision import Revision


def update_names(revision: Revision, book: Book) -> None:
    changed = {
        (None if name.sheet is None else str(name.sheet), name.name): name.text
        for key, source in revision.package.names.items()
        if (name := book.names[key]) != source
    }
    if not changed:
        return
    editor = revision.edit(revision.package.workbook_part)
    for listing in editor.root.find_all("definedNames"):
        for node in listing.children:
            text = changed.get(
                (node.attributes.get("localSheetId"), unescape(node.attributes.get("name", "")))
            )
            if text and node.content_end > node.content:
                editor.set_text(node, text)


def add_styles(revision: Revision, book: Book) -> None:
    package = revision.package
    if not book.added_styles or not (part := find_part(package.archive, package.relationships, "styles")):
        return
    editor = revision.edit(part)
    for listing in editor.root.find_all("cellXfs"):
        editor.set(listing, "count", len(book.number_formats))
        for style, format_id in book.added_styles:
            base = listing.children[style]
            own = {**base.attributes, "numFmtId": str(format_id), "applyNumberFormat": "1"}
            children = base.find_all("alignment", "protection")
            inner = "".join(f"<{child.local_name}{_spelled(child.attributes)}/>" for child in children)
            editor.append(listing, f"<xf{_spelled(own)}>{inner}</xf>")


def _spelled(attributes: dict[str, str]) -> str:
    return "".join(f" {name}={quote(value)}" for name, value in attributes.items() if ":" not in name)
