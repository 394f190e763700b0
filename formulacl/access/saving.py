"""A book to what `save` takes."""

from __future__ import annotations

import io
import os
from typing import Any

from formulacl.access.view import View
from formulacl.errors import FileError, InputError
from formulacl.xlsx.atomic import replacing
from formulacl.xlsx.kinds import saved_extension
from formulacl.xlsx.writer import write_book


def save(view: View, target: Any) -> None:
    """A bad target is refused before the calculation, which may be long."""
    if isinstance(target, str | os.PathLike):
        extension = saved_extension(os.fspath(target))
        view.settle()
        with replacing(target) as file:
            write_book(view.book, file, extension)
        return
    if not hasattr(target, "write") or isinstance(target, io.TextIOBase):
        raise InputError(f"save takes a path or a binary file, not {type(target).__name__}")
    if isinstance(target, io.BufferedReader) or getattr(target, "closed", False) is True:
        raise FileError("cannot write the workbook: the file is not open for writing")
    view.settle()
    try:
        write_book(view.book, target)
    except OSError as error:
        raise FileError(f"cannot write the workbook: {error}") from error
