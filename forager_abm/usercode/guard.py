"""The one place where a user's world and brains are entered."""

import threading
from collections.abc import Iterable
from types import TracebackType

from forager_abm.core.contract import is_built_in
from forager_abm.jit import CompileError, is_compiled
from forager_abm.usercode.errors import UserCodeError, culprit, describe_failure, users_line
from forager_abm.usercode.seeding import GlobalGenerators, one_run_at_a_time
from forager_abm.usercode.state import CodeState, RunState


class _EnteredGuards(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[Guard, bool, bool]] = []


_entered = _EnteredGuards()


class Guard:
    """Inside `with guard:`, a run's classes have its own data and global generators.

    A fault comes out with the name of its class, and its line. With only built-in classes, a guard
    does nothing.
    """

    def __init__(
        self, world: type | None, brains: Iterable[type], seed: int, code: CodeState | None = None
    ) -> None:
        roles = ({world: "world"} if world else {}) | dict.fromkeys(brains, "brain")
        self.compiles = all(map(is_compiled, roles))
        self.roles = {cls: role for cls, role in roles.items() if not is_built_in(cls)}
        self.generators = GlobalGenerators(seed)
        self.trusts_the_mark = True  # that a `@compiled` class draws from no global generator
        self.state = None
        if self.roles:
            with one_run_at_a_time:
                self._leave_outer()
                self.state = RunState(list(self.roles), seed, code)

    def __enter__(self) -> None:
        self.enter(seeded=True)

    def for_one_step(self) -> _OneStep:
        """The same, but it spares classes that never draw from the global generators their cost."""
        return _OneStep(self)

    def enter(self, seeded: bool) -> None:
        if not self.state:
            return
        one_run_at_a_time.acquire()
        stack = _entered.stack
        is_outermost = not stack or stack[-1][0] is not self
        seeded = seeded and not any(one is self and has_them for one, _, has_them in stack)
        try:
            if is_outermost:
                self._leave_outer()
                self.state.put_in_place()
            if seeded:
                self.generators.__enter__()
        except BaseException:
            one_run_at_a_time.release()
            raise
        stack.append((self, is_outermost, seeded))

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if not self.state:
            return
        stack = _entered.stack
        try:
            _, is_outermost, seeded = stack.pop()
            if seeded:
                self.generators.__exit__()
            if is_outermost:
                self.state.keep_changes()
            if is_outermost and stack:
                stack[-1][0].state.put_in_place()  # type: ignore[union-attr]
        finally:
            one_run_at_a_time.release()
        if error:
            self.blame(error)

    def _leave_outer(self) -> None:
        """One run may make another, of the same classes, as the solver does."""
        if _entered.stack:
            _entered.stack[-1][0].keep_changes()

    def keep_changes(self) -> None:
        """From inside: note what the run has assigned so far as its own."""
        if self.state:
            self.state.keep_changes()

    def blame(self, error: BaseException) -> None:
        """Raise a `UserCodeError` in its place, if this is the fault of one of the classes."""
        is_explained = isinstance(error, UserCodeError | CompileError | MemoryError)
        if is_explained or not isinstance(error, Exception | SystemExit):
            return
        if cls := culprit(error, self.roles):
            who = f"{self.roles[cls]} {cls.__name__}"
            raise UserCodeError(f"{who} raised {describe_failure(error)}") from error
        if isinstance(error, TypeError | IndexError | AttributeError) and not users_line(error):
            checks = sorted({f"check_{role}({cls.__name__})" for cls, role in self.roles.items()})
            raise UserCodeError(f"{error}. {' or '.join(checks)} may say why") from error


class _OneStep:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard

    def __enter__(self) -> None:
        roles, trusts = self.guard.roles, self.guard.trusts_the_mark
        draws = (getattr(cls, "draws_globally", not (trusts and is_compiled(cls))) for cls in roles)
        self.guard.enter(seeded=any(draws))

    def __exit__(self, *exception: object) -> None:
        self.guard.__exit__(*exception)  # type: ignore[arg-type]
