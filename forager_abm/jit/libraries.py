"""numba optimises each function and makes machine code of it. These leave that to the caller."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack


def optimise(library: Any) -> None:
    """LLVM's level 2. At 3 it takes longer, and leaves a run's loop a fifth slower."""
    passes, builder = library._codegen._module_pass_manager(opt=2)
    passes.run(library._final_module, builder)


class TrialLibrary(JITCodeLibrary):
    """Code that runs only to be compared with Python, so it is not worth optimising."""

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to make it small. numba's own passes take a fifth of a whole compile."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass


class LinkedLibrary(TrialLibrary):
    """Code that only gets inlined. Optimising it here and in each caller would take seconds."""

    key = ""  # in the cache, if it is one of `pieces.py`
    unsaved: Any = None
    separate: tuple[Any, ...] = ()  # the machine code that it calls: see `separating.py`
    _whole: Any = None

    def finalize(self) -> None:
        """Nothing is linked yet, or each function would be copied into every caller above it."""
        self._reload_init.update(*(one._reload_init for one in self._linking_libraries))
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        if self._whole is None:
            self._whole = _own_module(self).clone()
            for library in libraries_in(self)[1:]:
                self._whole.link_in(_own_module(library), preserve=True)
        return self._whole


def _own_module(library: Any) -> Any:
    if not any(True for _ in library._final_module.functions) and not library._shared_module:
        return library._final_module  # it only names machine code
    return JITCodeLibrary._get_module_for_linking(library)


def libraries_in(library: Any, through_linked_ones: bool = False) -> list[Any]:
    """It and all that it calls. Callers come first, as LLVM links only what is called already."""
    callees_first: dict[Any, None] = {}

    def visit(one: Any) -> None:
        if one not in callees_first:
            is_linked = one is not library and not isinstance(one, LinkedLibrary)
            for callee in () if is_linked and not through_linked_ones else one._linking_libraries:
                visit(callee)
            callees_first[one] = None

    visit(library)
    return list(reversed(callees_first))


class HelperLibrary(LinkedLibrary):
    """One of numba's own functions, such as `np.clip`. It becomes machine code only on demand."""

    def get_pointer_to_function(self, name: str) -> Any:
        self._ensure_finalized()
        is_defined = any(one.name == name for one in self.get_defined_functions())
        return self._executable.get_pointer_to_function(name) if is_defined else 0

    def serialize_using_object_code(self) -> Any:
        return self._executable.serialize_using_object_code()

    @cached_property
    def _executable(self) -> Any:
        library: Any = JITCodeLibrary(self.codegen, self.name)
        library.enable_object_caching()
        library._final_module = self._final_module.clone()
        library._linking_libraries = self._linking_libraries
        with global_compiler_lock:
            library.finalize()
        return library


@contextmanager
def deferring_helpers() -> Iterator[None]:
    """Inside, with the compiler's lock held, numba's helpers get a `HelperLibrary`."""
    codegen: Any = cpu_target.target_context.codegen()
    if "set_env" in vars(codegen):  # one compile is inside another
        yield
        return
    usual_library, usual_set_env = codegen.create_library, codegen.set_env

    def create_library(name: str) -> Any:
        flags = ConfigStack.top_or_none()
        is_helper = flags and flags.forceinline and flags.no_cpython_wrapper
        return HelperLibrary(codegen, name) if is_helper else usual_library(name)

    def set_env(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):  # or whatever inlines the helper will set it
            usual_set_env(name, environment)

    codegen.create_library, codegen.set_env = create_library, set_env
    try:
        yield
    finally:
        del codegen.create_library, codegen.set_env
