import doctest
import re
import runpy

import pytest
from books import ROOT, copy_samples

GUIDE = (ROOT / "docs/guide.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _beside_the_samples(tmp_path, monkeypatch):
    copy_samples(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_examples_in_the_manual():
    result = doctest.testfile(str(ROOT / "docs/dataframes.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 10
    assert result.failed == 0


@pytest.mark.parametrize("name", ["fill_template", "find_errors", "monte_carlo", "decide", "score_frame"])
def test_the_guide_shows_each_sample_and_what_it_prints(name, capsys):
    script = f"samples/{name}.py"
    source, printed = re.search(
        rf"```python\n([^`]*)```\s*```console\n\$ python {script}\n([^`]*)", GUIDE
    ).groups()
    assert (ROOT / script).read_text(encoding="utf-8").endswith(source)
    runpy.run_path(script)
    assert capsys.readouterr().out == printed
