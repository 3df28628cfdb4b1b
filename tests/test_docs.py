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


@pytest.mark.parametrize(
    ("command", "figure"),
    [
        ("quick_start.py", "forecast.png"),
        ("paper_method.py --sparrows 2 --generations 0", "paper-method/forecasts.png"),
    ],
)
def test_example(command, figure, tmp_path):
    script, *options = command.split()
    arguments = [sys.executable, ROOT / "examples" / script, *options]
    subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"MPLBACKEND": "agg"}, check=True)
    assert (tmp_path / figure).stat().st_size > 10_000
