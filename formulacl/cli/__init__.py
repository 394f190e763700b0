"""The command line. Each command is a module here with `configure(parser)` and `run(arguments) -> int`."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

import formulacl
from formulacl.cli import options
from formulacl.cli.importing import shorten_imports
from formulacl.deadlines import checked_timeout, within
from formulacl.errors import FormulaclError, UnsupportedError
from formulacl.plugin.offers import Command

COMMANDS = {
    "eval": "recalculate a workbook, and save it or print cells",
    "check": "compare the values stored in workbooks with recalculated ones",
    "trace": "show what a cell reads, or what reads it",
    "diff": "list the inputs, formulas and results that differ between two workbooks",
    "lint": "find the likely mistakes in a workbook",
    "sweep": "run a workbook over a table, a grid or random draws of its inputs",
    "optimize": "find the inputs that make a cell greatest or least, as Solver does",
    "seek": "find the input at which a cell meets a goal",
    "sensitivity": "rank the inputs by how far they move a cell",
    "explain": "show how a workbook would be calculated",
    "functions": "list the worksheet functions",
    "devices": "list the OpenCL devices",
    "cache": "show or clear the cache of built kernels",
    "plugins": "list the installed plugins, or start a new one",
}

FINDINGS, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def formulacl_commands() -> list[Command]:
    return [Command.in_module(name, summary, f"{__name__}.{name}") for name, summary in COMMANDS.items()]


def say(message: object) -> None:
    print(f"formulacl: {message}", file=sys.stderr)


def main() -> int:
    """The whole process."""
    # Modules and syntax trees are many objects that live to the end, so collecting often is wasted.
    gc.set_threshold(200_000, 20, 20)
    # NumPy's BLAS threads would spin for a tenth of a second at the start, on cores that have work to do.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Once glibc has freed a block this large, it reuses smaller ones instead of mapping fresh pages.
    bytes(24 << 20)
    shorten_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # before any other handler, so that it runs after them
    statuses.append(status := run_command(sys.argv[1:]))
    if status == PIPE_CLOSED:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
    gc.freeze()
    return status


def _leave(statuses: list[int]) -> None:
    """Taking the modules apart is a twentieth of a small run. Only a plugin's files could still be open."""
    if statuses and "pluggy" not in sys.modules:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])


def run_command(words: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            arguments = _parser(words).parse_args(words)
            with within(checked_timeout(getattr(arguments, "timeout", None))):
                status: int = arguments.run(arguments)
        sys.stdout.flush()
    except FormulaclError as error:
        say(error)
        return FINDINGS if isinstance(error, UnsupportedError) else BAD_INPUT
    except BrokenPipeError:
        return PIPE_CLOSED
    except (OSError, MemoryError) as error:
        say(error if isinstance(error, OSError) else "out of memory")
        return BAD_INPUT
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    return status


def _commands(words: Sequence[str]) -> list[Command]:
    """No plugin is imported to find a built-in command."""
    builtin = formulacl_commands()
    if words and (words[0] in COMMANDS or words[0] == "--version"):
        return [command for command in builtin if command.name == words[0]]
    from formulacl.plugin.manager import Plugins

    early = argparse.ArgumentParser(prog="formulacl", add_help=False, allow_abbrev=False)
    options.add_plugins(early)
    named = early.parse_known_args(words)[0]
    return list(Plugins(named.plugin, named.disable_plugin).offered(Command, builtin).values())


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="formulacl", description=formulacl.__doc__)
    parser.add_argument("--version", action="version", version=f"formulacl {formulacl.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, configure, run in _commands(words):
        description = f"{summary[:1].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=description)
        if words and name == words[0]:
            configure(command)
            command.set_defaults(run=run)
            if command.get_default("plugin") is None and name not in COMMANDS:
                options.add_plugins(command)  # which may be what supplied the command
    return parser
