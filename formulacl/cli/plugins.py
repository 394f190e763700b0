"""`formulacl plugins`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import formulacl
from formulacl.cli import options

if TYPE_CHECKING:
    from formulacl.plugin.registry import Plugin


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_plugins(parser)
    options.add_json(parser)
    actions = parser.add_subparsers(dest="action", metavar="[new NAME]")
    new = actions.add_parser("new", help="write a plugin package, with a test, into the folder NAME")
    new.add_argument("name", metavar="NAME")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "new":
        _new(arguments.name)
    else:
        _list(arguments)
    return 0


def _new(name: str) -> None:
    import shlex

    from formulacl.plugin.scaffold import write_package

    folder = shlex.quote(str(write_package(name).absolute()))
    print(f"Wrote a plugin. To install and test it:\n\n  pip install -e {folder} pytest\n  pytest {folder}")


def _entry(plugin: Plugin) -> dict[str, Any]:
    return {
        "name": plugin.name,
        "version": plugin.version,
        "status": "disabled" if plugin.disabled else "failed" if plugin.failure else "loaded",
        "functions": sorted({name for each in plugin.functions for name in (each.name, *each.aliases)}),
        "error": plugin.failure,
    }


def _list(arguments: argparse.Namespace) -> None:
    from formulacl.cli.display import counted, print_json, print_table
    from formulacl.plugin.registry import BUILTIN

    registry = options.registry_for(arguments)
    own = sorted(name for name, function in registry.functions.items() if function.builtin)
    builtin = {
        "name": BUILTIN,
        "version": formulacl.__version__,
        "status": "loaded",
        "functions": own,
        "error": None,
    }
    entries = list(map(_entry, registry.plugins))
    if arguments.json:
        print_json([builtin, *entries])
        return
    rows = [(BUILTIN, formulacl.__version__, f"{counted(len(own), 'function')}; see `formulacl functions`")]
    for entry in entries:
        notes = {"disabled": "disabled", "failed": f"failed: {entry['error']}"}
        contents = notes.get(entry["status"]) or ", ".join(entry["functions"]) or "no functions"
        rows.append((entry["name"], entry["version"] or "-", contents))
    print_table(rows, indent="")
