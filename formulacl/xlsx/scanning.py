"""The first half of reading: finds a package's parts, and scans their cells.

It needs no NumPy, so a large file can be scanned while that is being imported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from formulacl import limits
from formulacl.errors import FileError
from formulacl.native.scan import Scan, scan_strings
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.markup import as_utf8, parse_part, reading, relationship_id
from formulacl.xlsx.relationships import find_part, read_relationships
from formulacl.xlsx.threads import map_on_all_cores, usable_cores

_BYTES_FOR_THREADS = 2 << 20  # in all sheets but the largest
_BYTES_DURING_IMPORTS = 100 << 20  # that one core unpacks and scans in that time


class Scanner:
    def __init__(self, data: bytes, name: str, encrypt: Callable[[bytes], bytes] | None = None) -> None:
        """`name` stands for the file in messages. `encrypt` is kept for saving it."""
        self.encrypt = encrypt
        self.archive = archive = Archive(data, name)
        self.workbook_part, self.workbook = _find_workbook(archive)
        self.relationships = read_relationships(archive, self.workbook_part)
        self.shared_texts: list[str] = []
        part = find_part(archive, self.relationships, "sharedStrings")
        if part and archive.entry(part).file_size:
            with reading(archive, part):
                self.shared_texts = scan_strings(as_utf8(archive.chunks(part)))
        self._cells_left = limits.SPANNED_CELLS
        self._ahead: dict[str, Scan] = {}
        self._reads_ahead = True

    def scan_large_sheets(self) -> None:
        """Ahead of `scan`, while another thread imports. With two cores, that one needs one of them."""
        size = sum(entry.file_size for entry in self.archive.entries.values())
        self._reads_ahead = usable_cores() > 2 or size > _BYTES_DURING_IMPORTS
        for element in self.workbook.iterfind("sheets/sheet"):
            kind, part = self.relationships.get(relationship_id(element), ("", ""))
            if kind == "worksheet" and self.archive.is_large(part):
                self._ahead[part] = self.scan(part)

    def scans(self, parts: list[str]) -> Iterator[Scan]:
        """As `scan` of each, several at a time if that pays."""
        sizes = [self.archive.entry(part).file_size for part in parts if part not in self._ahead]
        if sum(sizes) - max(sizes, default=0) < _BYTES_FOR_THREADS:
            yield from map(self.scan, parts)
            return
        found = map_on_all_cores(lambda part: None if part in self._ahead else self._scan(part), parts)
        for part, scan in zip(parts, found, strict=True):
            # One that others have left no room for is scanned again, to say where the limit is passed.
            if scan is not None and scan.spanned <= self._cells_left:
                self._cells_left -= scan.spanned
                yield scan
            else:
                yield self.scan(part)

    def scan(self, part: str, data_depth: int = 1) -> Scan:
        if part in self._ahead:
            return self._ahead.pop(part)
        scan = self._scan(part, data_depth)
        self._cells_left -= scan.spanned
        return scan

    def _scan(self, part: str, data_depth: int = 1) -> Scan:
        with reading(self.archive, part):
            return Scan(
                as_utf8(self.archive.chunks(part, on_threads=self._reads_ahead)),
                len(self.shared_texts),
                cell_limit=self._cells_left,
                frame_limit=limits.PART_BYTES,
                data_depth=data_depth,
            )


def _find_workbook(archive: Archive) -> tuple[str, Element]:
    part = find_part(archive, read_relationships(archive, ""), "officeDocument") or "xl/workbook.xml"
    if part in archive and not part.endswith(".bin"):
        root = parse_part(archive, part)
        if root.tag == "workbook":
            return part, root
    from formulacl.xlsx.foreign import describe_zip

    raise FileError(f"{archive.name} {describe_zip(list(archive.entries))}")
