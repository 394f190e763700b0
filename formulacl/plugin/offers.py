"""What plugins offer besides functions. Importing this is cheap, since every command does."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from formulacl.records import NamedTuple

if TYPE_CHECKING:
    import argparse


class Command(NamedTuple):
    """A subcommand. `configure` adds its arguments, and `run` returns the exit status."""

    name: str
    summary: str
    configure: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int]

    @staticmethod
    def in_module(name: str, summary: str, module: str) -> Command:
        """The `configure` and `run` of a module, which is imported only when the command is used."""
        return Command(
            name,
            summary,
            lambda parser: importlib.import_module(module).configure(parser),
            lambda arguments: importlib.import_module(module).run(arguments),
        )


class Source(NamedTuple):
    """A file to read. `name` stands for it in messages. Calling `password` may prompt for one."""

    data: bytes
    name: str
    password: Callable[[], str | None] = lambda: None


class Converted(NamedTuple):
    """A file as an .xlsx package. `encrypt` is applied to the package that is saved."""

    data: bytes
    encrypt: Callable[[bytes], bytes] | None = None


class Reader(NamedTuple):
    """A file format. `read` gives None for a file whose content is of another format."""

    name: str
    read: Callable[[Source], Converted | None]


class Distribution(NamedTuple):
    """A law for `--draw NAME=name:form`. A form that ends in `...` may be repeated.

    `quantile(*numbers)` raises ValueError for numbers that make no sense, or else gives a function from an
    array of probabilities to an array of values, such as the `ppf` of a SciPy distribution.
    `sample(generator, *numbers, size)` is a quicker way to make independent draws, if there is one.
    """

    name: str
    form: str
    quantile: Callable[..., Callable[[Any], Any]]
    sample: Callable[..., Any] | None = None
