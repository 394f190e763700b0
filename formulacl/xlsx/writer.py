"""Writes a Book by patching the package that it was read from. Whatever did not change keeps its bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from formulacl.errors import FileError
from formulacl.native.splice import Splicer, Vocabulary
from formulacl.sheet.address import Rect, cell_name
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import ERROR, ERROR_CODES, ERROR_TEXTS
from formulacl.xlsx.calculation import update_calculation
from formulacl.xlsx.definitions import add_styles, update_names
from formulacl.xlsx.kinds import match_extension
from formulacl.xlsx.markup import as_utf8, reading
from formulacl.xlsx.package import Package, SourceSheet
from formulacl.xlsx.packing import pack, write_zip
from formulacl.xlsx.relationships import find_part
from formulacl.xlsx.revision import Revision
from formulacl.xlsx.richerrors import LAST_NAMED_ERROR, rich_errors

if TYPE_CHECKING:
    from formulacl.xlsx.charts import Locate


def write_book(
    book: Book, file: BinaryIO, extension: str | None = None, locate: Locate | None = None
) -> None:
    """Nothing is written until every part is ready.

    `extension` is that of the file's name, if known. `locate` finds the cells that charts show.
    """
    package = book.package
    if not isinstance(package, Package):
        raise FileError("this workbook was not read from a file, so it cannot be saved as one")
    revision = Revision(package)
    if extension:
        match_extension(revision, extension)
    if package.pivot_sources:
        from formulacl.xlsx.pivotcaches import empty_outdated_caches

        book = empty_outdated_caches(revision, book)
    edits = {index: _edits(book.sheets[index], source) for index, source in package.sheets.items()}
    for sheet in book.sheets:
        if sheet.edited and not sheet.external and sheet.index not in package.sheets:
            raise FileError(f"cells of {sheet.name} were changed, but it is not a worksheet of this file")
    vocabulary = _vocabulary(
        book,
        revision,
        [book.sheets[index] for index in edits if edits[index] or package.sheets[index].is_shifted],
    )
    update_names(revision, book)
    update_calculation(revision, book)
    add_styles(revision, book)
    _update_copies(revision, book, edits, locate)
    changed_formulas = False
    for index, source in package.sheets.items():
        sheet = book.sheets[index]
        if sheet.groups or edits[index] or source.source or source.is_shifted:
            splicer = _splicer(sheet, source, edits[index], vocabulary)
            _splice(revision, source, splicer)
            changed_formulas |= splicer.changed_formulas
    # Excel builds the chain again when it is absent, but repairs a file in which it is wrong.
    if changed_formulas and (chain := find_part(package.archive, package.relationships, "calcChain")):
        revision.remove(chain, package.workbook_part)
    write_zip(file, list(revision.parts()))


def _update_copies(
    revision: Revision, book: Book, edits: dict[int, list[Rect]], locate: Locate | None
) -> None:
    """The parts that repeat what cells hold. A workbook without them does not import their code."""
    package = revision.package
    if tables := [table for source in package.sheets.values() for table in source.tables.items()]:
        from formulacl.xlsx.tableparts import update_table

        for part, table in tables:
            update_table(revision, book, part, table)
    if any(edits.values()) or package.has_moved:
        from formulacl.xlsx.strings import erase_unused_strings

        erase_unused_strings(revision, book)
    if package.supplied_links:
        from formulacl.xlsx.linkcaches import update_link_caches

        update_link_caches(revision, book)
    if locate and any("chart" in key or "drawing" in key for key in package.archive.entries):
        from formulacl.xlsx.charts import update_caches, update_text_boxes

        update_caches(revision, book, locate)
        update_text_boxes(revision, book, locate)


def _edits(sheet: Sheet, source: SourceSheet) -> list[Rect]:
    """The cells to write in full, as runs of one column that do not overlap."""
    blocks = {group for group in sheet.groups.loose if not group.kind.is_filled}
    rects = {*sheet.edited, *(group.rect for group in blocks ^ source.blocks)}
    # A column never shrinks, so the cells beyond it are blank in the source too.
    pieces = sorted(
        (number, max(rect.top, column.top), min(rect.bottom, column.bottom))
        for rect in rects
        for number, column in sheet.columns_in(rect)
        if rect.top < column.bottom and column.top < rect.bottom
    )
    runs: list[Rect] = []
    for number, top, bottom in pieces:
        if runs and runs[-1].left == number and top <= runs[-1].bottom:
            runs[-1] = runs[-1]._replace(bottom=max(bottom, runs[-1].bottom))
        elif top < bottom:
            runs.append(Rect(top, number, bottom, number + 1))
    return runs


def _vocabulary(book: Book, revision: Revision, edited: list[Sheet]) -> Vocabulary:
    package = revision.package
    rich, spills = rich_errors(revision, book), 0
    if any(group.kind is Kind.SPILL or group.dynamic for sheet in edited for group in sheet.groups.loose):
        from formulacl.xlsx.spills import spill_metadata

        spills = spill_metadata(revision)
    return Vocabulary(
        texts=book.strings.texts,
        shared=package.shared_strings,
        errors={
            ERROR + code: text.encode() for code, text in ERROR_TEXTS.items() if code <= LAST_NAMED_ERROR
        },
        rich={number: ERROR + code for number, code in rich.items()},
        value_error=ERROR + ERROR_CODES["#VALUE!"],
        spill_metadata=spills,
    )


def _splicer(sheet: Sheet, source: SourceSheet, edits: list[Rect], vocabulary: Vocabulary) -> Splicer:
    extents = [
        Rect(column.top, number, column.bottom, number + 1) for number, column in sheet.columns.items()
    ]
    used = reduce(Rect.hull, extents or [Rect.cell(0, 0)])
    groups = sheet.groups
    loose = map(_as_stored, groups.loose) if source.is_shifted else groups.loose
    splicer = Splicer(
        vocabulary, groups.packed, groups.packed_runs(), loose, edits, used, source.rows, source.columns
    )
    for number, column in sheet.columns.items():
        splicer.set_values(number, column.top, column.current())
    for number, (starts, styles) in sheet.styles.items():
        splicer.set_styles(
            number, np.ascontiguousarray(starts, np.int32), np.ascontiguousarray(styles, np.int32)
        )
    return splicer


def _as_stored(group: Group) -> Group:
    """A data table has attributes in place of a text."""
    if not group.data_table:
        return group
    row, column = (cell and cell_name(*cell) for cell in group.data_table)
    if row and column:
        text = f' dt2D="1" dtr="1" r1="{row}" r2="{column}"'
    else:
        text = f' dt2D="0" dtr="{int(bool(row))}" r1="{row or column or "A1"}"' + ' del1="1"' * (
            row == column
        )
    return group._replace(formula=group.formula._replace(text=text))


def _splice(revision: Revision, source: SourceSheet, splicer: Splicer) -> None:
    archive, part = revision.package.archive, source.part
    with reading(archive, part):
        chunks = as_utf8(archive.chunks(part))
        if source.source:
            chunks = _reframed(chunks, source.source, source.frame)
        name = archive.entry(part).filename
        revision.replace(pack(name, splicer.splice(chunks), on_threads=archive.is_large(part)))


def _reframed(chunks: Iterator[bytes], old: bytes, new: bytes) -> Iterator[bytes]:
    """The rows of a part, with another frame around them."""
    old_end, new_end = (re.search(rb"</([^\s<>:]+:)?sheetData\s*>", frame) for frame in (old, new))
    if not old_end or not new_end:
        yield new
        return
    yield new[: new_end.start()]
    head, tail, held = old_end.start(), len(old) - old_end.start(), b""
    for chunk in chunks:
        held, head = held + chunk[head:], max(head - len(chunk), 0)
        yield held[:-tail]
        held = held[-tail:]
    yield new[new_end.start() :]
