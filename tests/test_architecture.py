import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import slopecast

ROOT = Path(slopecast.__file__).parent
# A module may import from its own package and from the layers below it.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"site", "studies"},
    {"report"},
    {"monitor"},
    {"plotting"},
    {"region", "sktime"},
    {"forecaster"},
    {"alerts", "recipes", "_pretrain"},
    {
        "decomposition",
        "feature_extraction",
        "feature_selection",
        "intervals",
        "neural",
        "regressors",
        "thresholds",
    },
    {"audit", "inspection", "metrics", "model_selection"},
    {"windows"},
    {"datasets"},
    {"io", "preparation"},
    {"motion"},
    {"records"},
    {"optimize", "signal"},
    {"__version__", "_utils", "exceptions"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.fixture(scope="module")
def imported():
    """Each import in the source: its file, that file's package, and the dotted name's parts."""
    return [
        (path, path.relative_to(ROOT).parts[0].removesuffix(".py"), parts)
        for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}
        for parts in imports(path)
    ]


def between_packages(imported):
    for path, own, (package, *rest) in imported:
        if package == "slopecast" and rest[0] != own:
            yield path, own, rest


def test_imports_point_downward(imported):
    for path, own, (other, *_) in between_packages(imported):
        assert DEPTH[other] > DEPTH[own], f"{path} imports {other}"


def test_packages_meet_only_through_their_init(imported):
    for path, _, (other, *names) in between_packages(imported):
        assert len(names) <= 1, f"{path} reaches into {other}.{names[0]}"
        assert not any(name.startswith("_") for name in names), f"{path} imports {names}"


def test_torch_and_private_scikit_learn_names_stay_in_one_place(imported):
    for path, own, (package, *rest) in imported:
        assert package not in {"torch", "skorch"} or own == "neural", path
        if package == "sklearn" and any(name.startswith("_") for name in rest):
            assert path.name == "_compat.py", path


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


@pytest.mark.parametrize("names", ["__version__", "make_windows, VMDDecomposer, backtest"])
def test_import_loads_neither_torch_nor_matplotlib(names):
    code = f"from slopecast import {names}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib"} & set(loaded)


def test_the_alerts_start_without_scikit_learn():
    code = "from slopecast import assess_alerts; import sys; print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
