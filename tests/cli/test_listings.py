import pytest
from books import ROOT

from formulacl.cli import COMMANDS
from formulacl.formula.vocabulary import FUNCTION_PREFIXES
from formulacl.plugin.registry import Registry

PLUGIN = '''
import formulacl

@formulacl.function
def triple(number: float, extra: float = 0) -> float:
    """Three times the number."""
    return 3 * number + extra
'''


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command):
    status, out, _ = run(f"{command} --help")
    assert status == 0
    assert out.startswith(f"usage: formulacl {command}")


def test_explain(run, write):
    write({f"A{row}": "=ROW()*2" for row in range(1, 9)})
    assert "A1:A8" in run("explain book.xlsx").out
    assert "A1:A8" in str(run("explain book.xlsx --json").json)
    assert "kernel void" in run("explain book.xlsx --device opencl --source").out


def test_one_function(run):
    [pmt], [upper] = (run(f"functions {name} --json").json for name in ("pmt", "UPPER"))
    assert (pmt["name"], pmt["device"], upper["device"]) == ("PMT", True, False)
    status, _, err = run("functions VLOKUP")
    assert status == 2
    assert "did you mean 'VLOOKUP'" in err


def test_functions_of_a_plugin_file(run, write, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    write({"A1": "=TRIPLE(2)"})
    assert run("functions triple --plugin mine.py").out.startswith("TRIPLE(number, [extra])\n    Three times")
    assert run("eval book.xlsx --plugin mine.py --get A1").out.startswith("A1 = 6\n")


def test_the_function_reference_is_current(run):
    page = (ROOT / "docs/functions.md").read_text(encoding="utf-8")
    assert run("functions --markdown").out == page, "run: formulacl functions --markdown > docs/functions.md"


def test_every_built_in_function_has_its_spelling_in_files():
    functions = Registry().functions
    assert {name for name in functions if functions[name].builtin} <= set(FUNCTION_PREFIXES)
