import ast
import subprocess
import sys
from pathlib import Path

import pytest

import slopecast

ROOT = Path(slopecast.__file__).parent
# A module may import from its own package and from the layers below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"report"},
    {"plotting"},
    {"sktime", "studies"},
    {"forecaster", "recipes"},
    {"comparators", "compose", "decomposition", "feature_selection", "neural", "preprocessing"},
    {"audit", "inspection", "intervals", "metrics", "trend"},
    {"model_selection"},
    {"datasets"},
    {"preparation"},
    {"alerts", "baselines", "io", "windows"},
    {"_base"},
    {"_columns", "_constraints", "_lookahead"},
    {"_compat", "_layout", "_origins", "optimize", "signal"},
    {"__version__", "_extras", "_parallel", "_typing", "exceptions"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_downward():
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for package, *rest in imports(path):
            if package == "slopecast":
                assert rest[0] == own or DEPTH[rest[0]] > DEPTH[own], path
            assert package not in {"torch", "skorch"} or own == "neural", path
            if package == "sklearn" and any(name.startswith("_") for name in rest):
                assert own == "_compat", path


@pytest.mark.parametrize("names", ["__version__", "make_windows, VMDDecomposer, backtest"])
def test_import_loads_neither_torch_nor_matplotlib(names):
    code = f"from slopecast import {names}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib"} & set(loaded)
