"""How kernels are compiled: once for all processes, and free of the interpreter's lock."""

from numba import njit

compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)
