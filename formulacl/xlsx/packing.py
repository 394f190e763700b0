"""Writes the zip file. Entries arrive compressed, so that those which did not change are never unpacked."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from typing import BinaryIO, cast

from isal import isal_zlib

from formulacl.records import NamedTuple
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.threads import map_on_all_cores

_LEVEL = 1
_WINDOW_BITS = 12  # rows repeat their neighbours, so this is quicker than 15, and packs as well
_LAST_BLOCK = b"\x03\x00"  # an empty final block of a deflate stream


class Packed(NamedTuple):
    name: str
    pieces: list[bytes | memoryview]
    size: int  # unpacked
    checksum: int
    method: int = zipfile.ZIP_DEFLATED

    def entry(self) -> zipfile.ZipInfo:
        entry = zipfile.ZipInfo(self.name)
        entry.compress_type, entry.file_size, entry.CRC = self.method, self.size, self.checksum
        entry.compress_size, entry.external_attr = sum(map(len, self.pieces)), 0o644 << 16
        return entry


def as_it_is(archive: Archive, entry: zipfile.ZipInfo) -> Packed:
    return Packed(entry.filename, [archive.packed(entry)], entry.file_size, entry.CRC, entry.compress_type)


def pack(name: str, chunks: Iterable[bytes | memoryview], *, on_threads: bool = False) -> Packed:
    pieces: list[bytes | memoryview] = []
    size = checksum = 0
    for part in map_on_all_cores(_deflate, chunks) if on_threads else map(_deflate, chunks):
        pieces += part.pieces
        size, checksum = size + part.size, isal_zlib.crc32_combine(checksum, part.checksum, part.size)
    return Packed(name, [*pieces, _LAST_BLOCK], size, checksum)


def _deflate(chunk: bytes | memoryview) -> Packed:
    """Blocks that end on a byte and refer to nothing before them, so that they join into one stream."""
    deflater = isal_zlib.compressobj(_LEVEL, wbits=-_WINDOW_BITS)
    pieces: list[bytes | memoryview] = [deflater.compress(chunk), deflater.flush(isal_zlib.Z_SYNC_FLUSH)]
    return Packed("", pieces, len(chunk), isal_zlib.crc32(chunk))


class _Counted:
    """A file that is only written to, and whose own idea of its position is not relied on."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._written = file, 0
        self.flush = file.flush

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._written += len(data)

    def tell(self) -> int:
        return self._written


def write_zip(file: BinaryIO, parts: Iterable[Packed]) -> None:
    """The file need not be seekable. ZIP64 appears only where a size or a count needs it."""
    with zipfile.ZipFile(cast(BinaryIO, _Counted(file)), "w") as archive:
        # ZipFile has no call that takes compressed data, so it is left to write only the directory.
        assert archive.fp
        for part in parts:
            entry = part.entry()
            entry.header_offset = archive.fp.tell()
            for piece in (entry.FileHeader(), *part.pieces):
                archive.fp.write(piece)
            archive.filelist.append(entry)
            archive.start_dir = archive.fp.tell()
