"""Gives a package the cell metadata that marks an array formula as one that spills."""

from __future__ import annotations

import posixpath

from formulacl.xlsx.editing import Editor, quote
from formulacl.xlsx.markup import DECLARATION, part_bytes
from formulacl.xlsx.metadata import DYNAMIC_ARRAY
from formulacl.xlsx.revision import Revision

_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheetMetadata+xml"
_SECTIONS = (
    "metadataTypes",
    "metadataStrings",
    "mdxMetadata",
    "futureMetadata",
    "cellMetadata",
    "valueMetadata",
    "extLst",
)
_TYPE = (
    f'<metadataType name="{DYNAMIC_ARRAY}" minSupportedVersion="120000" copy="1" pasteAll="1" '
    'pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" clearComments="1" assign="1" '
    'coerce="1" cellMeta="1"/>'
)
_PROPERTIES = (
    '<bk><extLst><ext uri="{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}"><xda:dynamicArrayProperties '
    'xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray" '
    'fDynamic="1" fCollapsed="0"/></ext></extLst></bk>'
)


def spill_metadata(revision: Revision) -> int:
    """The `cm` of a spill. What the package lacks for it is added."""
    package = revision.package
    if package.metadata.spills:
        return package.metadata.spills[0]
    if package.metadata.part:
        return _add_records(revision.edit(package.metadata.part))
    workbook = Editor(part_bytes(package.archive, package.workbook_part)).root
    prefix = workbook.name.rpartition(":")[0]
    namespace = workbook.attributes.get(f"xmlns:{prefix}" if prefix else "xmlns", "")
    editor = Editor(DECLARATION + f"<metadata xmlns={quote(namespace)}/>".encode())
    number = _add_records(editor)
    part = posixpath.join(posixpath.dirname(package.workbook_part), "metadata.xml")
    revision.add_to_workbook(part, editor.result(), "sheetMetadata", _CONTENT_TYPE)
    return number


def _add_records(editor: Editor) -> int:
    types = [node for section in editor.root.find_all("metadataTypes") for node in section.children]
    names = [node.attributes.get("name") for node in types]
    kind = names.index(DYNAMIC_ARRAY) + 1 if DYNAMIC_ARRAY in names else _add(editor, "metadataTypes", _TYPE)
    index = _add(editor, "futureMetadata", _PROPERTIES, DYNAMIC_ARRAY) - 1
    return _add(editor, "cellMetadata", f'<bk><rc t="{kind}" v="{index}"/></bk>')


def _add(editor: Editor, section: str, item: str, name: str | None = None) -> int:
    """Appends to a section, which is made in its proper place if need be. Gives the number of its items."""
    for node in editor.root.find_all(section):
        if node.attributes.get("name") == name:
            count = len(node.children) + 1
            editor.set(node, "count", count)
            editor.append(node, item)
            return count
    named = f' name="{name}"' if name else ""
    markup = f'<{section}{named} count="1">{item}</{section}>'
    if following := editor.root.find(*_SECTIONS[_SECTIONS.index(section) + 1 :]):
        editor.insert_before(following, markup)
    else:
        editor.append(editor.root, markup)
    return 1
