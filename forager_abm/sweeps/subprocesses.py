"""Calls a function in a process of its own, which may hang or die without stopping the sweep.

That process ends itself when time is up, by `faulthandler`, which compiled code cannot hold up.
It is a plain subprocess, since a Dask worker may start no other kind. It is no security boundary.
"""

import faulthandler
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import IO, Any

import psutil
from tqdm import tqdm

from forager_abm.sweeps.shared_state import SharedState
from forager_abm.usercode.origins import is_users_file

CAN_FORK = sys.platform == "linux"  # which makes a new process in milliseconds, not seconds
FORK_ANSWERED = 113  # the exit status of one that has done its work

_one_at_a_time = threading.RLock()
_children: list[Any] = []  # the one that is kept for the next call, if any


class StoppedError(ValueError):
    """The call raised, ran out of time, or ended its process."""


def call_in_subprocess(packed: bytes, timeout: float | None, in_new_process: bool = False) -> Any:
    """`packed` is a pickled function of no arguments."""
    with _one_at_a_time:
        child = _child(in_new_process)
        try:
            pickle.dump((packed, timeout, in_new_process), child.stdin)
            child.stdin.flush()
            if child.stdout.peek(1)[:1] != pickle.PROTO:
                raise StoppedError(_cause_of_death(child.stdout.read(), child.wait(), timeout))
            answer, fault, is_tainted = pickle.load(child.stdout)
        except BaseException:
            dismiss()
            raise
        child.has_run_code = not (in_new_process and CAN_FORK)
        if is_tainted and child.has_run_code:
            dismiss()
    if fault:
        raise StoppedError(fault)
    return answer


def dismiss() -> None:
    with _one_at_a_time, suppress(BrokenPipeError):
        while _children:
            with _children.pop() as child:
                child.kill()


def _child(must_be_new: bool) -> Any:
    if _children and (
        _children[0].poll() is not None or (must_be_new and _children[0].has_run_code)
    ):
        dismiss()
    if not _children:
        start = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; import {__name__} as own"
        command, pipe = [sys.executable, "-c", f"{start}; own.serve()"], subprocess.PIPE
        _children.append(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        _children[0].has_run_code = False
        if not _children[0].stdout.read(1):
            raise ChildProcessError("a process for the runs could not be started")
    return _children[0]


def _cause_of_death(last_words: bytes, status: int, timeout: float | None) -> str:
    if not last_words.startswith(b"Timeout"):
        return f"Exit: it ended its process, with status {status}"
    frames = re.findall(r'File "(.*)", line \d+ in (.*)', last_words.decode(errors="replace"))
    own = (f" ({file}, in {name.strip()})" for file, name in frames if is_users_file(file))
    return f"Timeout: it had not finished within the timeout of {timeout:g} s{next(own, '')}"


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the sweep, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.formatwarning = lambda text, *_, **__: f"forager: {text}\n"
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks

    def watch() -> None:
        with suppress(psutil.Error):  # on Windows, `getppid` goes on naming a dead parent
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve() -> None:
    """The child's life. What it runs finds no input, and what that prints is dropped."""
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    follow_parent(os.getppid())
    clock = _Clock(answers)
    answers.write(b"!")
    answers.flush()
    while calls.peek(1):
        packed, timeout, in_new_process = pickle.load(calls)
        with _in_a_fork() if in_new_process and CAN_FORK else nullcontext(True) as is_worker:
            if is_worker:
                answers.write(_answer(pickle.loads(packed), clock, timeout))
                answers.flush()


@contextmanager
def _in_a_fork() -> Iterator[bool]:
    """Gives True in a copy of this process, which has run no user's code, and waits for that."""
    import_module("forager_abm.sweeps.model_recipe")  # once, and not in each copy
    with warnings.catch_warnings(action="ignore"):  # of our thread, which only sleeps
        copy = os.fork()
    if not copy:
        follow_parent(os.getppid())
        yield True
        os._exit(FORK_ANSWERED)
    if (status := os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1])) != FORK_ANSWERED:
        os._exit(status % 256)
    yield False


def _answer(function: Callable[[], Any], clock: _Clock, timeout: float | None) -> bytes:
    shared = SharedState()
    clock.start(timeout)
    try:
        return pickle.dumps((function(), None, shared.has_changed()))
    except BaseException as error:
        return pickle.dumps((None, f"{type(error).__name__}: {error}", shared.has_changed()))
    finally:
        clock.stop()


class _Clock:
    """Stands still during compiling, so that a cold cache fails no run."""

    def __init__(self, last_words: IO[bytes]) -> None:
        from numba.core import event

        import_module("forager_abm.jit.machine_code")
        self.last_words, self.compilers = last_words, 0
        self.left: float | None = None
        hooks = {"on_start": self._compiling, "on_end": self._compiled}
        event.register("numba:compiler_lock", type("Listener", (event.Listener,), hooks)())

    def start(self, seconds: float | None) -> None:
        self.left, self.began = seconds, time.monotonic()
        if seconds is not None:
            faulthandler.dump_traceback_later(max(seconds, 1e-3), file=self.last_words, exit=True)

    def stop(self) -> float | None:
        """Gives the seconds that were left."""
        faulthandler.cancel_dump_traceback_later()
        left, self.left = self.left, None
        return left and left - (time.monotonic() - self.began)

    def _compiling(self, _: object) -> None:
        self.compilers += 1
        if self.compilers == 1:
            self.saved = self.stop()

    def _compiled(self, _: object) -> None:
        self.compilers -= 1
        if not self.compilers:
            self.start(self.saved)
