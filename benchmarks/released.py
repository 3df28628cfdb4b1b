"""Run code against the 0.2.0 release, taken from git, to compare with it in one run."""

import io
import os
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from tempfile import gettempdir

RELEASE = "379bc62"
ROOT = Path(__file__).parents[1]


@cache
def released_source() -> Path:
    """Return a folder that holds the released package."""
    folder = Path(gettempdir(), f"slopecast-{RELEASE}")
    if not (folder / "src").exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder / "src"


def environment(released: bool) -> dict[str, str]:
    """Return the environment in which a subprocess imports the release, or this checkout."""
    return os.environ | {"PYTHONPATH": str(released_source() if released else ROOT / "src")}
