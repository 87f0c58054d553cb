"""The fence around a user's world and brains: isolation going in, and blame coming out."""

from collections.abc import Iterable
from types import TracebackType
from typing import Any

from forager_abm.core.offers import is_built_in
from forager_abm.jit import CompileError, is_compiled
from forager_abm.usercode.errors import UserCodeError, culprit, describe_failure
from forager_abm.usercode.isolation import Isolation


class Guard:
    """`with guard:` goes around every call into them. With built-in classes it does nothing."""

    def __init__(self, world: type | None, brains: Iterable[type], seed: int) -> None:
        roles = ({world: "world"} if world else {}) | dict.fromkeys(brains, "brain")
        self.compiles = all(map(is_compiled, roles))
        self.roles = {cls: role for cls, role in roles.items() if not is_built_in(cls)}
        self.isolation = Isolation(self.roles, seed) if self.roles else None
        self._inside: list[Any] = []

    def __enter__(self) -> None:
        if self.isolation:
            self._inside.append(inside := self.isolation.entered())
            inside.__enter__()

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if not self.isolation:
            return
        self._inside.pop().__exit__(None, None, None)
        is_explained = isinstance(error, UserCodeError | CompileError | MemoryError)
        if isinstance(error, Exception | SystemExit) and not is_explained:
            if cls := culprit(error, self.roles):
                who = f"{self.roles[cls]} {cls.__name__}"
                raise UserCodeError(f"{who} raised {describe_failure(error)}") from error
            if isinstance(error, TypeError | IndexError | AttributeError) and _is_ours(error):
                checks = sorted(
                    {f"check_{role}({cls.__name__})" for cls, role in self.roles.items()}
                )
                raise UserCodeError(f"{error}. {' or '.join(checks)} may say why") from error


def _is_ours(error: BaseException) -> bool:
    """Whether it arose in the package, which is where a broken contract shows."""
    return describe_failure(error) == f"{type(error).__name__}: {error}"
