"""Check requests, and word counts. This loads no library, so that the alerts start at once."""

from importlib import import_module
from typing import Any

_PACKAGES = {"PyEMD": "EMD-signal", "pywt": "PyWavelets", "shap": "shap", "sktime": "sktime"}
_DEFAULT_COVERAGE = 0.9


def require(module: str, feature: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = _PACKAGES.get(module, module)
        raise ModuleNotFoundError(
            f"{feature} needs {package}. Install it with: pip install {package}", name=module
        ) from error


def counted(count: Any, noun: str) -> str:
    """Write a count with its noun, as in "1 row" and "2,500 rows". It may be text already."""
    written = count if isinstance(count, str) else f"{count:,}"
    return f"{written} {noun}{'' if written == '1' else 's'}"


def resolve_coverage(coverage: float, level: float | None) -> float:
    """Return the share that an interval should hold, which may be given as `level`."""
    if level is None:
        return coverage
    if coverage not in (_DEFAULT_COVERAGE, level):
        raise ValueError(f"level={level} is another name for coverage={coverage}. Give only one.")
    return level
