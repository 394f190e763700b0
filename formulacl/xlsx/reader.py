"""Reads an .xlsx or .xlsm package into a Book."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from xml.etree.ElementTree import Element

from formulacl import limits
from formulacl.collector import collector_paused
from formulacl.errors import FileError, LimitError
from formulacl.native.scan import Scan
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, DefinedName, Settings, Table
from formulacl.sheet.sheet import WIDTH_PADDING, Sheet
from formulacl.xlsx.annex import FileAnnex
from formulacl.xlsx.archive import Archive, part_key
from formulacl.xlsx.calculation import has_placeholders
from formulacl.xlsx.cells import CellReader
from formulacl.xlsx.markup import flag, reading, relationship_id, skim, skim_part, unescape
from formulacl.xlsx.metadata import read_metadata
from formulacl.xlsx.package import Package, SourceSheet
from formulacl.xlsx.relationships import find_part, read_relationships
from formulacl.xlsx.scanning import Scanner
from formulacl.xlsx.styles import read_styles

_FILTER_NAMES = (
    "ref autoFilter filterColumn filters customFilters dynamicFilter top10 colorFilter iconFilter extLst"
)
_FRAME_NAMES = (
    f"{_FILTER_NAMES} mergeCells mergeCell tableParts tablePart id sheetPr transitionEvaluation "
    "sheetFormatPr defaultColWidth baseColWidth"
)
_TABLE_NAMES = f"tableColumns tableColumn name displayName headerRowCount totalsRowCount {_FILTER_NAMES}"


def read_book(data: bytes, name: str) -> Book:
    """`name` stands for the file in messages."""
    return build_book(Scanner(data, name))


@collector_paused()
def build_book(scanner: Scanner) -> Book:
    archive, relationships = scanner.archive, scanner.relationships
    part, workbook = scanner.workbook_part, scanner.workbook
    book = Book()
    book.name = os.path.basename(archive.name)
    with reading(archive, part):
        book.settings = _settings(workbook)._replace(macintosh=_is_from_a_mac(archive))
    book.number_formats, book.looks = read_styles(archive, find_part(archive, relationships, "styles"))
    metadata = read_metadata(archive, relationships)
    cells = CellReader(scanner, book, metadata)
    book.package = package = Package(
        archive, part, relationships, {}, metadata, cells.shared_strings, {}, {}, scanner.encrypt
    )
    book.annex = FileAnnex(package, book.settings.date1904)
    claimed: set[str] = set()
    parts: dict[Sheet, str] = {}
    for element in workbook.iterfind("sheets/sheet"):
        title = unescape(element.get("name", ""))
        if book.find_sheet(title):
            raise archive.damaged(part, f"two sheets are named {title!r}")
        sheet = book.add_sheet(title)
        sheet.hidden = element.get("state", "visible") != "visible"
        if sheet_part := _claim(package, element, "worksheet", claimed):
            parts[sheet] = sheet_part
    for (sheet, sheet_part), scan in zip(parts.items(), scanner.scans(list(parts.values())), strict=True):
        package.sheets[sheet.index] = _read_sheet(archive, book, cells, sheet, sheet_part, scan)
    for view in workbook.findall("bookViews/workbookView")[:1]:
        book.active = int(tab) if (tab := view.get("activeTab", "")).isdecimal() else 0
    book.settings = book.settings._replace(placeholders=has_placeholders(workbook, cells.has_results))
    book.came_with_results = cells.has_results
    if book.settings.placeholders:
        cells.note_placeholders()
    _read_names(book, workbook)
    package.names.update(book.names)
    if find_part(archive, relationships, "pivotCacheDefinition"):
        from formulacl.xlsx.pivotcaches import read_sources

        package.pivot_sources.update(read_sources(book, package))
    for number, element in enumerate(workbook.iterfind("externalReferences/externalReference"), 1):
        link_part = _claim(package, element, "externalLink", claimed)
        if link_part and link_part in archive:
            from formulacl.xlsx.links import read_link

            with reading(archive, link_part):
                read_link(book, cells, link_part, number)
    return book


def _claim(package: Package, element: Element, kind: str, claimed: set[str]) -> str | None:
    """The part of that kind which the element points to. No part is read twice."""
    identifier = relationship_id(element)
    relationship = package.relationships.get(identifier)
    if relationship is None and identifier and kind == "worksheet":
        raise package.archive.damaged(package.workbook_part, f"sheet {element.get('name')!r} has no part")
    if relationship is None or relationship.kind != kind:
        return None
    if part_key(relationship.part) in claimed:
        raise package.archive.damaged(package.workbook_part, f"{relationship.part} is listed twice")
    claimed.add(part_key(relationship.part))
    return relationship.part


def _settings(workbook: Element) -> Settings:
    options = Element("options")
    for element in (*workbook.iterfind("workbookPr"), *workbook.iterfind("calcPr")):
        options.attrib.update(element.attrib)
    usual = Settings()
    return Settings(
        date1904=flag(options, "date1904"),
        iterate=flag(options, "iterate"),
        iterate_count=max(1, min(int(options.get("iterateCount", usual.iterate_count)), limits.ITERATIONS)),
        iterate_delta=float(options.get("iterateDelta", usual.iterate_delta)),
        precision_as_displayed="fullPrecision" in options.attrib and not flag(options, "fullPrecision"),
        manual=options.get("calcMode") == "manual",
    )


def _is_from_a_mac(archive: Archive) -> bool:
    with suppress(FileError, LimitError):  # only CHAR, CODE and INFO ask, so it does not cost the file
        return b">Microsoft Macintosh Excel<" in archive.read("docProps/app.xml")
    return False


def _read_names(book: Book, workbook: Element) -> None:
    scopes: dict[str | None, int | None] = {str(sheet.index): sheet.index for sheet in book.sheets}
    scopes[None] = None
    for element in workbook.iterfind("definedNames/definedName"):
        text, scope = unescape(element.text or "").strip().removeprefix("="), element.get("localSheetId")
        if text and scope in scopes:
            book.define(DefinedName(unescape(element.get("name", "")), scopes[scope], text))


def _read_sheet(
    archive: Archive, book: Book, cells: CellReader, sheet: Sheet, part: str, scan: Scan
) -> SourceSheet:
    with reading(archive, part):
        frame = skim([scan.frame], _FRAME_NAMES)
        if len(scan):
            cells.fill_values(sheet, scan, 0, cells.literal_boxes(scan))
        blocks = cells.fill_groups(sheet, scan) if len(scan) else frozenset()
    _read_widths(sheet, frame, scan.frame)
    sheet.lotus_rules = any(flag(each, "transitionEvaluation") for each in frame.iterfind("sheetPr"))
    sheet.merged = _rects(frame.iterfind("mergeCells/mergeCell"))
    sheet.filters = _active_filters(frame)
    tables = {}
    if identifiers := dict.fromkeys(map(relationship_id, frame.iterfind("tableParts/tablePart"))):
        relationships = read_relationships(archive, part)
        for table_part in {relationships[key].part: None for key in identifiers if key in relationships}:
            root = skim_part(archive, table_part, _TABLE_NAMES)
            with reading(archive, table_part):
                table = tables[table_part] = _table(root, sheet)
            book.tables[table.name.casefold()] = table
            sheet.filters += _active_filters(root)
    return SourceSheet(part, blocks, tables, scan.frame)


class _Widths:
    """Only CELL and changes of columns need them, so they are read on first use."""

    def __init__(self, frame: bytes) -> None:
        self._frame = frame

    def __iter__(self) -> Iterator[tuple[range, float]]:
        return iter(self._runs)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return tuple, (self._runs,)

    @cached_property
    def _runs(self) -> list[tuple[range, float]]:
        with suppress(ValueError, OverflowError):  # a malformed one does not cost the file
            return [
                (range(int(run.get("min", 1)) - 1, int(run.get("max", 0))), float(run.attrib["width"]))
                for run in skim([self._frame], "cols col min max width").iterfind("cols/col[@width]")
            ]
        return []


def _read_widths(sheet: Sheet, frame: Element, text: bytes) -> None:
    sheet.widths = _Widths(text)
    with suppress(ValueError):  # only CELL reads it, so a malformed one does not cost the file
        for usual in frame.iterfind("sheetFormatPr"):
            width = usual.get("defaultColWidth") or int(usual.get("baseColWidth", 8)) + WIDTH_PADDING
            sheet.usual_width = float(width)


def _rects(elements: Iterable[Element]) -> tuple[Rect, ...]:
    """Their `ref`s. One that is no range, such as #REF!, covers nothing."""
    rects = []
    for element in elements:
        try:
            rects.append(Rect.parse(element.get("ref", "")))
        except ValueError:
            continue
    return tuple(rects)


def _active_filters(root: Element) -> tuple[Rect, ...]:
    return _rects(found for found in root.iterfind("autoFilter") if found.find("filterColumn/*") is not None)


def _table(root: Element, sheet: Sheet) -> Table:
    return Table(
        unescape(root.get("displayName") or root.get("name", "")),
        sheet.index,
        Rect.parse(root.get("ref", "")),
        tuple(unescape(column.get("name", "")) for column in root.iterfind("tableColumns/tableColumn")),
        int(root.get("headerRowCount", 1)),
        int(root.get("totalsRowCount", 0)),
    )
