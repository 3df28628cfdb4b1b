"""A cached kernel is used again, but never after an edit to anything that is compiled into it."""

import subprocess
import sys

FILES = {
    "sizes.py": "SIZE = 1",
    "steps.py": """
from sizes import SIZE
from slopecast._utils import loop_step

@loop_step
def step(x):
    return x + SIZE
""",
    "kernels.py": """
from slopecast._utils import compiled_exactly
from steps import step

@compiled_exactly
def kernel(x):
    return [step(x) for _ in range(1)][0]
""",
}
PROGRAM = "from kernels import kernel; print(kernel(10), len(kernel.stats.cache_hits))"


def test_an_edit_in_another_file_recompiles(tmp_path):
    def result_and_hits():
        printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], cwd=tmp_path)
        return [*map(int, printed.split())]

    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert result_and_hits() == [11, 0]
    assert result_and_hits() == [11, 1]
    (tmp_path / "steps.py").write_text(FILES["steps.py"].replace("+", "-"))
    assert result_and_hits() == [9, 0]
    (tmp_path / "sizes.py").write_text("SIZE = 5")
    assert result_and_hits() == [5, 0]
