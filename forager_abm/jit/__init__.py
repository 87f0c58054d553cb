"""One rule, two speeds: plain classes run as Python, or are compiled by numba.

To stop a debugger inside compiled code too, set NUMBA_DISABLE_JIT=1.
"""

from forager_abm.jit.calling import exact_kernel, kernel
from forager_abm.jit.decorators import CompileError, compiled, is_compiled

__all__ = ["CompileError", "compiled", "exact_kernel", "is_compiled", "kernel"]
