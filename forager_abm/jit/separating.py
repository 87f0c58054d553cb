"""Makes machine code of a large function by itself, for the loop to call rather than inline.

LLVM's time grows faster than a function's size, and beside so much work a call costs nothing.
"""

import re
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

from forager_abm.jit.libraries import LinkedLibrary, libraries_in, optimise
from forager_abm.jit.temporaries import with_plain_temporaries

LARGE = 350_000  # bytes of LLVM's code, with all that the function calls
_loaded: list[Any] = []  # libraries and environments, which numba holds only weakly


class Separate(NamedTuple):
    """One function's machine code. Whatever calls it is saved together with it."""

    symbol: str
    saved: Any
    environments: list[Any]
    has_addresses: bool  # then it holds for this process only

    def load(self) -> None:
        codegen = cpu_target.target_context.codegen()
        if not codegen._engine.is_symbol_defined(self.symbol):
            _keep(codegen.unserialize_library(self.saved), self.environments)


class SeparateLibrary(JITCodeLibrary):
    symbol: str

    def _optimize_final_module(self) -> None:
        optimise(self)
        hide_helpers(self._final_module, self.symbol)


def separated_if_large(result: Any) -> Any:
    """numba's result, whose library now only names the machine code, if the function is large."""
    linked, symbol = result.library, result.fndesc.mangled_name
    if sum(len(one._final_module.as_bitcode()) for one in libraries_in(linked)) < LARGE:
        return result
    code = str(linked._get_module_for_linking())
    code = re.sub(r"(?m)^(attributes #.*) alwaysinline", r"\1 inlinehint", code)
    library = SeparateLibrary(linked.codegen, linked.name)
    library.enable_object_caching()
    library.symbol = symbol
    library._final_module = llvm.parse_assembly(with_plain_temporaries(code))
    library._final_module.get_function(symbol).linkage = "external"
    library.finalize()
    _keep(library, environments := environments_of(library._final_module))
    saved = library.serialize_using_object_code()
    own = Separate(symbol, saved, environments, library.has_dynamic_globals)
    stub = LinkedLibrary(linked.codegen, linked.name)
    stub.separate = *separate_in(linked), own
    return result._replace(library=stub)


def separate_in(library: Any) -> tuple[Separate, ...]:
    """All that this library calls of them, in an order in which they can be loaded."""
    libraries = reversed(libraries_in(library, through_linked_ones=True))
    found = {one.symbol: one for each in libraries for one in getattr(each, "separate", ())}
    return tuple(found.values())


def hide_helpers(module: Any, symbol: str) -> None:
    """numba numbers its helpers afresh in each process, so saved ones must answer to no name."""
    for function in module.functions:
        if not (function.is_declaration or function.name.startswith((symbol, "NRT_"))):
            function.linkage = "internal"


def environments_of(module: Any) -> list[Any]:
    """`print` needs that of its function."""
    found = (lookup_environment(variable.name) for variable in module.global_variables)
    return [one for one in found if one and one.can_cache()]


def _keep(library: Any, environments: list[Any]) -> None:
    _loaded.extend((library, environments))
    for environment in environments:
        library.codegen.set_env(environment.env_name, environment)
