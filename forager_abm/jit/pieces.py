"""Keeps compiled methods on disk one by one, as LLVM's code, for any later loop to inline.

So a world is compiled once, whichever brain, trainer or check comes to step it.
"""

import pickle
from contextlib import suppress
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from numba.core import types
from numba.core.registry import cpu_target

from forager_abm.jit import cache
from forager_abm.jit.digest import PACKAGE, digest, function_digest, package_of
from forager_abm.jit.instances import Instance
from forager_abm.jit.libraries import LinkedLibrary, libraries_in
from forager_abm.jit.separating import environments_of, hide_helpers, separate_in

PLAIN = (types.Number, types.Boolean, types.NoneType, types.Record, types.UnicodeType)


class Piece(NamedTuple):
    """Those parts of numba's result that a caller needs."""

    library: Any
    fndesc: Any
    signature: Any
    environments: list[Any]  # which numba holds only weakly


def key_of(function: FunctionType, args: tuple[Any, ...], checked: bool) -> str | None:
    """Only a method has one, and only if the names of its arguments' types say all about them."""
    is_method = bool(args) and isinstance(args[0], Instance)
    if not is_method or not all(isinstance(one, Instance) or _is_plain(one) for one in args):
        return None
    return digest(function.__qualname__, function_digest(function), args, checked)


def load(key: str, args: tuple[Any, ...]) -> Piece | None:
    with suppress(EOFError, pickle.UnpicklingError):  # then it is compiled anew
        saved = pickle.loads(cache.read(key) or b"")
        bitcode, symbol, names, returns, environments, separate = saved
        numba.core.runtime.rtsys.initialize(cpu_target.target_context)
        for one in separate:
            one.load()
        library = LinkedLibrary(cpu_target.target_context.codegen(), key)
        library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
        library.key, library.separate = key, separate
        described = {"mangled_name": symbol, "args": names, "argtypes": args, "restype": returns}
        fndesc = SimpleNamespace(**described, noalias=False, inline=True)
        return Piece(library, fndesc, returns(*args), environments)
    return None


def note(key: str, result: Any) -> None:
    """It is saved with the first entry that holds it, once that has passed its comparison."""
    if _is_plain(result.signature.return_type):
        result.library.key, result.library.unsaved = key, result


def save_all(entry_library: Any) -> None:
    for library in _inside(entry_library):
        if result := library.unsaved:
            fndesc, library.unsaved = result.fndesc, None
            described = fndesc.mangled_name, fndesc.args, result.signature.return_type
            hide_helpers(module := library._get_module_for_linking().clone(), fndesc.mangled_name)
            parts = module.as_bitcode(), *described, environments_of(module), separate_in(library)
            cache.write(library.key, pickle.dumps(parts))


def remove_all(entry_library: Any) -> None:
    for library in _inside(entry_library):
        cache.remove(library.key)


def _inside(entry_library: Any) -> list[LinkedLibrary]:
    return [one for one in libraries_in(entry_library) if getattr(one, "key", "")]


def _is_plain(kind: Any) -> bool:
    if isinstance(kind, types.BaseNamedTuple) and package_of(kind.instance_class) != PACKAGE:
        return False
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return _is_plain(kind.dtype) if isinstance(kind, types.Array) else isinstance(kind, PLAIN)
