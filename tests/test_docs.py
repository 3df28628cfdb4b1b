"""The README, the reference pages and the examples run. `nox -s docs` runs the guide."""

import re
import runpy
from pathlib import Path

import pytest
import yaml

import slopecast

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


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, capsys):
    runpy.run_path(str(script))
    assert capsys.readouterr().out


def test_the_guide_shows_every_figure_that_it_keeps():
    guide = ROOT / "docs" / "guide"
    text = "".join(page.read_text("utf-8") for page in guide.glob("*.md"))
    shown = re.findall(r"\(figures/(.+?)\)", text)
    assert sorted(shown) == sorted(path.name for path in guide.glob("figures/*.png"))


def test_the_contributors_page_names_only_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    folders = [ROOT, ROOT / "src" / "slopecast", ROOT / "src" / "slopecast" / "monitor"]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    assert [name for name in named if not any((f / name).exists() for f in folders)] == []


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == slopecast.__version__
    assert citation.keys() >= {"cff-version", "message", "title", "authors"}
