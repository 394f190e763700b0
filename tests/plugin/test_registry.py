import json
import re
import sys
import textwrap
from pathlib import Path

import pytest
from support import engine_of, values

import formulacl
from formulacl import PluginError, PluginWarning
from formulacl.cli import run_command
from formulacl.functions import homes
from formulacl.plugin import builtin, hookspecs
from formulacl.plugin.registry import Registry

TWICE = """
import formulacl

@formulacl.function
def twice(x: float) -> float:
    return 2 * x
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip would, on a path with no other plugins."""
    monkeypatch.delenv("FORMULACL_DISABLE_PLUGINS")
    monkeypatch.syspath_prepend(tmp_path)
    from formulacl.plugin import discovery

    folders = discovery._metadata_folders
    monkeypatch.setattr(discovery, "_metadata_folders", lambda: (f for f in folders() if str(tmp_path) in f))
    modules = []

    def install(name, source, group="formulacl"):
        modules.append(f"plugin_{name}")
        (tmp_path / f"plugin_{name}.py").write_text(textwrap.dedent(source))
        metadata = tmp_path / f"plugin_{name}-1.2.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: plugin-{name}\nVersion: 1.2\n")
        points = f"[console_scripts]\na = b:c\n\n[{group}]\n{name} = plugin_{name}\n\n[other]\nd = e\n"
        (metadata / "entry_points.txt").write_text(points)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def result(formula, *functions, device="host"):
    engine = engine_of({"A1": 3, "B1": formula}, functions=functions, device=device)
    engine.calculate()
    return values(engine, "B1")


def test_an_installed_plugin_is_found_and_listed(install, capsys):
    install("double", TWICE)
    assert result("=TWICE(A1)") == 6
    assert run_command(["plugins", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)[1]
    assert (listed["name"], listed["version"], listed["functions"]) == ("double", "1.2", ["TWICE"])
    registry = Registry()
    assert registry.plugin_of(registry.functions["TWICE"]) == "double"


def test_a_disabled_plugin_is_not_imported(install, monkeypatch, capsys):
    install("loud", "raise SystemExit('imported')")
    assert run_command(["plugins", "--disable-plugin", "loud"]) == 0
    assert re.search(r"loud +1\.2 +disabled", capsys.readouterr().out)
    monkeypatch.setenv("FORMULACL_DISABLE_PLUGINS", "absent, loud")
    assert [plugin.failure for plugin in Registry().plugins] == [None]
    with pytest.raises(PluginError, match=r"'lout'.*loud"):
        Registry(disabled=["lout"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (TWICE.replace("x: float", "x: list"), "annotated"),
        ("import formulacl\n@formulacl.hookimpl\ndef formulacl_functions(): return [abs]", "decorator"),
        ("import formulacl\n@formulacl.hookimpl\ndef formulacl_function(): pass", "unknown hook"),
    ],
)
def test_a_broken_plugin_is_named_and_skipped(install, source, cause):
    install("broken", source)
    install("double", TWICE)
    with pytest.warns(PluginWarning, match=f"plugin broken .*{cause}"):
        assert result("=TWICE(A1)") == 6


def test_a_plugin_on_demand_waits_for_a_name_that_is_not_built_in(install):
    install("double", TWICE, "formulacl.on_demand")
    assert run_command(["eval", str(Path(__file__).parents[2] / "samples/loan.xlsx")]) == 0
    assert result("=IF(A1>1,SUM(A1,RAND()*0))") == 3
    assert "plugin_double" not in sys.modules
    assert result("=TWICE(A1)") == 6
    assert result("=IF(TRUE,TWICE(A1))", own := formulacl.function(name="TWICE")(lambda x: -x)) == -3
    assert dict(Registry([own]).functions)["TWICE"].body is own


def test_two_plugins_cannot_claim_one_name(install):
    install("first", TWICE)
    install("second", TWICE)
    with pytest.raises(PluginError, match=r"TWICE.*first.*second"):
        Registry()
    assert "TWICE" in Registry(disabled=["second"]).functions


@pytest.mark.parametrize("device", ["host", "opencl"])
@pytest.mark.parametrize("name", ["ABS", "SUM", "IFERROR", "VLOOKUP", "OFFSET", "ROW"])
def test_replacing_a_builtin_must_be_asked_for(name, device):
    def body(x: float, y: float) -> float:
        return 10 * x + y

    with pytest.raises(PluginError, match="replace=True"):
        Registry([formulacl.function(name=name)(body)])
    assert result(f"={name}(A1,2)", formulacl.function(name=name, replace=True)(body), device=device) == 32
    assert Registry().functions[name].builtin


@pytest.mark.parametrize(
    "formula",
    [
        *("=Twice(A1)", "=_xll.Twice(A1)", "=_xludf.TWICE(A1)", "=[1]!Twice(A1)", "=Book.xlam!Twice(A1)"),
        *(
            r"='C:\Addins\Book.xlam'!Twice(A1)",
            "=Module1.Twice(A1)",
            "='My book.xlam'!Project.Module1.Twice(A1)",
        ),
    ],
)
def test_a_function_stands_in_for_vba_and_add_ins_in_its_own_workbook(formula):
    @formulacl.function
    def twice(x: float) -> float:
        return 2 * x

    assert result(formula, twice) == 6
    assert result(formula) == formulacl.CellError.NAME


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "TWO WORDS"}, "cannot be the name"),
        ({"opencl": "return x;", "helpers": ["absent.cl"]}, "absent.cl"),
        ({"vectorized": True, "volatile": True}, "cannot be volatile"),
    ],
)
def test_a_faulty_declaration_is_refused_at_once(options, message):
    with pytest.raises(PluginError, match=message):
        Registry([formulacl.function(**{"name": "F", **options})(lambda x: x)])


def test_a_file_is_a_plugin_and_can_observe_steps(tmp_path, capsys):
    observer = "@formulacl.hookimpl\ndef formulacl_step_finished(step, where, cells, seconds):\n"
    (tmp_path / "mine.py").write_text(f"{TWICE}\n{observer}    print('saw', step, where, cells, seconds > 0)")
    command = ["eval", str(Path(__file__).parents[2] / "samples/loan.xlsx"), "--set", "Loan!D1==TWICE(21)"]
    assert run_command([*command, "--get", "Loan!D1", "--plugin", str(tmp_path / "mine.py")]) == 0
    printed = capsys.readouterr().out
    assert "saw Loan!D1, Loan!B5:B6, Schedule!B2:E361 host 1443 True" in printed
    assert "42" in printed
    assert run_command([*command, "--plugin", str(tmp_path / "absent.py")]) == 2
    assert "absent.py" in capsys.readouterr().err


def test_every_hook_is_documented_and_tested():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    hooks = [name for name in vars(hookspecs) if name.startswith("formulacl_")]
    assert hooks
    for hook in hooks:
        assert f"`{hook}(" in manual
        assert f"def {hook}(" in tests


def test_a_lone_function_is_refused():
    with pytest.raises(PluginError, match="takes a list"):
        Registry(abs)


def test_every_built_in_is_listed_with_its_module():
    listed = Path(homes.__file__).read_text(encoding="utf-8")
    assert listed == builtin.homes_source(), "run: python -m formulacl.plugin.builtin"


@pytest.mark.parametrize("hint", [None, "maths.gone", "logic.conditions"])
def test_a_built_in_is_found_whatever_the_listing_says(hint, monkeypatch):
    monkeypatch.setattr(builtin, "_HOMES", {"SQRT": hint} if hint else {})
    book = formulacl.new()
    book["A1"] = "=SQRT(9)"
    assert book["A1"] == 3 and "SQRT" in list(builtin.BUILTINS)
