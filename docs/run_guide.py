"""Run the guide's pages, and bring the output and the figures that they show up to date.

    python docs/run_guide.py [PAGE ...]

Each page runs from top to bottom in an empty folder:

- A `python` block is executed.
- In an `sh` block, each line that starts with `slopecast` is run, and must succeed.
- A `toml` block whose first line is a comment such as `# site.toml` is saved under that name.

A `text` block right after one of these gets what it printed. A picture in `figures/` right after
either gets the figure that it drew.
"""

import os
import re
import shlex
import sys
import warnings
from contextlib import chdir, redirect_stdout
from functools import partial
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image

from slopecast import LookAheadWarning
from slopecast.cli import main as run_command

GUIDE = Path(__file__).resolve().parent / "guide"
STEP = re.compile(
    r"(?P<block>^```(?P<language>python|sh|toml)\n(?P<code>.*?)^```\n)"
    r"(?P<output>\n```text\n.*?^```\n)?"
    r"(?P<picture>\n!\[[^]]*\]\((?P<path>figures/[^)]+)\)\n)?",
    re.DOTALL | re.MULTILINE,
)
DOTS_PER_INCH, COLOURS = 100, 256


def run_block(language, code, names):
    """Run one block, and return what it printed."""
    with redirect_stdout(StringIO()) as printed:
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for arguments in re.findall(r"^slopecast (.*)", code, re.MULTILINE):
                if status := run_command(shlex.split(arguments, comments=True)):
                    raise RuntimeError(f"`slopecast {arguments}` ended with status {status}.")
        elif name := re.match(r"# (\S+\.toml)\n", code):
            Path(name[1]).write_text(code, "utf-8")
    return re.sub(r" +$", "", printed.getvalue(), flags=re.MULTILINE)


def save_figure(path):
    """Save the open figure with a palette, which makes the file a third of the size."""
    drawn = BytesIO()
    plt.savefig(drawn, dpi=DOTS_PER_INCH)
    plt.close()
    picture = Image.open(drawn).convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    path.parent.mkdir(exist_ok=True)
    picture.save(path, optimize=True)


def run_step(step, names):
    """Run a block, save its figure, and return its part of the page with today's output."""
    printed = run_block(step["language"], step["code"], names)
    n_drawn, n_shown = len(plt.get_fignums()), int(bool(step["picture"]))
    if n_drawn != n_shown:
        raise ValueError(f"This drew {n_drawn} figures, and {n_shown} follow it:\n{step['code']}")
    if step["picture"]:
        save_figure(GUIDE / step["path"])
    output = f"\n```text\n{printed}```\n" if step["output"] else ""
    return step["block"] + output + (step["picture"] or "")


def run_page(page):
    """Run a page's blocks in order, and rewrite it if their output has changed."""
    before = page.read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        after = STEP.sub(partial(run_step, names={}), before)
    if after != before:
        page.write_text(after, "utf-8", newline="\n")


if __name__ == "__main__":
    # The guide's sites are simulated, so their alarms must reach nobody.
    os.environ.pop("SLOPECAST_NOTIFY", None)
    warnings.simplefilter("error", LookAheadWarning)
    plt.switch_backend("agg")
    pd.set_option("display.width", 100, "display.max_columns", None)
    for page in sys.argv[1:] or sorted(GUIDE.glob("*.md")):
        print(f"Running {Path(page).name}", flush=True)
        run_page(Path(page))
