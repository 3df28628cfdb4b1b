"""How kernels are compiled: once for all processes, and free of the interpreter's lock."""

from typing import Any

from numba import njit

_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
compiled = njit(cache=True, nogil=True, **_ARITHMETIC)
inlined = njit(inline="always", **_ARITHMETIC)
