"""Options that several commands share."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from formulacl.errors import InputError

if TYPE_CHECKING:
    from formulacl.plugin.registry import Registry

TABLE_FILES = (".csv", ".parquet")


def add_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="REF=VALUE",
        action="append",
        default=[],
        help="type a value or an =formula into cells first, as in Inputs!B1=5%%",
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        metavar="D",
        help="auto, host, opencl, cpu, gpu, or an index or part of a name from `formulacl devices` "
        "(default: FORMULACL_DEVICE, or auto)",
    )


def add_calculation(parser: argparse.ArgumentParser) -> None:
    add_device(parser)
    parser.add_argument("--now", metavar="ISO", help="the time that NOW and TODAY see, as 2025-03-31T09:30")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=float, help="stop calculating after this long, and exit with 2"
    )
    parser.add_argument("--seed", metavar="N", type=int, help="make RAND and its kin repeatable")
    parser.add_argument(
        "--locale",
        metavar="NAME",
        help="how formulas read and write text, as de-DE (default: as the stored results show, or en-US)",
    )
    add_as_typed(parser)
    parser.add_argument(
        "--iterate",
        action=argparse.BooleanOptionalAction,
        help="iterate circular references, or do not, whatever the file says",
    )


def add_as_typed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--as-typed",
        action="store_true",
        help="calculate and save formulas that have no stored result as if typed in Excel 365",
    )


def add_links(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link",
        metavar="NAME=PATH",
        action="append",
        default=[],
        help="take the values of a linked workbook, such as rates.xlsx, from this file, not the cache",
    )


def add_plugins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin", metavar="FILE.py", action="append", default=[], help="load a Python file as a plugin"
    )
    parser.add_argument(
        "--disable-plugin", metavar="NAME", action="append", default=[], help="leave out an installed plugin"
    )


def add_limit(parser: argparse.ArgumentParser, listed: str, default: int) -> None:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    described = f"{listed} to print (default: {default})"
    parser.add_argument("--limit", metavar="N", type=positive, default=default, help=described)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def check_folder(output: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(output) or os.curdir):
        raise InputError(f"cannot write {output}: there is no folder {folder}")


def is_same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def registry_for(arguments: argparse.Namespace) -> Registry:
    """One for the whole command, so that a plugin's file runs once."""
    from formulacl.plugin.registry import Registry

    if "registry" not in arguments:
        arguments.registry = Registry(plugins=arguments.plugin, disabled=arguments.disable_plugin)
    registry: Registry = arguments.registry
    return registry
