"""The file format names no error after #N/A. A later one is stored as #VALUE!, with a record of its own."""

from __future__ import annotations

import posixpath

import numpy as np

from formulacl.sheet.book import Book
from formulacl.sheet.values import ERROR, ERROR_CODES, ERROR_TEXTS
from formulacl.xlsx.markup import DECLARATION
from formulacl.xlsx.relationships import find_part
from formulacl.xlsx.revision import Revision

LAST_NAMED_ERROR = ERROR_CODES["#N/A"]

_RICH_DATA = "http://schemas.microsoft.com/office/spreadsheetml/2017/richdata"
_RELATIONSHIP = "http://schemas.microsoft.com/office/2017/06/relationships/"
_STRUCTURE = '<s t="_error"><k n="errorType" t="i"/><k n="propagated" t="b"/></s>'
_BLOCK = (
    '<bk><extLst><ext uri="{{3e2802c4-a4d2-4d8b-9148-e3be6c30e623}}">'
    f'<xlrd:rvb xmlns:xlrd="{_RICH_DATA}" i="{{}}"/></ext></extLst></bk>'
)


def rich_errors(revision: Revision, book: Book) -> dict[int, int]:
    """The code of the error that each `vm` stands for. Those that the cells lack are added."""
    known, found = revision.package.metadata.errors, set[int]()
    for index in revision.package.sheets:
        for column in book.sheets[index].columns.values():
            if len(boxes := column.current()) and boxes.max() > ERROR + LAST_NAMED_ERROR:
                found.update((np.unique(boxes[boxes > ERROR + LAST_NAMED_ERROR]) - ERROR).tolist())
    codes = sorted(found & ERROR_TEXTS.keys() - set(known.values()))
    if not codes:
        return known
    from formulacl.xlsx.spills import add_records

    structure = _append(revision, "rdRichValueStructure", "rvStructures", [_STRUCTURE])
    # errorType counts from 0, and ERROR.TYPE from 1.
    values = [f'<rv s="{structure}"><v>{code - 1}</v><v>1</v></rv>' for code in codes]
    first = _append(revision, "rdRichValue", "rvData", values)
    blocks = [_BLOCK.format(first + number) for number in range(len(codes))]
    return known | dict(enumerate(codes, add_records(revision, "XLRICHVALUE", "valueMetadata", blocks)))


def _append(revision: Revision, kind: str, root: str, items: list[str]) -> int:
    """Gives the index of the first item."""
    from formulacl.xlsx.editing import Editor

    package = revision.package
    part = find_part(package.archive, package.relationships, kind)
    editor = revision.edit(part) if part else Editor(DECLARATION + f'<{root} xmlns="{_RICH_DATA}"/>'.encode())
    first = len(list(editor.root.find_all("s", "rv")))
    editor.set(editor.root, "count", first + len(items))
    if extensions := editor.root.find("extLst"):
        editor.insert_before(extensions, "".join(items))
    else:
        editor.append(editor.root, "".join(items))
    if not part:
        part = posixpath.join(posixpath.dirname(package.workbook_part), "richData", f"{kind.lower()}.xml")
        content_type = f"application/vnd.ms-excel.{kind.lower()}+xml"
        revision.add_to_workbook(part, editor.result(), _RELATIONSHIP + kind, content_type)
    return first
