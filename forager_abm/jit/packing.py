"""An instance, laid out as a C struct for the length of a compiled call.

Numbers are copied in, and back afterwards. Arrays, generators and other instances are pointed to.
"""

import ctypes
import struct
import sys
from array import array
from functools import cache, cached_property, lru_cache
from itertools import chain
from types import FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from forager_abm.jit.decorators import is_compiled, is_declaration
from forager_abm.jit.digest import PACKAGE, digest, function_digest, package_of, value_digest

type Kind = tuple[Any, ...]
"""What an attribute holds: a word such as "float" or "array", then whatever else types it."""

BOOL, INT, FLOAT = ("bool",), ("int",), ("float",)
WIDENING = (BOOL, INT, FLOAT)
NUMBERS: dict[type, Kind] = {bool: BOOL, int: INT, float: FLOAT} | {
    np.dtype(code).type: kind
    for codes, kind in (("?", BOOL), (np.typecodes["AllInteger"], INT), ("efd", FLOAT))
    for code in codes
}
FORMATS = {"bool": "?7x", "int": "q", "float": "d"}
SHORT_ROW = 8
CONTIGUOUS, WRITEABLE = 0x1, 0x400  # among an array's flags

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_floats_at_first: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()


class Field(NamedTuple):
    kind: Kind
    word: int  # where it begins in the struct


class Layout:
    """The struct of instances of one class whose attributes are of the same kinds."""

    def __init__(
        self, cls: type, code: str, names: tuple[str, ...], kinds: tuple[Kind, ...]
    ) -> None:
        self.cls, self.fields = cls, {}
        self.name = f"{cls.__name__}_{digest(code, names, kinds)}"
        self.numbers: list[tuple[str, int | slice]] = []  # what compiled code can change, and where
        formats: list[str] = []
        for name, kind in zip(names, kinds, strict=True):
            self.fields[name] = Field(kind, len(formats))
            parts = kind[1:] if kind[0] == "tuple" else [kind]
            if kind in WIDENING:
                self.numbers.append((name, len(formats)))
            elif kind[0] == "tuple":
                self.numbers.append((name, slice(len(formats), len(formats) + len(parts))))
            formats += [FORMATS.get(part[0], "Q") for part in parts]
        self.struct = struct.Struct("=" + "".join(formats or ["8x"]))

    @cached_property
    def users_methods(self) -> dict[str, FunctionType]:
        members = {name: one for base in self.cls.__mro__[::-1] for name, one in vars(base).items()}
        return {
            name: one
            for name, one in members.items()
            if type(one) is FunctionType and package_of(one) != PACKAGE and name not in self.fields
        }

    @cached_property
    def has_users_methods(self) -> bool:
        """Here, or in any instance that this one holds."""
        held = [kind[1] for kind, _ in self.fields.values() if kind[0] in ("instance", "instances")]
        return bool(self.users_methods) or any(one.has_users_methods for one in held)

    def __repr__(self) -> str:
        return self.name


_layout = lru_cache(maxsize=4096)(Layout)


class Members(NamedTuple):
    data: list[str]  # the names of what the class bodies define, other than code
    our_code: str  # a digest of the package's methods, which never change in a process
    their_code: list[FunctionType]


@lru_cache(maxsize=1024)
def _members(cls: type, version: tuple[Any, ...]) -> Members:
    """`version` changes when the class is patched."""
    data, methods = [], []
    for base in reversed(cls.__mro__[:-1]):
        for name, member in vars(base).items():
            function = getattr(member, "fget", None) or getattr(member, "__func__", member)
            if isinstance(function, FunctionType) and not name.startswith("__annotate"):
                methods.append((base.__name__, name, function))
            elif not (name.startswith(("__", "_abc_")) or is_declaration(name, member)):
                data += [name] * (not hasattr(member, "__get__"))
    if package_of(cls) == PACKAGE:  # its words, such as its page's name, are never compiled in
        data = [name for name in data if name == "actions" or not _is_text(getattr(cls, name))]
    theirs = [method for *_, method in methods if package_of(method) != PACKAGE]
    ours = [(*names, method in theirs or function_digest(method)) for *names, method in methods]
    return Members(data, digest(ours), theirs)


def members_of(cls: type) -> tuple[dict[str, Any], str]:
    """What a class's body holds other than code, and a digest of its methods."""
    members = [vars(base) for base in cls.__mro__[:-1]]
    if package_of(cls) == PACKAGE:
        version: Any = map(id, chain.from_iterable(one.values() for one in members))
    else:  # each run has its own copies of a user's data
        items = chain.from_iterable(one.items() for one in members)
        version = (member if type(member) is FunctionType else name for name, member in items)
    names, code, theirs = _members(cls, tuple(version))
    data = {name: getattr(cls, name) for name in names}
    return data, value_digest(code, *theirs) if theirs else code


def class_digest(cls: type) -> str:
    """Changes with anything in the class that could change what it does."""
    data, code = members_of(cls)
    return code if package_of(cls) == PACKAGE else value_digest(code, data)


def remember_floats(instance: Any) -> None:
    """An attribute that `__init__` made a float stays one, also after `self.total = 0`."""
    floats = {name for name, value in vars(instance).items() if type(value) is float}
    _floats_at_first[type(instance)] = floats


@lru_cache(maxsize=4096)
def _number_kinds(
    cls: type, names: tuple[str, ...], types: tuple[type, ...]
) -> tuple[Any, list[int]]:
    """The kind of each attribute that is a number, and where the others are, the last first."""
    floats = _floats_at_first.get(cls, ())
    kinds = [NUMBERS.get(kind) for kind in types]
    kinds = [
        FLOAT if kind and name in floats else kind for name, kind in zip(names, kinds, strict=True)
    ]
    return kinds, [index for index, kind in enumerate(kinds) if not kind][::-1]


class Packed:
    """An instance and all that it holds, packed. `unpack` copies back the numbers that changed."""

    def __init__(self, instance: Any) -> None:
        self.instance = instance
        self._classes: dict[type, tuple[dict[str, Any], str]] = {}
        self._seen: dict[int, tuple[Kind, int]] = {}
        self._structs: list[tuple[Any, Layout, array[int], array[int]]] = []
        self._kept: list[Any] = []  # all that the structs point to
        (_, self.layout), self.address = self._pack_instance(instance)

    def unpack(self) -> None:
        for instance, layout, memory, before in self._structs:
            if memory != before:
                words, old = layout.struct.unpack(memory), layout.struct.unpack(before)
                for name, place in layout.numbers:
                    if words[place] != old[place]:
                        vars(instance)[name] = words[place]
                before[:] = memory

    def _pack_instance(self, instance: Any) -> tuple[Kind, int]:
        if found := self._seen.get(id(instance)):
            return found
        self._seen[id(instance)] = ("refused", "leads back to the object that holds it"), 0
        cls: Any = type(instance)
        if cls not in self._classes:
            self._classes[cls] = members_of(cls)
        data, code = self._classes[cls]
        attributes = data | vars(instance)
        names, words = tuple(attributes), list(attributes.values())
        numbers, others = _number_kinds(cls, names, tuple(map(type, words)))
        kinds = list(numbers)
        for index in others:
            kinds[index], word = self._pack(words[index])
            words[index : index + 1] = word if type(word) is tuple else (word,)
        layout = _layout(cls, code, names, tuple(kinds))
        memory = array("Q", layout.struct.pack(*words))
        self._structs.append((instance, layout, memory, memory[:]))
        self._kept.append(attributes)
        self._seen[id(instance)] = found = ("instance", layout), memory.buffer_info()[0]
        return found

    def _pack(self, value: Any) -> tuple[Kind, Any]:
        if type(value) is np.ndarray and value.ndim and value.dtype.kind in "biufV":
            return _array_kind(value.dtype, value.shape, value.flags.num), id(value)
        if is_compiled(type(value)):
            return self._pack_instance(value)
        if isinstance(value, np.random.Generator):
            is_pcg64 = type(value.bit_generator) is np.random.PCG64 and _is_pcg64_as_expected()
            return ("generator", is_pcg64), _bitgen_address(value.bit_generator)
        if type(value) is tuple and value and all(type(item) in NUMBERS for item in value):
            return ("tuple", *(NUMBERS[type(item)] for item in value)), value
        if _is_constant(value):
            return ("constant", repr(value), value), 0
        if isinstance(value, list | tuple) and value and is_compiled(type(value[0])):
            return self._pack_instances(value)
        return ("refused", _what_is_wrong_with(value)), 0

    def _pack_instances(self, instances: list[Any] | tuple[Any, ...]) -> tuple[Kind, int]:
        kinds, addresses = zip(*map(self._pack, instances), strict=True)
        if len(set(kinds)) > 1 or kinds[0][0] != "instance":
            return ("refused", "holds objects whose classes or attributes differ"), 0
        self._kept.append(pointers := np.array(addresses, np.uintp))
        return ("instances", kinds[0][1], 1 if len(instances) == 1 else None), id(pointers)


@lru_cache(maxsize=4096)
def _array_kind(dtype: np.dtype, shape: tuple[int, ...], flags: int) -> Kind:
    """A lone forager's arrays and a short row of floats have their lengths compiled in."""
    last, is_table = shape[-1], len(shape) == 2 and dtype.kind == "f"
    known = last if (last == 1 and len(shape) <= 2) or (is_table and last <= SHORT_ROW) else None
    return "array", dtype, len(shape), bool(flags & CONTIGUOUS), bool(flags & WRITEABLE), known


def _bitgen_address(bits: Any) -> int:
    return _capsule_pointer(bits.capsule, b"BitGenerator")  # type: ignore[no-any-return]


@cache
def _is_pcg64_as_expected() -> bool:
    """Whether its state is two native 128-bit numbers. Compilers without those lay it out anew."""
    bits, pointer = np.random.PCG64(0), ctypes.c_void_p.from_address
    place = pointer(pointer(_bitgen_address(bits)).value or 0).value or 0
    numbers = [bits.state["state"][name].to_bytes(16, sys.byteorder) for name in ("state", "inc")]
    return ctypes.string_at(place, 32) == b"".join(numbers)


def _is_text(value: Any) -> bool:
    return all(isinstance(item, str) for item in (value if isinstance(value, tuple) else [value]))


def _is_constant(value: Any) -> bool:
    if type(value) is tuple:
        return all(type(item) in NUMBERS or _is_constant(item) for item in value)
    return value is None or type(value) is str


def _what_is_wrong_with(value: Any) -> str:
    name = type(value).__name__
    if isinstance(value, list | dict | set) or package_of(type(value)) == "collections":
        return f"is a {name}. Make it a NumPy array in __init__"
    if isinstance(value, np.ndarray):
        return "is not an array of numbers with at least one axis"
    return f"is a {name}. If that class is yours, put @compiled on it too"
