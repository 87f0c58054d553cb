"""An instance, laid out as a C struct for the length of a compiled call.

Numbers are copied in, and back afterwards. Arrays, generators and other instances are pointed to.
"""

import ctypes
import struct
import sys
from array import array
from functools import cache, cached_property, lru_cache
from itertools import chain, starmap
from operator import is_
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
CODE = (FunctionType, property, staticmethod, classmethod)
CIRCULAR = ("refused", "leads back to the object that holds it"), 0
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


class ClassBody:
    """Tells quickly that a class has not been patched, which is asked at every packing."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.views = [vars(base).values() for base in cls.__mro__[:-1]]
        self.last: tuple[list[Any], Any] = [], None

    def members(self) -> Members:
        now, (before, members) = list(chain(*self.views)), self.last
        if len(now) != len(before) or not all(map(is_, now, before, strict=True)):
            # Each run has its own copies of a user's data, so only their types count.
            items = (item for base in self.cls.__mro__[:-1] for item in vars(base).items())
            version = ((name, one if type(one) in CODE else type(one)) for name, one in items)
            key: Any = tuple(version)
            self.last = now, (members := _members(self.cls, key))
        return members  # type: ignore[no-any-return]


_body_of = lru_cache(maxsize=1024)(ClassBody)


def members_of(cls: type) -> tuple[dict[str, Any], str]:
    """What a class's body holds other than code, and a digest of its methods."""
    names, code, theirs = _body_of(cls).members()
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


class Outline:
    """What the types of an instance's attributes tell of its layout. The values tell the rest."""

    def __init__(
        self, cls: type, code: str, names: tuple[str, ...], types: tuple[type, ...]
    ) -> None:
        self.cls, self.code, self.names = cls, code, names
        floats = _floats_at_first.get(cls, ())
        self.numbers = {
            index: FLOAT if names[index] in floats else NUMBERS[kind]
            for index, kind in enumerate(types)
            if kind in NUMBERS
        }
        rest = [index for index in range(len(types)) if index not in self.numbers]
        self.arrays = [index for index in rest if types[index] is np.ndarray]
        self.others = [index for index in reversed(rest) if types[index] is not np.ndarray]

    def layout(self, arrays: tuple[Any, ...], others: tuple[Kind, ...]) -> Layout:
        """From each array's dtype, shape and flags, and the kinds of the other attributes."""
        kinds = self.numbers | dict(zip(self.others, others, strict=True))
        kinds |= zip(self.arrays, starmap(_array_kind, arrays), strict=True)
        in_order = tuple(kinds[index] for index in range(len(kinds)))
        return _layout(self.cls, self.code, self.names, in_order)


_outline = lru_cache(maxsize=4096)(Outline)
_layout_of = lru_cache(maxsize=4096)(Outline.layout)


class Packed:
    """An instance and all that it holds, packed. `unpack` copies back the numbers that changed."""

    def __init__(self, instance: Any) -> None:
        self.instance = instance
        self._classes: dict[type, tuple[dict[str, Any], str]] = {}
        self._seen: dict[int, tuple[Kind, int]] = {}
        # Each instance, its layout, its memory now and at the last sync, and what that points to.
        self.structs: list[tuple[Any, Layout, array[int], array[int], dict[str, Any]]] = []
        self._lists: list[np.ndarray] = []  # of instances, which the structs point to
        (_, self.layout), self.address = self._pack_instance(instance)

    def unpack(self) -> None:
        for instance, layout, memory, before, _ in self.structs:
            if memory != before:
                words, old = layout.struct.unpack(memory), layout.struct.unpack(before)
                for name, place in layout.numbers:
                    if words[place] != old[place]:
                        vars(instance)[name] = words[place]
                before[:] = memory

    def writeable_arrays(self) -> list[np.ndarray]:
        held = (one for *_, attributes in self.structs for one in attributes.values())
        by_id = {id(one): one for one in held if type(one) is np.ndarray and one.flags.writeable}
        return list(by_id.values())

    def _pack_instance(self, instance: Any) -> tuple[Kind, int]:
        if found := self._seen.get(key := id(instance)):
            return found
        self._seen[key] = CIRCULAR
        cls: Any = type(instance)
        if cls not in self._classes:
            self._classes[cls] = members_of(cls)
        data, code = self._classes[cls]
        attributes = data | vars(instance)
        words, arrays, others = list(attributes.values()), [], []
        outline = _outline(cls, code, tuple(attributes), tuple(map(type, words)))
        for index in outline.arrays:
            arrays.append(((one := words[index]).dtype, one.shape, one.flags.num))
            words[index] = id(one)
        for index in outline.others:  # the last first, as a tuple takes several words
            kind, word = self._pack(words[index])
            others.append(kind)
            words[index : index + 1] = word if type(word) is tuple else (word,)
        layout = _layout_of(outline, tuple(arrays), tuple(others))
        memory = array("Q", layout.struct.pack(*words))
        self.structs.append((instance, layout, memory, memory[:], attributes))
        self._seen[key] = found = ("instance", layout), memory.buffer_info()[0]
        return found

    def _pack(self, value: Any) -> tuple[Kind, Any]:
        cls: Any = type(value)
        if cls is str or value is None:
            return ("constant", repr(value), value), 0
        if is_compiled(cls):
            return self._pack_instance(value)
        if isinstance(value, np.random.Generator):
            is_pcg64 = type(value.bit_generator) is np.random.PCG64 and _is_pcg64_as_expected()
            return ("generator", is_pcg64), _bitgen_address(value.bit_generator)
        if cls is tuple and value and all(type(item) in NUMBERS for item in value):
            return ("tuple", *(NUMBERS[type(item)] for item in value)), value
        if _is_constant(value):
            return ("constant", repr(value), value), 0
        if isinstance(value, list | tuple) and value and is_compiled(type(value[0])):
            return self._pack_instances(value)
        return _refused(cls), 0

    def _pack_instances(self, instances: list[Any] | tuple[Any, ...]) -> tuple[Kind, int]:
        kinds, addresses = zip(*map(self._pack, instances), strict=True)
        if len(set(kinds)) > 1 or kinds[0][0] != "instance":
            return ("refused", "holds objects whose classes or attributes differ"), 0
        self._lists.append(pointers := np.array(addresses, np.uintp))
        return ("instances", kinds[0][1], 1 if len(instances) == 1 else None), id(pointers)


class Bookmark:
    """The numbers and arrays of a packed instance as they are now. Generators are left out."""

    def __init__(self, packed: Any) -> None:
        self.arrays = [(one, one.copy()) for one in packed.writeable_arrays()]
        self.structs = [
            (vars(instance), dict(vars(instance)), memory, synced, memory[:])
            for instance, _, memory, synced, _ in packed.structs
        ]

    def go_back(self) -> None:
        for values, saved in self.arrays:
            values[...] = saved
        for attributes, saved_attributes, memory, synced, saved_memory in self.structs:
            attributes.clear()
            attributes.update(saved_attributes)
            memory[:] = synced[:] = saved_memory


def _array_kind(dtype: np.dtype, shape: tuple[int, ...], flags: int) -> Kind:
    """A lone forager's arrays and a short row of floats have their lengths compiled in."""
    if not shape or dtype.kind not in "biufV":
        return _refused(np.ndarray)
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


@lru_cache(maxsize=1024)
def _refused(cls: type) -> Kind:
    if issubclass(cls, list | dict | set) or package_of(cls) == "collections":
        return "refused", f"is a {cls.__name__}. Make it a NumPy array in __init__"
    if issubclass(cls, np.ndarray):
        return "refused", "is not an array of numbers with at least one axis"
    return "refused", f"is a {cls.__name__}. If that class is yours, put @compiled on it too"
