"""Reads a user's code for what it touches, such as ways in which one run could affect another."""

import dis
import math
import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from forager_abm.core.offers import is_built_in
from forager_abm.jit.digest import PACKAGE, closure_values, is_plain_function, package_of

DATA = (int, float, str, tuple, list, dict, set, np.ndarray, np.ufunc, type(None))
BY_NAME = ("getattr", "vars", "__dict__", "attrgetter")


class Leaks(NamedTuple):
    may_draw: bool  # from a global generator. If in doubt, it may
    assigned: frozenset[str]  # the names of the attributes and globals that it assigns to
    attributes: frozenset[str] | None  # all that it may read of anything. None if in doubt


@lru_cache(maxsize=256)
def leaks_of(cls: type) -> Leaks:
    may_draw, assigned, seen, waiting = False, set(), set(), list[Any]([cls])
    attributes, is_plain = set[str](), True
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen or _is_harmless(thing):
            continue
        seen.add(id(thing))
        if isinstance(thing, type) and not _is_librarys(thing):
            members = [one for name, one in vars(thing).items() if _is_authors(name, one)]
            waiting += [*thing.__bases__, *map(_function_in, members)]
        elif is_plain_function(thing) and "-packages" not in thing.__code__.co_filename:
            waiting += [*closure_values(thing), *(thing.__defaults__ or ())]
            for one, following in pairwise(_instructions(thing.__code__)):
                value = thing.__globals__.get(one.argval) if one.opname == "LOAD_GLOBAL" else None
                waiting.append(value)
                may_draw |= one.opname == "IMPORT_NAME"
                may_draw |= value is np and following.argval == "random"
                if one.opname in ("STORE_ATTR", "STORE_GLOBAL"):
                    assigned.add(one.argval)
                if one.opname in ("LOAD_ATTR", "LOAD_GLOBAL"):
                    attributes.add(one.argval)
                    is_plain &= one.argval not in BY_NAME and not _may_read_for_it(value)
        else:
            may_draw = True
    return Leaks(may_draw, frozenset(assigned), frozenset(attributes) if is_plain else None)


def _may_read_for_it(thing: Any) -> bool:
    """Our code is not followed. Our plain records, such as a picture's shapes, read nothing."""
    is_record = isinstance(thing, type) and issubclass(thing, tuple)
    return package_of(thing) == PACKAGE and not is_record


def reads_only_states(brain: type) -> bool:
    attributes = leaks_of(brain).attributes or frozenset()
    is_all_theirs = not any(map(is_built_in, brain.__mro__))
    return is_all_theirs and attributes & {"state", "features", "next_features"} == {"state"}


def _is_harmless(thing: Any) -> bool:
    is_ours = isinstance(thing, type | FunctionType) and package_of(thing) in (PACKAGE, "builtins")
    return is_ours or isinstance(thing, DATA) or thing is np or thing is math


def _is_authors(name: str, member: Any) -> bool:
    return not name.startswith("__") or isinstance(member, FunctionType)


def _is_librarys(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    return package_of(cls) in sys.stdlib_module_names or "-packages" in file


def _function_in(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
