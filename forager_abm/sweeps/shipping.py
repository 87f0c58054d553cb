"""Pickles a job with the user's code inside it, since a worker may be unable to import that."""

import io
import itertools
import pickle
import random
import sys
from contextlib import suppress
from functools import lru_cache, reduce
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from forager_abm.usercode.copying import CODE, library_global, recipe_for
from forager_abm.usercode.importing import Program
from forager_abm.usercode.origins import is_users_module


class UnsendableError(ValueError):
    """The job holds something that no other process can be given."""


def pack(job: Any) -> bytes:
    packer = _Packer(file := io.BytesIO())
    try:
        packer.dump(job)
    except (TypeError, pickle.PicklingError) as error:
        raise UnsendableError(
            f"the runs cannot be sent to another process ({error}). Make that in __init__, "
            'or put the class in a file and name it, as in "model.py:Class"'
        ) from None
    finally:
        for module in packer.by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


class _Packer(cloudpickle.Pickler):
    """A named file travels as its text, and a script's or imported module's code as it is now."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: list[ModuleType] = []

    def reducer_override(self, thing: Any) -> Any:
        is_cached = hasattr(type(thing), "cache_clear")
        is_view = type(thing) is np.ndarray and thing.base is not None and thing.flags.writeable
        if is_view or type(thing) is itertools.count:
            return recipe_for(thing)
        if not (is_cached or isinstance(thing, CODE)):
            return self._as_an_import(thing)
        name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
        if is_users_module(name):
            module = sys.modules.get(name)
            if recipe := _from_its_file(thing, module):
                return recipe
            if module and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                self.by_value.append(module)
            if is_cached:
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)

    def _as_an_import(self, thing: Any) -> Any:
        """The global generators, and any module's global that cannot be pickled."""
        if isinstance(thing, random.Random | np.random.RandomState) and library_global(thing):
            return resolve_name, (library_global(thing),)
        modules = (module for module in self.by_value if module.__name__ != "__main__")
        for module in () if type(thing) in self.dispatch_table else modules:
            for name in (name for name, value in vars(module).items() if value is thing):
                try:
                    thing.__reduce_ex__(4)
                except TypeError:
                    return resolve_name, (f"{module.__name__}:{name}",)
        return NotImplemented


def _from_its_file(thing: Any, module: Any) -> Any:
    if not (origin := getattr(module, "__forager_source__", None)):
        return None
    imports, source = origin
    path = () if thing is module else tuple(thing.__qualname__.split("."))
    with suppress(AttributeError):  # such as a lambda
        if reduce(getattr, path, module) is thing:
            return _find, (imports.program, source.module, path)
    return None


def _find(program: Program, module: str, path: tuple[str, ...]) -> Any:
    return reduce(getattr, path, program.imports().module(module))


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
