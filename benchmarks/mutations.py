"""Take out each guard, and each branch of one, and list the edits that no test notices.

An edit drops a `yield` or an `&=`, drops one side of an `and`, `or`, `&` or `|`, or fixes the
condition of an `if` or an `np.where`. An `if` that is marked as a shortcut changes no result, and
is left alone. Each edit is made in memory, in a forked process, so Linux or macOS.
"""

import argparse
import ast
import copy
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path

import numba  # noqa: F401  Loaded once here, and not in every fork.
import pandas  # noqa: F401
import pytest

ROOT = Path(__file__).resolve().parents[1]
ALERT_TESTS = ["tests/alerts/test_guards.py", "tests/alerts/test_health.py"]
ALERT_TESTS += ["tests/alerts/test_options.py", "tests/alerts/test_levels.py"]
SHORTCUT = "# a shortcut"
TYPED = ("annotation", "returns")
# The files that decide a level, and the tests that must notice.
TESTS = {
    "alerts/_plan.py": ALERT_TESTS,
    "alerts/_speeding.py": ALERT_TESTS,
    "alerts/_judgement.py": ALERT_TESTS,
    "alerts/_silence.py": ALERT_TESTS,
    "alerts/_site.py": ["tests/alerts/test_references.py", *ALERT_TESTS],
    "alerts/_gauges.py": ["tests/alerts/test_gauges.py"],
    "alerts/_gauge_levels.py": ["tests/alerts/test_gauges.py"],
    "alerts/_reference.py": ["tests/alerts/test_references.py"],
    "region/_decision.py": ["tests/region/test_decision.py"],
}


def replacements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield what may stand in a node's place."""
    is_logical = isinstance(getattr(node, "op", None), ast.BitAnd | ast.BitOr)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
        yield ast.parse("yield from ()").body[0]
    elif isinstance(node, ast.AugAssign) and is_logical:
        yield ast.Pass()
    elif isinstance(node, ast.BinOp) and is_logical:
        yield from (node.left, node.right)
    elif isinstance(node, ast.BoolOp):
        yield from node.values
    elif isinstance(node, ast.If):
        yield ast.If(ast.Constant(False), node.body, node.orelse)
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "np.where":
        never = ast.parse(f"np.zeros_like({ast.unparse(node.args[0])}, bool)").body[0].value
        yield ast.Call(node.func, [never, *node.args[1:]], [])


def edits(path: Path) -> Iterator[tuple[str, ast.Module]]:
    """Yield a description of each edit, and the edited module."""
    tree, lines = ast.parse(path.read_text()), path.read_text().splitlines()
    annotations = [getattr(node, key, None) for node in ast.walk(tree) for key in TYPED]
    types = {part for one in annotations if one for part in ast.walk(one)}
    for node in ast.walk(tree):
        if node in types or (isinstance(node, ast.If) and SHORTCUT in lines[node.lineno - 1]):
            continue
        for new in replacements(node):
            # To a deep copy, the node looks as if it had been copied already.
            edited = copy.deepcopy(tree, {id(node): ast.copy_location(copy.deepcopy(new), node)})
            old_text, new_text = (ast.unparse(one).splitlines()[0][:70] for one in (node, new))
            yield f"{path.name}:{node.lineno}  {old_text}  ->  {new_text}", edited


def is_noticed(path: Path, module: ast.Module, tests: list[str]) -> bool:
    """Run the tests with `module` in place of the file."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    code, load = compile(ast.fix_missing_locations(module), path, "exec"), SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: (
        code if Path(self.path).resolve() == path else load(self, name)
    )
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os._exit(pytest.main(["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", *tests]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(TESTS), help=f"any of {list(TESTS)}")
    parser.add_argument("--lines", type=int, nargs="+", help="edit only these")
    options = parser.parse_args()
    os.chdir(ROOT)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # In place of this folder, whose alerts.py would hide the tests of that name.
    sys.path[0] = str(ROOT / "src")
    for file in options.files:
        path = ROOT / "src/slopecast" / file
        if is_noticed(path, ast.parse(path.read_text()), TESTS[file]):
            sys.exit(f"The tests of {file} fail without any edit.")
        outcomes = []
        for description, module in edits(path):
            if not options.lines or int(description.split()[0].split(":")[1]) in options.lines:
                outcomes.append(is_noticed(path, module, TESTS[file]))
                if not outcomes[-1]:
                    print("Unnoticed:", description, flush=True)
        print(f"{file}: {sum(outcomes)} of {len(outcomes)} edits are noticed.", flush=True)
