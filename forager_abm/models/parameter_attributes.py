"""Lets `model.alpha` read a parameter, and `model.alpha = 0.9` set it."""

from collections.abc import Collection
from typing import Any

UNSET: Any = object()


class ParameterAttribute:
    """On a model that has no such parameter, or not yet, it is an ordinary attribute."""

    def __init__(self, name: str, default: Any = UNSET) -> None:
        self.name, self.default = name, default

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self if self.default is UNSET else self.default
        if self.name in model._parameter_names:
            return getattr(model.params, self.name)
        if (value := vars(model).get(self.name, self.default)) is UNSET:
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self.name!r}")
        return value

    def __set__(self, model: Any, value: Any) -> None:
        if self.name in model._parameter_names:
            model.set_parameters(**{self.name: value})
        else:
            vars(model)[self.name] = value


def preset(model: Any, root: type, names: Collection[str]) -> dict[str, Any]:
    """Parameters that a subclass of `root` set in its body, or before it called `__init__`."""
    found = {}
    for base in reversed(type(model).__mro__[: type(model).__mro__.index(root)]):
        for name in [name for name in vars(base) if name in names]:
            if not hasattr(value := getattr(base, name), "__get__"):
                setattr(base, name, ParameterAttribute(name, value))
                found[name] = value
    return found | {name: vars(model).pop(name) for name in list(vars(model)) if name in names}


def add_to(root: type, names: frozenset[str]) -> None:
    """Give the class an attribute for each of these parameters, unless the name is in use."""
    for name in names.difference(vars(root)):
        if not hasattr(root, name):
            setattr(root, name, ParameterAttribute(name))
