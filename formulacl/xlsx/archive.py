"""The zip file around a workbook: its entries, inflated in bounded chunks or handed on as they are."""

from __future__ import annotations

import copy
import functools
import io
import struct
import zipfile
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from isal import isal_zlib

from formulacl import limits
from formulacl.errors import FileError, LimitError
from formulacl.xlsx.threads import read_ahead

CHUNK_BYTES = 1 << 20
RAW_DEFLATE = -15

_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, lengths of the name and the extra field
_ENCRYPTED = 1
# Deflate reaches 1,032 on one repeated byte. Real sheets stay under 100.
_GREATEST_RATIO = 400


@functools.lru_cache(1024)
def part_key(name: str) -> str:
    """Part names ignore letter case, and writers differ on slashes and percent signs."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


class Archive:
    """It never changes, so that threads and copies of a workbook can share it."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = data
        self._revised: dict[str, bytes] = {}  # the packed bytes of parts that are no longer as in the file
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as directory:
                entries = directory.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
            from formulacl.xlsx.foreign import describe_non_zip

            raise FileError(f"{name} {describe_non_zip(data)}") from None
        self.entries = {
            part_key(entry.filename): entry for entry in entries if not entry.filename.endswith("/")
        }
        self._check_limits()

    def _check_limits(self) -> None:
        entries = self.entries.values()
        if len(entries) > limits.PARTS:
            raise self._past_limit(f"has more than {limits.PARTS:,} parts", "PARTS")
        if sum(entry.file_size for entry in entries) > limits.UNPACKED_BYTES:
            raise self._past_limit(f"unpacks to more than {limits.UNPACKED_BYTES:,} bytes", "UNPACKED_BYTES")
        if sum(entry.compress_size for entry in entries) > len(self._data):
            raise FileError(f"{self.name} is damaged: its parts overlap or are cut short")
        inflated = [entry for entry in entries if entry.file_size > entry.compress_size * _GREATEST_RATIO]
        if sum(entry.file_size for entry in inflated) > limits.PART_BYTES:
            raise self._past_limit(
                f"unpacks like a zip bomb, to over {_GREATEST_RATIO} times its size", "PART_BYTES"
            )

    def _past_limit(self, fault: str, limit: str) -> LimitError:
        return limits.passed(limit, f"{self.name} {fault}")

    def revised(self, parts: Mapping[str, tuple[zipfile.ZipInfo, bytes] | None]) -> Archive:
        """Another, with these entries and their packed bytes by key. None removes a part."""
        twin = copy.copy(self)
        twin.entries, twin._revised = self.entries.copy(), self._revised.copy()
        for key, part in parts.items():
            if part:
                twin.entries[key], twin._revised[key] = part
            else:
                del twin.entries[key]
        return twin

    def __contains__(self, part: str) -> bool:
        return part_key(part) in self.entries

    def entry(self, part: str) -> zipfile.ZipInfo:
        if part not in self:
            raise self.damaged(part, "the part is missing")
        return self.entries[part_key(part)]

    def damaged(self, part: str, fault: object) -> FileError:
        return FileError(f"{self.name} is damaged: {part}: {fault}")

    def packed(self, entry: zipfile.ZipInfo) -> memoryview:
        """The entry's bytes as the file holds them."""
        if revised := self._revised.get(part_key(entry.filename)):
            return memoryview(revised)
        if entry.flag_bits & _ENCRYPTED:
            raise FileError(f"{self.name} is an encrypted zip file; save it without a password")
        start = entry.header_offset + _LOCAL_HEADER.size
        if entry.header_offset >= 0 and start <= len(self._data):
            signature, *lengths = _LOCAL_HEADER.unpack_from(self._data, entry.header_offset)
            start += sum(lengths)
            if signature == b"PK\3\4" and start + entry.compress_size <= len(self._data):
                return memoryview(self._data)[start : start + entry.compress_size]
        raise self.damaged(entry.filename, "the part is not where the zip directory says")

    def is_large(self, part: str) -> bool:
        """Whether threads pay for themselves on this part."""
        return self.entry(part).file_size > 4 * CHUNK_BYTES

    def chunks(self, part: str, *, on_threads: bool = True) -> Iterator[bytes]:
        chunks = self._checked_chunks(self.entry(part))
        return read_ahead(chunks) if on_threads and self.is_large(part) else chunks

    def read(self, part: str) -> bytes:
        return b"".join(self.bounded_chunks(part))

    def bounded_chunks(self, part: str) -> Iterator[bytes]:
        """Of a part that is small enough to be held whole."""
        if self.entry(part).file_size > limits.PART_BYTES:
            raise self._past_limit(
                f"has a part, {part}, of more than {limits.PART_BYTES:,} bytes", "PART_BYTES"
            )
        return self.chunks(part)

    def _checked_chunks(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        size = checksum = 0
        try:
            for chunk in self._unpack(entry):
                size, checksum = size + len(chunk), isal_zlib.crc32(chunk, checksum)
                if size > entry.file_size:
                    raise self.damaged(entry.filename, "it unpacks to more than its stated size")
                yield chunk
        except isal_zlib.error as error:  # type: ignore[misc]  # its stub declares an instance
            raise self.damaged(entry.filename, f"it does not unpack ({error})") from None
        if (size, checksum) != (entry.file_size, entry.CRC):
            raise self.damaged(entry.filename, "its size or checksum is wrong")

    def _unpack(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        packed = self.packed(entry)
        if entry.compress_type == zipfile.ZIP_STORED:
            for start in range(0, len(packed), CHUNK_BYTES):
                yield bytes(packed[start : start + CHUNK_BYTES])
            return
        if entry.compress_type != zipfile.ZIP_DEFLATED:
            raise self.damaged(entry.filename, f"compression method {entry.compress_type} is not deflate")
        inflater = isal_zlib.decompressobj(RAW_DEFLATE)
        # Input goes in slices, since each call copies what it leaves unconsumed.
        for start in range(0, len(packed), CHUNK_BYTES // 2):
            chunk = inflater.decompress(packed[start : start + CHUNK_BYTES // 2], CHUNK_BYTES)
            while chunk:
                yield chunk
                if inflater.eof:
                    return
                chunk = inflater.decompress(inflater.unconsumed_tail, CHUNK_BYTES)
