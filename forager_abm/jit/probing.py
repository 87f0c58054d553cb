"""Asks the compiler what an instance's methods can do without."""

from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from forager_abm.jit.cache import remembered
from forager_abm.jit.compiling import compiling
from forager_abm.jit.decorators import CompileError
from forager_abm.jit.functions import Function
from forager_abm.jit.instances import Instance
from forager_abm.jit.packing import Packed

_answers: dict[str, bool] = {}


def would_compile(instance: Any, calls: dict[str, tuple[Any, ...]]) -> bool:
    """Whether those of these methods that it has can be compiled, for arguments like these."""
    layout = Packed(instance).layout
    kinds = {name: tuple(map(numba.typeof, arguments)) for name, arguments in calls.items()}

    @compiling()
    @global_compiler_lock
    def try_it() -> bool:
        kind = Instance(layout)
        try:
            for name, arguments in kinds.items():
                if method := kind.member(name):
                    Function(method, True, kind).compile(arguments)
        except CompileError:
            return False
        return True

    if (key := f"{layout.name} {kinds}") not in _answers:
        _answers[key] = remembered(key, try_it)
    return _answers[key]
