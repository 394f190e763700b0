"""Lists the workbooks that this one reads, and caches the cells that it reads in those that were supplied."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from urllib.parse import unquote

from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import Call, Name, Ref, walk
from formulacl.formula.parser import parse
from formulacl.formula.reads import covered
from formulacl.records import NamedTuple
from formulacl.sheet.address import COLUMNS, ROWS, Rect, cell_name
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, CellError, Value
from formulacl.xlsx.charts import CHART_TYPES
from formulacl.xlsx.editing import quote
from formulacl.xlsx.markup import parse_part, relationship_id
from formulacl.xlsx.package import Package
from formulacl.xlsx.relationships import parts_of_type, relationships_part
from formulacl.xlsx.revision import Revision
from formulacl.xlsx.richerrors import LAST_NAMED_ERROR

_EVERYWHERE = Rect(0, 0, ROWS, COLUMNS)
_FORMULA = r"<(?:\w+:)?(?:f|formula\d?)>([^<]*\[\d+\][^<]*)"


class Link(NamedTuple):
    number: int  # formulas call it [1], [2] and so on
    part: str
    target: str  # a path or a URL, which is never opened

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.target)[-1]


def read_links(package: Package) -> list[Link]:
    archive, links = package.archive, list[Link]()
    if not any(kind == "externalLink" for kind, _ in package.relationships.values()):
        return links
    listed = parse_part(archive, package.workbook_part).iterfind("externalReferences/externalReference")
    for number, element in enumerate(listed, 1):
        kind, part = package.relationships.get(relationship_id(element), ("", ""))
        if kind == "externalLink" and part in archive and relationships_part(part) in archive:
            targets = {
                each.get("Id"): each.get("Target", "")
                for each in parse_part(archive, relationships_part(part))
            }
            # Only the start of the part is needed, and the cache that follows may be large.
            own = re.search(rb"""externalBook\b[^>]*:id=["']([^"']*)""", next(archive.chunks(part), b""))
            if own and own[1].decode() in targets:
                links.append(Link(number, part, unquote(targets[own[1].decode()])))
    return links


def formulas_with_links(book: Book) -> Iterator[tuple[Formula, Rect]]:
    """With the cells that each fills. A name may be used anywhere."""
    for sheet in book.sheets:
        for group in sheet.groups:
            if "]" in group.formula.text:
                yield group.formula, group.rect if group.kind.is_filled else Rect.cell(*group.rect[:2])
    for name in book.names.values():
        if "]" in name.text and not name.name.startswith("["):
            yield Formula(name.text, 0, 0), _EVERYWHERE


def _formulas_in_parts(revision: Revision) -> Iterator[tuple[Formula, Rect]]:
    package = revision.package
    for part in (
        *(sheet.part for sheet in package.sheets.values()),
        *parts_of_type(package.archive, *CHART_TYPES),
    ):
        for text in re.findall(_FORMULA, revision.read(part).decode(errors="replace")):
            yield Formula(html.unescape(text), 0, 0), Rect.cell(0, 0)


def update_link_caches(revision: Revision, book: Book) -> None:
    """Only what is referred to is cached: the rest of the other workbook is none of this one's business."""
    areas: dict[int, set[Rect]] = {}
    names: set[str] = set()
    work = [*formulas_with_links(book), *_formulas_in_parts(revision)]
    for formula, cells in work:
        with suppress(FormulaSyntaxError):
            nodes = walk(parse(formula))
            may_leave = any(type(node) is Call and node.name == "OFFSET" for node in nodes)
            for node in nodes:
                if type(node) is Ref and node.sheet and (first := book.find_sheet(node.sheet)):
                    ends = first.index, (book.find_sheet(node.last_sheet or "") or first).index
                    for index in range(min(ends), max(ends) + 1):
                        areas.setdefault(index, set()).add(
                            _EVERYWHERE if may_leave else covered(node.corners, cells)
                        )
                elif type(node) is Name and (name := book.find_name(f"{node.sheet}!{node.name}", None)):
                    names.add(name.name)
                    text = f"OFFSET({name.text})" if may_leave else name.text
                    work.append((Formula(text, 0, 0), cells))
    for link in read_links(revision.package):
        if link.number in revision.package.supplied_links:
            _write_cache(revision, book, link, areas, names)


def _write_cache(
    revision: Revision, book: Book, link: Link, areas: dict[int, set[Rect]], names: set[str]
) -> None:
    mark = f"[{link.number}]"
    sheets = [sheet for sheet in book.sheets if sheet.external and sheet.name.startswith(mark)]
    missing = sorted(name for name in book.failed_links if name.startswith(mark))
    titles = [*(sheet.name for sheet in sheets), *missing]
    listed = "".join(f"<sheetName val={quote(title.removeprefix(mark))}/>" for title in titles)
    defined = "".join(
        _defined_name(book, name, mark, titles) for name in sorted(names) if name.startswith(mark)
    )
    data = [
        f'<sheetData sheetId="{number}">{_rows(sheet, areas.get(sheet.index, set()))}</sheetData>'
        for number, sheet in enumerate(sheets)
    ]
    data += [
        f'<sheetData sheetId="{number}" refreshError="1"/>' for number in range(len(sheets), len(titles))
    ]
    editor = revision.edit(link.part)
    for node in editor.root.find_all("externalBook"):
        for old in node.find_all("sheetNames", "definedNames", "sheetDataSet"):
            editor.remove(old)
        editor.append(node, f"<sheetNames>{listed}</sheetNames>")
        editor.append(node, defined and f"<definedNames>{defined}</definedNames>")
        editor.append(node, f"<sheetDataSet>{''.join(data)}</sheetDataSet>")


def _defined_name(book: Book, qualified: str, mark: str, titles: list[str]) -> str:
    scope, _, name = qualified.rpartition("!")
    text = book.names[None, qualified.casefold()].text
    refers = f" refersTo={quote('=' + text.replace(mark, '', 1))}" if text.startswith(f"'{mark}") else ""
    local = f' sheetId="{titles.index(scope)}"' if scope in titles else ""
    return f"<definedName name={quote(name)}{refers}{local}/>"


def _rows(sheet: Sheet, areas: set[Rect]) -> str:
    cells: dict[tuple[int, int], int] = {}
    for rect in map(sheet.used_part, areas):
        boxes = sheet.read(rect)
        rows, columns = (boxes != BLANK).nonzero()
        places = zip((rows + rect.top).tolist(), (columns + rect.left).tolist(), strict=True)
        cells.update(zip(places, boxes[rows, columns].tolist(), strict=True))
    lines = []
    for row, line in groupby(sorted(cells), lambda place: place[0]):
        markup = "".join(_cell(place, sheet.strings.unbox(cells[place])) for place in line)
        lines.append(f'<row r="{row + 1}">{markup}</row>')
    return "".join(lines)


def _cell(place: tuple[int, int], value: Value) -> str:
    if isinstance(value, str):
        kind, text = "str", quote(value)[1:-1]
    elif isinstance(value, bool):
        kind, text = "b", str(int(value))
    elif isinstance(value, CellError):
        kind, text = "e", str(value if value.code <= LAST_NAMED_ERROR else CellError.VALUE)
    else:
        kind, text = "", repr(value).removesuffix(".0")
    space = ' xml:space="preserve"' * (text != text.strip())
    return f'<cell r="{cell_name(*place)}"{kind and f" t={quote(kind)}"}><v{space}>{text}</v></cell>'
