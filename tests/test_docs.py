"""The code in the README, the docs and the examples runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    p
    for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(p.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    exec("\n".join(BLOCK.findall(page.read_text("utf-8"))), {})
    assert capsys.readouterr().out


# paper_figures.py only draws for paper_method.py.
EXAMPLES = sorted({path.name for path in ROOT.glob("examples/*.py")} - {"paper_figures.py"})
OPTIONS = {"paper_method.py": ["--sparrows", "2", "--generations", "0"]}


@pytest.mark.parametrize("script", EXAMPLES)
def test_example(script, tmp_path):
    arguments = [sys.executable, ROOT / "examples" / script, *OPTIONS.get(script, [])]
    settings = {"cwd": tmp_path, "env": os.environ | {"MPLBACKEND": "agg"}, "text": True}
    done = subprocess.run(arguments, capture_output=True, **settings)
    assert done.returncode == 0, done.stderr
    assert "LookAheadWarning" not in done.stderr
    assert max(figure.stat().st_size for figure in tmp_path.rglob("*.png")) > 10_000
    if script == "leak.py":
        leaky, causal = map(float, re.findall(r"RMSE is (\S+)", done.stdout))
        assert leaky < 0.5 < 1 < causal
        assert re.search("Look-ahead: .*No look-ahead found", done.stdout, re.DOTALL)
