"""How kernels are compiled: once for all processes, and free of the interpreter's lock."""

import contextlib
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def _ingredients(function: Any, seen: set[Any]) -> Iterator[bytes]:
    """Yield all that is compiled into a kernel: the files of what it calls, and its constants."""
    seen.add(function)
    yield _file_digest(inspect.getfile(function))
    for name in _global_names(function.__code__):
        value = function.__globals__.get(name)
        if hasattr(value, "py_func"):
            if value.py_func not in seen:
                yield from _ingredients(value.py_func, seen)
        elif hasattr(value, "_fields"):
            yield pickle.dumps(value._fields) + repr(value).encode()
        elif not (callable(value) or inspect.ismodule(value)):
            yield pickle.dumps(value)


class _SourceCache(FunctionCache):
    """numba's own cache watches only the kernel's file, and so outlives an edit to another."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        sources = hashlib.sha256(b"".join(_ingredients(self._py_func, set()))).hexdigest()
        return *super()._index_key(signature, codegen), sources, _file_digest(__file__)


def _compiler(**options: Any) -> Any:
    def compile_kernel(function: Callable[..., Any]) -> Any:
        kernel = njit(nogil=True, error_model="numpy", **options)(function)
        # numba may find no folder to write to, as in a read-only container.
        with contextlib.suppress(RuntimeError):
            kernel._cache = _SourceCache(function)
        return kernel

    return compile_kernel


# Sums may be reordered, which lets them vectorise.
compiled = _compiler(fastmath={"reassoc", "contract", "nsz"})
# Reordered code rounds one way when fresh and another from the cache, and training magnifies that.
compiled_exactly = _compiler()
inlined = njit(inline="always")
# A step of one long loop, merged into it by the optimiser and callable from kernels only. It
# compiles in a fraction of the time that `inlined` takes on steps that call other steps.
loop_step = njit(
    error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
