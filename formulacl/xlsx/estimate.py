"""A guess at a workbook's size, made in a millisecond."""

from __future__ import annotations

import zipfile
import zlib

_SAMPLE_BYTES = 1 << 17


def estimated_formulas(path: str) -> int:
    """From the start of its largest part. It is 0 for a file that cannot be read."""
    try:
        with zipfile.ZipFile(path) as package:
            largest = max(package.infolist(), key=lambda part: part.file_size)
            with package.open(largest) as part:
                sample = part.read(_SAMPLE_BYTES)
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
        return 0
    return (sample.count(b"<f>") + sample.count(b"<f ")) * largest.file_size // max(len(sample), 1)
