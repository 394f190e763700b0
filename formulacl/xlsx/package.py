"""What the writer needs to know of the file that a Book came from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from formulacl.records import NamedTuple
from formulacl.sheet.annex import PivotSource
from formulacl.sheet.book import DefinedName, Table
from formulacl.sheet.groups import Group
from formulacl.sheet.values import Boxes
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.metadata import Metadata
from formulacl.xlsx.relationships import Relationship

# Runs of rows or columns that are left: the first in the archive's part, its place now, and their number.
LineMap: TypeAlias = tuple[tuple[int, int, int], ...]


class SourceSheet(NamedTuple):
    part: str
    blocks: frozenset[Group]  # its array formulas, spills and data tables
    tables: dict[str, Table]  # by part
    frame: bytes  # the part without its rows
    source: bytes | None = None  # the frame that the archive holds, once they differ
    rows: LineMap | None = None  # None while none has been inserted or deleted
    columns: LineMap | None = None

    @property
    def is_shifted(self) -> bool:
        return self.rows is not None or self.columns is not None


class Package(NamedTuple):
    archive: Archive
    workbook_part: str
    relationships: dict[str, Relationship]  # of the workbook part
    sheets: dict[int, SourceSheet]  # by index; worksheets only
    metadata: Metadata
    shared_strings: Boxes
    names: dict[tuple[int | None, str], DefinedName]
    pivot_sources: dict[str, PivotSource]  # by the key of the cache's part
    encrypt: Callable[[bytes], bytes] | None = None  # if the file was encrypted
    has_moved: bool = False  # whether it has followed a move since it was read
    supplied_links: frozenset[int] = frozenset()  # the numbers of those whose workbooks the caller gave
